"""Invariant causal prediction on a table: check the options, choose a search, and run it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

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
from causalinv.graph.roles import KnownRoles, is_untestable, with_own_intercepts, with_sites_as_clusters
from causalinv.graph.target import ProbableCauses
from causalinv.icp.environments import comparable
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.invariance.choice import choose_test, recognise_family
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

    # The tests that reproduce R's stay as they are, and a linear graph cannot judge a user's own model.
    confirms = (model is None and test in ("robust", "mean")) if confirm == "auto" else bool(confirm)
    whole = _prepared(comparable(table), own_intercepts, test, family, model)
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
    probable = ProbableCauses(screened, list(whole.variables), False, float(alpha), n_jobs, known)
    probable, chosen = _with_link(probable, choose_test(table, test, family, model))
    obstacle = _obstacle(table, is_free=search == "auto" and not restrictions)
    if obstacle:
        everything = np.ones(len(names), dtype=bool)
        found = Searched(chosen, SearchRecord(table, plan.alpha), everything, ~everything, False)
    else:
        is_guided = len(names) > _UNGUIDED and search != "exhaustive"
        found = (_guided(plan, probable, names, confirms) if is_guided else plan).run(chosen)
    if chosen.alternative and "continuous" in (found.test.family, probable.family):
        note = (
            f"{quote(table.target)} looks like a count, but a linear model passes the test where a "
            f"log-linear one does not. For ratios of rates throughout, use {option('family', 'count')}."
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
        obstacle=obstacle,
        n_sets=plan.count_sets(len(names)),
        is_exhaustive=found.is_exhaustive,
        restrictions=tuple(restrictions),
    )


def _prepared(
    table: Table, own_intercepts: Any, test: object = "robust", family: str = "auto", model: Any = None
) -> Table:
    """Settle what kind of rows and columns these are. The tests that reproduce R's take them as given."""
    check_survival_pair(table)
    is_ours = test in ("robust", "mean")
    # Unasked, the other tests take an ordered target's labels as classes.
    table = ordered_for(table, family if (is_ours and model is None) or family != "auto" else "multiclass")
    table = table if is_ours else replace(table, reach=0)
    table = with_neighbours(with_sites_as_clusters(table) if own_intercepts else table)
    if not is_ours or model is not None:
        return table
    return with_codes_as_categories(table, target_too=family == "auto" and "exposure" not in table.side)


def _with_link(probable: ProbableCauses, test: InvarianceTest) -> tuple[ProbableCauses, InvarianceTest]:
    """Both on one scale. A count is log-linear, unless its likeliest causes are invariant only if linear."""

    def passes(graph: ProbableCauses, own: InvarianceTest) -> bool:
        likeliest, held = graph.graph.parent_sets(graph.target)[0][0], own.table.variables
        return own([column for name in likeliest for column in held.get(name, ())]).pvalue > probable.alpha

    usual, other = replace(probable, is_count=test.family == "count"), test.alternative
    if other is None or passes(usual, test) or not passes(probable, other):
        return usual, test
    other.alternative, test.alternative = test, None
    return probable, other


def _obstacle(table: Table, *, is_free: bool = False) -> str:
    """Why nothing can be tested, if so. `is_free` says that the user did not narrow or choose the search."""
    if is_untestable(table):
        return (
            "Invariance cannot be tested: each environment is one cluster, whose rows are in no known order, "
            f"so their dependence would pass for a change of mechanism. Give their {option('time')}."
        )
    if is_free and len(table.moments.columns) - 1 > MAX_PRUNED_COLUMNS:
        return f"The search takes at most {MAX_PRUNED_COLUMNS} predictor columns, and was not run."
    return ""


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
    table = _prepared(comparable(as_table(X, y, environments, **side)), own_intercepts, test, family, model)
    table = with_own_intercepts(table, own_intercepts)
    if obstacle := _obstacle(table):
        raise InputError(obstacle)
    chosen, columns = choose_test(table, test, family, model), range(len(table.moments.columns) - 1)
    return max(each(columns).pvalue for each in (chosen, chosen.alternative) if each is not None)


def probable_causes(
    X: Any,
    y: Any,
    environments: Any = None,
    *,
    before: Any = None,
    after: Any = None,
    adjust: Any = None,
    own_intercepts: bool = False,
    **side: Any,
) -> pd.DataFrame:
    """By predictor, its probability of being a direct cause of y, and its effect with a 95% interval.

    This is the ``probable_causes_`` of `causalinv.ICP` without the search, so it is quick on wide tables and
    takes a single environment too. The options are those of `causalinv.ICP` and of its `fit`.
    """
    whole = _prepared(as_table(X, y, environments, **side), own_intercepts)
    known = KnownRoles.of(whole.variables, before, after, adjust)
    table = with_own_intercepts(causal_candidates(whole), own_intercepts)
    probable = ProbableCauses(table, list(whole.variables), known=known)
    is_count = not table.target_is_label and recognise_family(table) == "count"
    return (_with_link(probable, choose_test(table))[0] if is_count else probable).frame
