"""Blocks to a Table: held in memory, or summarised in one pass and left where they are."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote
from causalinv.core.encoding import Encoding, check_names
from causalinv.core.moments import Moments, in_order
from causalinv.core.table import ChunkedTable, Chunks, MemoryTable, Rows, Table, add
from causalinv.core.target import with_target_last
from causalinv.data.block import Block, positions_of
from causalinv.data.census import Census, RowFilter

# Beyond this a sum of squares can overflow, and every later step would give NaN.
_LARGEST_SQUARES = 1e300


@dataclass(frozen=True)
class Layout:
    """The variables, levels and environments that every block is put into.

    If the target is labels that stay one column of positions, `target_levels` holds its name and levels.
    """

    encoding: Encoding
    target_levels: dict[str, tuple[Hashable, ...]]
    environments: tuple[Hashable, ...]

    @classmethod
    def of(cls, census: Census) -> "Layout":
        """The layout of a whole table."""
        names, levels = tuple(census.levels), census.sorted_levels()
        target_levels = {names[-1]: levels.pop(names[-1])} if names[-1] in levels else {}
        layout = cls(Encoding(names, levels), target_levels, in_order(census.kept))
        check_names(layout.predictors.columns, names[-1])
        return layout

    @property
    def predictors(self) -> Encoding:
        return Encoding(self.encoding.names[:-1], self.encoding.levels)

    def rows(self, block: Block) -> Rows:
        """Encode a block's rows, which must be complete."""
        codes = positions_of(block.environments.levels, self.environments)[block.environments.codes]
        if not len(codes):
            return Rows(np.empty((0, len(self.encoding.columns))), codes)
        values = block.positions_in({**self.encoding.levels, **self.target_levels})
        return Rows(self.encoding.expand(values), codes)

    def all_rows(self, blocks: Sequence[Block]) -> Rows:
        parts = [self.rows(block) for block in blocks]
        return parts[0] if len(parts) == 1 else Rows(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Tally:
    """All that one pass learns from some blocks. It adds up, as its two parts do."""

    census: Census
    moments: Moments | None

    @classmethod
    def take(cls, blocks: Sequence[Block], row_filter: RowFilter) -> "Tally":
        census, complete = _count(blocks, row_filter)
        if not census.kept:
            return cls(census, None)
        layout = Layout(Encoding(blocks[0].names, census.sorted_levels()), {}, in_order(census.kept))
        return cls(census, _summarise(layout.all_rows(complete), layout.encoding, layout.environments))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.census + other.census, add(self.moments, other.moments))


def held_table(blocks: Sequence[Block], row_filter: RowFilter, notes: Sequence[str] = ()) -> Table:
    """Check blocks and keep their rows in memory."""
    census, complete = _count(blocks, row_filter)
    census.check(row_filter)
    layout = Layout.of(census)
    rows = layout.all_rows(complete)
    moments = _summarise(rows, layout.encoding, layout.environments)
    return MemoryTable(held=rows, **_fields(moments, census, layout, notes))


def chunked_table(chunks: Chunks, tally: Tally, row_filter: RowFilter, notes: Sequence[str] = ()) -> Table:
    """Check the tally of blocks that are too many to hold, and can be had again from `chunks`."""
    tally.census.check(row_filter)
    assert tally.moments is not None
    layout = Layout.of(tally.census)
    moments = with_target_last(tally.moments, layout.predictors, layout.encoding.names[-1])
    fields = _fields(moments, tally.census, layout, notes)
    return ChunkedTable(chunks=chunks, steps=(row_filter.complete, layout.rows), **fields)


def check_not_environment(table: Table, names: Iterable[str], advice: str) -> None:
    """Refuse any of these categorical predictors that has one level for each environment."""
    for name in names:
        columns = list(table.variables[name])
        varies_within = table.moments.scatters[:, columns, columns].any()
        if len(table.levels[name]) == len(table.moments.environments) and not varies_within:
            raise InputError(f"Column {quote(name)} only says which environment a row is from. {advice}")


def _count(blocks: Sequence[Block], row_filter: RowFilter) -> tuple[Census, Sequence[Block]]:
    censuses, complete = zip(*(Census.take(block, row_filter) for block in blocks), strict=True)
    return reduce(add, censuses), complete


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
    variables = layout.predictors.variables
    constant = [name for name, columns in variables.items() if not columns]
    left_out = [
        f"Column {quote(name)} has the same label in every row, and is left out." for name in constant
    ]
    return {
        "moments": moments,
        "variables": {name: columns for name, columns in variables.items() if columns},
        "target_levels": next(iter(layout.target_levels.values()), census.target_values.levels),
        "target_is_label": bool(layout.target_levels),
        "notes": (*notes, *census.notes(), *left_out),
    }
