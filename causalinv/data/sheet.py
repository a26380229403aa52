"""What every reader gives: a sheet, which is one table with its header found, and its rows in pieces."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from causalinv._support.arrays import Bools
from causalinv.data.columns.labels import Labels
from causalinv.data.columns.roles import Roles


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

    def keep(self, rows: Bools | slice) -> "Piece":
        if not isinstance(rows, slice) and rows.all():
            return self
        columns = {p: c.keep(rows) if isinstance(c, Labels) else c[rows] for p, c in self.columns.items()}
        predictors = None if self.predictors is None else self.predictors[rows]
        names = self.rows[rows] if isinstance(rows, slice) else np.asarray(self.rows)[rows]
        return self._replace(columns=columns, rows=names, predictors=predictors)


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
    delimiter: str = field(default=",", kw_only=True)

    # Whether the format has types. If so, text was meant as text: "NA" and "1" are labels, as they stand.
    is_typed: ClassVar[bool] = True
    # Whether the rows are in memory anyway, so that nothing is gained by streaming them.
    is_held: ClassVar[bool] = False

    def target_order(self) -> Sequence[Hashable]:
        """The target's labels in their order, if its type is an ordered category."""
        return ()

    def pieces(self) -> Iterator[Piece]:
        """Read the rows below the header, from the start."""
        raise NotImplementedError
