"""One table in a file, and how its cells become blocks. Each format only has to supply the cells."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from causalinv._support.arrays import Ints
from causalinv._support.errors import InputError, quote
from causalinv.data.block import Labels, Place, bad_cell, fold
from causalinv.data.files import cells
from causalinv.data.files.header import Header
from causalinv.data.files.options import ReadOptions

_BOOLEANS = {"true": True, "false": False}


class Piece(NamedTuple):
    """Some rows by column position: numbers if the parser knew them as such, else cells or their Labels."""

    columns: dict[int, Any]
    rows: Ints
    # How much of its table this is, for the progress bar.
    share: float = 1.0


@dataclass
class Sheet:
    """A table with its header found.

    Attributes
    ----------
    name
        For messages.
    label
        Its environment, if no column gives one.
    mark
        The decimal mark, once it is known.
    """

    name: str
    label: str
    header: Header
    options: ReadOptions
    mark: str | None = None
    point_is_usual: bool = True

    def pieces(self) -> Iterator[Piece]:
        """Read the rows below the header, from the start."""
        raise NotImplementedError

    def piece(self, rows: Sequence[Sequence[Any]], first_number: int) -> Piece:
        """Turn rows of cells into columns, without those that the user skips."""
        numbers = np.arange(first_number, first_number + len(rows))
        if skipped := {fold(item) for item in self.options.skip_rows}:
            is_kept = [
                not _is_skipped(row, number, skipped)
                for row, number in zip(rows, numbers.tolist(), strict=True)
            ]
            rows, numbers = [row for row, keep in zip(rows, is_kept, strict=True) if keep], numbers[is_kept]
        columns: list[Sequence[Any]] = list(zip_longest(*rows, fillvalue=""))
        columns += [("",) * len(rows)] * (len(self.header.names) - len(columns))
        for position in self.must_be_empty(len(columns)):
            for row, cell in enumerate(columns[position]):
                if cell != "" and cells.as_text(cell):
                    raise InputError(
                        f"Column {position + 1} has no name, but {Place(numbers, self.name)(row)} has "
                        f"{quote(cell)} there. Name or delete the column, or look for a stray separator."
                    )
        # The first column is where a row of totals says so.
        return Piece({position: columns[position] for position in (0, *self.header.used)}, numbers)

    def must_be_empty(self, width: int) -> list[int]:
        return [*self.header.unnamed, *range(len(self.header.names), width)]

    def find_mark(self, piece: Piece) -> None:
        """Settle the decimal mark, if it is still open and these rows can."""
        self.mark = self.mark or cells.given_mark(self.options.decimal)
        if self.mark is None:
            positions = self.header.used if self.options.bins else self.header.variables.values()
            columns = [piece.columns[p] for p in positions if p not in self.header.categorical]
            texts = [
                c.levels if isinstance(c, Labels) else c for c in columns if not isinstance(c, np.ndarray)
            ]
            self.mark = cells.decimal_mark(texts, self.name, point_is_usual=self.point_is_usual)

    def variable(self, piece: Piece, name: str, numeric: set[str]) -> Any:
        """A predictor's or the target's numbers, or its Labels. `numeric` gathers those with a number."""
        position = self.header.variables[name]
        column = piece.columns[position]
        if position in self.header.categorical:
            return labels_of(column, is_declared=True)
        if (numbers := self.plain_numbers(column)) is not None:
            if name not in numeric and not np.isnan(numbers).all():
                numeric.add(name)
            return numbers
        raw = raw_labels(column)
        found = [cells.as_number(cell, self.mark) for cell in raw.levels]
        words = {code: cells.as_text(raw.levels[code]) for code, number in enumerate(found) if number is None}
        texts = {code: word for code, word in words.items() if word.casefold() not in cells.MISSING_NUMBER}
        if len(words) < len(found):
            numeric.add(name)
        if name in numeric and texts:
            raise self._mixed_error(raw, name, list(texts), list(words), Place(piece.rows, self.name))
        if name in numeric or all(word in cells.MISSING for word in words.values()):
            return np.array([*found, None], dtype=float)[raw.codes]
        names = [None if word in cells.MISSING else word for word in words.values()]
        if any(word and word.casefold() not in _BOOLEANS for word in names):
            return raw.renamed(names)
        flags = [word and _BOOLEANS[word.casefold()] for word in names]
        is_target = name == next(reversed(self.header.variables))
        return raw.renamed(flags) if is_target else np.array([*flags, None], dtype=float)[raw.codes]

    def ordered_values(self, piece: Piece) -> Any:
        """The environment column as floats or times, to be cut into bins."""
        assert self.header.environment is not None
        column = piece.columns[self.header.environment]
        if (numbers := self.plain_numbers(column)) is not None:
            return numbers
        raw = raw_labels(column)
        raw = raw.renamed([None if cells.as_text(cell) in cells.MISSING else cell for cell in raw.levels])
        found: list[Any] = [cells.as_number(cell, self.mark) for cell in raw.levels]
        is_time = bool(found) and found[0] is None
        found = [cells.as_time(cell) for cell in raw.levels] if is_time else found
        if None in found:
            code = found.index(None)
            raise InputError(
                f"--bins needs numbers, or times such as 2024-01-31, but "
                f"{Place(piece.rows, self.name)((raw.codes == code).argmax())} has {quote(raw.levels[code])}."
            )
        return np.array([*found, None], dtype="datetime64[us]" if is_time else float)[raw.codes]

    def plain_numbers(self, column: Any) -> Any:
        """A column's numbers in one call, or None if some cell needs a closer look."""
        if isinstance(column, np.ndarray | Labels):
            return column if isinstance(column, np.ndarray) else None
        types = set(map(type, column))
        if types <= {float, int}:
            return np.array(column, dtype=float)
        if types != {str}:
            return None
        text = "\0".join(column)
        # Python would read the label 1_2 as 12.
        if "_" in text or (self.mark == "," and "." in text):
            return None
        try:
            return np.array(text.replace(",", ".").split("\0") if self.mark == "," else column, dtype=float)
        except ValueError:
            return None

    def _mixed_error(
        self, raw: Labels, name: str, texts: list[int], words: list[int], place: Place
    ) -> InputError:
        is_text, is_number = np.isin(raw.codes, texts), ~np.isin(raw.codes, [*words, -1])
        advice = "If the column holds labels, name it in --categorical; if it is not needed, in --ignore."
        if is_text.sum() > 4 * is_number.sum() > 0:
            row, example = is_number.argmax(), quote(raw.levels[texts[0]])
            return InputError(
                f"Column {quote(name)} holds text such as {example}, but {place(row)} has the number "
                f"{quote(raw.levels[raw.codes[row]])}. {advice}"
            )
        row = is_text.argmax()
        advice = (
            f"If the row is not data, such as units or totals, use --skip-rows {place.rows[row]}. {advice}"
        )
        return bad_cell(name, raw.levels[raw.codes[row]], place(row), advice)


def raw_labels(column: Any) -> Labels:
    """A column's distinct cells, in the order in which they come."""
    if isinstance(column, Labels):
        return column
    if isinstance(column, np.ndarray):
        distinct, codes = np.unique(column, return_inverse=True)
        return Labels(codes, distinct.tolist())
    # True equals 1, so it is told apart as text.
    if bool in set(map(type, column)):
        column = [str(cell) if isinstance(cell, bool) else cell for cell in column]
    code_of: dict[Hashable, int] = {cell: code for code, cell in enumerate(dict.fromkeys(column))}
    return Labels(np.fromiter(map(code_of.__getitem__, column), np.int64, len(column)), list(code_of))


def labels_of(column: Any, *, is_declared: bool) -> Labels:
    """A column in which everything but an empty cell is a label, NA and None too."""
    raw = raw_labels(column)._replace(is_declared=is_declared)
    return raw.renamed(
        [cells.as_label(text) if (text := cells.as_text(cell)) else None for cell in raw.levels]
    )


def _is_skipped(row: Sequence[Any], number: int, skipped: set[str]) -> bool:
    first = next((fold(cell) for cell in row if cells.as_text(cell)), "")
    return str(number) in skipped or (first in skipped and not first.isdigit())
