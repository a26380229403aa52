"""The many things that hold data in Python, as columns of numbers or of cells."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalinv._support.errors import InputError, quote
from causalinv.core.moments import Moments
from causalinv.core.table import Table
from causalinv.data.columns.arrow import from_arrow
from causalinv.data.columns.labels import Labels, Place


class CellTypeError(InputError, TypeError):
    """A cell holds neither a number nor a label."""


class Columns:
    """A pandas frame or a two-dimensional array, whose columns are taken by position."""

    def __init__(self, data: Any, source: str = ""):
        self._data = _as_frame(data)
        self.is_array = isinstance(self._data, np.ndarray)
        labels = range(self._data.shape[1]) if self.is_array else self._data.columns.tolist()
        self.names = list(map(column_name, labels))
        self.is_numbered = list(labels) == list(range(len(labels)))
        self.index = None if self.is_array else self._data.index
        self.place = Place(range(len(self)) if self.is_array else self.index, source)

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, position: int) -> Any:
        return self._data[:, position] if self.is_array else self._data.iloc[:, position]

    def matrix(self, positions: Sequence[int]) -> Any:
        """These columns as one array, if they are plain numbers and that is quick. Else None."""
        dtypes = [self._data.dtype] * len(self.names) if self.is_array else self._data.dtypes.tolist()
        if not all(isinstance(dtypes[p], np.dtype) and dtypes[p].kind in "fiub" for p in positions):
            return None
        is_all = list(positions) == list(range(len(self.names)))
        if self.is_array:
            return self._data if is_all else self._data[:, positions]
        # pandas may copy a frame to make it one array, which pays only while the frame is small.
        if len(self) > 50_000:
            return None
        return (self._data if is_all else self._data.iloc[:, positions]).to_numpy(dtype=float)


def as_column(vector: Any, role: str, *, as_labels: bool = False) -> Any:
    """A result of `as_vector` as a reader must give it: an array of numbers, or else Labels."""
    if vector.dtype.kind == "c":
        raise InputError(f"Complex data not supported, and {role} is complex.")
    is_arrow = isinstance(vector.dtype, pd.ArrowDtype) and vector.dtype.kind not in "mM"
    if vector.dtype.kind in "fiu" and not as_labels and not is_arrow:
        return vector if isinstance(vector, np.ndarray) else vector.to_numpy(dtype=float, na_value=np.nan)
    if type(vector) is pd.arrays.NumpyExtensionArray:
        vector = vector.to_numpy()  # pandas 2 warns, wrongly, when it factorizes its own wrapper
    try:
        if is_arrow:
            return from_arrow(getattr(vector, "array", vector).__arrow_array__(), as_labels=as_labels)
        codes, distinct = pd.factorize(vector)
    except TypeError as error:
        raise CellTypeError(
            f"Cannot use {role} ({error}): each cell of the argument must be a string or a number."
        ) from None
    cells = (pd.Index(distinct) if distinct.dtype.kind in "mM" else distinct).tolist()
    return Labels(codes, cells, isinstance(vector.dtype, pd.CategoricalDtype))


def column_name(label: Hashable) -> str:
    """A column's name as text. Numbered columns are x0, x1, …"""
    return f"x{label}" if isinstance(label, (int, np.integer)) else str(label)


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def data_sets(X: Any) -> dict[Hashable, Any]:
    """The data sets by environment label if X is a list or dict of them, and else nothing."""
    if not isinstance(X, Mapping | list | tuple) or hasattr(X, "toarray") or not X:
        return {}
    first = next(iter(X.values() if isinstance(X, Mapping) else X))
    if isinstance(first, list):
        is_table = bool(first) and isinstance(first[0], list | tuple | np.ndarray)
    else:
        is_table = _is_frame(first) or getattr(first, "ndim", 0) == 2
    return dict(X.items() if isinstance(X, Mapping) else enumerate(X)) if is_table else {}


def as_vector(column: Any, role: str) -> Any:
    """A one-dimensional array, or a pandas Series if that is what it was."""
    if isinstance(column, pd.Series | pd.api.extensions.ExtensionArray):
        return column
    if len(getattr(column, "columns", ())) == 1:
        # Arrow's columns are the arrays themselves, and not their names.
        return as_vector(column.column(0) if hasattr(column, "num_rows") else column[column.columns[0]], role)
    if hasattr(column, "to_pandas") and not hasattr(column, "columns"):
        if str(getattr(column, "dtype", "")) in ("Int128", "UInt128", "Object"):  # polars' own types
            return pd.array(column.to_list(), dtype=object)
        # Arrow's types survive this way: pandas would make a dictionary of numbers plain numbers.
        return pd.arrays.ArrowExtensionArray(column.to_arrow() if hasattr(column, "to_arrow") else column)
    if isinstance(column, pd.CategoricalIndex):
        return column.array
    if isinstance(column, list | tuple | pd.Index) and not (len(column) and isinstance(column[0], list)):
        # Unlike NumPy, pandas keeps tuples whole and does not turn mixed labels into text.
        return pd.Series(list(column)).array
    array = _as_array(column, role)
    if array.ndim != 1 and array.shape[1:] != (1,):
        found = f"has shape {array.shape}" if array.ndim else f"is {quote(column)}"
        raise InputError(f"Expected one value per row for {role} (a 1d array), but it {found}.")
    return array.reshape(-1)


def _is_frame(data: Any) -> bool:
    # A lazy polars frame warns if it is asked for its columns.
    return hasattr(data, "lazy") or hasattr(data, "columns")


def _as_frame(X: Any) -> Any:
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "toarray"):
        raise InputError("X is sparse, and sparse data are not supported. Pass X.toarray().")
    if isinstance(X, Moments):
        raise InputError("X is Moments, which hold no rows. Use fit_moments.")
    if isinstance(X, str | os.PathLike | Table):
        raise InputError("X must hold rows. For a file, use fit_table(read_table(path, target=…)).")
    if hasattr(X, "lazy"):
        columns = X.lazy().collect().get_columns()
        return pd.DataFrame({column.name: as_vector(column, "X") for column in columns}, copy=False)
    if hasattr(X, "to_pandas"):
        return pd.DataFrame(X.to_pandas())
    is_structured = getattr(getattr(X, "dtype", None), "names", None)
    if is_structured or isinstance(X, pd.Series | pd.Categorical | Mapping):
        try:
            return pd.DataFrame(X)
        except ValueError as error:
            raise InputError(f"X is not a table: {error}.") from None
    array = _as_array(X, "X")
    if array.ndim != 2:
        raise InputError(
            f"X must have rows and columns, but its shape is {array.shape}. "
            "Reshape your data: X.reshape(-1, 1) makes one predictor."
        )
    # NumPy turns a list of numbers and labels into text.
    return np.array(X, dtype=object) if array.dtype.kind == "U" else array


def _as_array(data: Any, role: str) -> Any:
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        return np.where(data.mask, np.nan if data.dtype.kind in "fiub" else np.array(None), data.data)
    try:
        return np.asarray(data)
    except ValueError:
        raise InputError(f"The rows of {role} are not equally long.") from None
