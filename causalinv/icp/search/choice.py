"""Which search a test and the user's options call for, and running it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Bools
from causalinv._support.errors import InputError
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.search.exhaustive import search_all
from causalinv.icp.search.listed import search_listed
from causalinv.icp.search.record import SearchRecord

SEARCHES = ("auto", "exhaustive", "pruned")
DEFAULT_BUDGET = 40_000

MAX_EXHAUSTIVE_VARIABLES = 36
MAX_PRUNED_COLUMNS = 500
MAX_TESTED_SETS = 1 << 22
# The cost of all subsets grows with 2^d and the number of environments. Up to here it takes seconds.
_QUICK_SWEEP = 1 << 26
# So much of it costs about one unit of the budget. What a second budget can sweep is never left undecided.
_SWEEP_PER_UNIT = 1 << 15


class Searched(NamedTuple):
    """What was tested, the variables that are left open, and whether every set was visited."""

    record: SearchRecord
    undecided: Bools
    is_exhaustive: bool


def run_search(
    test: InvarianceTest,
    alpha: float,
    sets: Iterable[Sequence[int]],
    n_sets: int,
    *,
    is_listed: bool,
    search: str,
    budget: int,
    n_jobs: int | None,
) -> Searched:
    """Search these `n_sets` sets of variables, which are all subsets unless `is_listed`."""
    record = SearchRecord(test.table, alpha)
    search = _choose_search(search, test, record, n_sets, is_listed=is_listed)
    if search == "pruned":
        from causalinv.icp.search.pruned.search import search_pruned

        assert test.sums is not None
        undecided = search_pruned(test.sums, record, budget)
        if not undecided.any() or n_sets * len(test.sums.counts) > budget * _SWEEP_PER_UNIT:
            return Searched(record, undecided, False)
        record = SearchRecord(test.table, alpha)
    if is_listed or test.sums is None:
        search_listed(test, record, sets, n_sets, n_jobs)
    else:
        search_all(test.sums, record, n_jobs)
    return Searched(record, np.zeros(len(record.groups), dtype=bool), True)


def _choose_search(
    search: str, test: InvarianceTest, record: SearchRecord, n_sets: int, *, is_listed: bool
) -> str:
    variables = len(record.groups)
    if is_listed or test.sums is None:
        if search == "pruned":
            raise InputError(
                "Branch and bound searches all subsets under the robust or classic test of a continuous "
                "target. It does not combine with other tests, max_size or candidates."
            )
        if n_sets > MAX_TESTED_SETS:
            raise InputError(
                f"{variables} predictors give too many sets for {test.description}: at most "
                f"{MAX_TESTED_SETS:,} are tested one by one. Name fewer predictors, or set max_size or "
                "preselect."
            )
        return "listed"
    if search == "auto":
        search = (
            "exhaustive" if n_sets * len(test.sums.counts) <= _QUICK_SWEEP or variables <= 16 else "pruned"
        )
    if search == "exhaustive" and variables > MAX_EXHAUSTIVE_VARIABLES:
        raise InputError(
            f"The exhaustive search takes at most {MAX_EXHAUSTIVE_VARIABLES} predictors, not {variables}. "
            "The pruned search finds the same causes."
        )
    if len(record.owners) > MAX_PRUNED_COLUMNS:
        raise InputError(
            f"ICP takes at most {MAX_PRUNED_COLUMNS} predictor columns, not {len(record.owners):,}. "
            "Name fewer predictors, or set preselect."
        )
    return search
