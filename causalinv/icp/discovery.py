"""Invariant causal prediction on a table: check the options, choose a search, and run it."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, check_choice, quote, quote_all
from causalinv._support.parameters import check_whole
from causalinv.core.table import Table
from causalinv.data import as_table
from causalinv.icp.environments import comparable
from causalinv.icp.invariance.choice import choose_test
from causalinv.icp.invariance.protocol import SetTest
from causalinv.icp.linear import LinearTest
from causalinv.icp.restrictions import most_predictive, named_sets, subsets
from causalinv.icp.result import Discovery
from causalinv.icp.search.exhaustive import search_all
from causalinv.icp.search.listed import search_listed
from causalinv.icp.search.tally import Tally

SEARCHES = ("auto", "exhaustive", "pruned")
DEFAULT_BUDGET = 40_000

MAX_EXHAUSTIVE_VARIABLES = 36
MAX_PRUNED_COLUMNS = 500
MAX_TESTED_SETS = 1 << 22
# The cost of all subsets grows with 2^d and the number of environments. Up to here it takes seconds.
_QUICK_SWEEP = 1 << 26
# So much of it costs about one unit of the budget. What a second budget can sweep is never left undecided.
_SWEEP_PER_UNIT = 1 << 15


def discover(
    table: Table,
    *,
    alpha: float = 0.05,
    test: str | Callable[..., float] = "robust",
    family: str = "auto",
    model: Any = None,
    search: str = "auto",
    budget: int = DEFAULT_BUDGET,
    max_size: int | None = None,
    preselect: int | None = None,
    candidates: Iterable[Iterable[str]] | None = None,
    n_jobs: int | None = None,
) -> Discovery:
    """Find the variables that every invariant set of predictors holds. `causalinv.ICP` lists the options."""
    if not isinstance(alpha, Real) or not 1e-10 <= float(alpha) <= 0.5:
        raise InputError(f"alpha must be a number from 1e-10 to 0.5, such as 0.05, not {quote(alpha)}.")
    check_choice("search", search, SEARCHES)
    check_whole("budget", budget, least=1)
    check_whole("max_size", 0 if max_size is None else max_size, least=0)
    check_whole("preselect", 1 if preselect is None else preselect, least=1)
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a whole number other than 0, not {quote(n_jobs)}.")

    if not table.variables:
        raise InputError("There is no predictor to search among.")

    whole = table = comparable(table)
    restrictions = []
    if preselect is not None and preselect < len(table.variables):
        table = table.derive(predictors=most_predictive(table, preselect))
        restrictions.append(f"the predictors that forward selection chose ({quote_all(table.variables)})")
    if not all(table.variables.values()):  # in saved Moments, a category of one level has no columns
        table = table.derive(predictors=[name for name, columns in table.variables.items() if columns])
    names = list(table.variables)
    largest = len(names) if max_size is None else min(max_size, len(names))
    if largest < len(names):
        restrictions.append(f"sets of size {largest} or less")

    sets: Iterable[Sequence[int]]
    sets, n_sets = subsets(len(names), largest)
    if candidates is not None:
        sets = listed = named_sets(candidates, names, largest)
        n_sets = len(listed)
        restrictions.append("the candidate sets that were given")

    set_test, tally = choose_test(table, test, family, model), Tally(table, float(alpha))
    undecided = np.zeros(len(names), dtype=bool)
    search = _choose_search(
        search, set_test, tally, n_sets, is_listed=candidates is not None or largest < len(names)
    )
    if search == "listed" or not isinstance(set_test, LinearTest):
        search_listed(set_test, tally, sets, n_sets, n_jobs)
    elif search == "exhaustive":
        search_all(set_test, tally, n_jobs)
    else:
        from causalinv.icp.search.pruned import search_pruned

        undecided = search_pruned(set_test, tally, budget)
        if undecided.any() and n_sets * len(set_test.counts) <= budget * _SWEEP_PER_UNIT:
            search, tally, undecided = "exhaustive", Tally(table, float(alpha)), np.zeros_like(undecided)
            search_all(set_test, tally, n_jobs)
    return Discovery(
        table=table,
        test=set_test,
        tally=tally,
        variables=tuple(whole.variables),
        columns=whole.moments.columns[:-1],
        undecided=[name for name, is_open in zip(names, undecided, strict=True) if is_open],
        n_sets=n_sets,
        is_exhaustive=search != "pruned",
        restrictions=tuple(restrictions),
    )


def invariance_pvalue(
    X: Any,
    y: Any,
    environments: Any = None,
    *,
    test: str | Callable[..., float] = "robust",
    family: str = "auto",
    model: Any = None,
) -> float:
    """The p-value of the hypothesis that y given all columns of X is the same in every environment.

    X may have no columns. The options are those of `causalinv.ICP`.
    """
    table = comparable(as_table(X, y, environments))
    return choose_test(table, test, family, model)(range(len(table.moments.columns) - 1)).pvalue


def _choose_search(search: str, test: SetTest, tally: Tally, n_sets: int, *, is_listed: bool) -> str:
    variables = len(tally.groups)
    if is_listed or not isinstance(test, LinearTest):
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
        search = "exhaustive" if n_sets * len(test.counts) <= _QUICK_SWEEP or variables <= 16 else "pruned"
    if search == "exhaustive" and variables > MAX_EXHAUSTIVE_VARIABLES:
        raise InputError(
            f"The exhaustive search takes at most {MAX_EXHAUSTIVE_VARIABLES} predictors, not {variables}. "
            "The pruned search finds the same causes."
        )
    if len(tally.owners) > MAX_PRUNED_COLUMNS:
        raise InputError(
            f"ICP takes at most {MAX_PRUNED_COLUMNS} predictor columns, not {len(tally.owners):,}. "
            "Name fewer predictors, or set preselect."
        )
    return search
