"""The pieces of some sheets as one stream of typed blocks, which can be read again for each pass."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from causalinv._support.errors import InputError
from causalinv.data.bins import Bins
from causalinv.data.block import Block
from causalinv.data.columns.cells import as_integer
from causalinv.data.columns.column_types import ColumnTypes
from causalinv.data.columns.faults import Lessons
from causalinv.data.columns.labels import Labels, Place
from causalinv.data.columns.side import side_numbers
from causalinv.data.options import ReadOptions
from causalinv.data.pieces import data_pieces
from causalinv.data.screening.identifiers import check_repeated_id, identifiers
from causalinv.data.screening.spelling import spelling_key
from causalinv.data.screening.totals import check_labelled_totals, without_summed_rows
from causalinv.data.sheet import Piece, Sheet
from causalinv.output.progress import progress


@dataclass
class BlockStream:
    """The rows of some sheets, with the variables of the first.

    Attributes
    ----------
    lessons
        What earlier attempts to read them have shown.
    after_pass
        A check that the data are still what they were.
    spellings
        By column, the usual spelling of each label, if labels are to be merged.
    expected_cells
        The size of the sheet that is being read, to judge by the part read so far.
    """

    sheets: Sequence[Sheet]
    options: ReadOptions
    lessons: Lessons = field(default_factory=Lessons)
    after_pass: Callable[[], None] = lambda: None
    bins: Bins | None = None
    spellings: dict[tuple[str | None, str], Hashable] = field(default_factory=dict)
    expected_cells: float = 0

    def __post_init__(self) -> None:
        first = self.sheets[0]
        for sheet in self.sheets if self.lessons.left_out else ():
            kept = {name: p for name, p in sheet.roles.variables.items() if name not in self.lessons.left_out}
            sheet.roles = replace(sheet.roles, variables=kept)
        for sheet in self.sheets[1:]:
            sheet.roles = sheet.roles.like(first.roles, f"{first.name} and {sheet.name}")
        if self.options.bins is not None and self.bins is None:
            self.bins = Bins.of(self._environment_column(), self.options.bins)

    def __iter__(self) -> Iterator[Block]:
        shown = nullcontext(lambda _: None) if self.is_held else progress("Reading", len(self.sheets))
        with shown as advance:
            for sheet in self.sheets:
                yield from without_summed_rows(self._blocks(sheet, advance), self.options)
        self.after_pass()

    @property
    def is_held(self) -> bool:
        return all(sheet.is_held for sheet in self.sheets)

    @property
    def is_typed(self) -> bool:
        return all(sheet.is_typed for sheet in self.sheets)

    def _blocks(self, sheet: Sheet, advance: Callable[[float], None]) -> Iterator[Block]:
        types, count, done = self._types(sheet), 0, 0.0
        for piece, place in data_pieces(sheet, self.options):
            advance(piece.share)
            done += piece.share
            if len(piece.rows):
                block = self._block(piece, place, sheet, types)
                if not count and self.options.takes_all:
                    defined = (own.name for own in sheet.roles.defined.values())
                    found = identifiers(block, {*block.vouched, *defined, self.options.target})
                    block = replace(block, faults={**found, **block.faults})
                    if self.options.cluster is None:
                        check_repeated_id(block)
                count += len(piece.rows)
                self.expected_cells = count * len(block.names) / (done or 1)
                yield block
        if not count and not sheet.is_typed:
            raise InputError(f"There are no rows of data below the header of {sheet.name}.")

    def _block(self, piece: Piece, place: Place, sheet: Sheet, types: ColumnTypes) -> Block:
        roles = sheet.roles
        given = {name: p for name, p in roles.variables.items() if p in piece.columns}
        undeclared = {name: p for name, p in given.items() if p not in roles.categorical}
        types.note_marks(undeclared, piece.columns, piece.marks)
        columns = [] if piece.predictors is None else [piece.predictors]
        for name, p in given.items():
            if name in undeclared:
                typed = types.variable(piece.columns[p], name, place, is_target=p == roles.target)
                columns.append(self._merged(name, typed))
            else:
                columns.append(types.labels(piece.columns[p], is_declared=True))
        if (site := roles.environment) is None:
            environments = Labels.constant(sheet.label, len(piece.rows))
        elif self.bins is not None:
            environments = self.bins.labels(types.ordered(piece.columns[site], "", place))
        else:
            labels = types.labels(piece.columns[site], is_declared=site in roles.categorical)
            environments = self._merged(None, labels.mapped(as_integer))
        check_labelled_totals(piece, sheet, environments, self.options)
        headers = [*roles.names, *(definition.name for definition in roles.defined.values())]
        side = {
            role: side_numbers(role, str(headers[p]), piece.columns[p], types, place)
            for role, p in roles.side.items()
        }
        order = "F" if piece.share < 1 else "C"
        block = Block.from_columns(list(roles.variables), columns, environments, place, order)
        return replace(block, vouched=roles.vouched, side=side)

    def _types(self, sheet: Sheet) -> ColumnTypes:
        return ColumnTypes(self.options, sheet.is_typed, sheet.delimiter, self.lessons.numeric)

    def _environment_column(self) -> Any:
        """Go through the environment column, and hold just that, to find bins of equal size."""
        parts = []
        for sheet in self.sheets:
            if sheet.roles.environment is None:
                raise InputError(f"Bins need {self.options.remedy('environment')}, the column to cut.")
            types = self._types(sheet)
            for piece, place in data_pieces(sheet, self.options):
                parts.append(types.ordered(piece.columns[sheet.roles.environment], "", place))
        parts = [part for part in parts if not np.isnan(part).all()] or [np.empty(0)]
        if len({part.dtype.kind for part in parts}) > 1:
            raise InputError("The environments are numbers in one part of the data and times in another.")
        return np.concatenate(parts)

    def _merged(self, name: str | None, column: Any) -> Any:
        if not self.options.merge_labels or not isinstance(column, Labels) or column.is_declared:
            return column
        counts = column.counts()
        for level in sorted(column.levels, key=lambda level: -counts.get(level, 0)):
            self.spellings.setdefault((name, spelling_key(level)), level)
        return column.mapped(lambda level: self.spellings[name, spelling_key(level)])
