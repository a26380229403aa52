"""Section 3.2.1: whether the penalised objective (3.5) tends to IRM as λ grows."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares

from causalinv._support.arrays import Floats
from causalinv.core.risks import QuadraticRisks
from causalinv.sem import Model, example
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import trials
from theory_checks.claims.random_instances import scrambled_model
from theory_checks.solutions.enumeration import invariant_predictors

_W = np.array([1.0, 1.0])
_STARTS = 10
_TOLERANCE = 1e-3
# Two copies of a fair sign Y. The first is flipped with chance 0.1, and the second with 0.2 or 0.25.
_TWO_BIT = QuadraticRisks([[[1, 0.48], [0.48, 1]], [[1, 0.4], [0.4, 1]]], [[0.8, 0.6], [0.8, 0.5]], [1, 1])


@claim(
    "penalty-limit",
    source="Section 3.2.1",
    statement="As λ grows, solutions of (3.5), the summed risk plus λ·D_lin at a fixed w, tend to solutions "
    "of (IRM) for linear w.",
    hypotheses="Squared loss, and a fixed linear w that is not zero.",
    reading="'For linear w' means that (IRM)'s constraint compares w with linear classifiers only, as "
    "section 3.2.3 goes on to discuss. Solutions are global minima. The check takes a linear Φ.",
)
def check(penalties: Sequence[float] = (1e2, 1e5, 1e8)) -> Checks:
    rng, sem = np.random.default_rng(0), example("example-2.1").sem
    three_betas = Model(sem, {beta: sem.with_parameters(beta=beta) for beta in (1, 2, 3)}, "Y")
    drawn = [scrambled_model(rng, 1, 1, count) for count in (2, 3) * 2]

    def trial(model: Model) -> float:
        risks = QuadraticRisks.from_moments(model.population(), "Y")
        solutions = invariant_predictors(risks).points
        totals = risks.values(solutions).sum(axis=1)
        best = solutions[totals <= totals.min() + 1e-9]
        distances = [np.abs(best - _minimiser(rng, risks, each)).max(axis=1).min() for each in penalties]
        return distances[-1] if (np.diff(distances) < _TOLERANCE).all() else np.inf

    tied = QuadraticRisks.from_moments(example("example-2.1").population(), "Y")
    limit = _minimiser(rng, _TWO_BIT, penalties[-1])
    yield trials(
        "In Example 2.1 with β = 1, 2 and 3, in Example 2.4 and in random models, (3.5) was "
        "minimised over 2 × 2 matrices Φ at λ = 10², 10⁵ and 10⁸, from random starts and from every "
        "solution of the constraint. The lowest minimum nears the best of those solutions. "
        "The residual is its last distance.",
        map(trial, [three_betas, example("example-2.4"), *drawn]),
        _TOLERANCE,
    )
    yield trials(
        "With β = 10 and 20, two solutions of (IRM) tie. The limit is the causal one.",
        [np.abs(_minimiser(rng, tied, penalties[-1]) - [1, 0]).max()],
        _TOLERANCE,
    )
    yield trials(
        "The limit need not be invariant by Definition 3.1. In the two-bit model of Kamath and "
        "others (2021), with flips of 0.1 for X1 and 0.2 or 0.25 for X2, it is (5/8, √7/8). That "
        "determines both bits, and E[Y | X1, X2] varies.",
        [np.abs(limit - [5 / 8, 7**0.5 / 8]).max()],
        _TOLERANCE,
    ).as_limit()


def _minimiser(rng: np.random.Generator, risks: QuadraticRisks, penalty: float) -> Floats:
    """Φ'w at the lowest minimum of (3.5) that descent finds. Up to a constant, it is a sum of squares."""
    pooled, cross = risks.second_moments.sum(axis=0), risks.cross_moments.sum(axis=0)
    root, erm = np.linalg.cholesky(pooled).T, np.linalg.solve(pooled, cross)

    def residuals(entries: Floats) -> Floats:
        phi = entries.reshape(2, 2)
        violations = (risks.second_moments @ (_W @ phi) - risks.cross_moments) @ phi.T
        return np.append(root @ (_W @ phi - erm), np.sqrt(penalty) * violations)

    # Each solution of the constraint has a local minimum beside it, whose basin random starts can miss.
    solutions = invariant_predictors(risks).points
    starts = [*(np.outer(_W / (_W @ _W), v).ravel() for v in solutions), *rng.normal(size=(_STARTS, 4))]
    fits = (least_squares(residuals, start, method="lm") for start in starts)
    return _W @ min(fits, key=lambda fit: fit.cost).x.reshape(2, 2)
