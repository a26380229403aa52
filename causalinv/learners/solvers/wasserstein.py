"""The best predictor against any small movement of the predictors: a ridge fit that sets its own penalty."""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.parameters import check_number
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import SquaredRisks


def solve_wasserstein(risks: SquaredRisks, radius: float = 0.1) -> LinearFit:
    """Minimise √R(v) + radius·|v|, with v the coefficients of the standardised columns."""
    radius = check_number("radius", radius)
    _, lengths, axes = np.linalg.svd(_standardised_basis(risks), full_matrices=False)
    pooled = risks.minimise()
    slopes, floor = axes @ pooled[1:], risks.shares @ risks.values(pooled)
    floor *= floor > risks.resolution  # The root of round-off is large enough to move an exact fit.

    def shrink(ridge: float) -> tuple[Floats, float, float]:
        """A ridge fit's slopes, its root mean squared error, and its length."""
        shrunk = slopes / (1 + ridge * lengths**2)
        error = np.sqrt(floor + np.sum((slopes - shrunk) ** 2))
        return shrunk, error, float(np.linalg.norm(lengths * shrunk))

    # At the optimum, ridge·length = radius·error, and the ratio of the two sides rises with the ridge.
    low, high = -60.0, 60.0
    while high - low > 1e-12:
        middle = (low + high) / 2
        shrunk, error, length = shrink(np.exp(middle))
        low, high = (middle, high) if np.exp(middle) * length < radius * error else (low, middle)

    notes = []
    if high == 60:
        shrunk[:] = 0
        notes.append("At this radius no predictor beats the constant.")
    details = {"worst_risk": (error + radius * length) ** 2 * risks.unit}
    return risks.fit("Wasserstein-robust", np.append(0, shrunk @ axes), details=details, notes=notes)


def _standardised_basis(risks: SquaredRisks) -> Floats:
    """The map from weights to v. A category is standardised as a whole, so no level is special."""
    covariance, basis = risks.whitening.covariance, risks.whitening.basis
    scaled = np.sqrt(np.diag(covariance))[:, None] * basis
    for name in risks.table.levels:
        columns = list(risks.table.variables[name])
        variances, axes = np.linalg.eigh(covariance[np.ix_(columns, columns)])
        scaled[columns] = (axes * np.sqrt(np.maximum(variances, 0))).T @ basis[columns]
    return scaled
