"""The risks of a log-linear model of counts, which may each have their own exposure."""

from typing import Any

import numpy as np
import scipy

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote
from causalinv.core.glm import LOG, information, regress
from causalinv.core.rows import Rows
from causalinv.core.table import Table
from causalinv.learners.table_risks import RIDGE, TableRisks


class CountRisks(TableRisks):
    """Half the mean Poisson deviance, when a count's mean is its exposure times exp((1, z)·weights).

    It needs the rows. Counts that vary more than Poisson's law allows only widen the intervals.
    """

    resolution, unit, is_count = 100 * RIDGE, 2.0, True

    def __init__(self, table: Table) -> None:
        table.require_rows("A model of counts", instead="fit on the rows, or the squared loss")
        super().__init__(table)
        rows = table.rows()
        counts, self._codes = rows.values[:, -1], rows.codes
        if table.target_is_label or counts.min() < 0 or (counts % 1).any() or not counts.any():
            raise InputError(f"The target {quote(table.target)} must hold counts: whole numbers, not all 0.")
        self._design, self._target = self.whitening.design(rows.values[:, :-1]), counts
        self._exposure = rows.side.get("exposure", np.ones(len(counts)))
        self._masses = rows.side.get("weight", 1.0) / self.counts[rows.codes]
        self._members = [np.flatnonzero(rows.codes == e) for e in range(len(self.counts))]
        self.dimension = self._design.shape[1]

    def evaluate(self, v: Floats) -> tuple[Floats, Floats]:
        means = self._means(v)
        losses = poisson_deviances(self._target, means) / 2 * self._masses
        residuals = (means - self._target) * self._masses
        return (
            np.stack([losses[..., own].sum(axis=-1) for own in self._members], axis=-1),
            np.stack([residuals[..., own] @ self._design[own] for own in self._members], axis=-2),
        )

    def hessian(self, v: Floats, mixture: Floats) -> Floats:
        return information(self._design, self._means(v)[:, None], LOG, self._masses * mixture[self._codes])

    def minimise(self, mixture: Floats | None = None) -> Floats:
        weights = self._masses * (self.shares if mixture is None else mixture)[self._codes]
        return regress(self._design, self._target[:, None], LOG, weights, self._exposure, RIDGE).coef[:, 0]

    def constant_risks(self) -> Floats:
        return self._own_risks(1)

    def lowest_risks(self) -> Floats:
        return self._own_risks(self.dimension)

    def predictor(self, weights: Floats) -> dict[str, Any]:
        coef, intercept = self.whitening.unwhiten(weights)
        return {"coef": coef, "intercept": intercept, "is_count": True}

    def loss_slopes(self, weights: Floats, design: Floats, rows: Rows) -> Floats:
        return (self._means(weights) - self._target)[:, None]

    def dispersion(self) -> float:
        means = self._means(self.minimise())
        weights = self._masses * self.shares[self._codes]
        return max(float(weights @ (self._target - means) ** 2 / (weights @ means)), 1.0)

    def _means(self, v: Floats) -> Floats:
        return self._exposure * np.exp(np.clip(v @ self._design.T, -300, 300))

    def _own_risks(self, width: int) -> Floats:
        """Those of each environment's own fit to the first columns of the design."""
        risks = []
        for own in self._members:
            counts, masses = self._target[own], self._masses[own]
            fit = regress(self._design[own, :width], counts[:, None], LOG, masses, self._exposure[own], RIDGE)
            risks.append(masses @ poisson_deviances(counts, fit.means[:, 0]) / 2)
        return np.array(risks)


def poisson_deviances(counts: Floats, means: Floats) -> Floats:
    """Twice the log-likelihood that each row loses to a mean that is its own count."""
    return np.asarray(
        2 * (scipy.special.xlogy(counts, counts) - scipy.special.xlogy(counts, means) - counts + means)
    )
