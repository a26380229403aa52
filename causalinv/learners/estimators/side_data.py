"""Checks of what some learners take beside X, y and the environments: one anchor or ID per row."""

from typing import Any

import numpy as np
import pandas as pd

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError
from causalinv.core.table import Table
from causalinv.data import as_table


def anchor_columns(anchors: Any, X: Any, table: Table) -> Floats:
    """Anchors as numeric columns. Categorical ones get a column per level but the first."""
    _check_rows("anchors", anchors, X, table)
    if isinstance(anchors, pd.Series):
        anchors = anchors.to_frame()
    elif not hasattr(anchors, "columns") and np.ndim(anchors) == 1:
        anchors = pd.DataFrame({"anchors": np.asarray(anchors)})
    try:
        return as_table(anchors, np.zeros(len(anchors))).rows().values[:, :-1]
    except InputError as error:
        raise InputError(f"In anchors: {error}") from None


def id_codes(ids: Any, X: Any, table: Table) -> Ints:
    """Number the IDs from 0. A row whose ID is missing shares it with no other."""
    _check_rows("ids", ids, X, table)
    if np.ndim(ids) != 1:
        raise InputError(f"ids must hold one label per row, but its shape is {np.shape(ids)}.")
    codes, distinct = pd.factorize(pd.Series(ids))
    codes[codes < 0] = len(distinct) + np.arange(np.sum(codes < 0))
    return codes


def _check_rows(name: str, values: Any, X: Any, table: Table) -> None:
    count = int(table.moments.counts.sum())
    if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != count:
        raise InputError(f"{name} must hold values for each of the {count:,} rows.")
    is_indexed = isinstance(X, pd.DataFrame) and isinstance(values, pd.DataFrame | pd.Series)
    if is_indexed and not values.index.equals(X.index):
        raise InputError(
            f"X and {name} have different pandas indexes, so their rows may not match. "
            f"Align them, or pass {name}.to_numpy() to match rows by position."
        )
