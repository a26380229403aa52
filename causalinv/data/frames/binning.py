"""Bins for a column that is already in Python."""

from typing import Any

import pandas as pd

from causalinv.data.bins import Bins
from causalinv.data.columns.column_types import ColumnTypes
from causalinv.data.columns.labels import Place
from causalinv.data.frames.containers import as_column, as_vector, is_dask


def bin_environments(values: Any, bins: int) -> Any:
    """Cut numbers or times into ordered bins of nearly equal size, to use as environments.

    Parameters
    ----------
    values
        One number or time per row: an array, or a pandas, polars or Dask series. Text must be ISO 8601 times.
    bins
        How many environments to make. Equal values always share a bin.

    Returns
    -------
    pandas.Series or pandas.Categorical
        Labels such as ``"1: 0.1 to 2.3"``. A pandas or Dask series keeps its index.
    """
    column = as_vector(values.compute() if is_dask(values) else values, "the values to bin")
    cut = Bins.of(_ordered(column), bins)

    def label(part: Any) -> Any:
        labels = pd.Categorical.from_codes(cut.labels(_ordered(part)).codes, cut.names, ordered=True)
        return pd.Series(labels, part.index, name=part.name) if isinstance(part, pd.Series) else labels

    return values.map_partitions(label, meta=label(column.iloc[:0])) if is_dask(values) else label(column)


def _ordered(column: Any) -> Any:
    if column.dtype.kind == "M":
        return pd.to_datetime(pd.Series(column), utc=True).dt.tz_localize(None).to_numpy()
    return ColumnTypes().ordered(as_column(column, "the values to bin"), "", Place(range(len(column))))
