"""Rows of numbers, and the side columns that say how the study came by them."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv.core.moments import Moments

# A side column describes each row and is no variable. By its option in `read_table`, its keyword in `fit`.
SIDE_KEYWORDS = {
    "cluster": "clusters",
    "time": "time",
    "weight": "sample_weight",
    "exposure": "exposure",
    "event": "events",
}


@dataclass(frozen=True, eq=False)
class Rows:
    """Finite numbers in the order of a table's columns. They unpack as ``values, codes``.

    Attributes
    ----------
    codes
        Each row's position in the table's environments.
    side
        One finite number per row for each of the table's side columns. A cluster's number stands for its
        label, and is the same in every chunk.
    """

    values: Floats
    codes: Ints
    side: Mapping[str, Floats] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.values, self.codes))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        """The rows of one or more parts, in their order."""
        parts = [part for part in parts if len(part.codes)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        side = {role: np.concatenate([part.side[role] for part in parts]) for role in parts[0].side}
        codes = np.concatenate([part.codes for part in parts])
        values = np.empty((len(codes), parts[0].values.shape[1]))
        np.concatenate([part.values for part in parts], out=values)
        return cls(values, codes, side)

    def by_row(self) -> "Rows":
        """The same, stored row by row as the kernels expect. A chunk may be stored by column."""
        return self.with_values(np.ascontiguousarray(self.values))

    def with_values(self, values: Floats) -> "Rows":
        """The same rows with other columns."""
        return Rows(values, self.codes, self.side)

    def take(self, chosen: Bools | Ints | slice) -> "Rows":
        """Some of the rows."""
        side = {role: column[chosen] for role, column in self.side.items()}
        return Rows(self.values[chosen], self.codes[chosen], side)

    def moments(self, columns: Sequence[str], environments: Sequence[Hashable]) -> Moments:
        """Their Moments, under these names. Survey weights count as so many rows."""
        return Moments.from_rows(self.values, self.codes, columns, environments, self.side.get("weight"))
