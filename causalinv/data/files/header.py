"""The header: the row that holds the user's names. It says which cell of a row is what."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from causalinv._support.errors import InputError, quote, quote_all, unknown
from causalinv.core.encoding import check_names
from causalinv.data.block import fold
from causalinv.data.files.cells import as_text
from causalinv.data.files.options import ReadOptions
from causalinv.data.limits import check_size

# How far down the header may be.
SEARCHED_ROWS = 100

# What pandas and polars call an index that has been saved and read back.
_INDEX_NAME = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|__null_dask_index__")


@dataclass(frozen=True)
class Header:
    """Positions in a row.

    Attributes
    ----------
    names
        Every column's name, up to the last that has one.
    variables
        The predictors and, last, the target.
    categorical
        The columns that the user calls labels.
    unnamed
        The columns that would be predictors if they had a name. They must be empty.
    """

    names: list[str]
    variables: dict[str, int]
    environment: int | None
    categorical: frozenset[int]
    unnamed: list[int]

    @classmethod
    def of(cls, cells: Sequence[Any], options: ReadOptions, source: str) -> "Header":
        """Find the columns that `options` name. They are then called what the user calls them."""
        names = [as_text(cell) for cell in cells]
        while names and not names[-1]:
            names.pop()

        def find(name: str) -> int:
            return find_column(name, names, source)

        if options.target is None:
            unused = {fold(name) for name in ("", options.environment, *options.ignore)}
            *rest, last = options.predictors or [name for name in names if fold(name) not in unused] or [""]
            options = replace(options, target=last, predictors=options.predictors and rest)
        assert options.target is not None
        target = find(options.target)
        environment = None if options.environment is None else find(options.environment)
        if target == environment:
            raise InputError(f"The target and the environment are the same column, {quote(options.target)}.")
        ignored = {p for name in options.ignore for p in _matches(name, names) or [find(name)]}
        others = [p for p in range(len(names)) if p not in (target, environment) and p not in ignored]
        if options.predictors is None:
            predictors = [(names[p], p) for p in others if names[p] and not _INDEX_NAME.fullmatch(names[p])]
            first_named = next(position for position, name in enumerate(names) if name)
            unnamed = [p for p in others if not names[p] and p > first_named]
        else:
            predictors = [
                (as_text(name), p) for name in options.predictors if (p := find(name)) not in ignored
            ]
            unnamed = []
        if any(position == environment for _, position in predictors):
            raise InputError(f"The environment {quote(options.environment)} cannot also be a predictor.")
        check_size(len(predictors) + 1)
        check_names([names[position] for _, position in predictors], names[target])
        variables = dict([*predictors, (as_text(options.target), target)])
        return cls(names, variables, environment, frozenset(map(find, options.categorical)), unnamed)

    @property
    def used(self) -> list[int]:
        """The columns to read."""
        return [*self.variables.values(), *([] if self.environment is None else [self.environment])]


def find_column(name: str, names: Sequence[str], source: str) -> int:
    """The one column that a name means: as it is spelt, or else in any letter case and spacing."""
    found = _matches(name, names)
    if not found:
        if "," in name and all(_matches(part, names) for part in name.split(",")):
            raise InputError(f"Separate the names in {quote(name)} with spaces, not commas.")
        known = [known for known in names if known]
        problem = str(unknown("column", name, known)).removesuffix(f" Choose from {quote_all(known)}.")
        hint = " Columns must be separated by commas, semicolons, tabs or bars." if len(known) == 1 else ""
        raise InputError(f"{problem} The header of {source} has {quote_all(known) or 'no names'}.{hint}")
    if len(found) > 1:
        columns = " and ".join(str(position + 1) for position in found)
        raise InputError(
            f"Columns {columns} of {source} are all named {quote(name)}. Give each its own name."
        )
    return found[0]


def header_score(row: Sequence[Any], options: ReadOptions) -> tuple[int, int]:
    """How like the header a row is: the user's names in it, then its cells of text. A title has few."""
    cells = [fold(as_text(cell)) for cell in row]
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


def _matches(name: str, names: Sequence[str]) -> list[int]:
    wanted = as_text(name)
    exact = [position for position, known in enumerate(names) if known and known == wanted]
    return exact or [
        position for position, known in enumerate(names) if known and fold(known) == fold(wanted)
    ]
