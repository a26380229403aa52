"""Finding the header: the row that holds the user's names or, if none is given, the most text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from causalinv._support.errors import InputError, quote
from causalinv.data.columns.cells import as_text, fold, is_number
from causalinv.data.options import ReadOptions

# How far down the header may be.
SEARCHED_ROWS = 100


def header_names(row: Sequence[Any]) -> list[str]:
    """A header's names, up to the last column that has one."""
    names = [as_text(cell) for cell in row]
    while names and not names[-1]:
        names.pop()
    return names


def header_score(row: Sequence[Any], options: ReadOptions) -> tuple[int, int]:
    """How like the header a row is: the user's names in it, then its cells of text. A title has few."""
    cells = [fold(as_text(cell)) for cell in row if cell != ""]
    found = sum(fold(as_text(name)) in cells for name in options.landmarks)
    texts = sum(any(map(str.isalpha, cell)) for cell in cells)
    # The column of a saved index has no name.
    return found, texts + (texts > 0 and row[0] == "")


def likeliest_header(rows: Iterable[Sequence[Any]], options: ReadOptions) -> tuple[tuple[int, int], int]:
    """The best `header_score` among the first rows, and the position of the first row that has it."""
    best, position = (0, 0), 0
    rows = islice(rows, SEARCHED_ROWS)
    for index, row in enumerate(rows if options.landmarks else _above_data(list(rows))):
        if (score := header_score(row, options)) > best:
            best, position = score, index
        # Rows that hold none of the names, below one that holds them all, are data.
        if best[0] == len(options.landmarks) and best[1] > 1 and index > position + 5:
            break
    return best, position


def check_header(header: Sequence[Any], below: Sequence[Sequence[Any]], source: str) -> None:
    """Refuse a header that no name of the user's vouches for, if it is the first row of the data."""
    names = header_names(header)
    numbers = [int(name) for name in names if name.isdecimal()]
    if len(numbers) + names.count("") == len(names) and numbers == sorted(set(numbers)):
        return  # numbered columns, or years
    others = [cells for row in below[:SEARCHED_ROWS] if (cells := header_names(row)) != names]
    for position, name in enumerate(names):
        is_repeated = sum(cells[position : position + 1] == [name] for cells in others) > 1
        if _is_fraction(name) or (name and is_repeated):
            raise InputError(
                f"{source} seems to have no header, since its first row has {quote(name)}, which looks like "
                "data. Add a row of column names."
            )


def _above_data(rows: Sequence[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    """The rows above the first full one with a fraction. A title that is wider than the table is blanked."""
    rows_below = rows[len(rows) // 2 :][:10]
    widest = max(map(len, rows_below), default=0)
    extents = Counter(len(header_names(row)) for row in rows_below)
    for row in rows:
        names = header_names(row)
        if len(names) in extents and any(map(_is_fraction, names)):
            return
        yield row if len(names) - (names[:1] == ["#"]) <= widest else []


def _is_fraction(cell: str) -> bool:
    return not cell.isdecimal() and is_number(cell)
