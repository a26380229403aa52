"""Dask frames to a Table whose passes run where the partitions are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import dask
import dask.dataframe as dd

from causalinv._support.errors import InputError
from causalinv.core.table import Table, add
from causalinv.data.block import Block
from causalinv.data.building import Digest, build
from causalinv.data.columns.faults import Lessons
from causalinv.data.frames.containers import is_dask
from causalinv.data.frames.frame_sheet import DataSet, is_name
from causalinv.data.options import ReadOptions
from causalinv.data.sheet import Sheet
from causalinv.data.stream import BlockStream
from causalinv.data.target_order import with_target_order

# How many partial totals one task adds up.
_BRANCHES = 8


@dataclass(frozen=True)
class Partitions:
    """Delayed lists of blocks. They are added in a fixed tree, so the scheduler cannot change the total."""

    blocks: Sequence[Any]

    def total(self, summarise: Callable[[Block], Any]) -> Any:
        # Errors come back as values: raised on a worker, they would fill the user's log with tracebacks.
        task = dask.delayed(partial(_summarise_all, summarise), traverse=False)
        totals = [dask.delayed(_attempt)(task, block) for block in self.blocks]
        while len(totals) > 1:
            groups = (totals[start : start + _BRANCHES] for start in range(0, len(totals), _BRANCHES))
            totals = [dask.delayed(_attempt)(_add_all, *group) for group in groups]
        total = totals[0].compute()
        if isinstance(total, InputError):
            raise total
        return total

    def first(self, summarise: Callable[[Block], Any]) -> Any:
        return Partitions(self.blocks[:1]).total(summarise)


def dask_table(data_sets: Sequence[DataSet], options: ReadOptions) -> Table:
    """Reduce Dask data to Moments in one pass. Only totals leave the workers."""
    if options.bins is not None:
        raise InputError("Cut a Dask column into bins with bin_environments.")
    partitioned = [_partitions(data_set) for data_set in data_sets]
    # The empty frames that describe the data let a wrong name fail before any work is done.
    empty: list[Any] = [getattr(data, "_meta", data) for data in data_sets[0]]
    template, options = DataSet(*empty).sheet(options)

    def read(lessons: Lessons) -> Table:
        chunks = Partitions(
            [
                dask.delayed(_attempt)(_reader(data_set[3:], template, options, lessons, number), *partition)
                for data_set, partitions in zip(data_sets, partitioned, strict=True)
                for number, partition in enumerate(partitions)
            ]
        )
        digest = chunks.total(lambda block: Digest.take([block], options))
        return (digest or Digest.take([], options)).table(chunks)

    return with_target_order(build(read), options.order, template.target_order())


def _partitions(data_set: DataSet) -> list[tuple[Any, ...]]:
    """X, y and the environments of each partition."""
    inputs = {"X": data_set.X, "y": data_set.y, "environments": data_set.environments}
    for role, data in inputs.items():
        if not (role != "X" and (data is None or is_name(data))) and not isinstance(
            data, dd.DataFrame | dd.Series
        ):
            raise InputError(
                f"With Dask, all inputs must be Dask DataFrames or Series, and {role} is not. "
                "Take X, y and the environments from one Dask DataFrame."
            )
    counts = {role: data.npartitions for role, data in inputs.items() if is_dask(data)}
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{role} has {count}" for role, count in counts.items())
        raise InputError(f"The numbers of partitions differ: {found}. Take all from one Dask DataFrame.")
    # Optimised one by one, the three would each read the source, and might be split differently.
    optimise = len(counts) == 1
    parts = [data.to_delayed(optimize_graph=optimise) if is_dask(data) else None for data in inputs.values()]
    assert parts[0] is not None
    return [
        tuple(
            data if part is None else part[number] for data, part in zip(inputs.values(), parts, strict=True)
        )
        for number in range(len(parts[0]))
    ]


def _reader(
    details: tuple[Any, ...], template: Sheet, options: ReadOptions, lessons: Lessons, number: int
) -> Callable[..., list[Block]]:
    def read(X: Any, y: Any, environments: Any) -> list[Block]:
        sheet, _ = DataSet(X, y, environments, *details).sheet(options, f"partition {number}")
        return list(BlockStream([template, sheet], options, lessons))

    return read


def _summarise_all(summarise: Callable[[Block], Any], blocks: list[Block]) -> Any:
    return _add_all(None, *map(summarise, blocks))


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    for argument in arguments:
        if isinstance(argument, InputError):
            return argument
    try:
        return function(*arguments)
    except InputError as error:
        return error.with_traceback(None)


def _add_all(*totals: Any) -> Any:
    return reduce(add, totals)
