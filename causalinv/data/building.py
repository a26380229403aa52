"""Blocks to a Table: held in memory, or summarised in one pass and left where they are."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote
from causalinv._support.threads import one_blas_thread, run_ahead
from causalinv.core.encoding import Encoding, check_distinct
from causalinv.core.labels import in_order, positions_of
from causalinv.core.moments import Moments
from causalinv.core.table import ChunkedTable, Chunks, MemoryTable, Rows, Table, add
from causalinv.core.target import with_target_last
from causalinv.data.block import Block
from causalinv.data.columns.cells import fold
from causalinv.data.columns.faults import Fault, Lessons, ReadAgain, as_category, refuse
from causalinv.data.limits import HELD_CELLS
from causalinv.data.options import ReadOptions
from causalinv.data.screening.inventory import Inventory, complete_rows
from causalinv.data.spool import Spool
from causalinv.data.stream import BlockStream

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
    def of(cls, inventory: Inventory, target: str | None) -> "Layout":
        levels = inventory.sorted_levels()
        target_levels = {target: levels.pop(target)} if target is not None and target in levels else {}
        encoding = Encoding(tuple(inventory.levels), levels)
        check_distinct(encoding.columns)
        return cls(encoding, target_levels, in_order(inventory.kept))

    def rows(self, block: Block) -> Rows:
        """Encode a block's rows, which must be complete."""
        codes = positions_of(block.environments.levels, self.environments)[block.environments.codes]
        if not len(codes):
            return Rows(np.empty((0, len(self.encoding.columns))), codes)
        values = block.positions_in({**self.encoding.levels, **self.target_levels})
        return Rows(self.encoding.expand(values), codes, block.side)

    def summarise(self, blocks: Sequence[Block]) -> tuple[Rows, Moments]:
        parts = [self.rows(block) for block in blocks]
        rows = Rows.joined(parts)
        with np.errstate(all="ignore"):
            moments = Moments.from_rows(rows.values, rows.codes, self.encoding.columns, self.environments)
            squares = np.einsum("eii->i", moments.scatters) + moments.counts @ moments.means**2
        for column in np.flatnonzero(~(squares < _LARGEST_SQUARES))[:1]:
            name = quote(moments.columns[column])
            raise InputError(f"Column {name} has values too large to square. Rescale it.")
        return rows, replace(moments, levels=self.encoding.levels) if self.encoding.levels else moments


@dataclass(frozen=True)
class Digest:
    """All that one pass learns from blocks that it does not keep. It adds up, as its parts do."""

    inventory: Inventory
    moments: Moments | None
    options: ReadOptions

    @classmethod
    def take(cls, blocks: Sequence[Block], options: ReadOptions) -> "Digest":
        inventory, complete = _count(blocks, options)
        inventory.check_part(options)
        moments = Layout.of(inventory, None).summarise(complete)[1] if inventory.kept else None
        return cls(inventory, moments, options)

    def __add__(self, other: "Digest") -> "Digest":
        inventory = self.inventory + other.inventory
        inventory.check_part(self.options)
        return Digest(inventory, add(self.moments, other.moments), self.options)

    def table(self, chunks: Chunks) -> Table:
        """Check the whole, whose blocks can be had again from `chunks`."""
        self.inventory.check(self.options)
        assert self.moments is not None
        layout = Layout.of(self.inventory, target := self.options.target)
        names, levels = layout.encoding.names, layout.encoding.levels
        if target is None:
            moments = self.moments.select(layout.encoding.columns)
        else:
            moments = with_target_last(self.moments, Encoding(names[:-1], levels), target)
        steps = partial(complete_rows, options=self.options), layout.rows
        fields = _fields(moments, self.inventory, layout, self.options)
        return ChunkedTable(chunks=chunks, steps=steps, **fields)


def build(read: Callable[[Lessons], Table]) -> Table:
    """Call `read`, and again with what it has learnt whenever it asks to start again."""
    lessons = Lessons()
    while True:
        try:
            table = read(lessons)
            break
        except ReadAgain as again:
            numeric, left_out = again.args
            for name in numeric & lessons.numeric:
                raise InputError(f"Column {quote(name)} is a category in only part of the data.") from None
            lessons = Lessons(lessons.numeric | numeric, {**lessons.left_out, **left_out})
    return replace(table, notes=(*lessons.left_out.values(), *table.notes)) if lessons.left_out else table


