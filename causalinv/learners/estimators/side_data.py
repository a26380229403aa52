"""Checks of what some learners take beside X, y and the environments: anchors, IDs and unlabelled rows."""

from typing import Any

import numpy as np
import pandas as pd

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError
from causalinv.core.encoding import Encoding
from causalinv.core.table import MemoryTable, Table
from causalinv.data import as_table
from causalinv.data.frames.containers import is_dask
from causalinv.data.new_data import encode

# Rows this many standard deviations from scaled ones, or this many times as spread, were not scaled.
_OTHER_UNITS = 4.0


def with_anchors(anchors: Any, X: Any, table: Table) -> Table:
    """The table with the anchors' columns in front. Categorical ones get a column per level but the first."""
    anchors = _one_per_row("anchors", anchors, X, table)
    if not hasattr(anchors, "columns") and np.ndim(anchors) == 1:
        anchors = anchors.to_frame() if hasattr(anchors, "to_frame") else pd.DataFrame({"anchors": anchors})
    try:
        columns = as_table(anchors, np.zeros(len(anchors))).rows().values[:, :-1]
    except InputError as error:
        raise InputError(f"In anchors: {error}") from None
    rows = table.rows().with_values(np.column_stack([columns, table.rows().values]))
    names = tuple(map(str, range(rows.values.shape[1])))
    variables = Encoding(names[:-1], {}).variables
    return MemoryTable.from_rows(rows, names, table.moments.environments, variables=variables)


def unlabelled_rows(unlabelled: Any, X: Any, table: Table) -> Floats:
    """Further predictors as the table's columns, unless they have missed a step that X went through."""
    rows = encode(unlabelled, table.encoding)
    if not len(rows):
        raise InputError("unlabelled has no rows.")
    if (isinstance(X, np.ndarray) and hasattr(unlabelled, "columns")) or _missed_scaler(rows, table):
        raise InputError(
            "X seems to have been transformed, and unlabelled does not. Give both in one form. In a "
            "pipeline, turn on metadata routing and pass transform_input=['unlabelled']."
        )
    return rows


def _missed_scaler(rows: Floats, table: Table) -> bool:
    """Whether most of the columns that bear a scaler's mark have other units in `rows`."""
    pooled = table.moments.pooled
    means, sds = pooled.means[0, :-1], np.sqrt(pooled.covariances[0].diagonal()[:-1])
    values = table.rows().values[:, :-1]
    is_scaled = np.isclose(sds, 1) | np.isclose(np.abs(values).max(axis=0), 1)
    is_scaled |= np.isclose(np.subtract(*np.percentile(values, [75, 25], axis=0)), 1)
    is_scaled &= (values % 1).any(axis=0)  # A 0/1 column has those marks by nature.
    spreads = rows.std(axis=0) if len(rows) > 10 else sds
    is_off = np.maximum(np.abs(rows.mean(axis=0) - means), spreads) > _OTHER_UNITS * sds
    is_off |= _OTHER_UNITS * spreads < sds
    return bool(is_scaled.any() and is_off[is_scaled].mean() >= 0.5)


def id_codes(ids: Any, X: Any, table: Table) -> Ints:
    """Number the IDs from 0. A row whose ID is missing shares it with no other."""
    ids = _one_per_row("ids", ids, X, table)
    if np.ndim(ids) != 1:
        raise InputError(f"ids must hold one label per row, but its shape is {np.shape(ids)}.")
    codes, distinct = pd.factorize(pd.Series(ids))
    codes[codes < 0] = len(distinct) + np.arange(np.sum(codes < 0))
    return codes


def _one_per_row(name: str, values: Any, X: Any, table: Table) -> Any:
    values = values.compute() if is_dask(values) else values
    count = int(table.moments.counts.sum())
    if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != count:
        raise InputError(f"{name} must hold values for each of the {count:,} rows.")
    is_indexed = isinstance(X, pd.DataFrame) and isinstance(values, pd.DataFrame | pd.Series)
    if is_indexed and not values.index.equals(X.index):
        raise InputError(
            f"X and {name} have different pandas indexes, so their rows may not match. "
            f"Align them, or pass {name}.to_numpy() to match rows by position."
        )
    return values
