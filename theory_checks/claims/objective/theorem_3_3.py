"""Theorem 3.3: the linear predictors that some representation makes invariant."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from causalinv._support.arrays import Floats
from causalinv.core.risks import Risks
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact, trials
from theory_checks.claims.random_instances import risks_with_optimum
from theory_checks.claims.symbolic import SymbolicRisk, gradient, symbols
from theory_checks.decomposition import Decomposition, check_predictor, check_representation, decompose

Construction = Callable[[Risks, Floats, int], Decomposition]

_LOSSES = ("squared", "logistic") * 10


@claim(
    "theorem-3.3",
    source="Section 3.2.1",
    statement="A predictor v is Φ'w, for a w that is best on top of Φ in every environment, exactly when "
    "v'∇R_e(v) = 0 in all of them. The Φ that do it are those whose nullspace is orthogonal to v and "
    "contains every ∇R_e(v).",
    hypotheses="Convex differentiable risks; linear Φ and w.",
    reading="The trials use squared and logistic losses, with up to six predictors.",
)
def check(construct: Construction = decompose) -> Checks:
    rng = np.random.default_rng(0)
    risk, phi, w, v = SymbolicRisk.general(3), symbols("phi", 2, 3), symbols("w", 2), symbols("v", 3)
    at_predictor = gradient(risk(v), v).subs(dict(zip(v, phi.T * w, strict=True)))
    yield exact(
        "For any squared risk in three dimensions, the gradient in w is Φ∇R(v). So it vanishes "
        "exactly when Ker Φ contains ∇R(v), and then v'∇R(v) = w'Φ∇R(v) = 0.",
        (gradient(risk(phi.T * w), w), phi * at_predictor),
    )
    yield trials(
        "Where w is best on a random Φ in every environment, v = Φ'w meets the condition, and Φ has "
        "the nullspace described.",
        [necessity(rng, loss) for loss in _LOSSES],
    )
    yield trials(
        "Where v meets the condition, a Φ of each admissible rank can be built, and refitting w in "
        "any environment gains nothing.",
        [sufficiency(rng, loss, construct) for loss in _LOSSES],
    )
    yield trials(
        "Adding a random row to such a Φ takes a gradient out of its nullspace, and refitting w then gains.",
        [_is_fooled(rng, loss) for loss in _LOSSES],
        tolerance=0,
    )


def necessity(rng: np.random.Generator, loss: str) -> float:
    """The largest |v'∇R_e(v)| of a predictor that is invariant by construction, or 1 if a check denies it."""
    risks, phi, w = _instance(rng, loss, rank=int(rng.integers(1, 3)))
    found = check_predictor(risks, w @ phi)
    is_recognised = len(phi) in found.ranks and check_representation(risks, phi)
    return np.abs(found.residuals).max() if is_recognised else 1.0


def sufficiency(rng: np.random.Generator, loss: str, construct: Construction = decompose) -> float:
    """The most that goes wrong in the decompositions of a v that meets the condition."""
    risks, row, _ = _instance(rng, loss, rank=1)
    v, errors = row[0], []
    for rank in check_predictor(risks, v).ranks:
        phi, w = construct(risks, v, rank)
        errors += [np.abs(w @ phi - v).max(), abs(np.linalg.matrix_rank(phi) - rank), _gain(risks, phi, w)]
    return max(errors, default=1.0)


def _is_fooled(rng: np.random.Generator, loss: str) -> bool:
    risks, row, _ = _instance(rng, loss, rank=1)
    phi = np.vstack([row, rng.normal(size=risks.dimension)])
    return bool(check_representation(risks, phi, row[0])) or _gain(risks, phi, np.eye(2)[0]) < 1e-9


def _instance(rng: np.random.Generator, loss: str, rank: int) -> tuple[Risks, Floats, Floats]:
    phi, w = rng.normal(size=(rank, rng.integers(3, 7))), np.ones(rank)
    return risks_with_optimum(rng, phi, w, int(rng.integers(2, 4)), loss), phi, w


def _gain(risks: Risks, phi: Floats, w: Floats) -> float:
    """The most that any environment gains by refitting w, found from the risks' values alone."""
    before = risks.values(w @ phi)
    refits = (minimize(lambda u, e: risks.values(u @ phi)[e], w + 0.1, args=(e,)) for e in range(len(before)))
    return (before - [refit.fun for refit in refits]).max()
