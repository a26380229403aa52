"""What every reader gives: a sheet, which is one table with its header found, and its rows in pieces."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Ints
from causalinv.core.labels import positions_of
from causalinv.data.columns.roles import Roles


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

    def renamed(self, names: Sequence[Hashable]) -> "Labels":
        """Give each level a new name. Equal names merge, and None means missing."""
        levels = [name for name in dict.fromkeys(names) if name is not None]
        codes = self.codes if len(levels) == len(names) else positions_of(names, levels)[self.codes]
        return Labels(codes, levels, self.is_declared)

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
        return kept.renamed([level if level in present else None for level in self.levels])


class Place(NamedTuple):
    """Where rows are from: the user's own name for each row, and for their file or data set."""

    rows: Any
    source: str = ""

    def __call__(self, position: int | np.integer) -> str:
        return f"row {self.rows[position]}" + (f" of {self.source}" if self.source else "")


class Piece(NamedTuple):
    """Some rows of a sheet.

    Attributes
    ----------
    columns
        By position, at least those in use: an array if the reader knew them to be numbers, and else Labels.
        The roles' `labelled` columns are always Labels.
    rows
        The user's name for each row.
    share
        How much of its sheet this is, for the progress bar.
    marks
        By position, the decimal mark that the reader found in a column.
    predictors
        All the predictors as one matrix, in place of their columns, if that is how they are held.
    """

    columns: Mapping[int, Any]
    rows: Any
    share: float = 1.0
    marks: Mapping[int, str] = {}
    predictors: Any = None

    def keep(self, rows: Bools) -> "Piece":
        if rows.all():
            return self
        columns = {p: c.keep(rows) if isinstance(c, Labels) else c[rows] for p, c in self.columns.items()}
        predictors = None if self.predictors is None else self.predictors[rows]
        return self._replace(columns=columns, rows=np.asarray(self.rows)[rows], predictors=predictors)


@dataclass
class Sheet:
    """One table: a file, a worksheet or a frame.

    Attributes
    ----------
    name
        For messages.
    label
        Its environment, if no column gives one.
    delimiter
        What separates its cells, if it is text. That hints at the decimal mark.
    """

    name: str
    label: Hashable
    roles: Roles
    delimiter: str = ","

    # Whether the format has types. If so, text was meant as text: "NA" and "1" are labels, as they stand.
    is_typed: ClassVar[bool] = True
    # Whether the rows are in memory anyway, so that nothing is gained by streaming them.
    is_held: ClassVar[bool] = False

    def pieces(self) -> Iterator[Piece]:
        """Read the rows below the header, from the start."""
        raise NotImplementedError
