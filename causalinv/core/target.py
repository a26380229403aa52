"""The target as one column, and the values that it takes."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.encoding import Encoding, position_weights
from causalinv.core.labels import MAX_LEVELS, in_order, level_columns
from causalinv.core.moments import Moments


@dataclass(frozen=True)
class FewValues:
    """A column's distinct values, or None if there are many. Those of its parts add up."""

    values: frozenset[float] | None

    @classmethod
    def of(cls, column: Floats) -> "FewValues":
        # The first rows usually show that there are many, which saves sorting the rest.
        for part in (column[: 2 * MAX_LEVELS], column):
            if len(distinct := np.unique(part)) > MAX_LEVELS:
                return cls(None)
        return cls(frozenset(distinct.tolist()))

    def __add__(self, other: "FewValues") -> "FewValues":
        if self.values is None or other.values is None or len(self.values | other.values) > MAX_LEVELS:
            return FewValues(None)
        return FewValues(self.values | other.values)

    @property
    def levels(self) -> tuple[Hashable, ...] | None:
        """The sorted values, as integers if all are whole."""
        if self.values is None:
            return None
        return in_order(map(int, self.values) if all(map(float.is_integer, self.values)) else self.values)


def with_target_last(moments: Moments, predictors: Encoding, target: str) -> Moments:
    """The Moments of the predictors' columns and, last, the target as one column."""
    if target not in moments.levels:
        return moments.select([*predictors.columns, target])
    target_columns = level_columns(target, moments.levels[target])
    width = len(predictors.columns)
    weights = np.eye(width + len(target_columns), width + 1)
    weights[width:, -1] = position_weights(len(target_columns))
    selected = replace(moments.select([*predictors.columns, *target_columns]), levels=predictors.levels)
    return selected.combined(weights, [*predictors.columns, target])
