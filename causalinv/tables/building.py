"""Blocks to a Table: held in memory, or summarised in one pass and left where they are."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from causalinv.errors import InputError, quote
from causalinv.moments import Moments, in_order
from causalinv.tables.block import Block, positions_of
from causalinv.tables.census import Census, RowFilter, as_levels
from causalinv.tables.derived import problem_moments
from causalinv.tables.encoding import Encoding, check_names
from causalinv.tables.table import ChunkedTable, Chunks, MemoryTable, Rows, Table, add

# Beyond this a sum of squares can overflow, and every later step would give NaN.
_LARGEST_SQUARES = 1e300


@dataclass(frozen=True)
class Layout:
    """The variables, levels and environments of a whole table, which every block is then put into."""

    encoding: Encoding
    target: str
    target_labels: tuple[Hashable, ...] | None
    environments: tuple[Hashable, ...]

    @classmethod
    def of(cls, census: Census) -> "Layout":
        *predictors, target = census.levels
        levels = census.sorted_levels()
        target_labels = levels.pop(target, None)
        encoding = Encoding(tuple(predictors), levels)
        check_names(encoding.columns, target)
        return cls(encoding, target, target_labels, in_order(census.kept))

    def rows(self, block: Block) -> Rows:
        """Encode a block's rows, which must be complete."""
        codes = positions_of(block.environments.levels, self.environments)[block.environments.codes]
        if not len(codes):
            return Rows(np.empty((0, len(self.encoding.columns) + 1)), codes)
        target_levels = {} if self.target_labels is None else {self.target: self.target_labels}
        return Rows(
            self.encoding.expand(block.positions_in({**self.encoding.levels, **target_levels})), codes
        )


@dataclass(frozen=True)
class Tally:
    """All that one pass learns from some blocks. It adds up, as its two parts do."""

    census: Census
    moments: Moments | None

    @classmethod
    def take(cls, block: Block, row_filter: RowFilter) -> "Tally":
        census, block = Census.take(block, row_filter)
        if not census.kept:
            return cls(census, None)
        encoding = Encoding(block.names, census.sorted_levels())
        rows = Rows(encoding.expand(block.positions_in(encoding.levels)), block.environments.codes)
        return cls(census, _summarise(rows, encoding, block.environments.levels))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.census + other.census, add(self.moments, other.moments))


def held_table(blocks: Sequence[Block], row_filter: RowFilter, notes: Sequence[str] = ()) -> Table:
    """Check blocks and keep their rows in memory."""
    censuses, complete = zip(*(Census.take(block, row_filter) for block in blocks), strict=True)
    census = reduce(add, censuses)
    census.check(row_filter)
    layout = Layout.of(census)
    parts = [layout.rows(block) for block in complete]
    rows = parts[0] if len(parts) == 1 else Rows(*map(np.concatenate, zip(*parts, strict=True)))
    encoding = Encoding((*layout.encoding.names, layout.target), layout.encoding.levels)
    moments = _summarise(rows, encoding, layout.environments)
    return MemoryTable(held=rows, **_fields(moments, census, layout, notes))


def chunked_table(chunks: Chunks, tally: Tally, row_filter: RowFilter, notes: Sequence[str] = ()) -> Table:
    """Check the tally of blocks that are too many to hold, and can be had again from `chunks`."""
    tally.census.check(row_filter)
    assert tally.moments is not None
    layout = Layout.of(tally.census)
    moments = problem_moments(tally.moments, layout.encoding, layout.target)
    fields = _fields(moments, tally.census, layout, notes)
    return ChunkedTable(chunks=chunks, steps=(row_filter.complete, layout.rows), **fields)


def _summarise(rows: Rows, encoding: Encoding, environments: Sequence[Hashable]) -> Moments:
    with np.errstate(all="ignore"):
        moments = Moments.from_rows(*rows, encoding.columns, environments)
        squares = np.einsum("eii->i", moments.scatters) + moments.counts @ moments.means**2
    for column in np.flatnonzero(~(squares < _LARGEST_SQUARES))[:1]:
        raise InputError(
            f"Column {quote(moments.columns[column])} has values too large to square. Rescale it."
        )
    return replace(moments, levels=encoding.levels) if encoding.levels else moments


def _fields(moments: Moments, census: Census, layout: Layout, notes: Sequence[str]) -> dict[str, Any]:
    variables = layout.encoding.variables
    constant = [name for name, columns in variables.items() if not columns]
    left_out = [
        f"Column {quote(name)} has the same label in every row, and is left out." for name in constant
    ]
    return {
        "moments": moments,
        "variables": {name: columns for name, columns in variables.items() if columns},
        "target_levels": layout.target_labels or as_levels(census.target_values),
        "target_is_label": layout.target_labels is not None,
        "notes": (*notes, *census.notes(), *left_out),
    }
