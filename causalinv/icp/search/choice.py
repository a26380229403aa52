"""Which search a test and the user's options call for, and running it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Bools
from causalinv._support.errors import InputError
from causalinv.icp.fits import membership
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.restrictions import subsets
from causalinv.icp.search.budget import iterating
from causalinv.icp.search.exhaustive import search_all
from causalinv.icp.search.listed import search_listed
from causalinv.icp.search.record import SearchRecord

SEARCHES = ("auto", "exhaustive", "pruned")
DEFAULT_BUDGET = 80_000

MAX_EXHAUSTIVE_VARIABLES = 36
MAX_PRUNED_COLUMNS = 500
MAX_TESTED_SETS = 1 << 22
# In units of the budget: up to this cost, "auto" tests every set, in the compiled sweep or one by one.
_QUICK_SWEEP, _QUICK_LIST = 1 << 10, 8000
# The compiled sweep gets through so many sets × environments in a unit.
_SWEEP_PER_UNIT = 1 << 16


class Searched(NamedTuple):
    """The outcome of a `Search`.

    Attributes
    ----------
    test, record
        The test that the record's coefficients come from, and what was tested.
    undecided, skipped
        By variable: no accepted set without it was found, and the budget ran out or no proof was asked for.
    is_exhaustive
        Whether every set was visited.
    """

    test: InvarianceTest
    record: SearchRecord
    undecided: Bools
    skipped: Bools
    is_exhaustive: bool


@dataclass(frozen=True, kw_only=True)
class Search:
    """What to search, and how. Variables are given by their positions.

    Attributes
    ----------
    alpha, method, budget, n_jobs
        As for `causalinv.ICP`, whose `search` is the method.
    max_size, candidates
        If given, the largest size of a set, or the only sets to test.
    forced
        Variables that every set holds. They do not count towards `max_size`.
    guesses
        Sets that branch and bound tries first, the likeliest first. They change its speed, not its answer.
    unneeded
        Variables that branch and bound need not prove to be causes.
    """

    alpha: float
    method: str = "auto"
    budget: int = DEFAULT_BUDGET
    n_jobs: int | None = None
    max_size: int | None = None
    candidates: Sequence[Sequence[int]] | None = None
    forced: Sequence[int] = ()
    guesses: Sequence[Sequence[int]] = ()
    unneeded: Sequence[int] = ()

    def run(self, test: InvarianceTest) -> Searched:
        """Search under `test` and, if it has one, under its alternative."""
        first = self._run_one(test, self.budget)
        if test.alternative is None:
            return first
        # The two share one budget. The second always gets enough to settle what is easy.
        left = max(self.budget - int(first.record.work), self.budget // 8, 1)
        if first.record.n_accepted:
            suspects = ~_cleared(first)
            return (
                _either(first, self._run_one(test.alternative, left, suspects)) if suspects.any() else first
            )
        second = self._run_one(test.alternative, left)
        if not second.record.n_accepted and not second.undecided.any():
            return first
        return _either(second, first) if first.undecided.any() else second

    def count_sets(self, variables: int) -> int:
        """How many sets the search covers."""
        return self._sets(variables)[1]

    def _sets(self, variables: int) -> tuple[Iterable[Sequence[int]], int]:
        if self.candidates is not None:
            return self.candidates, len(self.candidates)
        return subsets(variables, variables if self.max_size is None else self.max_size, self.forced)

    def _run_one(self, test: InvarianceTest, budget: int, suspects: Bools | None = None) -> Searched:
        record = SearchRecord(test.table, self.alpha, self.forced)
        variables = len(record.groups)
        (sets, n_sets), nothing = self._sets(variables), np.zeros(variables, dtype=bool)
        is_listed = self.candidates is not None or n_sets < 1 << (variables - len(self.forced))
        if self._is_pruned(test, record, n_sets, is_listed=is_listed):
            from causalinv.icp.search.pruned.search import search_pruned

            guesses = membership(list(dict.fromkeys(tuple(sorted(set(g))) for g in self.guesses)), variables)
            unneeded = membership([self.unneeded], variables)[0]
            is_open = search_pruned(test, record, budget, self.n_jobs, guesses, unneeded, suspects)
            skipped = is_open & unneeded & (suspects is not None or record.n_accepted > 0)
            # What one more budget can test in full is never left undecided.
            if not (is_open & ~skipped).any() or n_sets > self.budget / _cost_per_set(test):
                return Searched(test, record, is_open & ~skipped, skipped, False)
            record = SearchRecord(test.table, self.alpha, self.forced)
        if is_listed or test.sums is None or n_sets == 1:
            search_listed(test, record, sets, n_sets, self.n_jobs)
        else:
            search_all(test.sums, record, self.n_jobs)
        return Searched(test, record, nothing, nothing, True)

    def _is_pruned(self, test: InvarianceTest, record: SearchRecord, n_sets: int, *, is_listed: bool) -> bool:
        """Choose between branch and bound and testing every set, and refuse what is past their limits."""
        variables, is_compiled = int(np.sum(~record.forced)), test.sums is not None and not is_listed
        can_prune = is_compiled or (test.has_scores and not is_listed)
        if self.method == "pruned" and not can_prune:
            obstacle = "max_size or candidates" if is_listed else test.description
            raise InputError(f"Branch and bound does not combine with {obstacle}.")
        is_quick = variables <= (16 if is_compiled else test.most_listed)
        if not (is_quick or test.table.has_design):
            is_quick = n_sets * _cost_per_set(test) <= (_QUICK_SWEEP if is_compiled else _QUICK_LIST)
        is_pruned = self.method == "pruned" or (self.method == "auto" and can_prune and not is_quick)
        most = 1 << MAX_EXHAUSTIVE_VARIABLES if is_compiled else MAX_TESTED_SETS
        if not is_pruned and n_sets > most:
            advice = (
                "Use the pruned search"
                if can_prune
                else "Name fewer predictors, or set max_size or preselect"
            )
            raise InputError(
                f"{variables} predictors give too many sets for {test.description}: it can test all subsets "
                f"of at most {most.bit_length() - 1} predictors, or {most:,} sets. {advice}."
            )
        if (is_pruned or is_compiled) and len(record.owners) > MAX_PRUNED_COLUMNS:
            raise InputError(
                f"ICP takes at most {MAX_PRUNED_COLUMNS} predictor columns, not {len(record.owners):,}. "
                "Name fewer predictors, or set preselect."
            )
        return is_pruned


def _cost_per_set(test: InvarianceTest) -> float:
    """In units of the budget, when every set is tested."""
    moments = test.table.moments
    if test.sums is None:
        return iterating(moments, len(moments.columns) // 2)
    return len(moments.counts) / _SWEEP_PER_UNIT


def _cleared(found: Searched) -> Bools:
    """The variables that some accepted set lacks."""
    return (found.record.best > found.record.alpha) & ~found.undecided & ~found.skipped


def _either(kept: Searched, other: Searched) -> Searched:
    """The outcome when a set is accepted if either test accepts it. The coefficients are those of `kept`."""
    is_open = ~_cleared(kept) & ~_cleared(other)
    skipped = (kept.skipped | other.skipped) & is_open
    undecided = (kept.undecided | other.undecided) & is_open & ~skipped
    other.record.best[undecided] = 1.0
    kept.record.include(other.record)
    return Searched(kept.test, kept.record, undecided, skipped, kept.is_exhaustive and other.is_exhaustive)
