"""What a test of invariance gives a search."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from causalinv._support.arrays import Bools, Floats


class SetFit(NamedTuple):
    """One set of predictors, fitted on all environments together and tested.

    Attributes
    ----------
    pvalue
        For the hypothesis that the set is invariant.
    risk
        The fit's mean loss: squared error, or deviance for a GLM.
    coef, stderr
        One entry per column of the set, or None if the model has no single coefficient per column.
        A coefficient that the data cannot determine has an infinite standard error.
    """

    pvalue: float
    risk: float
    coef: Floats | None = None
    stderr: Floats | None = None


class SetFits(NamedTuple):
    """Many `SetFit`s, a row each. `coef` and `stderr` span all columns: 0 outside a set, NaN if None."""

    pvalues: Floats
    risks: Floats
    coef: Floats
    stderr: Floats


class SetTest(Protocol):
    """A test bound to one table. It can be pickled, so that joblib's workers can run it."""

    @property
    def description(self) -> str:
        """A phrase for summaries, such as "the robust test on a logistic model"."""

    def __call__(self, columns: Sequence[int]) -> SetFit:
        """Test the set of the table's columns at these positions, which may be empty."""


def membership(sets: Sequence[Sequence[int]], width: int) -> Bools:
    """Mark each set's positions in a row of its own."""
    members = np.zeros((len(sets), width), dtype=bool)
    for row, positions in zip(members, sets, strict=True):
        row[list(positions)] = True
    return members
