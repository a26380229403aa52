"""Predictors that come after a fit, to the columns that the fit used."""

from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.encoding import Encoding, check_distinct
from causalinv.data.block import Block, Labels
from causalinv.data.columns import as_labels, as_numbers
from causalinv.data.containers import Columns, column_name, is_dask


def encode(X: Any, encoding: Encoding) -> Floats:
    """Check new predictors and return them as the fitted columns: a frame by name, an array by position."""
    given = Columns(X.compute() if is_dask(X) else X)
    positions = _match(given, encoding.names)
    columns = [None if encoding.levels else given.matrix(positions)]
    if columns[0] is None:
        columns = [
            as_labels(given[position], f"column {quote(name)}")
            if name in encoding.levels
            else as_numbers(given[position], name, given.place)
            for name, position in zip(encoding.names, positions, strict=True)
        ]
    block = Block.from_columns(encoding.names, columns, Labels.constant(0, len(given)), given.place)
    gaps = block.gaps()
    for row, column in () if gaps is None else np.argwhere(gaps)[:1]:
        name = quote(encoding.names[column])
        raise InputError(f"Column {name} has a missing value (NaN) in {given.place(row)}.")
    return encoding.expand(block.positions_in(encoding.levels))


def _match(given: Columns, names: tuple[str, ...]) -> list[int]:
    """Where each fitted variable is: by name if both sides have names, and else by position."""
    lacking = [name for name in names if name not in given.names]
    if not lacking and not given.is_array:
        check_distinct([name for name in given.names if name in names])
        return [given.names.index(name) for name in names]
    if not given.is_numbered and names != tuple(map(column_name, range(len(names)))):
        raise InputError(f"X lacks {quote_all(lacking)}, which the fit used.")
    if len(given.names) != len(names):
        raise InputError(
            f"X has {len(given.names)} features, but the fit is expecting {len(names)} features."
        )
    return list(range(len(names)))
