"""The pieces of some sheets as one stream of typed blocks, which can be read again for each pass."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote
from causalinv.data.bins import Bins
from causalinv.data.block import Block
from causalinv.data.columns.cells import as_number, as_text, fold
from causalinv.data.columns.column_types import ColumnTypes
from causalinv.data.columns.faults import Lessons
from causalinv.data.columns.labels import Labels, Place
from causalinv.data.columns.side import side_numbers
from causalinv.data.defined_columns import DefinedColumns
from causalinv.data.options import ReadOptions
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
        is_quick = all(sheet.is_held for sheet in self.sheets)
        with nullcontext(lambda _: None) if is_quick else progress("Reading", len(self.sheets)) as advance:
            for sheet in self.sheets:
                yield from without_summed_rows(self._blocks(sheet, advance), self.options)
        self.after_pass()

    @property
    def is_typed(self) -> bool:
        return all(sheet.is_typed for sheet in self.sheets)

    def _blocks(self, sheet: Sheet, advance: Callable[[float], None]) -> Iterator[Block]:
        types, count, done = self._types(sheet), 0, 0.0
        for piece in data_pieces(sheet, self.options):
            advance(piece.share)
            done += piece.share
            if len(piece.rows):
                block = self._block(piece, sheet, types)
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

    def _block(self, piece: Piece, sheet: Sheet, types: ColumnTypes) -> Block:
        roles, place = sheet.roles, Place(piece.rows, sheet.name)
        given = {name: p for name, p in roles.variables.items() if p in piece.columns}
        types.marks |= {name: piece.marks[p] for name, p in given.items() if p in piece.marks}
        types.note_marks({name: piece.columns[p] for name, p in given.items() if p not in roles.categorical})
        columns = [] if piece.predictors is None else [piece.predictors]
        for name, position in given.items():
            if position in roles.categorical:
                columns.append(types.labels(piece.columns[position], is_declared=True))
            else:
                typed = types.variable(
                    piece.columns[position], name, place, is_target=position == roles.target
                )
                columns.append(self._merged(name, typed))
        if roles.environment is None:
            environments = Labels.constant(sheet.label, len(piece.rows))
        elif self.bins is not None:
            environments = self.bins.labels(types.ordered(piece.columns[roles.environment], "", place))
        else:
            labels = types.labels(
                piece.columns[roles.environment], is_declared=roles.environment in roles.categorical
            )
            # Stata and R store site 1 as 1.0.
            names = [int(n) if isinstance(n, float) and n.is_integer() else n for n in labels.levels]
            environments = self._merged(None, labels._replace(levels=names))
        check_labelled_totals(piece, sheet, environments, self.options)
        headers = [*roles.names, *(definition.name for definition in roles.defined.values())]
        side = {
            role: side_numbers(role, str(headers[p]), piece.columns[p], types, place)
            for role, p in roles.side.items()
        }
        block = Block.from_columns(list(roles.variables), columns, environments, place, piece.share < 1)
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
            for piece in data_pieces(sheet, self.options):
                parts.append(
                    types.ordered(piece.columns[sheet.roles.environment], "", Place(piece.rows, sheet.name))
                )
        parts = [part for part in parts if not np.isnan(part).all()] or [np.empty(0)]
        if len({part.dtype.kind for part in parts}) > 1:
            raise InputError(
                "The environment column holds numbers in one part of the data and times in another."
            )
        return np.concatenate(parts)

    def _merged(self, name: str | None, column: Any) -> Any:
        if not self.options.merge_labels or not isinstance(column, Labels) or column.is_declared:
            return column
        counts = column.counts()
        for level in sorted(column.levels, key=lambda level: -counts.get(level, 0)):
            self.spellings.setdefault((name, spelling_key(level)), level)
        return column.renamed([self.spellings[name, spelling_key(level)] for level in column.levels])


def data_pieces(sheet: Sheet, options: ReadOptions) -> Iterator[Piece]:
    """A sheet's pieces, without blank rows, and without the rows and cells that the user rules out."""
    define = DefinedColumns(sheet, options)
    for piece in sheet.pieces():
        if options.skip_rows:
            piece = piece.keep(~_is_skipped(piece, options.skip_rows))
        if not sheet.is_typed:
            piece = piece.keep(~_is_blank(piece))
            _check_unnamed(piece, sheet)
        if missing := sheet.roles.missing:
            columns = {p: _without(missing[p], c) if p in missing else c for p, c in piece.columns.items()}
            piece = piece._replace(columns=columns)
        yield define(piece) if sheet.roles.defined else piece


def _without(missing: Sequence[str], column: Any) -> Any:
    """A column with these cells emptied. A number matches however it is spelt."""
    numbers = [number for cell in missing if (number := as_number(cell, ".")) is not None]
    if not isinstance(column, Labels):
        codes = np.array(numbers, column.dtype if column.dtype.kind == "f" else float)
        return np.where(np.isin(column, codes), np.nan, column)
    texts = {fold(cell) for cell in missing}

    def is_missing(cell: Any) -> bool:
        return fold(cell) in texts or as_number(str(cell).replace(",", "."), ".") in numbers

    return column.renamed([None if is_missing(cell) else cell for cell in column.levels])


def _is_skipped(piece: Piece, skipped: Sequence[str]) -> Any:
    is_skipped = np.isin(piece.rows, [int(item) for item in skipped if item.isdecimal()])
    if texts := {fold(item) for item in skipped if not item.isdecimal()}:
        for column in piece.columns.values():
            if isinstance(column, Labels):
                is_skipped |= column.where([fold(cell) in texts for cell in column.levels])
    return is_skipped


def _is_blank(piece: Piece) -> Any:
    is_blank = np.ones(len(piece.rows), dtype=bool)
    # Numbers are quick to look at, and the first column of them usually settles it.
    for column in sorted(piece.columns.values(), key=lambda column: isinstance(column, Labels)):
        if is_blank.any():
            is_blank &= _is_empty(column)
    return is_blank


def _is_empty(column: Any) -> Any:
    if isinstance(column, Labels):
        return column.where([not as_text(cell) for cell in column.levels], empty=True)
    return np.isnan(column)


def _check_unnamed(piece: Piece, sheet: Sheet) -> None:
    for position, column in piece.columns.items():
        if position in sheet.roles.unnamed or position >= len(sheet.roles.names):
            for row in np.flatnonzero(~_is_empty(column))[:1]:
                cell = column.levels[column.codes[row]] if isinstance(column, Labels) else column[row]
                raise InputError(
                    f"Column {position + 1} has no name, but {Place(piece.rows, sheet.name)(row)} has "
                    f"{quote(cell)} there. Name or delete the column, or look for a stray separator."
                )
