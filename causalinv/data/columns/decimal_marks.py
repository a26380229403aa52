"""Whether a column's points and commas are decimal marks or thousands separators."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from causalinv.data.columns.cells import as_number

_ENOUGH_VOTES = 25


def shown_mark(cells: Iterable[Any]) -> str | None:
    """The decimal mark of the numbers that have one reading only, such as 0.5 or 1,234.5."""
    readings = ([mark for mark in ".," if as_number(cell, mark) is not None] for cell in _marked(cells))
    votes = Counter(islice((marks[0] for marks in readings if len(marks) == 1), _ENOUGH_VOTES))
    return max(votes, key=votes.__getitem__, default=None)


def ambiguous_cell(cells: Iterable[Any]) -> str | None:
    """For a column that shows no mark, a number with two readings, such as 1,234."""
    return next((cell for cell in _marked(cells) if as_number(cell, ".") is not None), None)


def likely_mark(cells: Sequence[Any], elsewhere: Collection[str], delimiter: str) -> str | None:
    """The decimal mark of a column of ambiguous numbers, or None unless all the signs agree on one.

    The signs are the marks shown `elsewhere` in the table, the `delimiter`, and the column's other numbers.
    """
    example = str(ambiguous_cell(cells))
    written, other = ".," if "." in example else ",."
    marked = set(_marked(cells))
    decimals = [abs(number) for cell in marked if (number := as_number(cell, written))]
    wholes = [abs(number) for cell in cells if cell not in marked and (number := as_number(cell, written))]
    # As in 961 beside 1.039. True decimals leave no such gap between the whole numbers and the rest.
    runs_past_a_thousand = bool(wholes) and np.median(wholes) > 10 * min(decimals)
    if written in elsewhere or (not elsewhere and written == "." and delimiter != ";"):
        return None if runs_past_a_thousand else written
    is_grouped = runs_past_a_thousand or written == delimiter
    return other if other in elsewhere and is_grouped else None


def _marked(cells: Iterable[Any]) -> Iterable[str]:
    return (cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
