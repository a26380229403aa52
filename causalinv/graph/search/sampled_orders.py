"""A sample of orders of the variables, for when there are too many to sum over.

This is the order MCMC of Friedman and Koller (2003), as a Gibbs sampler. Each variable has a *key* between 0
and 1, and the keys give the order. A move redraws one key given all others. Only the keys of the variable's
*neighbours* matter, which are its candidate parents and those whose candidate it is, so a move costs the
same in a graph of any size.
"""

import math
from functools import partial

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import hot
from causalinv._support.threads import Mapper
from causalinv.graph.search.tables import ParentTables, best_order, bit_values
from causalinv.output.progress import progress

# A chain starts at this power of the posterior, which is flat enough to leave a wrong order.
_FIRST_POWER = 0.003
_SWEEPS_A_CALL = 20
# The columns of the table of neighbours.
_WHO, _BIT_IN_MINE, _MY_BIT_IN_THEIRS, _SIDE = range(4)


def sample_orders(tables: ParentTables, precedes: Bools, chains: int, sweeps: int, each: Mapper) -> Floats:
    """An estimate of what `sum_over_orders` gives.

    A sweep moves every variable once. The first two thirds of them cool the chains, and the rest are counted.
    """
    size, values = len(precedes), bit_values(tables.candidates, len(precedes))
    mine, theirs = np.nonzero((values > 0) | (values.T > 0) | precedes | precedes.T)
    sides = precedes[mine, theirs].astype(np.int64) - precedes[theirs, mine]
    near = np.column_stack([theirs, values[mine, theirs], values[theirs, mine], sides])
    ends = np.searchsorted(mine, np.arange(size + 1))
    ranks = np.argsort(best_order(np.zeros(precedes.shape), precedes))
    first_places = tables.offsets[:-1] + (values * (ranks < ranks[:, None])).sum(axis=1)
    rngs = map(np.random.default_rng, range(chains))
    states = [(rng, near.copy(), ranks / size, first_places.copy()) for rng in rngs]

    def run(power: float, state: tuple[np.random.Generator, Ints, Floats, Ints]) -> Ints:
        rng, neighbours, keys, places = state
        # Fresh keys in the same order, so that a crowd of them cannot hem a variable in.
        keys[np.argsort(keys)] = np.sort(rng.random(size))
        draws, visited = rng.random((_SWEEPS_A_CALL, size, 2)), np.empty((_SWEEPS_A_CALL, size), np.int64)
        _sweep(tables.totals, neighbours, ends, keys, places, power, draws, np.empty((2, size + 1)), visited)
        return visited

    counted = max(sweeps // _SWEEPS_A_CALL // 3, 1)
    powers = [*np.geomspace(_FIRST_POWER, 1, 2 * counted, endpoint=False), *[1.0] * counted]
    visits = []
    with progress("Sampling orders", len(powers)) as advance:
        for power in powers:
            visits += list(each(partial(run, power), states))
            advance(1)
    kept = np.concatenate(visits[-counted * chains :])
    return np.bincount(kept.ravel(), minlength=len(tables.totals)) / len(kept)


@hot
def _sweep(
    totals: Floats,
    neighbours: Ints,
    ends: Ints,
    keys: Floats,
    places: Ints,
    power: float,
    draws: Floats,
    scratch: Floats,
    visited: Ints,
) -> None:
    """``places[j]`` is where the set of j's candidates that now precede it stands in the tables."""
    weights, edges = scratch[0], scratch[1]
    for sweep in range(len(draws)):
        for j in range(len(keys)):
            near = neighbours[ends[j] : ends[j + 1]]
            _sort_by_key(near, keys)
            # Put j first, then pass the neighbours one by one. Gap k lies just before neighbour k.
            first, last = 0, len(near)
            for k in range(len(near)):
                places[j] -= near[k, _BIT_IN_MINE] * (keys[near[k, _WHO]] < keys[j])
                places[near[k, _WHO]] += near[k, _MY_BIT_IN_THEIRS] * (keys[near[k, _WHO]] < keys[j])
                if near[k, _SIDE] < 0:
                    first = k + 1
                elif near[k, _SIDE] > 0:
                    last = min(last, k)
            place, weights[0], edges[0], edges[len(near) + 1] = places[j], 0.0, 0.0, 1.0
            for k in range(len(near)):
                theirs = places[near[k, _WHO]]
                change = totals[place + near[k, _BIT_IN_MINE]] - totals[place]
                change += totals[theirs - near[k, _MY_BIT_IN_THEIRS]] - totals[theirs]
                place += near[k, _BIT_IN_MINE]
                weights[k + 1], edges[k + 1] = weights[k] + power * change, keys[near[k, _WHO]]
            gap = _draw_gap(weights, edges, first, last, draws[sweep, j, 0])
            keys[j] = edges[gap] + (edges[gap + 1] - edges[gap]) * (1e-3 + 0.998 * draws[sweep, j, 1])
            for k in range(gap):
                places[j] += near[k, _BIT_IN_MINE]
                places[near[k, _WHO]] -= near[k, _MY_BIT_IN_THEIRS]
        for j in range(len(keys)):
            visited[sweep, j] = places[j]


@hot
def _sort_by_key(near: Ints, keys: Floats) -> None:
    """By insertion, since few neighbours change places between one move and the next."""
    for k in range(1, len(near)):
        while k > 0 and keys[near[k - 1, _WHO]] > keys[near[k, _WHO]]:
            for field in range(4):
                near[k - 1, field], near[k, field] = near[k, field], near[k - 1, field]
            k -= 1


@hot
def _draw_gap(weights: Floats, edges: Floats, first: int, last: int, draw: float) -> int:
    """Choose a gap by its width times the exponential of its weight."""
    highest, total = -math.inf, 0.0
    for gap in range(first, last + 1):
        highest = max(highest, weights[gap])
    for gap in range(first, last + 1):
        if weights[gap] > highest - 30:
            total += (edges[gap + 1] - edges[gap]) * math.exp(weights[gap] - highest)
        weights[gap] = total
    gap = first
    while gap < last and weights[gap] <= draw * total:
        gap += 1
    return gap
