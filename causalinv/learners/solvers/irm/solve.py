"""Invariant risk minimisation as a constrained problem, at the highest rank that the data accept."""

from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, quote
from causalinv._support.parameters import check_level
from causalinv._support.threads import one_blas_thread
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.irm.descent import complement
from causalinv.learners.solvers.irm.expansion import for_outputs
from causalinv.learners.solvers.irm.problem import EXACT_TOLERANCE, group_environments, pose, pose_brier
from causalinv.learners.solvers.irm.ranks import Outcome, Search
from causalinv.learners.solvers.irm.rivals import find_rivals, look_alike
from causalinv.learners.table_risks import CrossEntropyRisks, TableRisks
from causalinv.output.summary import Grid, Section

_FEW_WEIGHTS = 30
MAX_WEIGHTS = 300
# Newton's method has d unknowns for each direction discarded, and its time grows as their cube.
MAX_UNKNOWNS = 2500
# With no equation to spare there are many solutions, and past this rank the starts cannot meet them all.
_ENUMERABLE_RANK = 2

VERDICTS = {
    "invariant": "At rank {rank} of {columns}, one predictor is best in every environment.",
    "constant": "No invariant predictor beats a constant, so the fit is the constant.",
    "rejected": (
        "Invariance is rejected: no representation that was searched has the same best predictor in every "
        "environment. The fit, of rank {rank} of {columns}, predicts most for the invariance that it lacks."
    ),
    "untested": "With one environment, invariance cannot be tested, and the fit is ERM's.",
}


@dataclass(frozen=True)
class _Solution:
    """Whitened weights and the kernel of their Φ, with the reasons why they may not be the only answer."""

    weights: Floats
    kernel: Floats
    outcome: Outcome | None = None
    rivals: list[Floats] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def solve_irm(risks: TableRisks, rank: int | None = None, alpha: float = 0.001) -> LinearFit:
    """Minimise the risk over predictors that are optimal on Φ in every environment. See `causalinv.IRM`."""
    _check(risks, rank, alpha)
    if len(risks.counts) == 1:
        return _report(risks, _Solution(risks.minimise(), np.zeros((1 + risks.whitening.rank, 0))))
    if risks.dimension > MAX_WEIGHTS + 1:
        raise InputError(
            f"IRM searches over at most {MAX_WEIGHTS} coefficients, and this fit has "
            f"{risks.dimension - 1:,}. Use fewer columns, or IRMv1."
        )
    groups = group_environments(risks)
    brier = pose_brier(risks, groups, alpha) if isinstance(risks, CrossEntropyRisks) else None
    search = pose(risks, groups, alpha)
    with one_blas_thread(when=risks.dimension > _FEW_WEIGHTS):
        solution = _break_tie(risks, search, brier, rank) if brier else _solve(search, rank, spare=0)
    _add_notes_on_environments(risks, groups, alpha, solution)
    return _report(risks, solution)


def _check(risks: TableRisks, rank: Any, alpha: Any) -> None:
    check_level(alpha)
    is_whole = isinstance(rank, Integral) and not isinstance(rank, bool)
    if rank is not None and not (is_whole and 0 <= rank <= risks.whitening.rank):
        raise InputError(
            f"rank must be None or a whole number from 0 to the predictors' rank, {risks.whitening.rank}, "
            f"not {quote(rank)}."
        )
    if rank and (risks.whitening.rank - rank) * risks.whitening.rank > MAX_UNKNOWNS:
        lowest = risks.whitening.rank - MAX_UNKNOWNS // risks.whitening.rank
        raise InputError(f"With this many columns, IRM reaches only ranks of {lowest} and more, not {rank}.")


def _solve(search: Search, rank: int | None, spare: int) -> _Solution:
    """Search at `rank`, or at every rank that leaves `spare` environments over to test it."""
    loss = search.loss
    environments, notes = len(loss.counts), []
    if rank is None:
        # K gradients span at most K directions, so discarding more gains nothing.
        useful = min((environments - spare) * loss.outputs, loss.columns - 1)
        affordable = MAX_UNKNOWNS // max(loss.columns, 1)
        outcome = search.highest_rank(min(useful, affordable))
        if affordable < useful and not len(outcome.accepted):
            notes.append(f"Ranks from 1 to {loss.columns - affordable - 1} were too costly to search.")
    else:
        outcome = search.at_rank(rank)
    rivals, doubts = list(find_rivals(outcome).predictors), []
    if rivals:
        doubts.append(f"{len(rivals) + 1} different predictors are invariant at this rank")
    surplus = (environments - 1) * loss.outputs - (loss.columns - outcome.rank)
    if outcome.rank and surplus < 0:
        doubts.append(f"{environments} environments leave a continuum of solutions at this rank")
    elif outcome.rank > _ENUMERABLE_RANK and not surplus:
        doubts.append(f"with {environments} environments, solutions of this rank arise by chance")
    return _Solution(outcome.point.predictors[0], outcome.point.kernels[0], outcome, rivals, doubts, notes)


