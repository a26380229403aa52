"""Every invariant linear predictor of a problem, and whether IRM's optimum is the causal one."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.special import ndtri

from causalinv._support.arrays import Floats
from causalinv.output.summary import Grid, Section
from causalinv.sem import Model
from theory_checks.algebra.deadline import Deadline, OutOfTime
from theory_checks.algebra.rational import Rationals, fractions, least_squares, rank
from theory_checks.decomposition import check_predictor, predictor_units, without_round_off
from theory_checks.findings import TIME_LIMIT, Finding, first_rows, show_vector, time_limited
from theory_checks.problems.of_model import model_problem
from theory_checks.problems.problem import LinearProblem, Problem
from theory_checks.problems.reference import CAUSAL, REFERENCE, best_on
from theory_checks.sampling_error import gradient_covariances
from theory_checks.solutions.descent import conditions, search_basis
from theory_checks.solutions.enumeration import LARGEST_DIMENSION, invariant_predictors
from theory_checks.solutions.reduction import feasible_span
from theory_checks.solutions.regions import predicts_something
from theory_checks.solutions.result import Region, Solutions, show_range
from theory_checks.solutions.search import search_predictors

Optimum = Literal["causal", "causal numerically", "tied", "not causal", "undecided"]
_Solved = tuple[list["InvariantPredictor"], Solutions, Optimum]

# For solutions that are known only in floats.
_TOLERANCE = 1e-8
_DESCENTS = 8
_SHOWN_OF_CONTINUUM = 6
_KEPT_OF_CONTINUUM = 24
_WIDEST_ROW = 6
# A proof of general position comes at once or not at all.
_PROOF_SECONDS = 0.5
_VERDICTS = {
    "causal": "IRM's optimum is {}.",
    "causal numerically": "IRM's optimum is {}, as far as a numerical search can tell.",
    "tied": "IRM's optimum is not unique: {} ties with another on summed risk.",
    "not causal": "IRM's optimum is not {}.",
    "undecided": "Undecided: no invariant predictor is shown to beat {}, but one may.",
}


@dataclass(frozen=True)
class InvariantPredictor:
    """A solution of v'∇R_e(v) = 0.

    Attributes
    ----------
    v
        Its weights: fractions if they are known exactly, and otherwise floats.
    risks
        Its risk in each environment.
    highest_rank
        The highest rank of a representation Φ that elicits it (Theorem 3.3).
    is_causal
        Whether it predicts as v* does.
    region
        For a sample, the piece of the confidence region around it.
    """

    v: tuple[Any, ...]
    risks: tuple[Any, ...]
    highest_rank: int
    is_causal: bool
    region: Region | None = None


@dataclass(frozen=True, eq=False, repr=False)
class LinearPredictors(Finding):
    """The feasible set of linear IRM.

    Attributes
    ----------
    names, causal, reference
        The predictors' names, the weights v* of the causal or reference predictor, and what that is.
    predictors
        The invariant predictors found, lowest summed risk first.
    is_continuum
        Whether there are infinitely many, of which `predictors` then holds a few.
    is_complete
        Whether `predictors` is known to hold them all.
    optimum
        What has the lowest summed risk: "causal" (v*, by proof), "causal numerically", "tied", "not causal"
        or "undecided".
    loss, grounds
        The loss, and where the risks come from.
    """

    heading = "Invariant linear predictors (Theorem 3.3)"

    names: tuple[str, ...]
    causal: tuple[Any, ...] | None
    reference: str
    predictors: list[InvariantPredictor]
    is_continuum: bool
    is_complete: bool
    optimum: Optimum
    loss: str
    grounds: str

    def section(self) -> Section:
        return Section(f"{self.heading} under {self.loss} loss", self.blocks())

    def blocks(self) -> list[str | Grid]:
        scope = "These are all of them." if self.is_complete else "The list may not be complete."
        scope = "They form a continuum, of which these are the best found." if self.is_continuum else scope
        most = _SHOWN_OF_CONTINUUM if self.is_continuum else len(self.predictors)
        shown = [found for place, found in enumerate(self.predictors) if place < most or found.is_causal]
        named = "" if self.causal is None else f"v* = {show_vector(self.causal)} is {self.reference}. "
        lead = f"{self.grounds} {named}The invariant predictors follow. {scope}"
        return [self._verdict(), lead, *self._tables(shown)]

    def _verdict(self) -> str:
        if self.causal is None:
            if best := next((found.v for found in self.predictors if any(found.v)), None):
                return f"The invariant predictor with the lowest summed risk found is {show_vector(best)}."
            return "No invariant predictor was found that clearly beats 0."
        noun = CAUSAL if self.reference == CAUSAL else REFERENCE
        is_invariant = any(found.is_causal for found in self.predictors)
        lacking = f" {noun.capitalize()} is not even invariant in these environments." * (not is_invariant)
        return _VERDICTS[self.optimum].format(noun) + lacking

    def _tables(self, shown: list[InvariantPredictor]) -> list[str | Grid]:
        """Short vectors go in the rows. Long ones, and ranges, get a table with a row for each weight."""
        ranged = [(n, found.region) for n, found in enumerate(shown, 1) if found.region and any(found.v)]
        is_wide = len(self.names) > _WIDEST_ROW or bool(ranged)
        first = "Predictor" if is_wide else f"v over ({', '.join(self.names)})"
        header = [first, "Summed risk", "Worst risk", "Highest rank", *["Is v*"] * (self.causal is not None)]
        rows = []
        for n, p in enumerate(shown, 1):
            name = f"v{n}" if is_wide else show_vector(p.v)
            rows.append([name, sum(p.risks), max(p.risks), p.highest_rank, p.is_causal][: len(header)])
        tables = first_rows(header, rows)
        if is_wide:
            columns = {f"v{n}": [*map(float, p.v)] for n, p in enumerate(shown[:_SHOWN_OF_CONTINUUM], 1)}
            tables.append(Grid(["Weight", *columns], [*zip(self.names, *columns.values(), strict=True)]))
        if ranged:
            ranges = {f"Around v{n}": [*map(show_range, r.low, r.high)] for n, r in ranged[:3]}
            tables.append("The test accepts weights in these ranges, which are its confidence region's.")
            tables.append(Grid(["Weight", *ranges], [*zip(self.names, *ranges.values(), strict=True)]))
        return tables


@time_limited
def linear_predictors(model: Model, *, time_limit: float = TIME_LIMIT) -> LinearPredictors:
    """List the v with v'∇R_e(v) = 0 in all of a model's environments, and find IRM's optimum.

    IRM minimises Σ R_e(v) over these. The loss and the predictor to compare with are the model's `loss`
    and `reference`: by default the squared loss and the causal predictor.
    """
    deadline = Deadline(time_limit)
    return solve_problem(model_problem(model, time_limit=time_limit), deadline)


def solve_problem(problem: Problem, deadline: Deadline) -> LinearPredictors:
    """`linear_predictors` of any problem. A sample's are those that a test accepts."""
    found, solutions, optimum = (_solve_sample if problem.is_sample else _solve_population)(problem, deadline)
    return LinearPredictors(
        names=problem.predictors,
        causal=None if problem.causal is None else tuple(problem.causal.tolist()),
        reference=problem.reference,
        predictors=sorted(found, key=lambda predictor: sum(predictor.risks)),
        is_continuum=solutions.is_continuum,
        is_complete=bool(solutions.is_complete and not solutions.is_continuum),
        optimum=optimum,
        loss=problem.loss,
        grounds=problem.grounds + f" Tests are at level {problem.alpha:g}." * problem.is_sample,
    )


