"""A piece of delimited text to columns, by Arrow's parser."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from causalinv.data.columns.arrow import from_arrow
from causalinv.data.columns.cells import MISSING, PLAIN_NUMBER, WHOLE_NUMBER
from causalinv.data.columns.decimal_marks import shown_mark
from causalinv.data.columns.roles import Roles
from causalinv.data.limits import MAX_ROW_CELLS, MAX_ROW_CHARACTERS, MAX_SHEET_CELLS

_TEXT = pa.dictionary(pa.int32(), pa.string())
_SAMPLED_CELLS = 10

TOO_WIDE = f"a row may have at most {MAX_ROW_CELLS:,} cells and {MAX_ROW_CHARACTERS:,} characters"


class UnreadableRow(Exception):
    """The arguments are the row's position in its piece, and what is wrong with it."""


class Parsed(NamedTuple):
    """Columns and decimal marks by position, and the cells of the columns that were not as expected."""

    columns: dict[int, Any]
    rows: int
    marks: dict[int, str]
    surprises: dict[int, Sequence[str]]


@dataclass(frozen=True)
class CsvParser:
    """Parses rows of `width` cells.

    A column that is `expected` to hold plain numbers, with this decimal mark or "" for none, is converted at
    once. That is only a short cut: if it fails, the cells are passed on as text, to be typed like any others.
    """

    delimiter: str
    roles: Roles
    width: int
    expected: Mapping[int, str] = field(default_factory=dict)

    def expecting(self, columns: Mapping[int, Sequence[str]]) -> "CsvParser":
        """A parser that expects more cells like these."""
        marks = {**self.expected, **{p: self._plain_mark(cells) for p, cells in columns.items()}}
        variables = set(range(len(self.roles.names))) - self.roles.labelled - set(self.roles.unnamed)
        expected = {p: mark for p, mark in marks.items() if mark is not None and p in variables}
        return replace(self, expected=expected)

    def parse(self, text: str, with_unused: bool) -> Parsed:
        """Parse whole rows. Columns that are not in use are worth reading only where totals may be."""
        if '"' in text and (start := open_quote(text, self.delimiter)) is not None:
            problem = "a quote is never closed. Look for a stray quotation mark"
            raise UnreadableRow(text.count("\n", 0, start), problem)
        if self.delimiter == " " or ('"' in text and ' "' in text):
            # Arrow would not see a quote behind the spaces that start a cell.
            text = re.sub(f'("[^"]*")|(?<![^{re.escape(self.delimiter)}\n]) +', r"\1", text)
        return self._parse(text if text.endswith("\n") else text + "\n", with_unused)

    def _parse(self, text: str, with_unused: bool, is_even: bool = False) -> Parsed:
        needed = {0, *self.roles.used, *self.roles.unnamed, *range(len(self.roles.names), self.width)}
        positions = range(self.width) if with_unused else sorted(needed)
        data, surprises = text.encode(), []
        # Short rows are filled out with empty cells, which the size of the text does not bound.
        rows = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")) if self.width > 20 else 0
        if rows * self.width > 2 * MAX_SHEET_CELLS + len(data):
            problem = f"most rows from here on are far shorter than the widest, of {self.width:,} cells"
            raise UnreadableRow(0, problem)
        try:
            table, uneven = self._read(data, positions, self.expected)
        except pa.ArrowInvalid:
            table, uneven = self._read(data, positions := range(self.width), {})
            surprises = list(self.expected)
        if uneven and is_even:
            raise UnreadableRow(uneven[0].number - 1, "its cells cannot be told apart")
        for row in (row for row in uneven if row.actual_columns > MAX_ROW_CELLS):
            raise UnreadableRow(row.number - 1, TOO_WIDE)
        if uneven:
            width = max(row.actual_columns - self._trailing(row.text)[1] for row in uneven)
            if width > self.width:
                return replace(self, width=width)._parse(text, with_unused)
            return self._parse(self._evened(text, uneven), with_unused, is_even=True)
        columns = {p: from_arrow(c, is_declared=False) for p, c in zip(positions, table.columns, strict=True)}
        marks = {p: mark for p, mark in self.expected.items() if mark}
        return Parsed(columns, len(table), marks, {p: columns[p].levels for p in surprises})

    def _read(self, data: bytes, positions: Sequence[int], expected: Mapping[int, str]) -> tuple[Any, Any]:
        """The rows that have `width` cells, and a list of the others."""
        marks = list(expected.values())
        mark = max(".,", key=marks.count)
        types = {"": pa.int64(), mark: pa.float64()}
        uneven: list[Any] = []

        def set_aside(row: Any) -> str:
            uneven.append(row)
            return "skip"

        names = list(map(str, range(self.width)))
        reading = csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1)
        parsing = csv.ParseOptions(
            delimiter=self.delimiter, ignore_empty_lines=False, invalid_row_handler=set_aside
        )
        converting = csv.ConvertOptions(check_utf8=False, null_values=MISSING, decimal_point=mark)
        converting.column_types = {names[p]: types.get(expected.get(p, "text"), _TEXT) for p in positions}
        converting.include_columns = [names[p] for p in positions]
        return csv.read_csv(pa.BufferReader(data), reading, parsing, converting), uneven

    def _evened(self, text: str, uneven: Sequence[Any]) -> str:
        """The text with empty cells added to, or taken from, the ends of the uneven rows."""
        text, parts, done = "\n" + text, [], 1
        for row in uneven:
            start = text.find(f"\n{row.text}\n", done - 1) + 1
            filled, empty = self._trailing(row.text)
            if start:
                padding = self.delimiter * (self.width - row.actual_columns + empty)
                parts += [text[done:start], filled, padding]
                done = start + len(row.text)
        return "".join([*parts, text[done:]])

    def _trailing(self, line: str) -> tuple[str, int]:
        """A line without the empty cells at its end, and their number."""
        filled = line.rstrip(self.delimiter + " ")
        return filled, line.count(self.delimiter, len(filled))

    def _plain_mark(self, cells: Sequence[str]) -> str | None:
        """The decimal mark with which cells are plain numbers: "" if they are whole, None if neither."""
        filled = (text for cell in cells if (text := cell.strip()) not in MISSING)
        fractions = (text for text in filled if not WHOLE_NUMBER.fullmatch(text))
        if not (sample := list(islice(fractions, _SAMPLED_CELLS))):
            return ""
        # One number with a single reading is enough, since a wrong guess here costs only time.
        if (mark := next(filter(None, (shown_mark([cell]) for cell in sample)), None)) is None:
            sample += fractions
            # Between commas, a column of nothing but numbers like 1.250 has no thousands separators.
            is_plain = self.delimiter == "," and len(sample) == len(cells)
            mark = shown_mark(sample) or ("." if is_plain else None)
        return mark if mark and all(map(PLAIN_NUMBER[mark].fullmatch, sample)) else None


def open_quote(text: str, delimiter: str) -> int | None:
    """Where a quoted cell starts that the text does not close."""
    if '"' not in text or text.count('"') % 2 == 0:
        return None
    cells = re.finditer(f'(?<![^{re.escape(delimiter)}\n]) *"(?:[^"]++|"")*+("?)', text)
    return next((cell.start() for cell in cells if not cell[1]), None)
