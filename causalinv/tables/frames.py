"""Arrays and data frames to a Table."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalinv.arrays import Ints
from causalinv.errors import InputError, quote, unknown
from causalinv.moments import Moments, label_order
from causalinv.tables.table import MemoryTable, Rows, Table

MAX_TARGET_LEVELS = 200


def as_table(X: Any, y: Any, environments: Any = None) -> Table:
    """Check predictors, a target and environment labels. Without labels, all rows are one environment."""
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X)).add_prefix("x")
    columns: dict[str, Any] = {}
    variables: dict[str, tuple[int, ...]] = {}
    for name, column in frame.items():
        start = len(columns)
        if pd.api.types.is_numeric_dtype(column):
            columns[str(name)] = column
        else:
            codes, levels = _encode(column)
            columns |= {f"{name}={level}": codes == code for code, level in enumerate(levels) if code}
        variables[str(name)] = tuple(range(start, len(columns)))
    target = pd.Series(y)
    is_label = not pd.api.types.is_any_real_numeric_dtype(target)
    target_levels = None
    if target.iloc[:1000].nunique() <= MAX_TARGET_LEVELS:
        target_codes, target_levels = _encode(target)
    columns[str(target.name or "y")] = target_codes if is_label else target
    values = np.column_stack([np.asarray(column, dtype=float) for column in columns.values()])
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise InputError(
            f"Column {quote(list(columns)[column])} has a missing or infinite value in row {row}."
        )
    codes, labels = _encode(np.zeros(len(values), int) if environments is None else environments)
    details = {"variables": variables, "target_levels": target_levels, "target_is_label": is_label}
    return MemoryTable.from_rows(Rows(values, codes), list(columns), labels, **details)


def frame_table(frame: Any, target: str, environment: str, predictors: Sequence[str] | None = None) -> Table:
    """Check one frame that holds the target, the environment labels and the predictors."""
    for name in (target, environment, *(predictors or ())):
        if name not in frame.columns:
            raise unknown("column", name, frame.columns)
    X = frame.drop(columns=[target, environment]) if predictors is None else frame[list(predictors)]
    return as_table(X, frame[target], frame[environment])


def frame_moments(frame: Any, environment: str) -> Moments:
    """The Moments of every column of a frame but `environment`."""
    last = [name for name in frame.columns if name != environment][-1]
    return frame_table(frame, last, environment).moments


def _encode(labels: Any) -> tuple[Ints, tuple[Hashable, ...]]:
    codes, distinct = pd.factorize(pd.Series(labels))
    found = distinct.tolist()
    order = label_order(found)
    return np.argsort(order)[codes], tuple(found[position] for position in order)
