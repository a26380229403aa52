"""Adding the columns that the user defines to a piece of a sheet."""

from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote
from causalinv.data.columns.cells import as_number, as_text
from causalinv.data.columns.column_types import ColumnTypes
from causalinv.data.columns.definitions import Source
from causalinv.data.columns.faults import Fault
from causalinv.data.columns.labels import Labels, Place
from causalinv.data.options import ReadOptions
from causalinv.data.screening.spelling import spelling_key
from causalinv.data.sheet import Piece, Sheet


class DefinedColumns:
    """Works out one sheet's definitions, a piece at a time."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self._sheet, self._roles = sheet, sheet.roles
        self._sources = [source for own in sheet.roles.defined.values() for source in own.sources.values()]
        numeric = {source.name for source in self._sources}
        self._types = ColumnTypes(options, sheet.is_typed, sheet.delimiter, numeric)

    def __call__(self, piece: Piece) -> Piece:
        columns, place = dict(piece.columns), Place(piece.rows, self._sheet.name)
        read = {source.name: source.position for source in self._sources if source.position in columns}
        self._types.marks |= {name: piece.marks[p] for name, p in read.items() if p in piece.marks}
        self._types.note_marks({name: columns[position] for name, position in read.items()})
        for position, definition in self._roles.defined.items():
            given = {
                name: self._numbers(source, columns[source.position], place)
                for name, source in definition.sources.items()
            }
            values = definition.evaluate(given, place)
            columns[position] = _as_labels(values) if position in self._roles.labelled else values
        return piece._replace(columns=columns)

    def _numbers(self, source: Source, column: Any, place: Place) -> Floats:
        if source.label is not None:
            labels = self._types.labels(column if isinstance(column, Labels) else _as_labels(column))
            number = as_number(source.label, ".")
            is_it = [
                spelling_key(level) == spelling_key(source.label) or level == number
                for level in labels.levels
            ]
            return np.where(labels.codes < 0, np.nan, labels.where(is_it))
        if isinstance(numbers := self._types.variable(column, source.name, place), Fault):
            if any(as_number(level, mark) is not None for level in column.levels for mark in ".,"):
                raise InputError(
                    f"A definition needs numbers. Column {quote(source.name)} {numbers.problem}."
                )
            label = quote(f"`{source.name}={as_text(column.levels[0])}`")
            raise InputError(
                f"A definition needs numbers, and column {quote(source.name)} has none. Write "
                f"{label} for a column that is 1 where it has that label, and 0 elsewhere."
            )
        return np.asarray(numbers, dtype=float)


def _as_labels(values: Floats) -> Labels:
    levels, codes = np.unique(values, return_inverse=True)
    names = [None if np.isnan(v) else int(v) if v % 1 == 0 else v for v in levels.astype(float).tolist()]
    return Labels(codes, list(range(len(names)))).renamed(names)
