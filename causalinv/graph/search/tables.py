"""Each variable's candidate parents and their scores, laid out for a sum over orders of the variables."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import hot

# A term whose log is so far below that of another adds nothing to their sum.
NEGLIGIBLE = 25.0


class ParentTables(NamedTuple):
    """A subset of variable j's candidates is a number s, with bit b set if it holds ``candidates[j][b]``.

    Attributes
    ----------
    offsets
        That subset's place in the next two arrays is ``offsets[j] + s``.
    scores
        The log score of that set of parents.
    totals
        The log of the summed scores of its subsets: j's weight in an order that puts those candidates, and no
        others, before j.
    """

    candidates: Sequence[Ints]
    offsets: Ints
    scores: Floats
    totals: Floats

    @classmethod
    def of(cls, candidates: Sequence[Ints], scored: Sequence[Floats]) -> Self:
        """Put all variables' scores end to end."""
        offsets, scores = np.cumsum([0, *map(len, scored)]), np.concatenate(scored)
        _add_subsets(totals := scores.copy(), offsets)
        return cls(candidates, offsets, scores, totals)

    def set_probabilities(self, precedence: Floats) -> list[Floats]:
        """Each variable's posterior over parent sets, from the chance that just each subset precedes it."""
        with np.errstate(divide="ignore"):
            # Reversing a table complements the subsets, so that the sum runs over supersets.
            logs = (np.log(precedence) - self.totals)[::-1].copy()
        _add_subsets(logs, len(logs) - self.offsets[::-1])
        return self.split(np.exp(self.scores + logs[::-1]))

    def split(self, values: Floats) -> list[Floats]:
        """By variable, its part of an array that is laid out like the scores."""
        return [values[start:stop] for start, stop in pairwise(self.offsets.tolist())]


@hot
def _add_subsets(logs: Floats, offsets: Ints) -> None:
    """In each variable's table, replace entry s by the log of the sum over the subsets of s."""
    for j in range(len(offsets) - 1):
        start, bit = offsets[j], 1
        while start + bit < offsets[j + 1]:
            for place in range(start, offsets[j + 1]):
                if place - start & bit:
                    high, low = max(logs[place], logs[place - bit]), min(logs[place], logs[place - bit])
                    logs[place] = high + math.log1p(math.exp(low - high)) if low > high - NEGLIGIBLE else high
            bit <<= 1


def best_order(probabilities: Floats, precedes: Bools) -> Ints:
    """Take next, among the variables that may come next, the one that the remaining edges point to least."""
    against = np.maximum(probabilities - probabilities.T, 0) + len(precedes) * precedes
    incoming, order = against.sum(axis=0), []
    for _ in range(len(precedes)):
        order.append(int(incoming.round(7).argmin()))
        incoming -= against[order[-1]]
        incoming[order[-1]] = np.inf
    return np.array(order)


def bit_values(candidates: Sequence[Ints], size: int) -> Ints:
    """Entry (j, i) is what variable i adds to the number of a subset of j's candidates: 0 if it is none."""
    values = np.zeros((len(candidates), size), dtype=np.int64)
    for row, own in zip(values, candidates, strict=True):
        row[own] = 1 << np.arange(len(own))
    return values


@cache
def members(size: int) -> Floats:
    """For every subset of so many candidates, a row of zeros and ones that says which it holds."""
    return (np.arange(1 << size)[:, None] >> np.arange(size) & 1).astype(float)


def member_probabilities(set_probabilities: Floats) -> Floats:
    """The probability that each candidate is in the set."""
    return set_probabilities @ members(len(set_probabilities).bit_length() - 1)
