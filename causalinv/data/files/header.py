"""Finding the header: the row that holds the user's names."""

from collections.abc import Iterable, Sequence
from typing import Any

from causalinv.data.columns.cells import as_text, fold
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
    return found, sum(any(map(str.isalpha, cell)) for cell in cells)


def likeliest_header(rows: Iterable[Sequence[Any]], options: ReadOptions) -> tuple[tuple[int, int], int]:
    """The best `header_score` among the first rows, and the position of the first row that has it."""
    best, position = (0, 0), 0
    for index, row in zip(range(SEARCHED_ROWS), rows, strict=False):
        if (score := header_score(row, options)) > best:
            best, position = score, index
        # Rows that hold none of the names, below one that holds them all, are data.
        if best[0] == len(options.landmarks) and best[1] > 1 and index > position + 5:
            break
    return best, position
