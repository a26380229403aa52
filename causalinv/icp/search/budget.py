"""The pruned search's count of its own work. Unlike a clock, it gives the same answer on every run."""

from collections import defaultdict
from collections.abc import Callable
from typing import Literal

import numpy as np

from causalinv._support.arrays import Ints
from causalinv.core.moments import Moments
from causalinv.icp.linear.sums import LinearSums

Kind = Literal["bounds", "kurtosis", "spectrum", "looking", "sweeps", "second explorer"]

# A unit of the budget is about a millisecond on one core, in which it does this many multiplications.
_PRODUCTS_PER_UNIT = 2e7


def units(overhead: float, products: float) -> float:
    """The cost of a job, from a fixed part and the multiplications that it takes."""
    return overhead + products / _PRODUCTS_PER_UNIT


def fitting(sums: LinearSums, sets: int, size: int) -> float:
    """The cost of fitting so many sets of at most `size` columns from Moments."""
    return units(0.1, 4.0 * sums.layers.shape[-1] * sets * (size + 3.0) ** 3)


def testing(sums: LinearSums, sets: int, size: int) -> float:
    """The cost of testing them exactly, which may take a pass over the rows."""
    cells = sums.counts.sum() * len(sums.scales) * sums.needs_rows
    return fitting(sums, sets, size) + units(0.2, cells * (15 + sets))


def iterating(moments: Moments, size: int) -> float:
    """The cost of one test that goes through the rows several times, as a GLM's fit does."""
    return units(0.1, moments.counts.sum() * (250 + 8.0 * size**2) + 20.0 * len(moments.counts) * size**3)


def sweeping(sums: LinearSums, widths: Ints, forced: int) -> float:
    """The cost of screening all subsets of variables of these `widths`, given so many `forced` columns."""
    walked = 2.0 ** np.arange(len(widths), 0, -1) @ (widths * (np.cumsum(widths) + 1) ** 2)
    setting_up = fitting(sums, 2 ** min(len(widths), 5), forced + widths.sum())
    return setting_up + units(0.5, 15 * sums.layers.shape[-1] * float(walked))


class Budget:
    """Units spent, in all and by kind, and the `limit` at which the present stage of the search stops."""

    def __init__(self, advance: Callable[[float], None] = lambda amount: None) -> None:
        self.total, self.limit, self._advance = 0.0, np.inf, advance
        self._by_kind: dict[Kind, float] = defaultdict(float)

    @property
    def left(self) -> float:
        return self.limit - self.total

    def fork(self) -> "Budget":
        """A count for another thread, which starts from this one's and shows no progress."""
        twin = Budget()
        twin.total, twin._by_kind = self.total, self._by_kind.copy()
        return twin

    def allow(self, amount: float) -> None:
        """Begin a stage."""
        self.limit = self.total + amount

    def add(self, kind: Kind, amount: float) -> None:
        self.total += amount
        self._by_kind[kind] += amount
        self._advance(amount)

    def spare(self, kind: Kind, share: float) -> float:
        """How much more of this kind would bring it to `share` of this explorer's work so far."""
        return share * (self.total - self._by_kind["second explorer"]) - self._by_kind[kind]
