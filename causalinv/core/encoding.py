"""How variables become numeric columns: a number as it is, a category as one 0/1 column per further level."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.labels import level_columns


@dataclass(frozen=True)
class Encoding:
    """Variables in order, and the sorted levels of those that are categorical.

    Unless `is_named`, the names are the x0, x1, … that stand in for the positions in an array.
    """

    names: tuple[str, ...]
    levels: Mapping[str, tuple[Hashable, ...]]
    is_named: bool = True

    @property
    def columns(self) -> tuple[str, ...]:
        """The numeric columns' names. A level's is ``variable=level``."""
        if not self.levels:
            return self.names
        return tuple(column for name in self.names for column in self._columns_of(name))

    @property
    def variables(self) -> dict[str, tuple[int, ...]]:
        """Each variable's positions among the columns."""
        if not self.levels:
            return {name: (position,) for position, name in enumerate(self.names)}
        positions = count()
        return {name: tuple(next(positions) for _ in self._columns_of(name)) for name in self.names}

    def expand(self, values: Floats) -> Floats:
        """Replace each categorical variable, given as positions in its levels, by its columns."""
        if not self.levels:
            return values
        sources = [(source, len(columns)) for source, columns in enumerate(self.variables.values())]
        expanded = values.take([source for source, width in sources for _ in range(width)], axis=1)
        for name, columns in self.variables.items():
            if name in self.levels and columns:
                own = expanded[:, columns[0] : columns[-1] + 1]
                own[:] = own == np.arange(1, len(columns) + 1)
        return expanded

    def contract(self, values: Floats) -> Floats:
        """Undo `expand`. Any further columns are left out."""
        if not self.levels:
            return values[:, : len(self.names)]
        return np.column_stack(
            [values[:, own] @ position_weights(len(own)) for own in self.variables.values()]
        )

    def _columns_of(self, name: str) -> list[str]:
        return level_columns(name, self.levels[name]) if name in self.levels else [name]


def check_names(predictors: Sequence[str], target: str | None) -> None:
    """Refuse a predictor that is named twice, or named like the target."""
    if target in predictors:
        raise InputError(f"The target {quote(target)} is also among the predictors. Leave it out of them.")
    check_distinct(predictors)


def check_distinct(names: Sequence[str]) -> None:
    """Refuse column names that occur more than once."""
    if len(set(names)) < len(names):
        repeated = [name for name, times in Counter(names).items() if times > 1]
        raise InputError(f"More than one column is named {quote_all(repeated)}. Give each its own name.")


def position_weights(columns: int) -> Floats:
    """A label's position is Σ k·(column k). A number, with its one column, stays as it is."""
    return np.arange(1.0, columns + 1)
