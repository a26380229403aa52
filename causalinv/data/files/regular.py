"""The fast path for text: rows that are just like those before them, parsed by polars."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from causalinv.data.block import Labels
from causalinv.data.files.cells import MISSING
from causalinv.data.files.screening import TOTAL


class Regular(NamedTuple):
    """What rows have been like so far.

    Attributes
    ----------
    mark
        The decimal mark, or None if no number may have one.
    width
        The number of cells in a row.
    numbers, labels, empty
        The positions of the columns of each kind. Any others are not needed.
    """

    delimiter: str
    mark: str | None
    width: int
    numbers: list[int]
    labels: list[int]
    empty: list[int]

    def parse(self, text: str) -> tuple[dict[int, Any], int] | None:
        """The columns by position and the number of rows, or None if any row needs a closer look."""
        import polars as pl

        has_quotes = '"' in text
        # polars would keep the quotes of a cell that starts with a space, and not count a first blank line.
        if text.startswith("\n") or (has_quotes and self._has_indented_quote(text)):
            return None
        try:
            frame = self._frame(text, has_quotes)
        except pl.exceptions.PolarsError:
            return None
        if has_quotes and (text.count('"') % 2 or frame.height != text.count("\n") + (text[-1] != "\n")):
            return None
        series = frame.get_columns()
        if any(series[position].null_count() < frame.height for position in self.empty):
            return None
        columns = {position: series[position].to_numpy() for position in self.numbers}
        columns |= {position: _labels(series[position]) for position in self.labels}
        # Even an unused first column is where a row of totals says so.
        if 0 not in columns and series[0].str.contains(TOTAL).any():
            columns[0] = _labels(series[0])
        return columns, frame.height

    def _has_indented_quote(self, text: str) -> bool:
        return ' "' in text and bool(re.search(f'(?m)(^|{re.escape(self.delimiter)}) +"', text))

    def _frame(self, text: str, has_quotes: bool) -> Any:
        import polars as pl

        data = text.encode()
        as_text: dict[str, Any] = {str(position): pl.String for position in range(self.width)}
        numbers = [str(position) for position in self.numbers]
        options: dict[str, Any] = {
            "has_header": False,
            "separator": self.delimiter,
            "quote_char": '"' if has_quotes else None,
        }
        is_comma = self.mark == "," and self.delimiter != ","
        if self.mark == "." or (is_comma and "." not in text):
            with suppress(pl.exceptions.ComputeError):
                schema = as_text | dict.fromkeys(numbers, pl.Float64)
                return pl.read_csv(data, schema=schema, decimal_comma=is_comma, **options)
        cells = pl.col(numbers).str.strip_chars()
        # A mark that is not the decimal mark becomes one that fails the cast.
        marks = ["." if mark == self.mark else "!" for mark in ".,"]
        plain = pl.when(~cells.is_in(MISSING)).then(cells.str.replace_many([".", ","], marks))
        return pl.read_csv(data, schema=as_text, **options).with_columns(plain.cast(pl.Float64))


def _labels(series: Any) -> Labels:
    import polars as pl

    filled = series.fill_null("")
    levels = filled.unique(maintain_order=True)
    return Labels(filled.cast(pl.Enum(levels)).to_physical().to_numpy().astype(np.int64), levels.to_list())
