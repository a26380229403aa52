"""The ways in which a user may narrow the search, none of which is on by default."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from math import comb, log

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote, unknown
from causalinv.core.least_squares import partial_out
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales, sample_sizes
from causalinv.core.table import Table
from causalinv.graph.roles import KnownRoles


def subsets(variables: int, max_size: int, forced: Sequence[int] = ()) -> tuple[Iterator[Sequence[int]], int]:
    """All sets of the `forced` variables and at most `max_size` others, and how many there are."""
    free = [variable for variable in range(variables) if variable not in forced]
    sizes = range(min(max_size, len(free)) + 1)
    sets = ((*forced, *own) for size in sizes for own in combinations(free, size))
    return sets, sum(comb(len(free), size) for size in sizes)


def named_sets(
    candidates: Iterable[Iterable[str]], names: Sequence[str], max_size: int, known: KnownRoles
) -> list[Sequence[int]]:
    """The user's own sets, with what is adjusted for, once each, as positions in `names`."""
    position_of = {name: position for position, name in enumerate(names)}
    sets: dict[Sequence[int], None] = {}
    for candidate in candidates if isinstance(candidates, Iterable) else [candidates]:
        if isinstance(candidate, str) or not isinstance(candidate, Iterable):
            raise InputError(f"Each candidate is a list of predictors' names, not {quote(candidate)}.")
        if (members := set(candidate)) & {*known.after}:
            continue
        if strangers := members - position_of.keys():
            raise unknown("predictor", min(strangers, key=str), names)
        if len(members - {*known.adjust}) <= max_size:
            members |= {*known.adjust} & position_of.keys()
            sets[tuple(sorted(position_of[name] for name in members))] = None
    if not sets:
        raise InputError("There is no candidate set to test.")
    return list(sets)


def most_predictive(table: Table, count: int) -> list[str]:
    """The first `count` predictors of forward selection, by pooled least squares and Schwarz's criterion."""
    scales, rows = pooled_scales(table.moments), float(sample_sizes(table.moments).sum())
    scatter, left = table.moments.pooled.covariances[0] / np.outer(scales, scales), sorted(table.variables)

    def given(name: str, others: Sequence[int]) -> tuple[Floats, Floats]:
        columns = [*table.variables[name], *others]
        return partial_out(scatter[np.ix_(columns, columns)], len(table.variables[name]), RANK_TOLERANCE)

    def criterion(name: str) -> float:
        rest, rank = given(name, [-1])
        return round(log(max(rest[0, 0], RANK_TOLERANCE)) + log(rows) * float(rank) / rows, 11)

    for _ in range(count):
        left.remove(best := min(left, key=criterion))
        scatter = given(best, range(len(scatter)))[0]
    return [name for name in table.variables if name not in left]
