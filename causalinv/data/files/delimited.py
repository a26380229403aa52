"""CSV and TSV files, plain or compressed, read a piece at a time."""

import csv
import io
import os
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from causalinv._support.errors import InputError, quote
from causalinv.data.block import fold
from causalinv.data.files import cells
from causalinv.data.files.header import SEARCHED_ROWS, Header, likeliest_header
from causalinv.data.files.options import ReadOptions
from causalinv.data.files.regular import Regular
from causalinv.data.files.sheet import Piece, Sheet
from causalinv.data.files.text import encoding_of, open_text

# Characters read at a time: enough for many rows, and few enough to stay in cache.
PIECE = 1 << 21

_DELIMITERS = ",;\t|"
_LONGEST_LINE = 1 << 23
_FIRST_ROWS = 60
# How many lines a quoted cell may span at the end of a piece.
_QUOTED_LINES = 1000
_THREADS = 2


@dataclass(kw_only=True)
class DelimitedSheet(Sheet):
    """A text file. Python's parser reads the first rows and any odd piece, and polars the regular ones."""

    path: Path
    encoding: str
    delimiter: str
    header_number: int

    @classmethod
    def open(cls, path: Path, label: str, options: ReadOptions) -> "DelimitedSheet":
        """Find the header, with whichever separator sets the user's names apart."""
        name = quote(path.name, 200)
        encoding = options.encoding or encoding_of(path)
        with open_text(path, encoding) as stream:
            lines = list(islice(iter(lambda: stream.readline(_LONGEST_LINE), ""), SEARCHED_ROWS))
        if not "".join(lines).strip():
            raise InputError(f"{name} is empty.")
        delimiter, position = _locate_header(lines, options)
        names, *below = list(_lenient_rows(lines, delimiter))[position:] or [[]]
        if delimiter != "," and _has_row_names(names, below):
            names = ["", *names]
        return cls(
            name,
            label,
            Header.of(names, options, name),
            options,
            point_is_usual=delimiter != ";",
            path=path,
            encoding=encoding,
            delimiter=delimiter,
            header_number=position + 1,
        )

    def pieces(self) -> Iterator[Piece]:
        stored, done = self.path.stat().st_size, 0
        number = self.header_number + 1
        regular: Regular | None = None
        waiting: deque[tuple[str, Regular | None, Future[Any] | None]] = deque()
        with open_text(self.path, self.encoding) as stream, ThreadPoolExecutor(_THREADS) as pool:
            texts = self._texts(stream, stored)
            while True:
                # polars parses the next pieces in other threads, while this one is put to use.
                for text in islice(texts, max((2 * _THREADS if regular else 1) - len(waiting), 0)):
                    waiting.append((text, regular, regular and pool.submit(regular.parse, text)))
                if not waiting:
                    return
                text, assumed, parsing = waiting.popleft()
                is_usable = assumed == regular and not self._may_skip(text, number)
                if parsing and is_usable and (parsed := parsing.result()):
                    columns, count = parsed
                    piece = Piece(columns, np.arange(number, number + count))
                else:
                    piece, count, regular = self._parse(text, number)
                reached = os.lseek(stream.fileno(), 0, os.SEEK_CUR)
                yield piece._replace(share=(reached - done) / stored)
                number, done = number + count, reached

    def _texts(self, stream: TextIO, stored: int) -> Iterator[str]:
        """The text below the header, cut between rows."""
        lines = iter(lambda: stream.readline(_LONGEST_LINE), "")
        deque(islice(_rows(lines, self.delimiter), self.header_number), maxlen=0)
        size = PIECE * min(1 + len(self.header.names) // 200, 10)
        # Python's parser is done with a small file before polars is even imported.
        is_small = stored < 2 * PIECE and "polars" not in sys.modules
        text = stream.read(2 * PIECE) if is_small else "".join(islice(lines, _FIRST_ROWS))
        while text:
            yield _finish_row(text, lines)
            text = stream.read(size)

    def _parse(self, text: str, number: int) -> tuple[Piece, int, Regular | None]:
        """Parse any rows. Return them, how many there were, and what the next will probably be like."""
        rows: list[list[str]] = []
        try:
            rows.extend(_rows(io.StringIO(text), self.delimiter))
            # A quote that never closes would swallow the rows after it.
            if text.count('"') % 2 and rows[-1] and rows[-1][-1].count("\n") > 1:
                rows.pop()
                raise csv.Error("a quote is never closed")
        except csv.Error as error:
            where = f"row {number + len(rows)} of {self.name}"
            raise InputError(f"Cannot read {where}: {error}. Look for a stray quotation mark.") from None
        piece = self.piece(rows, number)
        self.find_mark(piece)
        width = int(np.bincount([len(row) for row in rows]).argmax())
        if width < len(self.header.names):
            return piece, len(rows), None
        numbers = [position for position in self.header.used if self._is_numeric(piece, position)]
        labels = [position for position in self.header.used if position not in numbers]
        mark = self.mark or ("." if self.point_is_usual else None)
        regular = Regular(self.delimiter, mark, width, numbers, labels, self.must_be_empty(width))
        return piece, len(rows), regular

    def _is_numeric(self, piece: Piece, position: int) -> bool:
        is_environment = position == self.header.environment and not self.options.bins
        if is_environment or position in self.header.categorical:
            return False
        filled = (cell for cell in piece.columns[position] if cell.strip() not in cells.MISSING)
        return cells.as_number(next(filled, "0"), self.mark) is not None

    def _may_skip(self, text: str, number: int) -> bool:
        """Whether the user may have asked to skip one of these rows, of which the first has this number."""
        return any(
            number <= int(item) <= number + text.count("\n") if item.isdecimal() else fold(item) in fold(text)
            for item in self.options.skip_rows
        )


def _rows(lines: Any, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _lenient_rows(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    """The rows up to the first that this separator cannot split."""
    try:
        yield from _rows(lines, delimiter)
    except csv.Error:
        return


def _locate_header(lines: list[str], options: ReadOptions) -> tuple[str, int]:
    """The separator that sets the user's names apart, and the position of the row that has them."""
    text = "".join(lines)
    found = {
        delimiter: likeliest_header(_lenient_rows(lines, delimiter), options)
        for delimiter in [delimiter for delimiter in _DELIMITERS if delimiter in text] or ","
    }
    delimiter = max(found, key=lambda delimiter: found[delimiter][0])
    return delimiter, found[delimiter][1]


def _has_row_names(names: list[str], rows: list[list[str]]) -> bool:
    """Whether each row starts with its own name, which has no cell in the header, as R writes tables."""
    rows = [row for row in rows if row]
    is_longer = all(len(row) == len(names) + 1 for row in rows) and any(row[-1].strip() for row in rows)
    return is_longer and len({row[0] for row in rows if "." not in row[0] and "," not in row[0]}) == len(rows)


def _finish_row(text: str, lines: Iterator[str]) -> str:
    """Add to the text the rest of the row in which it ends."""
    parts = [text if text.endswith("\n") else text + next(lines, "")]
    quotes = parts[0].count('"') if '"' in parts[0] else 0
    while quotes % 2 and len(parts) <= _QUOTED_LINES:
        parts.append(next(lines, ""))
        quotes += parts[-1].count('"')
    return "".join(parts)
