"""Every invariant linear predictor of a model, and whether IRM's optimum is the causal one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.output.summary import Grid
from causalinv.sem import Model
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.rational import Rationals, independent_rows, least_squares, rank
from theory_checks.decomposition import check_predictor, predictor_units
from theory_checks.model_checks.findings import BUDGET, Finding, first_rows, show_vector
from theory_checks.model_checks.problem import LinearProblem, linear_problem
from theory_checks.solutions.enumeration import invariant_predictors

Optimum = Literal["causal", "tied", "not causal", "undecided"]

# For solutions that are known only in floats.
_TOLERANCE = 1e-8
_DESCENTS = 8
_SHOWN_OF_CONTINUUM = 6
_VERDICTS = {
    "causal": "IRM's optimum is the causal predictor.",
    "tied": "IRM's optimum is not unique: the causal predictor ties with another on summed risk.",
    "not causal": "IRM's optimum is not the causal predictor.",
    "undecided": "Undecided: no invariant predictor found beats the causal one, but there may be others.",
}


@dataclass(frozen=True)
class InvariantPredictor:
    """A solution of v'∇R_e(v) = 0.

    Attributes
    ----------
    v
        Its weights: fractions if they are known exactly, and otherwise floats.
    risks
        Its mean squared error in each environment.
    highest_rank
        The highest rank of a representation Φ that elicits it (Theorem 3.3).
    is_causal
        Whether it predicts as v* does.
    """

    v: tuple[Any, ...]
    risks: tuple[Any, ...]
    highest_rank: int
    is_causal: bool


@dataclass(frozen=True, eq=False)
class LinearPredictors(Finding):
    """The feasible set of linear IRM.

    Attributes
    ----------
    names, causal
        The predictors' names, and the causal weights v*.
    predictors
        The invariant predictors found, lowest summed risk first.
    is_continuum
        Whether there are infinitely many, of which `predictors` then holds a few.
    is_complete
        Whether `predictors` is known to hold them all.
    optimum
        What has the lowest summed risk: "causal", "tied", "not causal" or "undecided".
    """

    heading = "Invariant linear predictors (Theorem 3.3)"

    names: tuple[str, ...]
    causal: tuple[Any, ...]
    predictors: list[InvariantPredictor]
    is_continuum: bool
    is_complete: bool
    optimum: Optimum

    def blocks(self) -> list[str | Grid]:
        verdict = _VERDICTS[self.optimum]
        if not any(found.is_causal for found in self.predictors):
            verdict += " The causal predictor is not even invariant in these environments."
        scope = "These are all of them." if self.is_complete else "The list may not be complete."
        scope = "They form a continuum, of which these are the best found." if self.is_continuum else scope
        rows = [
            [show_vector(p.v), sum(p.risks), max(p.risks), p.highest_rank, p.is_causal]
            for p in self.predictors
        ]
        if self.is_continuum:
            rows = [row for place, row in enumerate(rows) if place < _SHOWN_OF_CONTINUUM or row[-1]]
        header = [f"v over ({', '.join(self.names)})", "Summed risk", "Worst risk", "Highest rank", "Causal"]
        causal = f"The causal predictor is {show_vector(self.causal)}. The invariant ones follow. {scope}"
        return [verdict, causal, *first_rows(header, rows)]


def linear_predictors(model: Model, *, budget: float = BUDGET) -> LinearPredictors:
    """List the v with v'∇R_e(v) = 0 in all of a linear model's environments, and find IRM's optimum.

    IRM minimises Σ R_e(v) over these. Up to 12 predictors are covered.
    """
    deadline = Deadline(budget)
    return solve_problem(linear_problem(model, budget=budget), deadline)


def solve_problem(problem: LinearProblem, deadline: Deadline) -> LinearPredictors:
    solutions = invariant_predictors(
        problem.second_moments, problem.cross_moments, budget=deadline.remaining * 0.8
    )
    known = known_candidates(problem)
    isolated = zip(solutions.points, solutions.exact, strict=True)
    listed = [point if exact is None else np.array(exact, dtype=object) for point, exact in isolated]
    starts = [known[-1].astype(float), *solutions.samples]
    further = _descend(problem, starts, deadline) if solutions.is_continuum else ()
    candidates = [*known, *listed, *further, *solutions.samples]
    found = sorted(distinct_solutions(problem, candidates), key=lambda predictor: sum(predictor.risks))
    is_complete = bool(solutions.is_complete and not solutions.is_continuum)
    # Nothing has a lower summed risk than pooled least squares, so it settles the matter if it is invariant.
    is_settled = is_complete or as_invariant(problem, known[-1]) is not None
    optimum = _optimum(found, is_settled)
    return LinearPredictors(
        problem.predictors, tuple(problem.causal), found, bool(solutions.is_continuum), is_complete, optimum
    )


def known_candidates(problem: LinearProblem) -> list[Rationals]:
    """The causal predictor, zero, and pooled least squares."""
    pooled = least_squares(problem.second_moments.sum(axis=0), problem.cross_moments.sum(axis=0))
    return [problem.causal, problem.causal * 0, pooled]


def distinct_solutions(problem: LinearProblem, candidates: list[Any]) -> list[InvariantPredictor]:
    """Those candidates that are invariant, without floats that repeat an earlier one."""
    kept: list[InvariantPredictor] = []
    points = np.empty((0, len(problem.predictors)))
    units, size = predictor_units(problem.risks), np.sqrt(float(problem.target_moments.max()))
    for v in candidates:
        point, tolerance = v.astype(float) * units, 0 if v.dtype == object else 1e-6 * size
        is_new = np.isfinite(point).all() and (np.abs(points - point).max(axis=1) > tolerance).all()
        if is_new and (predictor := as_invariant(problem, v)):
            kept.append(predictor)
            points = np.vstack([points, point])
    return kept


def as_invariant(problem: LinearProblem, v: Rationals | Floats) -> InvariantPredictor | None:
    """Describe `v` if it is invariant: exactly if it is in fractions."""
    if v.dtype == object:
        gradients = problem.gradients(v)
        if (gradients @ v).any():
            return None
        # Two predictors agree on every input that occurs exactly when their gradients do.
        is_causal = not (gradients + problem.noise_moments).any()
        risks = (gradients - problem.cross_moments) @ v + problem.target_moments
        return InvariantPredictor(tuple(v), tuple(risks), len(v) - rank(gradients), is_causal)
    if not (check := check_predictor(problem.risks, v, tolerance=_TOLERANCE)):
        return None
    gap = v - problem.causal.astype(float)
    is_causal = bool((problem.risks.second_moments @ gap @ gap).sum() <= 1e-14 * problem.target_moments.sum())
    risks = problem.risks.values(v).tolist()
    return InvariantPredictor(tuple(v.tolist()), tuple(risks), check.ranks.stop - 1, is_causal)


def _optimum(found: list[InvariantPredictor], is_settled: bool) -> Optimum:
    causal = [sum(predictor.risks) for predictor in found if predictor.is_causal]
    if not causal:
        return "not causal"
    # How far each rival lies above the causal predictor; zero within round-off if it is in floats.
    gaps = [sum(predictor.risks) - causal[0] for predictor in found if not predictor.is_causal]
    gaps = [0 if isinstance(gap, float) and abs(gap) <= _TOLERANCE * causal[0] else gap for gap in gaps]
    if min(gaps, default=1) < 0:
        return "not causal"
    if not is_settled:
        return "undecided"
    return "tied" if 0 in gaps else "causal"


def _descend(problem: LinearProblem, starts: list[Floats], deadline: Deadline) -> Iterator[Floats]:
    """Local minima of the summed risk along a continuum of solutions."""
    from scipy.optimize import minimize

    risks = problem.risks
    size = float(problem.target_moments.sum()) or 1.0
    steps = np.sqrt(size) / predictor_units(risks)
    # The solver needs constraints that are independent.
    flat = problem.second_moments.reshape(len(problem.environments), -1)
    rows = independent_rows(np.column_stack([flat, problem.cross_moments]))

    def summed_risk(u: Floats) -> tuple[float, Floats]:
        return risks.values(u * steps).sum() / size, risks.gradients(u * steps).sum(axis=0) * steps / size

    def residuals(u: Floats) -> Floats:
        return risks.gradients(u * steps)[rows] @ (u * steps) / size

    def slopes(u: Floats) -> Floats:
        v = u * steps
        return (risks.gradients(v) + risks.hessians(v) @ v)[rows] * steps / size

    options = {
        "method": "SLSQP",
        "constraints": {"type": "eq", "fun": residuals, "jac": slopes},
        "tol": 1e-14,
    }
    for start in starts[:_DESCENTS]:
        if deadline.remaining:
            yield steps * minimize(summed_risk, start / steps, jac=True, **options).x
