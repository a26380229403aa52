"""Dask frames to a Table whose passes run where the partitions are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import dask
import dask.dataframe as dd

from causalinv._support.errors import InputError
from causalinv.core.table import Table, add
from causalinv.data.block import Block
from causalinv.data.building import Tally, chunked_table
from causalinv.data.census import RowFilter
from causalinv.data.containers import is_dask
from causalinv.data.frames import DataSet

# How many partial totals one task adds up.
_BRANCHES = 8


@dataclass(frozen=True)
class Partitions:
    """Delayed blocks. They are added in a fixed tree, so the total does not depend on the scheduler."""

    blocks: Sequence[Any]

    def total(self, summarise: Callable[[Block], Any]) -> Any:
        # Errors come back as values: raised on a worker, they would fill the user's log with tracebacks.
        task = dask.delayed(summarise, traverse=False)
        totals = [dask.delayed(_attempt)(task, block) for block in self.blocks]
        while len(totals) > 1:
            groups = (totals[start : start + _BRANCHES] for start in range(0, len(totals), _BRANCHES))
            totals = [dask.delayed(_attempt)(_add_all, *group) for group in groups]
        total = totals[0].compute()
        if isinstance(total, InputError):
            raise total
        return total


def dask_table(data_sets: Sequence[DataSet], row_filter: RowFilter) -> Table:
    """Reduce Dask data to Moments in one pass. Only totals leave the workers."""
    partitioned = [_partitions(data_set) for data_set in data_sets]
    # The empty frames that describe the data let a wrong name fail before any work is done.
    first = data_sets[0]
    template = DataSet(*(_template(data) for data in first)).block()
    blocks = [
        dask.delayed(_attempt)(_reader(data_set, template, number), *partition)
        for data_set, partitions in zip(data_sets, partitioned, strict=True)
        for number, partition in enumerate(partitions)
    ]
    chunks = Partitions(blocks)
    return chunked_table(chunks, chunks.total(lambda block: Tally.take([block], row_filter)), row_filter)


def _partitions(data_set: DataSet) -> list[tuple[Any, ...]]:
    """X, y and the environments of each partition."""
    inputs = {"X": data_set.X, "y": data_set.y, "environments": data_set.environments}
    for role, data in inputs.items():
        is_name = role != "X" and (data is None or isinstance(data, str | int))
        if not is_name and not isinstance(data, dd.DataFrame | dd.Series):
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


def _template(data: Any) -> Any:
    return data._meta if is_dask(data) else data


def _reader(data_set: DataSet, template: Block, number: int) -> Callable[..., Block]:
    predictors, label = data_set.predictors, data_set.label

    def read(X: Any, y: Any, environments: Any) -> Block:
        block = DataSet(X, y, environments, predictors, label).block(f"partition {number}")
        return block.ordered_like(template)

    return read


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
