"""Predictors that come after a fit, to the columns that the fit used."""

from typing import Any

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.encoding import Encoding, check_distinct
from causalinv.data.block import encoded
from causalinv.data.columns.column_types import ColumnTypes
from causalinv.data.frames.containers import Columns, as_column, is_dask


def encode(X: Any, encoding: Encoding) -> Floats:
    """Check new predictors and return them as the fitted columns: a frame by name, an array by position."""
    given = Columns(X.compute() if is_dask(X) else X)
    positions = _match(given, encoding)
    if not encoding.levels and (matrix := given.matrix(positions)) is not None:
        return encoded([matrix], encoding, given.place)
    cells = {
        name: as_column(given[position], f"column {quote(name)}", as_labels=name in encoding.levels)
        for name, position in zip(encoding.names, positions, strict=True)
    }
    columns = ColumnTypes(numeric=encoding.names).as_fitted(cells, encoding, given.place)
    return encoded(columns, encoding, given.place)


def _match(given: Columns, encoding: Encoding) -> list[int]:
    """Where each fitted variable is: by name if both sides have names, and else by position."""
    names = encoding.names
    lacking = [name for name in names if name not in given.names]
    if not lacking and not given.is_array:
        check_distinct([name for name in given.names if name in names])
        return [given.names.index(name) for name in names]
    if not given.is_numbered and (encoding.is_named or len(lacking) < len(names)):
        raise InputError(f"X lacks {quote_all(lacking)}, which the fit used.")
    if len(given.names) != len(names):
        raise InputError(
            f"X has {len(given.names)} features, but the fit is expecting {len(names)} features."
        )
    return list(range(len(names)))
