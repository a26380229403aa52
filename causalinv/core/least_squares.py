"""Least squares from second moments, for columns that may be collinear. Leading axes are batches."""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.moments import Moments
from causalinv.core.precision import RANK_TOLERANCE


def pseudo_inverse(grams: Floats) -> Floats:
    """Invert symmetric matrices over standardised columns, along the directions that are not round-off."""
    return np.asarray(np.linalg.pinv(grams, rcond=RANK_TOLERANCE, hermitian=True), dtype=float)


def least_squares(grams: Floats, crosses: Floats) -> Floats:
    """The shortest v with grams·v = crosses, for E[xx'] and E[xy] over standardised columns."""
    return (pseudo_inverse(grams) @ crosses[..., None])[..., 0]


def partial_out(scatters: Floats, width: int, floor: float) -> tuple[Floats, Floats]:
    """The scatters of the other columns, given the first `width`, and the ranks of those.

    A column with a scatter of `floor` or less left depends on those before it.
    """
    ranks = np.zeros(scatters.shape[:-2])
    for _ in range(width):
        pivots, links = scatters[..., :1, :1], scatters[..., 1:, :1]
        ratios = links / np.where(pivots > floor, pivots, np.inf)
        ranks += pivots[..., 0, 0] > floor
        scatters = scatters[..., 1:, 1:] - ratios * np.swapaxes(links, -1, -2)
    return scatters, ranks


def mean_squared_errors(moments: Moments, coef: Floats, intercept: Floats | float) -> Floats:
    """Each environment's risk for a linear predictor of the last column of `moments` from the others."""
    residual = np.append(-coef, 1)
    variances = np.maximum(moments.scatters @ residual @ residual / moments.counts, 0)
    return variances + (moments.means @ residual - intercept) ** 2
