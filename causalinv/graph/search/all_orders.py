"""The exact sum over all orders of the variables, by the recursions of Koivisto (2006)."""

import math

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import hot
from causalinv.graph.search.tables import NEGLIGIBLE, ParentTables, bit_values, members


def sum_over_orders(tables: ParentTables, precedes: Bools) -> Floats:
    """For each variable and subset of its candidates, the chance that just those precede it.

    Only orders count that put i before j wherever ``precedes[i, j]``. The cost is d·2^d.
    """
    size = len(precedes)
    half, values = size // 2, bit_values(tables.candidates, size)
    # A set of variables becomes a place in the tables by one look-up for each half of its bits.
    low = (members(half) @ values[:, :half].T).astype(np.int64) + tables.offsets[:-1]
    high = (members(size - half) @ values[:, half:].T).astype(np.int64)
    needs = (1 << np.arange(size)) @ precedes
    precedence, sums, chances = np.zeros_like(tables.totals), np.full(1 << size, -np.inf), np.zeros(1 << size)
    _forward_backward(tables.totals, low, high, half, needs, sums, chances, np.empty(size), precedence)
    return precedence


@hot
def _forward_backward(
    totals: Floats,
    low: Ints,
    high: Ints,
    half: int,
    needs: Ints,
    sums: Floats,
    chances: Floats,
    weights: Floats,
    precedence: Floats,
) -> None:
    """For each set, sum the weights of all ways to order it, and then find the chance that it comes first."""
    sums[0], chances[-1] = 0.0, 1.0
    for placed in range(1, len(sums)):
        lower, upper, most, total = placed & (1 << half) - 1, placed >> half, -math.inf, 0.0
        # Weigh each j as the last of the set. No variable is its own candidate, so its bit does not move the
        # place. One that is not in the set reads a sum that is still −∞.
        for j in range(len(needs)):
            weight = sums[placed ^ 1 << j] + totals[low[lower, j] + high[upper, j]]
            weights[j] = -math.inf if needs[j] & ~placed else weight
            most = max(most, weights[j])
        for weight in weights:
            if weight > most - NEGLIGIBLE:
                total += math.exp(weight - most)
        sums[placed] = most + math.log(total)
    for placed in range(len(sums) - 1, 0, -1):
        if chances[placed] > 1e-15:
            for j in range(len(needs)):
                if placed >> j & 1 and needs[j] & ~placed == 0:
                    place = low[placed & (1 << half) - 1, j] + high[placed >> half, j]
                    chance = chances[placed] * math.exp(sums[placed ^ 1 << j] + totals[place] - sums[placed])
                    chances[placed ^ 1 << j] += chance
                    precedence[place] += chance
