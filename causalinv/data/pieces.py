"""A sheet's pieces as the user asks for them: without the rows and cells ruled out, and with new columns."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv._support.errors import InputError, quote
from causalinv.data.columns.cells import as_number, as_text, fold, is_number
from causalinv.data.columns.column_types import ColumnTypes
from causalinv.data.columns.definitions import Source
from causalinv.data.columns.faults import Fault
from causalinv.data.columns.labels import Labels, Place
from causalinv.data.columns.roles import Roles
from causalinv.data.options import ReadOptions
from causalinv.data.screening.spelling import spelling_key
from causalinv.data.sheet import Piece, Sheet


def data_pieces(sheet: Sheet, options: ReadOptions) -> Iterator[tuple[Piece, Place]]:
    """Yield each piece, and how messages name its rows. Blank rows are left out."""
    roles = sheet.roles
    types = ColumnTypes(options, sheet.is_typed, sheet.delimiter, roles.sources)
    for piece in sheet.pieces():
        if options.skip_rows:
            piece = piece.keep(~_is_skipped(piece, options.skip_rows))
        if not sheet.is_typed:
            piece = piece.keep(~_is_blank(piece))
            _check_unnamed(piece, sheet)
        place, columns = Place(piece.rows, sheet.name), dict(piece.columns)
        for position in roles.missing.keys() & columns.keys():
            columns[position] = _without(roles.missing[position], columns[position])
        types.note_marks({name: p for name, p in roles.sources.items() if p in columns}, columns, piece.marks)
        _define(columns, roles, types, place)
        yield piece._replace(columns=columns), place


def _is_skipped(piece: Piece, skipped: Sequence[str]) -> Bools:
    is_skipped = np.isin(piece.rows, [int(item) for item in skipped if item.isdecimal()])
    texts = {fold(item) for item in skipped if not item.isdecimal()}
    for column in piece.columns.values():
        if texts and isinstance(column, Labels):
            is_skipped |= column.where([fold(cell) in texts for cell in column.levels])
    return is_skipped


def _is_blank(piece: Piece) -> Bools:
    is_blank = np.ones(len(piece.rows), dtype=bool)
    # Numbers are quick to look at, and the first column of them usually settles it.
    for column in sorted(piece.columns.values(), key=lambda column: isinstance(column, Labels)):
        is_blank &= _is_empty(column)
        if not is_blank.any():
            break
    return is_blank


def _is_empty(column: Any) -> Any:
    if isinstance(column, Labels):
        return column.where([not as_text(cell) for cell in column.levels], empty=True)
    return np.isnan(column)


def _check_unnamed(piece: Piece, sheet: Sheet) -> None:
    place = Place(piece.rows, sheet.name)
    for position, column in piece.columns.items():
        if position in sheet.roles.unnamed or position >= len(sheet.roles.names):
            for row in np.flatnonzero(~_is_empty(column))[:1]:
                cell = column.cell(row) if isinstance(column, Labels) else column[row]
                raise InputError(
                    f"Column {position + 1} has no name, but {place(row)} has {quote(cell)} there. "
                    "Name or delete the column, or look for a stray separator."
                )


def _without(missing: Sequence[str], column: Any) -> Any:
    """A column with these cells emptied. A number matches however it is spelt."""
    numbers = [number for cell in missing if (number := as_number(cell, ".")) is not None]
    if not isinstance(column, Labels):
        codes = np.array(numbers, column.dtype if column.dtype.kind == "f" else float)
        return np.where(np.isin(column, codes), np.nan, column)
    texts = {fold(cell) for cell in missing}
    return column.without(
        lambda cell: fold(cell) in texts or as_number(str(cell).replace(",", "."), ".") in numbers
    )


def _define(columns: dict[int, Any], roles: Roles, types: ColumnTypes, place: Place) -> None:
    for position, definition in roles.defined.items():
        sources = definition.sources.items()
        given = {name: _numbers(own, columns[own.position], types, place) for name, own in sources}
        values = definition.evaluate(given, place)
        columns[position] = Labels.of(values) if position in roles.labelled else values


def _numbers(source: Source, column: Any, types: ColumnTypes, place: Place) -> Floats:
    """What a name in a definition stands for."""
    if source.label is not None:
        labels, number = types.labels(Labels.of(column)), as_number(source.label, ".")
        is_it = [spelling_key(own) == spelling_key(source.label) or own == number for own in labels.levels]
        return labels.numbers(is_it)
    if not isinstance(numbers := types.variable(column, source.name, place), Fault):
        return np.asarray(numbers, dtype=float)
    if any(map(is_number, column.levels)):
        raise InputError(f"A definition needs numbers. Column {quote(source.name)} {numbers.problem}.")
    label = quote(f"`{source.name}={as_text(column.levels[0])}`")
    raise InputError(
        f"A definition needs numbers, and column {quote(source.name)} has none. Write "
        f"{label} for a column that is 1 where it has that label, and 0 elsewhere."
    )
