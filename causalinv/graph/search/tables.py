"""Each variable's candidate parents and their scores, laid out for a sum over orders of the variables."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv.graph.score.scores import sum_over_subsets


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

    def set_probabilities(self, j: int, precedence: Floats) -> Floats:
        """The posterior over j's parent sets, given the chance that just each subset precedes j."""
        own = slice(self.offsets[j], self.offsets[j + 1])
        with np.errstate(divide="ignore"):
            # Reversing the array complements the subsets, so that the sum runs over supersets.
            logs = (np.log(precedence[own]) - self.totals[own])[::-1].copy()
        sum_over_subsets(logs)
        chances = np.exp(self.scores[own] + logs[::-1])
        return chances / chances.sum()


def with_totals(scores: Floats) -> tuple[Floats, Floats]:
    """One variable's scores, the best being 0, and their totals."""
    scores = scores - scores.max()
    totals = scores.copy()
    sum_over_subsets(totals)
    return scores, totals


def join_tables(candidates: Sequence[Ints], tables: Sequence[tuple[Floats, Floats]]) -> ParentTables:
    """Put all variables' tables end to end."""
    scores, totals = zip(*tables, strict=True)
    return ParentTables(
        candidates, np.cumsum([0, *map(len, scores)]), np.concatenate(scores), np.concatenate(totals)
    )


def bit_values(candidates: Sequence[Ints], size: int) -> Ints:
    """Entry (j, i) is what variable i adds to the number of a subset of j's candidates: 0 if it is none."""
    values = np.zeros((len(candidates), size), dtype=np.int64)
    for row, own in zip(values, candidates, strict=True):
        row[own] = 1 << np.arange(len(own))
    return values


def members(subsets: Ints, size: int) -> Ints:
    """The bits of each subset, as a row of zeros and ones."""
    return subsets[:, None] >> np.arange(size) & 1


def member_probabilities(set_probabilities: Floats, size: int) -> Floats:
    """The probability that each of `size` candidates is in the set."""
    half = size // 2
    by_halves = set_probabilities.reshape(-1, 1 << half)
    return np.concatenate([by_halves.sum(0) @ _bits(half), by_halves.sum(1) @ _bits(size - half)])


@cache
def _bits(size: int) -> Floats:
    return members(np.arange(1 << size), size).astype(float)
