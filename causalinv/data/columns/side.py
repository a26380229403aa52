"""Side columns, such as clusters and weights, as one number per row."""

from hashlib import blake2b
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote
from causalinv.data.columns.cells import as_text
from causalinv.data.columns.column_types import ColumnTypes
from causalinv.data.columns.faults import Fault
from causalinv.data.columns.labels import Labels, Place


def side_numbers(role: str, name: str, column: Any, types: ColumnTypes, place: Place) -> Floats:
    """The numbers of a column with this role. NaN is missing."""
    if role == "cluster":
        labels = types.labels(column)
        return np.array([*map(_number_for, labels.levels), np.nan])[labels.codes]
    if role == "time":
        numbers = types.ordered(column, name, place, needs="The time column needs")
        if numbers.dtype.kind == "M":
            numbers = (numbers - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    else:
        numbers = types.variable(
            column._replace(is_declared=False) if isinstance(column, Labels) else column, name, place
        )
        if isinstance(numbers, Fault):
            raise InputError(f"The {role} column {quote(name)} {numbers.problem}.")
        if isinstance(numbers, Labels):
            numbers = types.ordered(column, name, place, needs=f"The {role} column needs")
    numbers = np.asarray(numbers, dtype=float)
    is_wrong, wanted = {
        "weight": (numbers < 0, "0 or more"),
        "exposure": (numbers <= 0, "above 0"),
    }.get(role, (False, "finite"))
    for row in np.flatnonzero(is_wrong | np.isinf(numbers))[:1]:
        raise InputError(
            f"The {role} column {quote(name)} must be {wanted}, and has {numbers[row]:g} in {place(row)}."
        )
    return numbers


def _number_for(label: Any) -> int:
    """A number that depends on the label alone, so that chunks need not know each other's labels."""
    label = int(label) if isinstance(label, float) and label.is_integer() else label
    return int.from_bytes(blake2b(as_text(label).encode(errors="replace"), digest_size=6).digest())
