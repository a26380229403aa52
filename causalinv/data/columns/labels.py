"""A column that is not plain numbers, and how a message names one of its rows."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv.core.labels import positions_of
from causalinv.data.columns.cells import as_integer


class Labels(NamedTuple):
    """A column as its distinct cells, the `levels`, and each row's position among them, or −1 if it is empty.

    `is_declared` says that the user calls the column a category, so that its labels are taken as written.
    """

    codes: Ints
    levels: Sequence[Hashable]
    is_declared: bool = False

    @classmethod
    def constant(cls, label: Hashable, count: int) -> "Labels":
        return cls(np.zeros(count, dtype=np.int64), [label], is_declared=True)

    @classmethod
    def of(cls, column: Any) -> "Labels":
        """A column that may be numbers. Whole ones become integers."""
        if isinstance(column, Labels):
            return column
        levels, codes = np.unique(column.astype(float), return_inverse=True)
        return cls(codes, levels.tolist()).without(np.isnan).mapped(as_integer)

    def renamed(self, names: Sequence[Hashable]) -> "Labels":
        """Give each level a new name. Equal names merge, and None means missing."""
        levels = [name for name in dict.fromkeys(names) if name is not None]
        codes = self.codes if len(levels) == len(names) else positions_of(names, levels)[self.codes]
        return Labels(codes, levels, self.is_declared)

    def mapped(self, rename: Callable[[Any], Hashable]) -> "Labels":
        return self.renamed([rename(level) for level in self.levels])

    def without(self, is_missing: Callable[[Any], bool]) -> "Labels":
        return self.mapped(lambda level: None if is_missing(level) else level)

    def numbers(self, values: Sequence[Any]) -> Floats:
        """Each row's value, given one for each level. None and an empty cell give NaN."""
        return np.array([*values, None], dtype=float)[self.codes]

    def cell(self, row: Any) -> Hashable:
        return self.levels[self.codes[row]]

    def counts(self) -> dict[Hashable, int]:
        """The number of rows of each level that occurs."""
        counts = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        return {level: count for level, count in zip(self.levels, counts.tolist(), strict=True) if count}

    def cells(self) -> list[Any]:
        """Each row's cell, or None."""
        return list(map([*self.levels, None].__getitem__, self.codes.tolist()))

    def where(self, is_chosen: Sequence[bool], *, empty: bool = False) -> Bools:
        """Which rows have one of the chosen levels."""
        return np.array([*is_chosen, empty])[self.codes]

    def keep(self, rows: Bools | slice = slice(None)) -> "Labels":
        """These rows, with only the levels that occur in them."""
        kept = self._replace(codes=self.codes[rows])
        present = kept.counts()
        return kept.without(lambda level: level not in present)


class Place(NamedTuple):
    """Where rows are from: the user's own name for each row, and for their file or data set."""

    rows: Any
    source: str = ""

    def __call__(self, position: int | np.integer) -> str:
        return f"row {self.rows[position]}" + (f" of {self.source}" if self.source else "")
