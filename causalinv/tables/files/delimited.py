"""CSV and TSV files, plain or compressed, read a piece at a time."""

import bz2
import csv
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer
import numpy as np

from causalinv.errors import InputError, quote
from causalinv.tables.block import fold
from causalinv.tables.files import cells
from causalinv.tables.files.header import SEARCHED_ROWS, Header, likeliest_header
from causalinv.tables.files.options import ReadOptions
from causalinv.tables.files.sheet import Piece, Sheet

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_DELIMITERS = ",;\t|"
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
# Up to this many bytes, Python's parser is done before Arrow's is imported.
SMALL_FILE = 1 << 21
_FIRST_PIECE = 1 << 16
PIECE = 1 << 23
# How many lines a quoted cell may span at the end of a piece.
_QUOTED_LINES = 1000


@dataclass(kw_only=True)
class DelimitedSheet(Sheet):
    """A text file. Python's parser reads its first rows, and any piece that Arrow's faster one refuses."""

    path: Path
    encoding: str
    delimiter: str
    header_number: int
    # The rows' usual number of cells, and the columns that have held only numbers so far.
    width: int = 0
    numeric: set[int] = field(default_factory=set)

    @classmethod
    def open(cls, path: Path, label: str, options: ReadOptions) -> "DelimitedSheet":
        """Find the header, with whichever separator sets the user's names apart."""
        name = quote(path.name, 200)
        encoding = options.encoding or _encoding(path)
        with _text(path, encoding) as stream:
            lines = list(islice(iter(lambda: stream.readline(PIECE), ""), SEARCHED_ROWS))
        if not "".join(lines).strip():
            raise InputError(f"{name} is empty.")
        tables = {delimiter: _parse_leniently(lines, delimiter) for delimiter in _DELIMITERS}
        found = {delimiter: likeliest_header(rows, options) for delimiter, rows in tables.items()}
        delimiter = max(found, key=lambda delimiter: found[delimiter][0])
        position = found[delimiter][1]
        names, *below = tables[delimiter][position:] or [[]]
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
        stored = self.path.stat().st_size
        size = SMALL_FILE if stored < SMALL_FILE else _FIRST_PIECE
        number, self.width = self.header_number + 1, 0
        with _text(self.path, self.encoding) as stream:
            done = 0
            for _ in islice(_rows(iter(stream.readline, ""), self.delimiter), self.header_number):
                pass
            while text := _whole_rows(stream, size):
                piece = self._parse_quickly(text, number)
                piece, count = self._parse(text, number) if piece is None else (piece, len(piece.rows))
                reached = os.lseek(stream.fileno(), 0, os.SEEK_CUR)
                yield piece._replace(share=(reached - done) / stored)
                number, size, done = number + count, PIECE, reached

    def _parse(self, text: str, number: int) -> tuple[Piece, int]:
        rows: list[list[str]] = []
        try:
            rows.extend(_rows(io.StringIO(text), self.delimiter))
            # A quote that never closes would swallow the rows after it.
            if text.count('"') % 2 and rows[-1] and rows[-1][-1].count("\n") > 1:
                rows.pop()
                raise csv.Error("a quote is never closed")
        except csv.Error as error:
            raise InputError(
                f"Cannot read row {number + len(rows)} of {self.name}: {error}. Look for a stray quotation mark."
            ) from None
        piece = self.piece(rows, number)
        self.width = int(np.bincount([len(row) for row in rows]).argmax())
        self.find_mark(piece)
        candidates = self.header.used if self.options.bins else self.header.variables.values()
        self.numeric = {
            p for p in candidates if p not in self.header.categorical and self._is_numeric(piece, p)
        }
        return piece, len(rows)

    def _is_numeric(self, piece: Piece, position: int) -> bool:
        filled = (cell for cell in piece.columns[position] if cell.strip() not in cells.MISSING)
        return cells.as_number(next(filled, "0"), self.mark) is not None

    def _parse_quickly(self, text: str, number: int) -> Piece | None:
        """Parse regular rows with Arrow, or return None."""
        if self.width < len(self.header.names):
            return None
        if '"' in text and (text.count('"') % 2 or f'{self.delimiter} "' in text):
            return None
        for item in self.options.skip_rows:
            if int(item) >= number if item.isdigit() else fold(item) in fold(text):
                return None
        from causalinv.tables.files.arrow import parse_text

        # While the mark is open and a point may group thousands, no number with a mark may pass.
        mark = self.mark or ("." if self.point_is_usual else "\x01")
        kinds = {p: "number" if p in self.numeric else "label" for p in self.header.used}
        kinds |= dict.fromkeys(self.must_be_empty(self.width), "empty")
        return parse_text(text, self.delimiter, mark, self.width, kinds, number)


def _rows(lines: Any, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _parse_leniently(lines: list[str], delimiter: str) -> list[list[str]]:
    """The rows up to the first that this separator cannot split."""
    rows: list[list[str]] = []
    try:
        rows.extend(_rows(lines, delimiter))
    except csv.Error:
        return rows
    return rows


def _has_row_names(names: list[str], rows: list[list[str]]) -> bool:
    """Whether each row starts with its own name, which has no cell in the header, as R writes tables."""
    rows = [row for row in rows if row]
    is_longer = all(len(row) == len(names) + 1 for row in rows) and any(row[-1].strip() for row in rows)
    return is_longer and len({row[0] for row in rows if "." not in row[0] and "," not in row[0]}) == len(rows)


def _whole_rows(stream: TextIO, size: int) -> str:
    """About `size` characters that do not end inside a row."""
    text = stream.read(size) + stream.readline(PIECE)
    lines, quotes = [text], text.count('"') if '"' in text else 0
    while quotes % 2 and len(lines) <= _QUOTED_LINES:
        lines.append(stream.readline(PIECE))
        quotes += lines[-1].count('"')
    return "".join(lines)


def _encoding(path: Path) -> str:
    with _reading(path), OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
        sample = stream.read(SMALL_FILE)
    # A sample must not end inside a character.
    while len(sample) > SMALL_FILE // 2 and (sample[-1] > 0x7F or len(sample) % 2):
        sample = sample[:-1]
    best = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if best is None:
        raise InputError(
            f"{quote(path.name, 200)} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its "
            "encoding with --encoding. If it is a workbook or Parquet, give it its usual file extension."
        )
    # This codec reads ASCII too, and drops a byte-order mark.
    return "utf-8-sig" if best.encoding in ("ascii", "utf_8") else best.encoding


@contextmanager
def _text(path: Path, encoding: str) -> Iterator[TextIO]:
    with _reading(path), OPENERS.get(path.suffix.lower(), open)(path, "rb") as binary:
        try:
            stream = io.TextIOWrapper(binary, encoding)
        except LookupError:
            raise InputError(f"Unknown --encoding {quote(encoding)}. Try utf-8, utf-16 or cp1252.") from None
        yield stream


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    name = quote(path.name, 200)
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"Cannot decode {name}: {error}. Name its encoding with --encoding.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from None
