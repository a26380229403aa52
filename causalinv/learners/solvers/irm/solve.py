"""Invariant risk minimisation as a constrained problem, at the highest rank that the data accept."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, quote
from causalinv._support.parameters import check_level
from causalinv._support.threads import one_blas_thread
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.irm.descent import complement
from causalinv.learners.solvers.irm.evidence import weigh_evidence
from causalinv.learners.solvers.irm.expansion import for_outputs
from causalinv.learners.solvers.irm.problem import group_environments, pose, pose_brier
from causalinv.learners.solvers.irm.ranks import Search
from causalinv.learners.solvers.irm.report import Solution, report
from causalinv.learners.solvers.irm.rivals import find_rivals, look_alike
from causalinv.learners.table_risks import CrossEntropyRisks, TableRisks

_FEW_WEIGHTS = 30
MAX_WEIGHTS = 300
# Newton's method has d unknowns for each direction discarded, and its time grows as their cube.
MAX_UNKNOWNS = 2500
# With no equation to spare there are many solutions, and past this rank the starts cannot meet them all.
_ENUMERABLE_RANK = 2


def solve_irm(risks: TableRisks, rank: int | None = None, alpha: float = 0.001) -> LinearFit:
    """Minimise the risk over predictors that are optimal on Φ in every environment. See `causalinv.IRM`."""
    _check(risks, rank, alpha)
    return report(risks, *search_irm(risks, rank, alpha))


def search_irm(
    risks: TableRisks, rank: int | None = None, alpha: float = 0.001
) -> tuple[Solution, Search | None]:
    """The solution in whitened weights, and the search under the risks' own loss."""
    if len(risks.counts) == 1:
        return Solution(risks.minimise(), np.zeros((1 + risks.whitening.rank, 0))), None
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
        solution = weigh_evidence(risks, search, solution, may_replace=rank is None and not brier)
    _add_notes_on_environments(risks, groups, alpha, solution)
    return solution, search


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


def _solve(search: Search, rank: int | None, spare: int) -> Solution:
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
    weights = outcome.point.predictors[0].copy()
    if not outcome.rank:  # a constant's slopes are round-off
        weights[loss.outputs :] = 0
    return Solution(weights, outcome.point.kernels[0], outcome, rivals, doubts, notes)


def _break_tie(risks: TableRisks, search: Search, brier: Search, rank: int | None) -> Solution:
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
    basis = for_outputs(complement(kernel), risks.outputs)
    return risks.descend(risks.shares, np.zeros(risks.dimension), basis)[0]


def _add_notes_on_environments(risks: TableRisks, groups: Ints, alpha: float, solution: Solution) -> None:
    if merged := len(groups) - 1 - groups.max():
        solution.notes.append(f"The {merged + 1} smallest environments were tested as one, for want of rows.")
    if not solution.kernel.size and look_alike(risks.table.moments, alpha):
        solution.doubts.append("the environments look alike, so any predictor would seem invariant")