def settled_optimum(problem: Problem, deadline: Deadline) -> Optimum:
    """The verdict of `solve_problem`, without the list of solutions where the best is known outright."""
    best = _best_in(problem, _span(problem, deadline))
    if problem.is_sample or (found := as_invariant(problem, best)) is None:
        return solve_problem(problem, deadline).optimum
    return "causal" if found.is_causal else "not causal"


def _distinct_solutions(problem: Problem, candidates: list[Any]) -> list[InvariantPredictor]:
    """Those candidates that are invariant, without floats that repeat an earlier one."""
    kept: list[InvariantPredictor] = []
    points, units = np.empty((0, len(problem.predictors))), predictor_units(problem.risks)
    size = np.sqrt(problem.risks.values(0 * units).max())
    for v in candidates:
        is_exact = v.dtype == object and isinstance(problem, LinearProblem)
        point, tolerance = v.astype(float) * units, 0 if is_exact else 1e-6 * size
        is_new = np.isfinite(point).all() and (np.abs(points - point).max(axis=1) > tolerance).all()
        if is_new and (predictor := as_invariant(problem, v)):
            kept.append(predictor)
            points = np.vstack([points, point])
    return kept


def as_invariant(problem: Problem, v: Rationals | Floats) -> InvariantPredictor | None:
    """Describe `v` if it is invariant: exactly if it and the moments are in fractions."""
    if v.dtype == object and isinstance(problem, LinearProblem):
        gradients = problem.gradients(v)
        if (gradients @ v).any():
            return None
        # Two predictors agree on every input that occurs exactly when their gradients do.
        is_causal = not (gradients + problem.noise_moments).any()
        risks = (gradients - problem.cross_moments) @ v + problem.target_moments
        return InvariantPredictor(tuple(v), tuple(risks), len(v) - rank(gradients), is_causal)
    v = without_round_off(problem.risks, v.astype(float), 1e-12)
    if not (check := check_predictor(problem.risks, v, tolerance=_TOLERANCE, alpha=problem.alpha)):
        return None
    is_causal = False
    if problem.causal is not None:
        gap, curvature = v - problem.causal.astype(float), problem.risks.hessians(0 * v).sum(axis=0)
        is_causal = bool(gap @ curvature @ gap <= 1e-13 * problem.risks.values(0 * v).sum())
    risks = problem.risks.values(v).tolist()
    return InvariantPredictor(tuple(v.tolist()), tuple(risks), check.ranks.stop - 1, is_causal)


