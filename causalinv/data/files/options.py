"""What to read from files, and how to settle what they leave open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of `read_table`, which the command line shares.

    Parameters
    ----------
    target
        The column to explain.
    environment
        The column that says which site, batch or experiment a row is from. Leave it out if each file or
        sheet is one environment.
    predictors
        The columns that may explain the target. By default, all others.
    ignore
        Columns that are not predictors, such as an ID or comments.
    categorical
        Columns whose values are labels, exactly as written, even if they look like numbers.
    bins
        Cut an environment column of numbers or times into this many ordered bins of equal size.
    keep_environments
        Use only the environments with these labels.
    drop_missing
        Leave out the rows that lack a value, and report how many.
    skip_rows
        Rows that are not data, such as units or totals: their numbers, or the text of their first cell.
    merge_labels
        Take labels that differ only in letter case or spaces as the same.
    sheet
        The sheets to read. By default, all that have the named columns.
    decimal
        The decimal mark, if a number like 1,234 could be read in two ways.
    encoding
        The text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    """

    target: str | None = None
    environment: str | None = None
    predictors: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    bins: int | None = None
    keep_environments: Sequence[str] | None = None
    drop_missing: bool = False
    skip_rows: Sequence[str] = ()
    merge_labels: bool = False
    sheet: Sequence[str] = ()
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None

    @property
    def landmarks(self) -> list[str]:
        """The names that locate the header."""
        return [name for name in (self.target, self.environment) if name is not None]
