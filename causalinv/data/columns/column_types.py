"""Whether a column holds numbers or labels. Every source of data is typed here, and nowhere else."""

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from itertools import compress
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.encoding import Encoding
from causalinv.core.labels import MAX_LEVELS
from causalinv.data.columns import cells
from causalinv.data.columns.decimal_marks import ambiguous_cell, likely_mark, shown_mark
from causalinv.data.columns.faults import Fault, Remedy, as_category, as_cluster
from causalinv.data.columns.labels import Labels, Place
from causalinv.data.options import FitOptions, ReadOptions

# Up to this many whole numbers, stored as text, are the codes of a category. More are measurements.
_MOST_CODES = 20
# Past this many labels, a text column may well be something else than a category.
FEW_LEVELS = 12
_QUANTITY = re.compile(r"\W{0,3}\d[\d., ]*([^\d]{0,12}|[^\d]{0,12}m[23])")
# Text that starts with a number, and is no date, may be a measurement such as 120/80.
_MEASUREMENT = re.compile(r"(?!\d+[-/. ]\w+[-/. ]\d|\d{4}-\d\d)\W{0,3}\d")
_RANGE = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?\+|\d+ ?[-–] ?\d+")
_BOOLEANS = {"true": True, "false": False}


@dataclass
class ColumnTypes:
    """Types the columns of one sheet, a piece at a time.

    Attributes
    ----------
    is_typed, delimiter
        Those of the sheet.
    numeric
        The columns that are known to hold numbers.
    marks
        Each column's decimal mark, once it is known.
    units
        The per cent signs or currencies that each column has shown.
    """

    options: ReadOptions = field(default_factory=FitOptions)
    is_typed: bool = True
    delimiter: str = ","
    numeric: Collection[str] = ()
    marks: dict[str, str] = field(default_factory=dict)
    units: dict[str, set[str]] = field(default_factory=dict)

    def note_marks(self, positions: Mapping[str, Any], columns: Any, found: Mapping[Any, str] = {}) -> None:
        """See which decimal marks some columns show, or were `found` to have by their reader.

        That helps with the columns that show none.
        """
        for name, position in positions.items():
            column = columns[position]
            if position in found:
                self.marks[name] = found[position]
            is_open = isinstance(column, Labels) and not column.is_declared and name not in self.marks
            if is_open and (mark := shown_mark(column.levels)):
                self.marks[name] = mark

    def labels(self, column: Labels, *, is_declared: bool = False) -> Labels:
        """A column in which everything but an empty cell is a label, NA and None too."""
        labels = column.mapped(cells.as_typed_label if self.is_typed else cells.as_label)
        if is_declared or column.is_declared:
            return labels._replace(is_declared=True)
        return labels.without(lambda label: label in cells.UNKNOWN)

    def variable(self, column: Any, name: str, place: Place, *, is_target: bool = False) -> Any:
        """A predictor's or the target's numbers, or its Labels, or the Fault that makes it neither."""
        if not isinstance(column, Labels):
            return column
        if name not in self.numeric:
            if column.is_declared:
                return self.labels(column)
            labels = self._plain_labels(column) or (None if is_target else self._grades(column, name))
            if labels and any(is_target or not isinstance(level, bool) for level in labels.levels):
                return labels if len(labels.levels) <= MAX_LEVELS else many_labels(name, labels.counts())
        if any(isinstance(cell, date | time | timedelta) for cell in column.levels[:1]):
            remedies = (Remedy("To cut them into environments, use", "bins"),)
            is_idle = isinstance(column.levels[0], date) and is_one_a_row(column.counts())
            return Fault("holds times, which must be numbers", remedies, is_idle)
        return self._numbers(column, name, place)

    def as_fitted(self, columns: Mapping[str, Any], encoding: Encoding, place: Place) -> list[Any]:
        """New columns with the types that they had in a fit. All must be among the `numeric` ones."""
        self.note_marks({name: name for name in columns if name not in encoding.levels}, columns)
        return [
            self._as_levels(column, encoding.levels[name])
            if name in encoding.levels
            else self.variable(column, name, place)
            for name, column in columns.items()
        ]

    def _as_levels(self, column: Labels, levels: Sequence[Hashable]) -> Labels:
        # The label 1 of a text file is the label "1" of a frame.
        known = {cells.as_text(level): level for level in levels}
        labels = self.labels(column, is_declared=True)
        return labels.mapped(lambda own: own if own in levels else known.get(cells.as_text(own), own))

    def ordered(self, column: Any, name: str, place: Place, needs: str = "Bins need") -> Any:
        """A column as floats or times, for whatever `needs` them."""
        if not isinstance(column, Labels):
            return np.asarray(column, dtype=float)
        column = column.without(lambda cell: cells.as_text(cell) in cells.MISSING)
        self.note_marks({name: 0}, [column._replace(is_declared=False)])
        mark = self._mark(column.levels, name)
        values = [cell.total_seconds() if isinstance(cell, timedelta) else cell for cell in column.levels]
        found: list[Any] = [cells.as_number(cell, mark) if mark else None for cell in values]
        is_time = bool(found) and found[0] is None
        found = [cells.as_time(cell) for cell in values] if is_time else found
        if None in found:
            code = found.index(None)
            raise InputError(
                f"{needs} numbers, or times such as 2024-01-31, and {quote(values[code])} is neither "
                f"({place((column.codes == code).argmax())})."
                + ("" if mark else f" Name the decimal mark with {self.options.remedy('decimal')}.")
            )
        return np.array([*found, None], dtype="datetime64[us]" if is_time else float)[column.codes]

    def _plain_labels(self, column: Labels) -> Labels | None:
        """The column's labels, unless it holds numbers or times."""
        is_codes = self.is_typed and are_codes(set(column.levels) - {None, *cells.UNKNOWN})
        if not is_codes and any(map(_is_number_or_time, column.levels)):
            # Among many names, a few may be numbers, as 911 is among models of cars.
            some = column.levels[:: 1 + len(column.levels) // 100]
            if len(some) <= FEW_LEVELS or 5 * sum(map(_is_number_or_time, some)) > len(some):
                return None
        if self.is_typed:
            return self.labels(column)
        words = column.mapped(cells.as_text).without(lambda word: word in cells.MISSING + cells.UNKNOWN)
        is_boolean = all(str(word).casefold() in _BOOLEANS for word in words.levels)
        return words.mapped(lambda word: _BOOLEANS[word.casefold()]) if is_boolean else words

    def _grades(self, column: Labels, name: str) -> Labels | None:
        """The labels of a column such as 0, 1, 2, 3+, whose text is a range, or too common to be a slip."""
        if len(column.levels) > FEW_LEVELS:
            return None
        labels = column.without(lambda cell: cells.fold(cell) in cells.MISSING_NUMBER)
        counts = {cells.as_text(cell): rows for cell, rows in labels.counts().items()}
        texts = [text for text in counts if not cells.WHOLE_NUMBER.fullmatch(text)]
        is_grade = [
            _RANGE.fullmatch(text) or (counts[text] >= 5 and text != name and not _is_number_or_time(text))
            for text in texts
        ]
        return self.labels(labels) if texts and all(is_grade) and len(texts) < len(counts) else None

    def _mark(self, levels: Sequence[Hashable], name: str) -> str | None:
        """The column's decimal mark, or None if the user must say."""
        if name not in self.marks and ambiguous_cell(levels) is not None:
            given = {"point": ".", "comma": ",", None: None}[self.options.decimal]
            if not (mark := given or likely_mark(levels, set(self.marks.values()), self.delimiter)):
                return None
            self.marks[name] = mark
        return self.marks.get(name, ".")

    def _numbers(self, column: Labels, name: str, place: Place) -> Any:
        if (mark := self._mark(column.levels, name)) is None:
            return Fault(
                f"has numbers such as {quote(ambiguous_cell(column.levels))}, which could have a decimal "
                "mark or a thousands separator",
                (Remedy("Name the decimal mark of such columns, point or comma, with", "decimal"),),
            )
        # One call reads plain numbers, but would also read the label 1_2 as 12.
        with suppress(TypeError, ValueError):
            text = "\0".join(column.levels)  # type: ignore[arg-type]
            if "_" not in text and (mark == "." or "." not in text):
                return column.numbers(text.replace(mark, ".").split("\0"))
        found: list[Any] = [cells.as_number(cell, mark) for cell in column.levels]
        if all(number is None for number in found):
            found = [_BOOLEANS.get(cells.fold(cell)) for cell in column.levels]
        is_text = [
            number is None and cells.as_text(cell).casefold() not in cells.MISSING_NUMBER
            for cell, number in zip(column.levels, found, strict=True)
        ]
        if not any(is_text):
            units = self.units.setdefault(name, set())
            units.update(map(cells.unit_of, compress(column.levels, found)))
            # 0.5 beside 20% may be half a per cent or fifty. A plain 5 beside $7 has one reading.
            if len(units - {""}) > 1 or {"", "%"} <= units:
                shown = quote_all(sorted(unit or "none" for unit in units))
                return Fault(f"holds numbers in different units: {shown}")
            return column.numbers(found)
        texts, numbers = column.where(is_text), column.where([number is not None for number in found])
        text, number = (quote(column.cell(rows.argmax())) for rows in (texts, numbers))
        if texts.sum() > 4 * numbers.sum() > 0:
            problem = f"holds text such as {text}, but {place(numbers.argmax())} has the number {number}"
            return Fault(problem, (as_category(name),))
        row = str(place.rows[texts.argmax()])
        skip = Remedy("For a row that is not data, such as units, use", "skip_rows", [row])
        return Fault(f"holds numbers, but {place(texts.argmax())} has {text}", (skip, as_category(name)))


def are_codes(levels: Collection[Hashable]) -> bool:
    """Whether typed text is a few whole numbers, and so a category."""
    return len(levels) <= _MOST_CODES and all(
        isinstance(level, str) and cells.WHOLE_NUMBER.fullmatch(level) for level in levels
    )


def are_quantities(levels: Collection[Hashable]) -> bool:
    """Whether labels are many numbers with units, such as 5 kg."""
    return len(levels) > FEW_LEVELS and all(map(_QUANTITY.fullmatch, map(str, levels)))


def is_one_a_row(counts: Mapping[Any, int]) -> bool:
    """Whether most rows have a label of their own."""
    return len(counts) > max(FEW_LEVELS, 0.75 * sum(counts.values()))


def many_labels(name: str, counts: Mapping[Hashable, int]) -> Fault:
    """The fault of a column with too many labels for a category."""
    problem = f"has {len(counts):,} different labels, such as {quote(min(map(str, counts)))}, like"
    remedies = [as_category(name)] * (len(counts) <= MAX_LEVELS)
    if are_quantities(counts):
        return Fault(f"{problem} numbers with units, which must be removed", tuple(remedies))
    if is_one_a_row(counts) and not all(map(_MEASUREMENT.match, map(str, counts))):
        # This becomes a note in reports, where an example could be a patient's name.
        return Fault(f"has {len(counts):,} different labels, like an ID, dates or free text", is_idle=True)
    return Fault(f"{problem} an ID, dates or free text", (as_cluster(name), *remedies))


def _is_number_or_time(cell: Any) -> bool:
    is_number = not isinstance(cell, bool | np.bool_) and cells.is_number(cell)
    return is_number or isinstance(cell, date | time | timedelta)
