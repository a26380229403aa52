"""Invariant causal prediction on a table: check the options, choose a search, and run it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, check_choice, option, quote, quote_all
from causalinv._support.parameters import check_jobs, check_whole
from causalinv.core.neighbours import with_neighbours
from causalinv.core.ranks.target import with_normal_scores
from causalinv.core.table import Table
from causalinv.data import as_table
from causalinv.data.candidates import causal_candidates
from causalinv.data.coded_categories import with_codes_as_categories
from causalinv.data.screening.survival_pairs import check_survival_pair
from causalinv.data.target_order import ordered_for
from causalinv.graph.roles import KnownRoles, with_own_intercepts, with_sites_as_clusters
from causalinv.graph.target import ProbableCauses
from causalinv.icp.environments import comparable
from causalinv.icp.invariance.choice import choose_test
from causalinv.icp.restrictions import most_predictive, named_sets
from causalinv.icp.result import Discovery
from causalinv.icp.search.choice import DEFAULT_BUDGET, MAX_PRUNED_COLUMNS, SEARCHES, Search, Searched
from causalinv.icp.search.record import SearchRecord

# So few predictors are searched exhaustively, which needs no guesses.
_UNGUIDED, _GUESSES = 13, 4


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
    before: Any = None,
    after: Any = None,
    adjust: Any = None,
    own_intercepts: bool = False,
    confirm: bool | str = "auto",
    n_jobs: int | None = None,
) -> Discovery:
    """Find the variables that every invariant set of predictors holds. `causalinv.ICP` lists the options."""
    if not isinstance(alpha, Real) or not 1e-10 <= float(alpha) <= 0.5:
        raise InputError(f"alpha must be a number from 1e-10 to 0.5, such as 0.05, not {quote(alpha)}.")
    check_choice("search", search, SEARCHES)
    if not (isinstance(confirm, bool) or (isinstance(confirm, str) and confirm == "auto")):
        raise InputError(f'confirm must be True, False or "auto", not {quote(confirm)}.')
    check_whole("budget", budget, least=1)
    check_whole("max_size", 0 if max_size is None else max_size, least=0)
    check_whole("preselect", 1 if preselect is None else preselect, least=1)
    check_jobs(n_jobs)

    if not table.variables:
        raise InputError("There is no predictor to search among.")

    check_survival_pair(table)
    table = comparable(_ordered(table, test, family, model))
    whole = _with_dependence(with_sites_as_clusters(table) if own_intercepts is True else table, test)
    if test in ("robust", "mean") and model is None:  # the others take the columns as they are given
        whole = with_codes_as_categories(whole, target_too=family == "auto" and "exposure" not in whole.side)
    known = KnownRoles.of(whole.variables, before, after, adjust)
    screened = table = with_own_intercepts(causal_candidates(whole), own_intercepts)
    if known.after:
        table = table.derive(predictors=[name for name in table.variables if name not in known.after])
    if not table.variables:
        raise InputError(" ".join(["No predictor is left to search among.", *table.notes]))
    restrictions = []
    if preselect is not None and preselect < len(table.variables):
        kept = {*most_predictive(with_normal_scores(table), preselect), *known.adjust}
        table = table.derive(predictors=[name for name in table.variables if name in kept])
        restrictions.append(f"the predictors that forward selection chose ({quote_all(table.variables)})")
    if not all(table.variables.values()):  # in saved Moments, a category of one level has no columns
        table = table.derive(predictors=[name for name, columns in table.variables.items() if columns])
    names = list(table.variables)
    forced = [position for position, name in enumerate(names) if name in known.adjust]
    largest = len(names) if max_size is None else min(max_size, len(names))
    if largest < len(names) - len(forced):
        restrictions.append(f"sets of size {largest} or less")

    sets = None if candidates is None else named_sets(candidates, names, largest, known)
    if sets is not None:
        forced = [position for position in sets[0] if all(position in own for own in sets)]
        restrictions.append("the candidate sets that were given")

    plan = Search(
        alpha=float(alpha),
        method=search,
        budget=budget,
        n_jobs=n_jobs,
        max_size=largest,
        candidates=sets,
        forced=forced,
    )
    # The tests that reproduce R's stay as they are, and a linear graph cannot judge a user's own model.
    confirms = (model is None and test in ("robust", "mean")) if confirm == "auto" else bool(confirm)
    chosen = choose_test(table, test, family, model)
    probable = ProbableCauses(
        screened, list(whole.variables), chosen.family == "count", float(alpha), n_jobs, known
    )
    is_too_wide = (
        search == "auto" and not restrictions and len(table.moments.columns) - 1 > MAX_PRUNED_COLUMNS
    )
    if is_too_wide:
        everything = np.ones(len(names), dtype=bool)
        found = Searched(chosen, SearchRecord(table, plan.alpha), everything, ~everything, False)
    else:
        found = (_guided(plan, probable, names, confirms) if len(names) > _UNGUIDED else plan).run(chosen)
    if found.test.family != chosen.family:
        probable = replace(probable, is_count=found.test.family == "count")
        note = (
            f"{quote(table.target)} looks like a count, but no set is invariant under a log-linear model, so "
            f"the model is linear. For ratios of rates, use {option('family', 'count')}."
        )
        table = replace(table, notes=(*table.notes, note))
    return Discovery(
        table=table,
        test=found.test,
        record=found.record,
        variables=tuple(whole.variables),
        columns=whole.moments.columns[:-1],
        undecided=list(compress(names, found.undecided)),
        skipped=list(compress(names, found.skipped)),
        probable=probable,
        confirms=confirms,
        is_too_wide=is_too_wide,
        n_sets=plan.count_sets(len(names)),
        is_exhaustive=found.is_exhaustive,
        restrictions=tuple(restrictions),
    )


def _with_dependence(table: Table, test: str | Callable[..., float]) -> Table:
    """Look for dependence that was not declared, except for the tests that reproduce R's and a user's own."""
    return with_neighbours(table) if test in ("robust", "mean") else replace(table, reach=0)


def _ordered(table: Table, test: object, family: str, model: Any) -> Table:
    """Only the default test uses the order of a target's labels. Unasked, the others take them as classes."""
    is_default = test in ("robust", "mean") and model is None
    return ordered_for(table, family if is_default or family != "auto" else "multiclass")


def _guided(plan: Search, probable: ProbableCauses, names: list[str], confirms: bool) -> Search:
    """Start branch and bound from the graph's likeliest sets, and spare it the proofs that would be moot."""
    place = {name: position for position, name in enumerate(names)}
    likeliest = probable.graph.parent_sets(probable.target)[:_GUESSES]
    guesses = [[place[name] for name in own if name in place] for own, _ in likeliest]
    unneeded = [place[name] for name in names if confirms and name not in probable.supported]
    return replace(plan, guesses=guesses, unneeded=unneeded)


def invariance_pvalue(
    X: Any,
    y: Any,
    environments: Any = None,
    *,
    test: str | Callable[..., float] = "robust",
    family: str = "auto",
    model: Any = None,
    own_intercepts: bool = False,
    **side: Any,
) -> float:
    """The p-value of the hypothesis that y given all columns of X is the same in every environment.

    X may have no columns. The options are those of `causalinv.ICP`, and `side` has those of its `fit`.
    """
    table = _ordered(as_table(X, y, environments, **side), test, family, model)
    table = with_own_intercepts(_with_dependence(comparable(table), test), own_intercepts)
    chosen, columns = choose_test(table, test, family, model), range(len(table.moments.columns) - 1)
    return max(each(columns).pvalue for each in (chosen, chosen.alternative) if each is not None)
