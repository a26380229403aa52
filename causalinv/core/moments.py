"""Counts, means and centred scatter matrices by environment: all that a linear method needs."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, for_caller, option, quote, quote_all, unknown
from causalinv.core.binary import two_values
from causalinv.core.labels import in_order, label_order, level_columns
from causalinv.core.moments_file import read_fields, write_fields

# Rows are centred and multiplied a block at a time, so that the block stays in cache.
_BLOCK_CELLS = 1 << 17
# The least size of a group in a saved file, as in the usual rules for releasing tables of counts.
MIN_ROWS = 5


class Group(NamedTuple):
    """The rows of an environment, or those of them in which a variable has some value."""

    rows: int
    environment: Hashable
    variable: str | None = None
    value: Hashable = None

    def __str__(self) -> str:
        having = "" if self.variable is None else f" with {quote(self.value)} in {quote(self.variable)}"
        return f"{self.rows}{having} in environment {quote(self.environment)}"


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
    levels
        Each categorical variable's sorted levels. All but the first have a 0/1 column ``variable=level``.
    """

    columns: tuple[str, ...]
    environments: tuple[Hashable, ...]
    counts: Floats
    means: Floats
    scatters: Floats
    is_population: bool = False
    levels: Mapping[str, tuple[Hashable, ...]] = field(default_factory=dict)

    # Frames are read in the layer above, which supplies this: see data/frame_moments.py.
    from_frame: ClassVar[Callable[..., "Moments"]]

    def __post_init__(self) -> None:
        order = label_order(self.environments)
        object.__setattr__(self, "columns", tuple(self.columns))
        object.__setattr__(self, "environments", tuple(self.environments[e] for e in order))
        for name in ("counts", "means", "scatters"):
            array = np.asarray(getattr(self, name), dtype=float)[order]
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    @classmethod
    def from_rows(
        cls,
        values: Floats,
        codes: Ints,
        columns: Sequence[str],
        environments: Sequence[Hashable],
        weights: Floats | None = None,
    ) -> "Moments":
        """Summarise finite rows. Row i is in ``environments[codes[i]]``, and counts as ``weights[i]``."""
        counts = np.bincount(codes, minlength=len(environments))
        # A narrow integer type gets NumPy's radix sort.
        order = np.argsort(codes.astype(np.min_scalar_type(len(environments))), kind="stable")
        present = np.flatnonzero(counts)
        ends = np.cumsum(counts)
        means = np.empty((len(present), len(columns)))
        scatters = np.empty((len(present), len(columns), len(columns)))
        for slot, e in enumerate(present):
            means[slot], scatters[slot] = _summarise(values, order[ends[e] - counts[e] : ends[e]], weights)
        labels = tuple(environments[e] for e in present.tolist())
        counts = counts if weights is None else np.bincount(codes, weights)
        return cls(tuple(columns), labels, counts[present].astype(float), means, scatters)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Moments":
        """Read a file that `save` wrote. It is checked, and nothing in it is executed."""
        return cls(**read_fields(path))

    def save(self, path: str | os.PathLike[str], *, min_rows: int = MIN_ROWS) -> None:
        """Write a versioned JSON file that keeps every digit. A label that JSON lacks is saved as text.

        It is refused if it would give away a group of fewer than `min_rows` rows: see `small_groups`.
        """
        if groups := self.small_groups(min_rows):
            advice = for_caller(
                python="Merge or leave out such groups first",
                command="Merge such groups with --rare pool, or leave their rows out with --rare drop, or "
                "their columns with --ignore",
            )
            more = f", and {len(groups) - 8:,} more" * (len(groups) > 8)
            raise InputError(
                f"The rows of a group of fewer than {min_rows} can be read back from Moments, and there are "
                f"{'; '.join(map(str, groups[:8]))}{more}. {advice}. If the file stays private, use "
                f"{option('min_rows', 1)}."
            )
        write_fields(vars(self), path)

    def small_groups(self, min_rows: int = MIN_ROWS) -> list[Group]:
        """The environments with fewer rows, and within the others, the levels and binary values with fewer.

        The scatter of a column that marks a group holds the sum of every other column over that group.
        """
        if self.is_population or min_rows <= 1:
            return []
        numbers = {name: self.columns.index(name) for name in self.variables if name not in self.levels}
        categories = {name: self.positions(level_columns(name, own)) for name, own in self.levels.items()}
        groups = []
        for e, (label, count) in enumerate(zip(self.environments, self.counts, strict=True)):
            found = [Group(int(count), label)]
            for name, own in categories.items():
                sizes = np.rint(count * np.r_[1 - self.means[e, own].sum(), self.means[e, own]]).astype(int)
                found += [
                    Group(n, label, name, level)
                    for n, level in zip(sizes.tolist(), self.levels[name], strict=True)
                ]
            # A column may have two values in just this environment, as when one patient alone had a dose.
            alone = two_values(
                self.counts[[e], None], self.means[[e]], self.scatters[e].diagonal()[None] / count
            )
            for name, p in numbers.items():
                if pair := self.binary.get(name) or alone.get(p):
                    high = round(count * (self.means[e, p] - pair[0]) / (pair[1] - pair[0]))
                    found += [
                        Group(int(count) - high, label, name, pair[0]),
                        Group(high, label, name, pair[1]),
                    ]
            groups += (
                found[:1] if count < min_rows else [group for group in found if 0 < group.rows < min_rows]
            )
        return groups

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
        return replace(
            self, environments=("pooled",), counts=counts, means=mean[None], scatters=scatter[None]
        )

    @cached_property
    def binary(self) -> dict[str, tuple[float, float]]:
        """The columns that take just two values, with those values. The columns of levels are among them."""
        if self.is_population:
            return {}
        variances = np.einsum("eii->ei", self.scatters) / self.counts[:, None]
        found = two_values(self.counts[:, None], self.means, variances)
        return {self.columns[column]: values for column, values in found.items()}

    @property
    def variables(self) -> list[str]:
        """The columns' names, with one name for all the columns of a categorical variable."""
        owner = {column: name for name, own in self.levels.items() for column in level_columns(name, own)}
        return list(dict.fromkeys(owner.get(column, column) for column in self.columns))

    def positions(self, columns: Iterable[str]) -> list[int]:
        """Where the named columns are."""
        return _find("column", columns, self.columns)

    def select(self, columns: Sequence[str]) -> "Moments":
        """Keep the named columns, in that order."""
        kept = self.positions(columns)
        scatters = self.scatters[:, kept][:, :, kept]
        return self._over(columns, self.means[:, kept], scatters)

    def combined(self, weights: Floats, columns: Sequence[str], offsets: Floats | float = 0.0) -> "Moments":
        """The Moments of new columns z·weights + offsets, where z is a row of these."""
        return self._over(columns, self.means @ weights + offsets, weights.T @ self.scatters @ weights)

    def recounted(self, counts: Floats) -> "Moments":
        """The same means and covariances, as those of so many rows."""
        return replace(self, counts=counts, scatters=self.covariances * counts[:, None, None])

    def keep_environments(self, environments: Sequence[Hashable]) -> "Moments":
        """Keep the environments with these labels."""
        kept = _find("environment", environments, self.environments)
        labels = tuple(self.environments[e] for e in kept)
        arrays = self.counts[kept], self.means[kept], self.scatters[kept]
        return Moments(self.columns, labels, *arrays, self.is_population, self.levels)

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        if self.levels != other.levels and self.levels.keys() == other.levels.keys():
            levels = {name: in_order({*own, *other.levels[name]}) for name, own in self.levels.items()}
            return self._with_levels(levels) + other._with_levels(levels)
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
        return Moments(self.columns, labels, counts, means, scatters, self.is_population, self.levels)

    def __radd__(self, other: object) -> "Moments":
        # sum() starts from 0.
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        size = "population" if self.is_population else f"{self.counts.sum():,.0f} rows"
        return (
            f"Moments({size}; columns {quote_all(self.columns)}; environments {quote_all(self.environments)})"
        )

    def _over(self, columns: Sequence[str], means: Floats, scatters: Floats) -> "Moments":
        # A categorical variable lasts as long as all of its columns do.
        levels = {
            name: own for name, own in self.levels.items() if set(level_columns(name, own)) <= set(columns)
        }
        return replace(self, columns=tuple(columns), means=means, scatters=scatters, levels=levels)

    def _with_levels(self, levels: Mapping[str, tuple[Hashable, ...]]) -> "Moments":
        """The same rows, coded with more levels, which may bring a new first level."""
        added = [column for name, own in levels.items() for column in level_columns(name, own)]
        columns = list(dict.fromkeys([*self.columns, *added]))
        weights, offsets = np.eye(len(self.columns), len(columns)), np.zeros(len(columns))
        for name, own in self.levels.items():
            if own[0] != levels[name][0]:
                # The former first level is 1 wherever the others are all 0.
                former = columns.index(f"{name}={own[0]}")
                weights[self.positions(level_columns(name, own)), former] = -1
                offsets[former] = 1
        coded = self.combined(weights, columns, offsets)
        # Rounding must not make a level vary in an environment that lacks it.
        is_absent = (offsets == 1) & (coded.means * coded.counts[:, None] < 0.5)
        scatters = coded.scatters * ~is_absent[:, :, None] * ~is_absent[:, None, :]
        return replace(coded, means=coded.means * ~is_absent, scatters=scatters, levels=levels)

    def _check_mergeable(self, other: "Moments") -> None:
        unshared = sorted(self.levels.keys() ^ other.levels.keys())
        if unshared := unshared or sorted(set(self.columns) ^ set(other.columns)):
            raise InputError(
                f"Moments merge only over the same columns; one side lacks {quote_all(unshared)}."
            )
        if self.is_population != other.is_population:
            raise InputError("A population's exact moments cannot merge with those of a sample.")
        if self.is_population and (shared := [e for e in self.environments if e in other.environments]):
            raise InputError(f"Both populations have an environment {quote_all(shared)}; rename one.")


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


def _take(values: Floats, rows: Ints) -> Floats:
    # take is faster than indexing, but would first copy an array that is not stored row by row.
    if values.flags.c_contiguous:
        return values.take(rows, axis=0)
    return values.T.take(rows, axis=1).T if values.flags.f_contiguous else values[rows]


def _summarise(values: Floats, rows: Ints, weights: Floats | None) -> tuple[Floats, Floats]:
    """The mean and scatter of some rows, taken about the first so that a large offset costs no digits."""
    width = values.shape[1]
    step = max(_BLOCK_CELLS // max(width, 1), 1024)
    origin = values[rows[0]]
    within = np.zeros((width, width))
    counts, means = [], []
    for start in range(0, len(rows), step):
        taken = rows[start : start + step]
        block = _take(values, taken)
        block -= origin
        own = np.ones(len(block)) if weights is None else weights[taken]
        counts.append(own.sum())
        mean = (own / counts[-1]) @ block
        block -= mean
        if weights is not None:
            block *= np.sqrt(own)[:, None]
        within += block.T @ block
        means.append(mean)
    if len(means) == 1:
        return origin + means[0], within
    mean, scatter = _pool(np.array(counts), np.array(means), within)
    return origin + mean, scatter
