"""What a test of invariance says of one set of predictors, and of many."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats

ScoreTest = Literal["one statistic", "two statistics"]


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

    @classmethod
    def stack(cls, members: Bools, fits: Sequence[SetFit]) -> "SetFits":
        """Join the fits of the sets of columns that the rows of `members` mark."""
        coef, stderr = np.zeros((2, *members.shape))
        for row, fit in enumerate(fits):
            if fit.coef is None:
                coef[row] = np.nan
            else:
                coef[row, members[row]], stderr[row, members[row]] = fit.coef, fit.stderr
        return cls(np.array([fit.pvalue for fit in fits]), np.array([fit.risk for fit in fits]), coef, stderr)


def membership(sets: Sequence[Sequence[int]], width: int) -> Bools:
    """Mark each set's positions in a row of its own."""
    members = np.zeros((len(sets), width), dtype=bool)
    for row, positions in zip(members, sets, strict=True):
        row[list(positions)] = True
    return members


class Scores(NamedTuple):
    """One set's fit, as a score test sees it: sums by environment over x = (1, all p standardised columns).

    Attributes
    ----------
    weights
        The pooled fit on x, shape (1 + p,). It is 0 outside the set.
    totals, slopes, spreads
        The scores g = Σ x·residual, shape (K, 1 + p); minus their derivatives in the weights, G; and their
        covariances, Ω.
    kind
        Whether the test compares intercepts and slopes in one statistic, or in one each.
    """

    weights: Floats
    totals: Floats
    slopes: Floats
    spreads: Floats
    kind: ScoreTest
