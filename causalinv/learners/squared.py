"""Squared risks, which are quadratics in the Moments."""

from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.moments import Moments
from causalinv.core.table import Table
from causalinv.core.whitening import RANK_TOLERANCE
from causalinv.learners.risks import Risks


class SquaredRisks(Risks):
    """R_e(v) = v'G_e·v − 2·b_e'v + c_e, on the design (1, z) and the target in standard units.

    Attributes
    ----------
    means, covariances
        Of (z, y) in each environment, shapes (K, r + 1) and (K, r + 1, r + 1).
    grams, crosses, target_squares
        G_e = E[(1, z)(1, z)'], b_e = E[(1, z)·y] and c_e = E[y²].
    target_mean, target_sd
        What standardised the target.
    transform
        The matrix from the centred columns (x, y) to (z, y).
    """

    def __init__(self, table: Table) -> None:
        _check_target_is_numeric(table)
        super().__init__(table)
        moments, pooled = table.moments, table.moments.pooled
        self.target_mean = pooled.means[0, -1]
        self.target_sd = float(np.sqrt(pooled.covariances[0, -1, -1])) or 1.0
        self.unit = self.target_sd**2
        self.size = 1 + self.whitening.rank

        self.transform = transform = np.zeros((len(moments.columns), self.size))
        transform[:-1, :-1] = self.whitening.basis
        transform[-1, -1] = 1 / self.target_sd
        self.means = (moments.means - pooled.means) @ transform
        self.covariances = transform.T @ moments.covariances @ transform

        with_one = np.column_stack([np.ones(len(self.means)), self.means])
        second = with_one[:, :, None] * with_one[:, None, :]
        second[:, 1:, 1:] += self.covariances
        self.grams = np.ascontiguousarray(second[:, :-1, :-1])
        self.crosses, self.target_squares = second[:, :-1, -1].copy(), second[:, -1, -1].copy()

        # Expanding about the pooled fit keeps the risks smooth to the last digit when they are tiny.
        self._origin = self.minimise()
        self._slopes = self.grams @ self._origin - self.crosses
        self._levels = (self._slopes - self.crosses) @ self._origin + self.target_squares

    def evaluate(self, weights: Floats) -> tuple[Floats, Floats]:
        step = weights - self._origin
        slopes = self.grams @ step + self._slopes
        return (slopes + self._slopes) @ step + self._levels, 2 * slopes

    def hessian(self, weights: Floats, mixture: Floats) -> Floats:
        return 2 * np.tensordot(mixture, self.grams, 1)

    def minimise(self, mixture: Floats | None = None, start: Floats | None = None) -> Floats:
        if mixture is None:
            return self.shares @ self.crosses  # The pooled Gram matrix is the identity.
        gram = np.tensordot(mixture, self.grams, 1)
        return np.linalg.lstsq(gram, mixture @ self.crosses, rcond=RANK_TOLERANCE)[0]

    def constant_risks(self) -> Floats:
        return self.covariances[:, -1, -1]

    def lowest_risks(self) -> Floats:
        inverses = np.linalg.pinv(self.grams, rcond=RANK_TOLERANCE, hermitian=True)
        return self.target_squares - np.einsum("ei,eij,ej->e", self.crosses, inverses, self.crosses)

    def _predictor(self, weights: Floats) -> dict[str, Any]:
        coef, intercept = self.whitening.unwhiten(weights * self.target_sd)
        return {"coef": coef, "intercept": intercept + self.target_mean}


def mean_squared_errors(moments: Moments, coef: Floats, intercept: Floats | float) -> Floats:
    """Each environment's risk for a linear predictor of the last column of `moments` from the others."""
    residual = np.append(-coef, 1)
    variances = np.maximum(moments.covariances @ residual @ residual, 0)
    return variances + (moments.means @ residual - intercept) ** 2


def _check_target_is_numeric(table: Table) -> None:
    levels = table.target_levels or ()
    if table.target_is_label and levels != (False, True):
        raise InputError(
            f"The target {quote(table.target)} holds labels ({quote_all(levels, 4)}), and a regression needs "
            "numbers. Use a classifier, such as ERMClassifier or IRMClassifier."
        )
