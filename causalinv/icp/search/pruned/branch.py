"""A family of sets, and how it is split."""

from typing import NamedTuple, Self

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints


class Branch(NamedTuple):
    """The sets that hold all `forced` variables and any of the `free` ones.

    `owners` gives each column's variable. The rest is what larger branches learnt: `most_gamma` bounds the γ
    of the sets that may be accepted. `stretches` define their latest `slope_cuts`, and `steps` those with
    `indicators`.
    """

    owners: Ints
    forced: Bools
    free: Bools
    most_gamma: float
    stretches: tuple[Floats, ...] = ()
    steps: tuple[Floats, ...] = ()

    @property
    def columns(self) -> tuple[list[int], list[int]]:
        """The forced ones and the free ones."""
        forced, free = self.forced[self.owners], self.free[self.owners]
        return np.flatnonzero(forced).tolist(), np.flatnonzero(free).tolist()

    def given(self, causes: Bools) -> Self | None:
        """What is left once sets that lack one of `causes` are known to be rejected."""
        if (causes & ~self.forced & ~self.free).any():
            return None
        return self._replace(forced=self.forced | causes, free=self.free & ~causes)

    def split(self, by_column: Floats) -> list[Self]:
        """Without, then with, the free variable whose columns have the highest priority."""
        relevance = np.bincount(self.owners[self.free[self.owners]], by_column, minlength=len(self.free))
        chosen = np.arange(len(relevance)) == np.where(self.free, relevance, -1).argmax()
        without = self._replace(free=self.free & ~chosen)
        return [without, without._replace(forced=self.forced | chosen)]
