"""What every method fits: Moments over predictors and a target, and the rows behind them if there are any."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError
from causalinv.core.encoding import Encoding
from causalinv.core.moments import Moments
from causalinv.data.limits import MAX_LOADED_CELLS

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
        from causalinv.data.derived import moments_table

        return moments_table(moments, target, predictors)

    @property
    def target(self) -> str:
        return self.moments.columns[-1]

    @property
    def has_rows(self) -> bool:
        return type(self) is not Table

    @property
    def levels(self) -> dict[str, tuple[Hashable, ...]]:
        """Each categorical predictor's sorted levels."""
        return {name: self.moments.levels[name] for name in self.variables if name in self.moments.levels}

    @property
    def encoding(self) -> Encoding:
        """How predictors became this table's columns, to do the same to new data."""
        return Encoding(tuple(self.variables), self.levels)

    def derive(
        self,
        *,
        target: str | None = None,
        predictors: Sequence[str] | None = None,
        environments: Sequence[Hashable] | None = None,
    ) -> "Table":
        """Pose another problem on the same data.

        Parameters
        ----------
        target
            A predictor to explain instead. The present target then becomes a predictor.
        predictors
            The variables to keep, by default all but the target.
        environments
            The labels of the environments to keep, by default all.
        """
        from causalinv.data.derived import derive

        return derive(self, target, predictors, environments)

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

    def converted(self, convert: Callable[[Rows], Rows], **fields: Any) -> "Table":
        """A table of this kind with these fields, whose rows are ours after `convert`."""
        return Table(**fields)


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

    def converted(self, convert: Callable[[Rows], Rows], **fields: Any) -> "Table":
        return MemoryTable(held=convert(self.held), **fields)


class Chunks(Protocol):
    """Data in pieces, which can be gone through again and again."""

    def total(self, summarise: Callable[[Any], Any]) -> Any:
        """Add up `summarise` over the pieces, in their order, passing over any None."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ChunkedTable(Table):
    """A table whose rows stay in files or on a cluster. `steps` turn each chunk into Rows."""

    chunks: Chunks
    steps: tuple[Callable[[Any], Any], ...]

    def sum_over_rows(self, summarise: Callable[[Rows], Total]) -> Total:
        steps = self.steps

        def summarise_chunk(chunk: Any) -> Total | None:
            for step in steps:
                chunk = step(chunk)
            return summarise(chunk) if len(chunk.codes) else None

        return self.chunks.total(summarise_chunk)

    def rows(self) -> Rows:
        count, width = int(self.moments.counts.sum()), len(self.moments.columns)
        if count * width > MAX_LOADED_CELLS:
            raise InputError(
                f"This method needs all rows in memory, and {count:,} rows of {width:,} columns are past its "
                f"limit of {MAX_LOADED_CELLS:,} cells. The linear methods and tests have no such limit."
            )
        values, codes = zip(*self.sum_over_rows(lambda rows: [rows]), strict=True)
        return Rows(np.concatenate(values), np.concatenate(codes))

    def converted(self, convert: Callable[[Rows], Rows], **fields: Any) -> "Table":
        return ChunkedTable(chunks=self.chunks, steps=(*self.steps, convert), **fields)


def add(left: Any, right: Any) -> Any:
    """Add two partial totals, either of which may be None."""
    if left is None or right is None:
        return right if left is None else left
    return left + right
