"""Side columns, such as clusters and weights, as one number per row."""

import re
from hashlib import blake2b
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, option, quote
from causalinv.data.columns.cells import MISSING_NUMBER, as_integer, as_number, as_text, fold
from causalinv.data.columns.column_types import ColumnTypes
from causalinv.data.columns.faults import Fault
from causalinv.data.columns.labels import Labels, Place
from causalinv.data.options import ReadOptions

_MARKS: dict[str | None, bool] = {
    **dict.fromkeys(["1", "true", "yes", "dead", "died", "death", "deceased", "event"], True),
    **dict.fromkeys(["0", "false", "no", "alive", "living", "censored", "censor"], False),
}
_UNKNOWN = MISSING_NUMBER - {"none"}
_MAY_BE_REVERSED = re.compile("cens|cnsr|alive|survived", re.IGNORECASE)


def side_numbers(role: str, name: str, column: Any, types: ColumnTypes, place: Place) -> Floats:
    """The numbers of a column with this role. NaN is missing."""
    if role == "cluster":
        labels = types.labels(column)
        return labels.numbers(list(map(_number_for, labels.levels)))
    if role == "event":
        return _events(name, Labels.of(column), types.options, place)
    if role == "time":
        numbers = types.ordered(column, name, place, needs="The time column needs")
        if numbers.dtype.kind == "M":
            numbers = (numbers - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    elif isinstance(numbers := column, Labels):
        numbers = types.variable(column._replace(is_declared=False), name, place)
        if isinstance(numbers, Fault):
            raise InputError(f"The {role} column {quote(name)} {numbers.problem}.")
        if isinstance(numbers, Labels):
            numbers = types.ordered(column, name, place, needs=f"The {role} column needs")
    numbers = np.asarray(numbers, dtype=float)
    limits = {"weight": (numbers < 0, "0 or more"), "exposure": (numbers <= 0, "above 0")}
    is_wrong, wanted = limits.get(role, (False, "finite"))
    for row in np.flatnonzero(is_wrong | np.isinf(numbers))[:1]:
        raise InputError(
            f"The {role} column {quote(name)} must be {wanted}, and has {numbers[row]:g} in {place(row)}."
        )
    return numbers


def _events(name: str, column: Labels, options: ReadOptions, place: Place) -> Floats:
    """1 where the event was seen, and 0 where the row was censored."""

    def word(cell: Any) -> str:
        number = as_number(as_text(cell).replace(",", "."), ".")
        return fold(as_text(cell if number is None else number))

    named = option("events", f"{name}=VALUE", flag="--event")
    advice = f"Name the value that marks the event, as in {named}. All others then count as censored."
    words = [word(cell) if fold(as_text(cell)) not in _UNKNOWN else None for cell in column.levels]
    if fold(given := str(options.event)) != fold(name):
        marks = {own: own == word(given.rpartition("=")[2]) for own in words}
    elif _MAY_BE_REVERSED.search(name) and not options.is_picked:
        raise InputError(f"A column named {quote(name)} may mark the censored rows. {advice}")
    else:
        marks = _MARKS
    for row in np.flatnonzero(column.where([own is not None and own not in marks for own in words]))[:1]:
        cell = as_text(column.cell(row))
        raise InputError(
            f"The event column {quote(name)} is not 0 or 1: it has {quote(cell)} in {place(row)}. " + advice
        )
    return column.numbers([None if own is None else marks[own] for own in words])


def _number_for(label: Any) -> int:
    """A number that depends on the label alone, so that chunks need not know each other's labels."""
    text = as_text(as_integer(label)).encode(errors="replace")
    return int.from_bytes(blake2b(text, digest_size=6).digest())
