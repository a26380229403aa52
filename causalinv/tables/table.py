"""What every method fits: Moments over predictors and a target, and the rows behind them if there are any."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from causalinv.arrays import Floats, Ints
from causalinv.errors import InputError
from causalinv.moments import Moments

Total = TypeVar("Total")


class Rows(NamedTuple):
    """Finite numbers in the order of a table's columns, and each row's position in its environments."""

    values: Floats
    codes: Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """Checked data. This base has Moments alone; its subclasses also reach the rows.

    Attributes
    ----------
    moments
        Over the predictors' columns and, last, the target.
    variables
        Each predictor's positions among the columns: one, or, if categorical, one per level but the first.
    target_levels
        The target's sorted distinct values, or None if there are many or they are not known.
    target_is_label
        Whether the target was text or booleans. Its column then holds positions in `target_levels`.
    notes
        What the reader left out or changed, for the user to see.
    """

    moments: Moments
    variables: dict[str, tuple[int, ...]]
    target_levels: tuple[Hashable, ...] | None = None
    target_is_label: bool = False
    notes: tuple[str, ...] = ()

    @staticmethod
    def from_moments(moments: Moments, target: str, predictors: Sequence[str] | None = None) -> "Table":
        """Pose the problem of predicting `target` from `predictors`, by default every other column."""
        names = [name for name in moments.columns if name != target] if predictors is None else predictors
        variables: dict[str, tuple[int, ...]] = {name: (column,) for column, name in enumerate(names)}
        return Table(moments=moments.select([*names, target]), variables=variables)

    @property
    def target(self) -> str:
        return self.moments.columns[-1]

    @property
    def has_rows(self) -> bool:
        return type(self) is not Table

    def require_rows(self, method: str, instead: str) -> None:
        """Refuse `method` if there are only Moments, and name what to use `instead`."""
        if not self.has_rows:
            raise InputError(f"{method} needs the rows, and Moments do not hold them. Use {instead}.")

    def sum_over_rows(self, summarise: Callable[[Rows], Total]) -> Total:
        """Add up `summarise` over all chunks of rows, wherever they are. This is one pass over the data."""
        return summarise(self.rows())

    def rows(self) -> Rows:
        """All rows at once, in memory. Prefer `sum_over_rows`, which also serves data larger than memory."""
        raise InputError("This method needs the rows, and Moments do not hold them.")


@dataclass(frozen=True, kw_only=True, eq=False)
class MemoryTable(Table):
    """A table whose rows are in memory."""

    held: Rows

    @classmethod
    def from_rows(
        cls, rows: Rows, columns: Sequence[str], environments: Sequence[Hashable], **details: Any
    ) -> "MemoryTable":
        """Wrap checked rows, whose codes point into sorted `environments` that all occur."""
        return cls(moments=Moments.from_rows(*rows, columns, environments), held=rows, **details)

    def rows(self) -> Rows:
        return self.held
