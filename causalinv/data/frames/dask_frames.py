"""Dask frames to a Table whose passes run where the partitions are."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import accumulate, chain, islice, repeat
from typing import Any

import dask.dataframe as dd
from dask import delayed

from causalinv._support.errors import InputError
from causalinv.core.rows import Rows
from causalinv.core.table import Table, add, numbered_total
from causalinv.data.block import Block
from causalinv.data.building import Digest, build, digest
from causalinv.data.columns.faults import Lessons
from causalinv.data.frames.containers import is_dask
from causalinv.data.frames.frame_sheet import DataSet, is_name
from causalinv.data.options import ReadOptions
from causalinv.data.sheet import Sheet
from causalinv.data.stream import BlockStream
from causalinv.data.target_order import with_target_order

# How many partial totals one task adds up.
_BRANCHES = 16
# A partition is typed and summed in pieces of this size, which stay in cache.
PIECE_CELLS = 1 << 20


@dataclass(frozen=True)
class _Sized:
    """A total over some partitions or chunks, and the number of rows in each."""

    total: Any
    sizes: list[int]

    def __add__(self, other: "_Sized") -> "_Sized":
        return _Sized(add(self.total, other.total), self.sizes + other.sizes)


@dataclass(frozen=True)
class Partitions:
    """The `Chunks` of Dask frames. Each part is a function that reads a partition, and its delayed inputs.

    `sizes` are the partitions' numbers of rows, as the first pass found them.
    """

    parts: Sequence[tuple[Callable[..., Iterator[Block]], Sequence[Any]]]
    sizes: Sequence[int] = ()

    def total(self, convert: Callable[[Block], Rows], summarise: Callable[..., Any], numbered: bool) -> Any:
        def count_too(rows: Rows, first: int) -> _Sized:
            return _Sized(summarise(rows, first), [len(rows.codes)])

        def use(blocks: Iterator[Block], first: int) -> _Sized:
            own = numbered_total(map(convert, blocks), count_too, first)
            return _Sized(None, [0]) if own is None else _Sized(own.total, [sum(own.sizes)])

        found = _added(self.each(use))
        if numbered and found.sizes != self.sizes:  # `convert` drops rows, so the numbers were wrong
            found = _added(replace(self, sizes=found.sizes).each(use))
        return found.total

    def first(self, summarise: Callable[[Block], Any]) -> Any:
        return _added(
            Partitions(self.parts[:1]).each(lambda blocks, _: _sum(*map(summarise, islice(blocks, 1))))
        )

    def each(self, use: Callable[[Iterator[Block], int], Any]) -> list[Any]:
        """A task for each partition, which puts to `use` its blocks and the number of its first row."""
        firsts = accumulate(chain([0], self.sizes, repeat(0)))
        return [
            _task(lambda *data, read=read, first=first: use(read(*data), first), *inputs)
            for (read, inputs), first in zip(self.parts, firsts, strict=False)
        ]


def dask_table(data_sets: Sequence[DataSet], options: ReadOptions) -> Table:
    """Reduce Dask data to Moments in one pass. Only totals leave the workers."""
    if options.bins is not None:
        raise InputError("Cut a Dask column into bins with bin_environments.")
    partitions = [
        (data_set._replace(X=None, y=None, environments=None), number, inputs)
        for data_set in data_sets
        for number, inputs in enumerate(_partitions(data_set))
    ]
    # The empty frames that describe the data let a wrong name fail before any work is done.
    empty: list[Any] = [getattr(data, "_meta", data) for data in data_sets[0]]
    template, options = DataSet(*empty).sheet(options)

    def take(blocks: Iterator[Block], _: int) -> _Sized:
        own = digest(blocks, options)
        return _Sized(own, [int(own.moments.counts.sum()) if own and own.moments else 0])

    def read(lessons: Lessons) -> Table:
        reader = partial(_blocks, template, options, lessons)
        chunks = Partitions([(partial(reader, own, number), inputs) for own, number, inputs in partitions])
        found = _added(chunks.each(take))
        return (found.total or Digest.take([], options)).table(replace(chunks, sizes=found.sizes))

    return with_target_order(build(read), options.order, template.target_order())


def _partitions(data_set: DataSet) -> list[tuple[Any, ...]]:
    """X, y and the environments of each partition."""
    inputs = {"X": data_set.X, "y": data_set.y, "environments": data_set.environments}
    for role, data in inputs.items():
        has_rows = role == "X" or not (data is None or is_name(data))
        if has_rows and not isinstance(data, dd.DataFrame | dd.Series):
            raise InputError(
                f"With Dask, all inputs must be Dask DataFrames or Series, and {role} is not. "
                "Take X, y and the environments from one Dask DataFrame."
            )
    counts = {role: data.npartitions for role, data in inputs.items() if is_dask(data)}
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{role} has {count}" for role, count in counts.items())
        raise InputError(f"The numbers of partitions differ: {found}. Take all from one Dask DataFrame.")
    # Optimised one by one, the three would each read the source, and might be split differently.
    parts = [data.to_delayed(len(counts) == 1) if is_dask(data) else repeat(data) for data in inputs.values()]
    return list(zip(*parts, strict=False))


def _blocks(
    template: Sheet, options: ReadOptions, lessons: Lessons, data_set: DataSet, number: int, *inputs: Any
) -> Iterator[Block]:
    sheet, _ = DataSet._make([*inputs, *data_set[3:]]).sheet(options, f"partition {number}")
    return iter(BlockStream([template, replace(sheet, piece_cells=PIECE_CELLS)], options, lessons))


def _task(function: Callable[..., Any], *arguments: Any) -> Any:
    """A delayed call whose InputError is a value: raised on a worker, it would fill the user's log."""

    def attempt(*values: Any) -> Any:
        for error in (value for value in values if isinstance(value, InputError)):
            return error
        try:
            return function(*values)
        except InputError as error:
            return error.with_traceback(None)

    return delayed(attempt)(*arguments)


def _added(totals: list[Any]) -> Any:
    """Add delayed totals in a fixed tree, so that the scheduler cannot change the result."""
    while len(totals) > 1:
        starts = range(0, len(totals), _BRANCHES)
        totals = [_task(_sum, *totals[start : start + _BRANCHES]) for start in starts]
    if isinstance(total := totals[0].compute(), InputError):
        raise total
    return total


def _sum(*totals: Any) -> Any:
    return reduce(add, totals, None)
