"""Files of rows that come after a fit, a piece at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError
from causalinv.core.encoding import Encoding, check_distinct
from causalinv.data.block import encoded
from causalinv.data.columns.column_types import ColumnTypes
from causalinv.data.columns.roles import UnknownColumn
from causalinv.data.files.opening import checked_files, open_sheets
from causalinv.data.options import ReadOptions
from causalinv.data.pieces import data_pieces


def new_rows(
    paths: Sequence[Path], options: ReadOptions, encoding: Encoding
) -> Iterator[tuple[dict[str, list[Any]], Floats]]:
    """Yield each piece's named columns, as they were read, and its rows as the fitted columns."""
    options = replace(options, target=None, environment=None, predictors=encoding.names or None, ignore=())
    try:
        sheets, _ = open_sheets(checked_files(paths)[0], options)
    except UnknownColumn as error:
        raise InputError(
            f"{error} The predictor needs that column. If the fit made it with {options.remedy('define')}, "
            "give the same definition here."
        ) from None
    for sheet in sheets:
        fitted = sheet.roles.variables if encoding.names else {}  # A constant predictor reads no column.
        check_distinct([name for name in sheet.roles.names if name])
        named = {name: position for position, name in enumerate(sheet.roles.names) if name}
        sheet.roles = replace(sheet.roles, variables=named, labelled=frozenset(named.values()))
        types = ColumnTypes(options, sheet.is_typed, sheet.delimiter, encoding.names)
        for piece, place in data_pieces(sheet, options):
            given = {name: piece.columns[position] for name, position in fitted.items()}
            rows = encoded(types.as_fitted(given, encoding, place), encoding, place)
            yield {name: piece.columns[p].cells() for name, p in named.items()}, rows
