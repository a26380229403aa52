"""The pruned search's count of its own work. Unlike a clock, it gives the same answer on every run."""

from collections import defaultdict
from collections.abc import Callable
from typing import Literal

from causalinv.icp.linear import LinearTest

Kind = Literal["bounds", "kurtosis", "spectrum", "looking", "sweeps"]

# A unit of the budget is about a millisecond and a half on one core.
_PRODUCTS_PER_UNIT = 2e7


def units(overhead: float, products: float) -> float:
    """The cost of a job, from a fixed part and the multiplications that it takes."""
    return overhead + products / _PRODUCTS_PER_UNIT


def fitting(test: LinearTest, sets: int, size: int) -> float:
    """The cost of fitting so many sets of at most `size` columns from Moments."""
    return units(0.1, 4.0 * test.layers.shape[-1] * sets * (size + 3.0) ** 3)


class Work:
    """Units spent, in all and by kind."""

    def __init__(self, advance: Callable[[float], None] = lambda amount: None) -> None:
        self.total, self._advance = 0.0, advance
        self._by_kind: dict[Kind, float] = defaultdict(float)

    def add(self, kind: Kind, amount: float) -> None:
        self.total += amount
        self._by_kind[kind] += amount
        self._advance(amount)

    def spare(self, kind: Kind, share: float) -> float:
        """How much more of this kind would bring it to `share` of the total so far."""
        return share * self.total - self._by_kind[kind]
