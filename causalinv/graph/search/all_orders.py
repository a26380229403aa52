"""The exact sum over all orders of the variables, by the recursions of Koivisto (2006)."""

import math

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import hot
from causalinv.graph.score.scores import log_add
from causalinv.graph.search.tables import ParentTables, bit_values, members


def sum_over_orders(tables: ParentTables, precedes: Bools) -> Floats:
    """For each variable and subset of its candidates, the chance that just those precede it.

    Only orders count that put i before j wherever ``precedes[i, j]``. The cost is d·2^d.
    """
    size = len(precedes)
    half, values = size // 2, bit_values(tables.candidates, size)
    # A set of variables becomes a place in the tables by one look-up for each half of its bits.
    low = members(np.arange(1 << half), half) @ values[:, :half].T + tables.offsets[:-1]
    high = members(np.arange(1 << size - half), size - half) @ values[:, half:].T
    needs = (1 << np.arange(size)) @ precedes
    precedence = np.zeros_like(tables.totals)
    _forward_backward(tables.totals, low, high, half, needs, np.zeros((2, 1 << size)), precedence)
    return precedence


@hot
def _forward_backward(
    totals: Floats, low: Ints, high: Ints, half: int, needs: Ints, sums: Floats, precedence: Floats
) -> None:
    """For each set, sum the weights of all ways to order it first, and then of all ways to order the rest."""
    first, rest, everything = sums[0], sums[1], sums.shape[1] - 1
    for placed in range(1, everything + 1):
        total = -math.inf
        for j in range(len(needs)):
            if placed >> j & 1 and needs[j] & ~placed == 0:
                # No variable is its own candidate, so its bit does not move the place.
                place = low[placed & (1 << half) - 1, j] + high[placed >> half, j]
                total = log_add(total, first[placed ^ 1 << j] + totals[place])
        first[placed] = total
    for placed in range(everything - 1, -1, -1):
        total = -math.inf
        for j in range(len(needs)):
            if not placed >> j & 1 and needs[j] & ~placed == 0:
                place = low[placed & (1 << half) - 1, j] + high[placed >> half, j]
                weight = totals[place] + rest[placed | 1 << j]
                total = log_add(total, weight)
                share = first[placed] + weight - first[everything]
                if share > -30:
                    precedence[place] += math.exp(share)
        rest[placed] = total