def _break_tie(risks: TableRisks, search: Search, brier: Search, rank: int | None) -> _Solution:
    """Choose Φ by squared loss. Under cross-entropy, whatever separates the classes passes as invariant."""
    found = _solve(brier, rank, spare=2)
    assert found.outcome is not None
    if not len(found.outcome.accepted):
        solution = _solve(search, rank, spare=0)
        solution.doubts.append("a hyperplane separates the classes in every environment, so the test is weak")
        return solution
    kernels = [found.kernel, *find_rivals(found.outcome).kernels]
    best, *rivals = (_minimise_off(risks, kernel) for kernel in kernels)
    note = "A hyperplane separates the classes in every environment, so Φ was chosen by squared loss."
    return replace(found, weights=best, rivals=rivals, notes=[*found.notes, note])


def _minimise_off(risks: TableRisks, kernel: Floats) -> Floats:
    """The weights with the lowest pooled risk among those orthogonal to `kernel`."""
    basis = for_outputs(complement(kernel), risks.dimension // len(kernel))
    return risks.descend(risks.shares, np.zeros(risks.dimension), basis)[0]


def _add_notes_on_environments(risks: TableRisks, groups: Ints, alpha: float, solution: _Solution) -> None:
    if merged := len(groups) - 1 - groups.max():
        solution.notes.append(f"The {merged + 1} smallest environments were tested as one, for want of rows.")
    moments = risks.table.moments
    if not solution.kernel.size and look_alike(moments, alpha):
        solution.doubts.append("the environments look alike, so any predictor would seem invariant")


def _report(risks: TableRisks, solution: _Solution) -> LinearFit:
    outcome, columns = solution.outcome, risks.whitening.rank
    rank = columns - solution.kernel.shape[1]
    fit, *rivals = (risks.fit("IRM", weights) for weights in (solution.weights, *solution.rivals))
    verdict = _verdict(outcome)
    details = {
        "verdict": verdict,
        "rank": rank,
        "identified": verdict in ("invariant", "constant") and not solution.doubts,
        "rivals": [{"coef": r.coef, "intercept": r.intercept, "risks": r.risks} for r in rivals],
        **_representation(risks, solution, fit.coef),
        **_test(risks, outcome),
    }
    notes = [VERDICTS[verdict].format(rank=rank, columns=columns), *solution.notes]
    if solution.doubts and verdict != "rejected":
        notes.insert(1, f"The predictor is not identified: {'; '.join(solution.doubts)}.")
    sections = [] if outcome is None else [_test_section(details)]
    sections += [_rivals_section(fit, rivals)] if rivals else []
    converged = outcome is None or outcome.ends.converged[outcome.chosen]
    return risks.fit(
        "IRM", solution.weights, details=details, notes=notes, sections=sections, converged=converged
    )


def _verdict(outcome: Outcome | None) -> str:
    if outcome is None:
        return "untested"
    if not outcome.is_invariant:
        return "rejected"
    return "invariant" if outcome.rank else "constant"


def _representation(risks: TableRisks, solution: _Solution, coef: Floats) -> dict[str, Floats]:
    """Φ, with uncorrelated features of unit variance that begin with the prediction, and the w on top."""
    weights = solution.weights.reshape(len(solution.kernel), -1)[1:]
    features = complement(solution.kernel[1:])
    turn, signs = np.linalg.qr(features.T @ weights, mode="complete")
    turn[:, : min(signs.shape)] *= np.where(signs.diagonal() < 0, -1, 1)
    phi = (risks.whitening.basis @ features @ turn).T
    return {"phi": phi, "w": coef @ risks.table.moments.pooled.covariances[0, :-1, :-1] @ phi.T}


def _test(risks: TableRisks, outcome: Outcome | None) -> dict[str, float]:
    if outcome is None:
        return dict.fromkeys(("statistic", "threshold", "pvalue", "penalty"), np.nan)
    statistic = float(outcome.point.statistic[0])
    rows = 1 / EXACT_TOLERANCE if risks.table.moments.is_population else 1
    return {
        "statistic": statistic / rows,
        "threshold": outcome.reference.threshold / rows,
        "pvalue": outcome.reference.pvalue(statistic) if rows == 1 else np.nan,
        "penalty": float(outcome.ends.penalties[outcome.chosen]),
    }


def _test_section(details: dict[str, Any]) -> Section:
    row = [details[name] for name in ("rank", "statistic", "threshold", "pvalue", "penalty", "identified")]
    return Section("Invariance", [Grid(["rank", "J", "accepted up to", "p-value", "λ", "identified"], [row])])


def _rivals_section(fit: LinearFit, rivals: list[LinearFit]) -> Section:
    fits = [fit, *rivals]
    header = ["", "chosen", *(f"rival {number}" for number in range(1, len(fits)))]
    rows = list(zip(np.ravel(fit.term_names), *(each.terms.ravel() for each in fits), strict=True))
    rows.append((f"worst {fit.loss}", *(each.risks.max() for each in fits)))
    return Section("Rival solutions", ["The one with the lowest worst risk was chosen.", Grid(header, rows)])