def _solve_population(problem: Problem, deadline: Deadline) -> _Solved:
    span = _span(problem, deadline)
    searching = deadline.share(0.7)
    best, solutions = _best_in(problem, span), _solutions(problem, span, searching)
    is_searched = bool(searching.remaining)
    isolated = zip(solutions.points, solutions.exact, strict=True)
    listed = [point if exact is None else np.array(exact, dtype=object) for point, exact in isolated]
    order = np.argsort(problem.risks.values(solutions.samples).sum(axis=1))
    samples = solutions.samples[order[:_KEPT_OF_CONTINUUM]]
    further = _minima(problem, [best.astype(float), *samples], deadline) if solutions.is_continuum else []
    whole = fractions(np.eye(len(span), dtype=int))
    known = [*[problem.causal] * (problem.causal is not None), whole[0] * 0, _best_in(problem, whole)]
    found = _distinct_solutions(problem, [*known, best, *listed, *further, *samples])
    # Every solution lies in the span, so its best predictor settles the matter if that is invariant.
    if solutions.is_complete or as_invariant(problem, best):
        return found, solutions, _optimum(problem, found, "causal")
    unproved: Optimum = "causal numerically" if is_searched and deadline.remaining else "undecided"
    optimum = _optimum(problem, found, unproved)
    if optimum == unproved and isinstance(problem, LinearProblem):
        # In general position of degree 1, no v but 0 and v* is orthogonal to all of its gradients.
        seconds = min(deadline.remaining, _PROOF_SECONDS)
        if len(problem.environments) >= 2 * len(span) and problem.position(1, seconds).verdict == "holds":
            return found, replace(solutions, is_complete=True), "causal"
    return found, solutions, optimum


def _span(problem: Problem, deadline: Deadline) -> Rationals:
    with suppress(OutOfTime):
        if problem.quadrics is not None:
            return feasible_span(*problem.quadrics, deadline.share(0.5))
    return fractions(np.eye(len(problem.predictors), dtype=int))


def _best_in(problem: Problem, span: Rationals) -> Any:
    if not isinstance(problem, LinearProblem):
        return best_on(problem.risks, span.T.astype(float))
    gram, cross = problem.second_moments.sum(axis=0), problem.cross_moments.sum(axis=0)
    return span @ least_squares(span.T @ gram @ span, cross @ span) if span.size else cross * 0


def _solutions(problem: Problem, span: Rationals, deadline: Deadline) -> Solutions:
    if problem.quadrics is None or span.shape[1] > LARGEST_DIMENSION:
        return search_predictors(problem.risks, time_limit=deadline.remaining)
    if not span.size:
        return Solutions(np.zeros((1, len(span))), np.zeros((0, len(span))), True, "")
    second, cross = problem.quadrics
    if span.shape[1] < len(span):
        second, cross = span.T @ second @ span, cross @ span
    found, axes = invariant_predictors(second, cross, time_limit=deadline.remaining), span.T.astype(float)
    exact = tuple(None if v is None else tuple(span @ np.array(v, dtype=object)) for v in found.exact)
    return replace(found, points=found.points @ axes, exact=exact, samples=found.samples @ axes)


