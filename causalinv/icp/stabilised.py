"""Stabilised regression: the average of the fits on the best ranked sets."""

import math
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote
from causalinv.core.table import Table
from causalinv.estimator import EnvironmentEstimator
from causalinv.icp.diagnosis.ranking import rank_sets
from causalinv.icp.diagnosis.residuals import columns_of
from causalinv.icp.fits import membership
from causalinv.icp.invariance.linear import LinearTest


class StabilisedRegression(RegressorMixin, EnvironmentEstimator):
    """Average the pooled least-squares fits on the sets that are most invariant and predict best.

    A set's cost is its mean squared error times its distance from invariance, where distances within
    sampling error of the smallest count as equal. The fit is the mean over the sets with

        cost ≤ (1 + tolerance) · least cost.

    It always gives a predictor, even where ICP rejects the model. Its weights are not causal effects: it
    keeps an effect of the target whose own mechanism no environment has changed.

    Parameters
    ----------
    tolerance
        By default 1/√N for N rows, which is about the sampling error of a cost.
    variances
        Whether the target's noise must be invariant too.

    Attributes
    ----------
    coef_, intercept_
        The averaged fit, over `columns_`.
    sets_
        The sets that were averaged, best first.
    ranking_
        The `Ranking` that they came from. It covers at most 12 variables, picked by forward selection.
    """

    _without_environments = "it only selects variables for least squares"

    def __init__(self, tolerance: float | None = None, variances: bool = True) -> None:
        self.tolerance = tolerance
        self.variances = variances

    def _fit(self, table: Table) -> None:
        tolerance = self.tolerance
        if tolerance is not None and not (isinstance(tolerance, Real) and tolerance >= 0):
            raise InputError(f"tolerance must be None or a number of at least 0, not {quote(tolerance)}.")
        if table.target_is_label:
            raise InputError(
                f"Stabilised regression needs a numeric target, but {quote(table.target)} holds labels."
            )
        self.ranking_ = rank_sets(table, family="continuous", variances=self.variances)
        if tolerance is None:
            tolerance = 1 / math.sqrt(self.ranking_.rows)
        sets = self.ranking_.sets
        self.sets_ = sets["set"][sets["cost"] <= 1 + tolerance].tolist()
        means = table.moments.pooled.means[0]
        members = membership([columns_of(table, variables) for variables in self.sets_], len(means) - 1)
        self.coef_ = np.mean(LinearTest(table, "classic").fit_sets(members).coef, axis=0)
        self.intercept_ = float(means[-1] - means[:-1] @ self.coef_)

    def predict(self, X: Any) -> Floats:
        """The averaged fit's predictions."""
        return self._encode(X) @ self.coef_ + self.intercept_