def stream_table(stream: BlockStream, *, is_reread: bool = False) -> Table:
    """Read sheets once. Their rows stay in memory unless they are too many.

    If so, text is kept in a `Spool` on the second pass, or on this one if it is known that it `is_reread`.
    """
    return build(lambda lessons: _one_pass(replace(stream, lessons=lessons), is_reread))


def _one_pass(stream: BlockStream, is_reread: bool) -> Table:
    blocks, options = iter(stream), stream.options
    held: list[Block] = []
    cells = 0
    for block in blocks:
        held.append(block)
        cells += block.values.size
        most = HELD_CELLS // 100 if held[0].faults or block.faults else HELD_CELLS
        if not stream.is_held and (cells > most or stream.expected_cells > HELD_CELLS):
            # Each held block is let go as soon as it is counted.
            rest, spool = chain((held.pop(0) for _ in range(len(held))), blocks), Spool(stream)
            # The parsers of text already use every core, and large batches would fill the memory.
            in_threads = stream.is_typed and _fixed_cost(block) < block.values.size
            with one_blas_thread():
                return digest(spool.keeping(rest) if is_reread else rest, options, in_threads).table(spool)
    inventory, complete = _count(held, options)
    inventory.check(options)
    layout = Layout.of(inventory, options.target)
    rows, moments = layout.summarise(complete)
    return MemoryTable(held=rows.by_row(), **_fields(moments, inventory, layout, options))


def digest(blocks: Iterable[Block], options: ReadOptions, in_threads: bool = False) -> Any:
    """The Digest of blocks, which are not kept, or None if there are none."""
    jobs = (partial(Digest.take, batch, options) for batch in _batches(blocks))
    return reduce(add, run_ahead(jobs, 2) if in_threads else (job() for job in jobs), None)


def _fixed_cost(block: Block) -> int:
    """What a block's Moments cost however few its rows are, in cells."""
    return len(block.environments.levels) * (len(block.names) ** 2 + 10_000)


def _batches(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Group blocks until their rows outweigh the Moments that they will be reduced to."""
    batch: list[Block] = []
    for block in blocks:
        batch.append(block)
        if sum(part.values.size for part in batch) > min(_fixed_cost(block), HELD_CELLS):
            yield batch
            batch = []
    if batch:
        yield batch


def _count(blocks: Sequence[Block], options: ReadOptions) -> tuple[Inventory, Sequence[Block]]:
    counted = [Inventory.take(block, options) for block in blocks]
    return reduce(add, (inventory for inventory, _ in counted), None) or Inventory(), [b for _, b in counted]


def _fields(moments: Moments, inventory: Inventory, layout: Layout, options: ReadOptions) -> dict[str, Any]:
    variables = {name: own for name, own in layout.encoding.variables.items() if name != options.target}
    constant = [name for name, columns in variables.items() if not columns]
    if options.predictors is None:
        faults = {
            name: Fault("only says which environment a row is from", (as_category(name),), True)
            for name, levels in layout.encoding.levels.items()
            if name not in inventory.declared
            and 1 < len(levels) == len(moments.environments)
            and not moments.scatters[:, variables[name], variables[name]].any()
        }
        refuse(faults, options, variables)
    for name in {*options.defined} & {*moments.columns}:
        if not moments.select([name]).pooled.scatters.any():
            raise InputError(f"{quote(name)} is the same in every row. Check the labels in its definition.")
    levels = next(iter(layout.target_levels.values()), inventory.target_values.levels)
    return {
        "moments": moments,
        "variables": {name: columns for name, columns in variables.items() if columns},
        "has_target": options.target is not None,
        "target_levels": None if options.target is None else levels,
        "vouched": frozenset(name for name in variables if fold(name) in map(fold, options.real)),
        "side": options.side,
        "reach": 0 if options.independent else None,
        "target_is_label": bool(layout.target_levels),
        "notes": (
            *inventory.notes(options),
            *inventory.interventions(moments, options),
            *(f"Column {quote(name)} has the same label in every row, and is left out." for name in constant),
        ),
    }
