"""Typed rows, from any source, before they are checked as a whole."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.encoding import Encoding
from causalinv.core.labels import positions_of
from causalinv.data.columns.faults import Fault
from causalinv.data.columns.labels import Labels, Place

# Columns are interleaved a few rows at a time, so that those rows stay in cache.
_CACHED_CELLS = 1 << 17


@dataclass(frozen=True)
class Block:
    """Some rows of the variables.

    Attributes
    ----------
    values
        One column per name. NaN is missing, and a categorical column holds its codes.
    labels
        The categorical columns.
    faults
        The columns that cannot be used. Zeros stand in for them, so that the others can still be checked.
    vouched
        The columns that the user says are real, whatever they look like.
    side
        The side columns, such as the clusters', by role. NaN is missing.
    """

    names: tuple[str, ...]
    values: Floats
    labels: Mapping[str, Labels]
    faults: Mapping[str, Fault]
    environments: Labels
    place: Place
    vouched: frozenset[str] = frozenset()
    side: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def from_columns(
        cls, names: Sequence[str], columns: Sequence[Any], sites: Labels, place: Place, order: Any = "C"
    ) -> "Block":
        """Join numeric arrays, Labels and Faults. A matrix stands for as many names as it has columns.

        The `order` "F", by column, is quicker for a block that will only be summed, or joined to others.
        """
        parts, labels, faults, position = [], {}, {}, 0
        values = np.empty((len(sites.codes), len(names)), order=order)
        for column in columns:
            if isinstance(column, Labels):
                labels[names[position]] = column
                column = np.where(column.codes < 0, np.nan, column.codes)
            elif isinstance(column, Fault):
                faults[names[position]] = column
                column = np.zeros(len(values))
            parts.append(column if column.ndim == 2 else column[:, None])
            position += parts[-1].shape[1]
        step = max(_CACHED_CELLS // max(len(names), 1), 1024)
        for start in range(0, len(values) if parts else 0, step):
            rows = slice(start, start + step)
            np.concatenate([part[rows] for part in parts], axis=1, out=values[rows], casting="unsafe")
        return cls(tuple(names), values, labels, faults, sites, place)

    @cached_property
    def sums(self) -> Floats:
        """Each column's sum, which is finite only if all its cells are."""
        with np.errstate(all="ignore"):
            return np.ones(len(self.values)) @ self.values

    def keep(self, rows: Bools) -> "Block":
        """The block with only these rows."""
        if rows.all():
            return self
        return replace(
            self,
            values=self.values[rows],
            labels={name: labels.keep(rows) for name, labels in self.labels.items()},
            environments=self.environments.keep(rows),
            side={role: column[rows] for role, column in self.side.items()},
            place=self.place._replace(rows=np.asarray(self.place.rows)[rows]),
        )

    def gaps(self) -> Bools | None:
        """Which cells are missing, or None if none is. An infinite value is refused."""
        if np.isfinite(self.sums).all():
            return None
        for row, column in np.argwhere(np.isinf(self.values))[:1]:
            name, value = quote(self.names[column]), self.values[row, column]
            raise InputError(f"Column {name} has an infinite value ({value}) in {self.place(row)}.")
        return np.isnan(self.values)

    def positions_in(self, levels: Mapping[str, Sequence[Hashable]]) -> Floats:
        """The values, with each categorical column as positions in these other `levels`."""
        values = self.values.copy() if levels else self.values
        for name, known in levels.items():
            labels = self.labels[name]
            positions = positions_of(labels.levels, known)[labels.codes]
            for row in np.flatnonzero(positions < 0)[:1]:
                raise InputError(
                    f"Column {quote(name)} has the new label {quote(labels.cell(row))} in "
                    f"{self.place(row)}. The known labels are {quote_all(known)}."
                )
            values[:, self.names.index(name)] = positions
        return values


def encoded(columns: Sequence[Any], encoding: Encoding, place: Place) -> Floats:
    """The typed columns of new rows, which must be complete, as the columns of a fit."""
    block = Block.from_columns(encoding.names, columns, Labels.constant(0, len(place.rows)), place)
    for name, fault in block.faults.items():
        raise InputError(f"Column {quote(name)} {fault.problem}.")
    for row, column in () if (gaps := block.gaps()) is None else np.argwhere(gaps)[:1]:
        raise InputError(f"Column {quote(block.names[column])} has a missing value (NaN) in {place(row)}.")
    return encoding.expand(block.positions_in(encoding.levels))