def _optimum(problem: Problem, found: list[InvariantPredictor], if_unbeaten: Optimum) -> Optimum:
    if problem.causal is None:
        return "undecided"
    if not (causal := [sum(predictor.risks) for predictor in found if predictor.is_causal]):
        return "not causal"
    # How far each rival lies above the causal predictor; zero within round-off if it is in floats.
    gaps = [sum(predictor.risks) - causal[0] for predictor in found if not predictor.is_causal]
    gaps = [0 if isinstance(gap, float) and abs(gap) <= _TOLERANCE * causal[0] else gap for gap in gaps]
    if min(gaps, default=1) < 0:
        return "not causal"
    return "tied" if 0 in gaps and if_unbeaten != "undecided" else if_unbeaten


def _solve_sample(problem: Problem, deadline: Deadline) -> _Solved:
    risks, causal = problem.risks, problem.causal
    solutions = search_predictors(risks, alpha=problem.alpha, time_limit=deadline.remaining)
    reference = None if causal is None else as_invariant(problem, causal)
    found = []
    regions = [*solutions.regions, *[None] * len(solutions.samples)]
    for v, region in zip([*solutions.points, *solutions.samples], regions, strict=True):
        if predictor := as_invariant(problem, v):
            holds_reference = reference is not None and region is not None and region.holds(causal)
            found.append(replace(predictor, region=region, is_causal=holds_reference))
    # Descent ends on the sample's own solutions, and so passes by a pooled fit that the test accepts too.
    is_missed = not any(region.holds(problem.pooled) for region in solutions.regions)
    is_useful = predicts_something(risks, problem.pooled, problem.alpha)
    pooled = [*filter(None, [as_invariant(problem, problem.pooled)])] if is_missed and is_useful else []
    if reference is None:
        return found + pooled, solutions, "undecided" if causal is None else "not causal"
    found += [reference] * (not any(predictor.is_causal for predictor in found))
    signs = set()
    for rival in (predictor for predictor in found if not predictor.is_causal):
        v = np.array(rival.v)
        # A difference of risks is the step times the gradient half way, which has a known variance.
        error = np.sqrt((gradient_covariances(risks, (v + causal) / 2) @ (v - causal) @ (v - causal)).sum())
        low, high = rival.region.summed_risk if rival.region else (sum(rival.risks),) * 2
        margin, level = ndtri(1 - problem.alpha / 2) * error, sum(reference.risks)
        signs.add(-1 if high < level - margin else 1 if low > level + margin else 0)
    # The pooled fit beats every predictor on the rows that it was fitted to, so its lead shows nothing.
    found += pooled
    if -1 in signs:
        return found, solutions, "not causal"
    is_clear = 0 not in signs and not pooled and not solutions.is_continuum and deadline.remaining
    return found, solutions, "causal numerically" if is_clear else "undecided"


def _minima(problem: Problem, starts: list[Floats], deadline: Deadline) -> list[Floats]:
    """Distinct local minima of the summed risk along a continuum of solutions."""
    from scipy.optimize import minimize

    risks, origin, kept = problem.risks, 0 * starts[0], list[Floats]()
    basis, size = search_basis(risks, square=True), risks.values(origin).sum() or 1.0
    # The solver needs independent constraints: the mixtures of the equations that differ at random points.
    probes = np.random.default_rng(0).normal(size=(8 + 2 * len(risks.values(origin)), len(basis)))
    _, strengths, mixtures = np.linalg.svd(conditions(risks, probes @ basis.T)[0], full_matrices=False)
    mixtures = mixtures[strengths > 1e-10 * strengths[0]] / size
    constraints = {
        "type": "eq",
        "fun": lambda y: mixtures @ risks.evaluate(basis @ y)[1] @ (basis @ y),
        "jac": lambda y: mixtures @ conditions(risks, basis @ y)[1] @ basis,
    }

    def summed_risk(y: Floats) -> tuple[float, Floats]:
        values, gradients = risks.evaluate(basis @ y)
        return values.sum() / size, gradients.sum(axis=0) @ basis / size

    # Descents to one minimum agree in their predictions, but less closely in correlated weights.
    curvature = risks.hessians(origin).sum(axis=0) / size
    for y in (np.linalg.solve(basis, start) for start in starts[:_DESCENTS] if deadline.remaining):
        v = basis @ minimize(summed_risk, y, (), "SLSQP", True, constraints=constraints, tol=1e-14).x
        is_new = np.isfinite(v).all() and all((v - u) @ curvature @ (v - u) > 1e-11 for u in kept)
        if is_new and as_invariant(problem, v):
            kept.append(v)
    return kept
