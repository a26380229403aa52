"""CSV and TSV files: finding the separator and the header, and cutting the rest into pieces to parse."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import TextIO

from causalinv._support.errors import InputError, quote
from causalinv._support.threads import run_ahead
from causalinv.data.columns.cells import as_label
from causalinv.data.columns.roles import Roles
from causalinv.data.files.csv_parser import TOO_WIDE, CsvParser, UnreadableRow, open_quote
from causalinv.data.files.header import SEARCHED_ROWS, check_header, header_names, likeliest_header
from causalinv.data.files.text import encoding_of, open_text
from causalinv.data.limits import MAX_ROW_CELLS, MAX_ROW_CHARACTERS
from causalinv.data.options import ReadOptions
from causalinv.data.sheet import Piece, Sheet

# Characters read at a time: enough for many rows, and few enough to stay in cache.
PIECE = 1 << 22

_DELIMITERS = ",;\t|"
# How many lines a quoted cell may span at the end of a piece.
_QUOTED_LINES = 1000
_SEARCHED_CHARACTERS = 300_000


@dataclass
class DelimitedSheet(Sheet):
    """A text file, perhaps compressed. `first_rows` are those just below the header."""

    path: Path
    encoding: str
    header_number: int
    first_rows: list[list[str]]
    needs_all_columns: bool

    is_typed = False

    @classmethod
    def open(cls, path: Path, label: str, options: ReadOptions) -> "DelimitedSheet":
        """Find the header, with whichever separator sets the user's names apart."""
        name = quote(path.name, 200)
        encoding = options.encoding or encoding_of(path)
        lines, size = [], 0
        with open_text(path, encoding) as (stream, _):
            for line in islice(_lines(stream, name), SEARCHED_ROWS):
                lines.append(line)
                if len(line) > MAX_ROW_CELLS and max(map(line.count, _DELIMITERS + " ")) > MAX_ROW_CELLS:
                    raise InputError(f"Cannot read row {len(lines)} of {name}: {TOO_WIDE}.")
                if (size := size + len(line)) > _SEARCHED_CHARACTERS and len(lines) > 5:
                    break
        if not "".join(lines).strip():
            raise InputError(f"{name} is empty.")
        delimiter, position = _locate_header(lines, options)
        header, *below = list(_split(lines, delimiter))[position:] or [[]]
        below = [row for row in below if row]
        if header[:1] == ["#"] and all(len(row) < len(header) for row in below):
            header = header[1:]  # as numpy.savetxt writes it
        names = header_names(["", *header] if _has_row_names(header, below) else header)
        if not options.landmarks:
            check_header(names, below, name)
        roles = Roles.of(names, options, name)
        layout = encoding, position + 1, below, bool(options.skip_rows)
        return cls(name, as_label(label), roles, path, *layout, delimiter=delimiter)

    def pieces(self) -> Iterator[Piece]:
        lengths = Counter(map(len, self.first_rows))
        width = max(len(self.roles.names), max(lengths, key=lengths.__getitem__, default=0))
        parser = CsvParser(self.delimiter, self.roles, width)
        parser = parser.expecting(dict(enumerate(zip_longest(*self.first_rows, fillvalue=""))))
        number, stored, done = self.header_number + 1, self.path.stat().st_size, 0
        with open_text(self.path, self.encoding) as (stream, file):
            # A piece goes to the parser as it is by then, with what the earlier pieces have taught it.
            jobs = (
                partial(parser.parse, text, is_outer or self.needs_all_columns)
                for text, is_outer in self._texts(stream)
            )
            try:
                for columns, count, marks, surprises in run_ahead(jobs, 3):
                    parser, reached = parser.expecting(surprises), file.tell()
                    yield Piece(columns, range(number, number + count), (reached - done) / stored, marks)
                    number, done = number + count, reached
            except UnreadableRow as error:
                row, problem = error.args
                raise InputError(f"Cannot read row {number + row} of {self.name}: {problem}.") from None

    def _texts(self, stream: TextIO) -> Iterator[tuple[str, bool]]:
        """The text below the header, cut between rows, and whether it is the first or last such piece."""
        lines = _lines(stream, self.name)
        deque(islice(_split(lines, self.delimiter), self.header_number), maxlen=0)
        size, is_first = PIECE * min(1 + len(self.roles.names) // 400, 5), True
        while text := stream.read(size):
            is_last = len(text) < size
            text += "" if text.endswith("\n") else next(lines, "")
            if (start := open_quote(text, self.delimiter)) is not None:
                cell = text[start:]
                for line in islice(lines, _QUOTED_LINES):
                    if open_quote(cell := cell + line, self.delimiter) is None:
                        break
                text = text[:start] + cell
            yield text, is_first or is_last
            is_first = False


def _lines(stream: TextIO, name: str) -> Iterator[str]:
    while line := stream.readline(MAX_ROW_CHARACTERS):
        if len(line) == MAX_ROW_CHARACTERS:
            raise InputError(f"Cannot read {name}: {TOO_WIDE}.")
        yield line


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """The cells of the first lines, up to any that this separator cannot split. Only to find the header."""
    with suppress(csv.Error):
        trimmed = (line.strip(" \n") + "\n" for line in lines) if delimiter == " " else lines
        yield from csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True)


def _locate_header(lines: list[str], options: ReadOptions) -> tuple[str, int]:
    """The separator that sets the user's names apart, and the position of the row that has them."""
    text = "".join(lines)
    found = {
        delimiter: likeliest_header(_split(lines, delimiter), options)
        for delimiter in [delimiter for delimiter in _DELIMITERS if delimiter in text] or ","
    }
    delimiter = max(found, key=lambda delimiter: found[delimiter][0])
    (names, texts), position = found[delimiter]
    # Spaces, which R writes by default, come last: they would also set apart the words of a title.
    if names < len(options.landmarks) or texts < 2:
        (spaced_names, spaced_texts), spaced = likeliest_header(_split(lines, " "), options)
        is_better = texts < 2 or names < spaced_names
        if is_better and spaced_names == len(options.landmarks) and spaced_texts > 1:
            return " ", spaced
    return delimiter, position


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """Whether each row starts with its own name, which has no cell in the header, as R writes tables."""
    is_longer = all(len(row) == len(header) + 1 for row in rows) and any(row[-1].strip() for row in rows)
    names = {row[0] for row in rows if row[0].isdecimal() or any(map(str.isalpha, row[0]))}
    return is_longer and len(names) == len(rows)
