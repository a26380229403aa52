"""Rows as they were read, from any source, before they are checked."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.labels import positions_of
from causalinv.data.limits import check_size

# Columns are interleaved a few rows at a time, so that those rows stay in cache.
_CACHED_CELLS = 1 << 17


class Labels(NamedTuple):
    """A column of labels: each row's position in `levels`, or −1 if it has none.

    `is_declared` says that the user vouches for the labels, so that they are taken exactly as written.
    """

    codes: Ints
    levels: Sequence[Hashable]
    is_declared: bool = False

    @classmethod
    def constant(cls, label: Hashable, count: int) -> "Labels":
        return cls(np.zeros(count, dtype=np.int64), [label], is_declared=True)

    def renamed(self, names: Sequence[Hashable]) -> "Labels":
        """Give each level a new name. Equal names merge, and None means missing."""
        levels = [name for name in dict.fromkeys(names) if name is not None]
        return Labels(positions_of(names, levels)[self.codes], levels, self.is_declared)

    def counts(self) -> dict[Hashable, int]:
        """The number of rows of each level that occurs."""
        counts = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        return {level: count for level, count in zip(self.levels, counts.tolist(), strict=True) if count}


class Place(NamedTuple):
    """Where rows are from: the user's own name for each row, and for their file or data set."""

    rows: Any
    source: str = ""

    def __call__(self, position: int | np.integer) -> str:
        return f"row {self.rows[position]}" + (f" of {self.source}" if self.source else "")


@dataclass(frozen=True)
class Block:
    """Some rows of the predictors and, last, the target.

    Attributes
    ----------
    values
        One column per name. NaN is missing, and a categorical column holds positions in its `levels`.
    declared
        The categorical columns whose labels the user vouches for.
    """

    names: tuple[str, ...]
    values: Floats
    levels: Mapping[str, Sequence[Hashable]]
    declared: frozenset[str]
    environments: Labels
    place: Place

    @classmethod
    def from_columns(
        cls, names: Sequence[str], columns: Sequence[Any], environments: Labels, place: Place
    ) -> "Block":
        """Join Labels and numeric arrays. A matrix stands for as many names as it has columns."""
        check_size(len(names))
        parts, labelled, position = [], {}, 0
        for column in columns:
            if isinstance(column, Labels):
                labelled[names[position]] = column
                column = np.where(column.codes < 0, np.nan, column.codes)
            parts.append(column if column.ndim == 2 else column[:, None])
            position += parts[-1].shape[1]
        values = np.empty((len(environments.codes), len(names)))
        step = max(_CACHED_CELLS // max(len(names), 1), 1024)
        for start in range(0, len(values) if parts else 0, step):
            rows = slice(start, start + step)
            np.concatenate([part[rows] for part in parts], axis=1, out=values[rows], casting="unsafe")
        levels = {name: labels.levels for name, labels in labelled.items()}
        declared = frozenset(name for name, labels in labelled.items() if labels.is_declared)
        return cls(tuple(names), values, levels, declared, environments, place)

    def keep(self, rows: Bools) -> "Block":
        """The block with only these rows."""
        if rows.all():
            return self
        environments = self.environments._replace(codes=self.environments.codes[rows])
        place = self.place._replace(rows=np.asarray(self.place.rows)[rows])
        return replace(self, values=self.values[rows], environments=environments, place=place)

    def ordered_like(self, other: "Block") -> "Block":
        """The block with its columns in the order of another's, which must have the same names."""
        if self.names == other.names:
            return self
        if unshared := sorted(set(self.names) ^ set(other.names)):
            raise InputError(
                f"Only one of {other.place.source} and {self.place.source} has {quote_all(unshared)}. "
                "Every environment needs the same columns."
            )
        values = self.values.take([self.names.index(name) for name in other.names], axis=1)
        return replace(self, names=other.names, values=values)

    def labels(self, name: str) -> Labels:
        """A categorical column."""
        codes = np.nan_to_num(self.values[:, self.names.index(name)], nan=-1).astype(np.int64)
        return Labels(codes, self.levels[name], name in self.declared)

    def gaps(self) -> Bools | None:
        """Which cells are missing, or None if none is. An infinite value is refused."""
        with np.errstate(all="ignore"):
            if np.isfinite(self.values.sum()):
                return None
        for row, column in np.argwhere(np.isinf(self.values))[:1]:
            name, value = quote(self.names[column]), self.values[row, column]
            raise InputError(f"Column {name} has an infinite value ({value}) in {self.place(row)}.")
        return np.isnan(self.values)

    def positions_in(self, levels: Mapping[str, Sequence[Hashable]]) -> Floats:
        """The values, with each categorical column as positions in these other `levels`."""
        values = self.values.copy() if levels else self.values
        for name, known in levels.items():
            labels = self.labels(name)
            positions = positions_of(labels.levels, known)[labels.codes]
            for row in np.flatnonzero(positions < 0)[:1]:
                raise InputError(
                    f"Column {quote(name)} has the new label {quote(labels.levels[labels.codes[row]])} in "
                    f"{self.place(row)}. The known labels are {quote_all(known)}."
                )
            values[:, self.names.index(name)] = positions
        return values


def fold(name: object) -> str:
    """A name without its letter case and spaces."""
    return "".join(str(name).split()).casefold()


def bad_cell(name: str, value: object, where: str, advice: str) -> InputError:
    """Build the error for text among numbers."""
    return InputError(
        f"Column {quote(name)} holds numbers, but {where} has {quote(value)}. Correct the cell. {advice}"
    )
