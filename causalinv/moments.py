"""Counts, means and centred scatter matrices by environment: all that a linear method needs."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from causalinv.arrays import Floats, Ints
from causalinv.errors import InputError, quote_all, unknown

# Rows are centred and multiplied a block at a time, so that the block stays in cache.
_BLOCK_CELLS = 1 << 16


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """Per environment, a count, a mean and a centred scatter matrix over named columns.

    Moments of two data sets merge with ``+``, by environment label and column name.

    Attributes
    ----------
    columns
        The p column names.
    environments
        The K labels, sorted, so that the order of the input never matters.
    counts
        Rows per environment, shape (K,). A population's counts are all 1.
    means
        Shape (K, p).
    scatters
        Σ (z − mean)(z − mean)' over each environment's rows, shape (K, p, p).
    is_population
        Whether these are a model's exact moments, free of sampling error.
    """

    columns: tuple[str, ...]
    environments: tuple[Hashable, ...]
    counts: Floats
    means: Floats
    scatters: Floats
    is_population: bool = False

    def __post_init__(self) -> None:
        order = label_order(self.environments)
        object.__setattr__(self, "columns", tuple(self.columns))
        object.__setattr__(self, "environments", tuple(self.environments[e] for e in order))
        for name in ("counts", "means", "scatters"):
            array = np.asarray(getattr(self, name), dtype=float)[order]
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    @classmethod
    def from_frame(cls, frame: Any, environment: str) -> "Moments":
        """Summarise every column of a data frame, by the labels in its column `environment`."""
        from causalinv.tables import frame_moments

        return frame_moments(frame, environment)

    @classmethod
    def from_rows(
        cls, values: Floats, codes: Ints, columns: Sequence[str], environments: Sequence[Hashable]
    ) -> "Moments":
        """Summarise finite rows, of which row i is in ``environments[codes[i]]``."""
        counts = np.bincount(codes, minlength=len(environments))
        # A narrow integer type gets NumPy's radix sort.
        order = np.argsort(codes.astype(np.min_scalar_type(len(environments))), kind="stable")
        present = np.flatnonzero(counts)
        ends = np.cumsum(counts)
        means = np.empty((len(present), len(columns)))
        scatters = np.empty((len(present), len(columns), len(columns)))
        for slot, e in enumerate(present):
            means[slot], scatters[slot] = _summarise(values, order[ends[e] - counts[e] : ends[e]])
        labels = tuple(environments[e] for e in present)
        return cls(tuple(columns), labels, counts[present].astype(float), means, scatters)

    @property
    def covariances(self) -> Floats:
        """Scatter per row, shape (K, p, p)."""
        return self.scatters / self.counts[:, None, None]

    @property
    def second_moments(self) -> Floats:
        """The uncentred E[zz'], shape (K, p, p)."""
        return self.covariances + self.means[:, :, None] * self.means[:, None, :]

    @cached_property
    def pooled(self) -> "Moments":
        """All rows as one environment."""
        mean, scatter = _pool(self.counts, self.means, self.scatters.sum(axis=0))
        counts = self.counts.sum(keepdims=True)
        return Moments(self.columns, ("pooled",), counts, mean[None], scatter[None], self.is_population)

    def positions(self, columns: Iterable[str]) -> list[int]:
        """Where the named columns are."""
        return _find("column", columns, self.columns)

    def select(self, columns: Sequence[str]) -> "Moments":
        """Keep the named columns, in that order."""
        kept = self.positions(columns)
        scatters = self.scatters[:, kept][:, :, kept]
        return replace(self, columns=tuple(columns), means=self.means[:, kept], scatters=scatters)

    def keep_environments(self, environments: Sequence[Hashable]) -> "Moments":
        """Keep the environments with these labels."""
        kept = _find("environment", environments, self.environments)
        labels = tuple(self.environments[e] for e in kept)
        arrays = self.counts[kept], self.means[kept], self.scatters[kept]
        return Moments(self.columns, labels, *arrays, self.is_population)

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        self._check_mergeable(other)
        other = other.select(self.columns)
        labels = tuple(dict.fromkeys(self.environments + other.environments))
        width = len(self.columns)
        counts = np.zeros(len(labels))
        means, scatters = np.zeros((len(labels), width)), np.zeros((len(labels), width, width))
        for part in (self, other):
            slots = _find("environment", part.environments, labels)
            gaps = part.means - means[slots]
            share = part.counts / (counts[slots] + part.counts)
            between = (counts[slots] * share)[:, None, None] * gaps[:, :, None] * gaps[:, None, :]
            scatters[slots] += part.scatters + between
            means[slots] += share[:, None] * gaps
            counts[slots] += part.counts
        return Moments(self.columns, labels, counts, means, scatters, self.is_population)

    def __radd__(self, other: object) -> "Moments":
        # sum() starts from 0.
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        size = "population" if self.is_population else f"{self.counts.sum():,.0f} rows"
        return (
            f"Moments({size}; columns {quote_all(self.columns)}; environments {quote_all(self.environments)})"
        )

    def _check_mergeable(self, other: "Moments") -> None:
        if unshared := sorted(set(self.columns) ^ set(other.columns)):
            raise InputError(
                f"Moments merge only over the same columns; one side lacks {quote_all(unshared)}."
            )
        if self.is_population != other.is_population:
            raise InputError("A population's exact moments cannot merge with those of a sample.")
        if self.is_population and (shared := [e for e in self.environments if e in other.environments]):
            raise InputError(f"Both populations have an environment {quote_all(shared)}; rename one.")


def label_order(labels: Sequence[Hashable]) -> list[int]:
    """The positions that sort labels of any types: numbers by value, then the rest as text."""

    def key(position: int) -> tuple[bool, Any, str]:
        label = labels[position]
        is_number = isinstance(label, Real)
        return not is_number, label if is_number else str(label), type(label).__name__

    return sorted(range(len(labels)), key=key)


def _find(kind: str, wanted: Iterable[Hashable], known: Sequence[Hashable]) -> list[int]:
    position_of = {name: position for position, name in enumerate(known)}
    try:
        return [position_of[name] for name in wanted]
    except KeyError as error:
        raise unknown(kind, error.args[0], known) from None


def _pool(counts: Floats, means: Floats, within: Floats) -> tuple[Floats, Floats]:
    # Working from one of the means keeps a constant column's scatter at exactly zero.
    offsets = means - means[0]
    shift = counts @ offsets / counts.sum()
    offsets -= shift
    return means[0] + shift, within + (offsets.T * counts) @ offsets


def _summarise(values: Floats, rows: Ints) -> tuple[Floats, Floats]:
    """The mean and scatter of some rows, taken about the first so that a large offset costs no digits."""
    width = values.shape[1]
    step = max(_BLOCK_CELLS // max(width, 1), 1024)
    origin = values[rows[0]]
    within = np.zeros((width, width))
    counts, means = [], []
    for start in range(0, len(rows), step):
        block = values[rows[start : start + step]]
        block -= origin
        mean = np.full(len(block), 1 / len(block)) @ block
        block -= mean
        within += block.T @ block
        counts.append(float(len(block)))
        means.append(mean)
    mean, scatter = _pool(np.array(counts), np.array(means), within)
    return origin + mean, scatter
