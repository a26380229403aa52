"""Running a model's equations on random noise."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote
from causalinv.sem.equations.evaluation import Evaluator
from causalinv.sem.equations.mechanism import Mechanism, blaming, equation_of
from causalinv.sem.equations.noise import rescale
from causalinv.sem.limits import MAX_CELLS, check_limit
from causalinv.sem.streams import stream

if TYPE_CHECKING:
    import pandas as pd

# A thread's share of the noise at a time. A smaller sample is not worth a thread.
_TASK_CELLS = 1 << 15
# Parents are added a slice at a time, so that the scratch space stays in cache.
_SLICE_ROWS = 1 << 15
# From this many parents per variable, a batch of variables gets them in one matrix product.
_DENSE_PARENTS = 16
_DENSE_BATCH = 64


def check_count(value: object, what: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"The number of {what} must be a whole number from {least} up, not {quote(value)}.")
    return int(value)


def allocate(variables: int, rows: int) -> Floats:
    """Room for a sample, one variable after another."""
    check_limit("The sample", variables * rows, "numbers", MAX_CELLS)
    try:
        return np.empty((variables, rows))
    except MemoryError:
        raise InputError(f"{rows:,} rows of {variables:,} variables do not fit in memory.") from None


def as_frame(values: Floats, nodes: tuple[str, ...]) -> "pd.DataFrame":
    """Name a sample's columns, without copying it."""
    import pandas as pd

    return pd.DataFrame(values, columns=_column_index(nodes).copy(deep=True), copy=False)


@lru_cache(maxsize=8)
def _column_index(nodes: tuple[str, ...]) -> "pd.Index":
    # pandas takes a fifth of a small sample's time to build this.
    import pandas as pd

    return pd.Index(nodes)


def run_equations(mechanisms: Mapping[str, Mechanism], columns: Mapping[str, Floats], seed: str) -> None:
    """Fill `columns` from `mechanisms`, which are in causal order."""
    rows = len(next(iter(columns.values())))
    run = _Run(mechanisms, columns, seed, rows, np.empty(min(rows, _SLICE_ROWS)))
    is_dense = sum(len(mechanism.weights) for mechanism in mechanisms.values()) > _DENSE_PARENTS * len(
        mechanisms
    )
    with np.errstate(all="ignore"):
        ready = run.with_noise()
        if is_dense:
            while batch := list(islice(ready, _DENSE_BATCH)):
                run.finish_batch(batch)
        else:
            for node in ready:
                run.finish(node, mechanisms[node].floats.weights)


@dataclass(frozen=True)
class _Run:
    """One sample. Each column is filled in two steps: first what needs no parents, then the rest."""

    mechanisms: Mapping[str, Mechanism]
    columns: Mapping[str, Floats]
    seed: str
    rows: int
    scratch: Floats

    def with_noise(self) -> Iterator[str]:
        """Yield each variable once its noise is in place, while threads draw that of later ones."""
        nodes, step = list(self.mechanisms), max(_TASK_CELLS // self.rows, 1)
        if len(nodes) <= step:
            yield from self.start(nodes)
            return
        tasks = (nodes[i : i + step] for i in range(0, len(nodes), step))
        for started in _pool(os.getpid()).map(self.start, tasks):
            yield from started

    @np.errstate(all="ignore")
    def start(self, nodes: Sequence[str]) -> Sequence[str]:
        for node in nodes:
            out, (intercept, _, noises) = self.columns[node], self.mechanisms[node].floats
            if not noises:
                out[:] = intercept
            for place, (noise, values, weight) in enumerate(noises):
                draws = np.empty(self.rows) if place else out
                noise.family.fill(stream(self.seed, node, noise.slot), draws, *values)
                rescale(draws, 0 if place else intercept, weight)
                if place:
                    out += draws
        return nodes

    def finish(self, node: str, weights: Mapping[str, float]) -> None:
        """Add the given parents and all nonlinear terms."""
        out = self.columns[node]
        for start in range(0, self.rows if weights else 0, _SLICE_ROWS):
            rows = slice(start, start + _SLICE_ROWS)
            part, scratch = out[rows], self.scratch[: self.rows - start]
            for parent, weight in weights.items():
                part += np.multiply(self.columns[parent][rows], weight, scratch)
        for term, weight in self.mechanisms[node].others.items():
            with blaming(equation_of(node)):
                out += float(weight) * Evaluator(node, self.columns, self.seed, self.rows)(term)
        # The sum is the quick test; it can also overflow on finite values.
        if not math.isfinite(np.add.reduce(out)) and not np.isfinite(out).all():
            raise InputError(
                f"In {equation_of(node)}: some values are infinite or undefined, as after an overflow, "
                "a division by zero, or the log or root of a negative number."
            )

    def finish_batch(self, nodes: Sequence[str]) -> None:
        weights = [self.mechanisms[node].floats.weights for node in nodes]
        if earlier := sorted(set().union(*weights).difference(nodes)):
            matrix = np.array([[row.get(parent, 0.0) for parent in earlier] for row in weights])
            step = max(_SLICE_ROWS * _DENSE_BATCH // len(earlier), 1)
            for rows in (slice(start, start + step) for start in range(0, self.rows, step)):
                totals = matrix @ np.array([self.columns[parent][rows] for parent in earlier])
                for node, total in zip(nodes, totals, strict=True):
                    self.columns[node][rows] += total
        for node, row in zip(nodes, weights, strict=True):
            self.finish(node, {parent: row[parent] for parent in nodes if parent in row})


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads that all samples share. A forked process has none of its parent's, so it gets its own."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return ThreadPoolExecutor(cores or 1)
