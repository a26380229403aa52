"""One column of an array or frame, as numbers or as labels."""

from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from causalinv._support.errors import InputError, quote
from causalinv.data.block import Labels, Place, bad_cell

# Up to this many whole numbers, stored as text, are the codes of a category. More are measurements.
_MOST_CODES = 20


class CellTypeError(InputError, TypeError):
    """A cell holds neither a number nor a label."""


def as_labels(column: Any, role: str) -> Labels:
    """Labels of any type that can be hashed. None, NaN and blank text are missing."""
    if type(column) is pd.arrays.NumpyExtensionArray:
        column = column.to_numpy()  # pandas 2 warns, wrongly, when it factorizes its own wrapper
    try:
        codes, distinct = pd.factorize(column)
    except TypeError as error:
        raise CellTypeError(
            f"Cannot use {role} ({error}): each cell of the argument must be a string or a number."
        ) from None
    levels = (pd.Index(distinct) if distinct.dtype.kind in "mM" else distinct).tolist()
    names = [_plain(level) for level in levels] if distinct.dtype.kind in "OUT" else levels
    labels = Labels(codes, names, isinstance(column.dtype, pd.CategoricalDtype))
    return labels.renamed(names) if None in names else labels


def as_variable(column: Any, name: str, place: Place, *, is_target: bool = False) -> Any:
    """A numeric array, or Labels if the column holds categories. A target's booleans are labels."""
    kind = column.dtype.kind
    if kind == "c":
        raise InputError(f"Complex data not supported, and column {quote(name)} is complex.")
    if kind in "fiu" or (kind == "b" and not is_target):
        return column if isinstance(column, np.ndarray) else column.to_numpy(dtype=float, na_value=np.nan)
    labels = as_labels(column, f"column {quote(name)}")
    if labels.is_declared:
        return labels
    if kind in "mM" or any(isinstance(level, date) for level in labels.levels[:1]):
        raise InputError(
            f"Column {quote(name)} holds times. Turn them into numbers, leave the column out, "
            "or make it the environment with bin_environments."
        )
    if is_target and all(isinstance(level, bool) for level in labels.levels):
        return labels
    return _numbers_or_labels(labels, name, place)


def as_numbers(column: Any, name: str, place: Place) -> Any:
    """A column that can only be numbers."""
    labels = as_variable(column, name, place)
    if not isinstance(labels, Labels):
        return labels
    return _numbers(labels, [_number(level) for level in labels.levels], name, place, "")


def as_ordered(column: Any) -> Any:
    """An array of floats or of times."""
    series = pd.Series(column)
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    try:
        if series.dtype.kind != "M":
            return series.astype("Float64").to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        pass
    times = pd.to_datetime(series, format="ISO8601", utc=True, errors="coerce")
    for value in series[times.isna() & series.notna()].head(1):
        raise InputError(f"Bins need numbers, or times such as 2024-01-31, and {quote(value)} is neither.")
    return times.dt.tz_localize(None).to_numpy()


def _numbers_or_labels(labels: Labels, name: str, place: Place) -> Any:
    numbers = [_number(level) for level in labels.levels]
    if numbers and all(number is None for number in numbers):
        return labels
    is_codes = all(isinstance(level, str) and level.isdigit() for level in labels.levels)
    if is_codes and 0 < len(numbers) <= _MOST_CODES:
        return labels
    return _numbers(labels, numbers, name, place, "If the column is a category, give it a category dtype.")


def _numbers(labels: Labels, numbers: list[float | None], name: str, place: Place, advice: str) -> Any:
    if None in numbers:
        code = numbers.index(None)
        raise bad_cell(name, labels.levels[code], place((labels.codes == code).argmax()), advice)
    return np.array([*numbers, np.nan])[labels.codes]


def _number(level: object) -> float | None:
    if isinstance(level, Real | Decimal):
        return float(level)
    # float() would also read the words "nan" and "inf", and labels like "1_2".
    if not isinstance(level, str) or "_" in level or level.strip().isalpha():
        return None
    try:
        return float(level)
    except ValueError:
        return None


def _plain(level: Any) -> Any:
    if isinstance(level, np.generic):
        level = level.item()
    return None if isinstance(level, str) and not level.strip() else level
