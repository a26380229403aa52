"""Coordinates in which a fit does not depend on the columns' units, and collinear columns do no harm."""

from dataclasses import dataclass

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv.core.moments import Moments
from causalinv.core.precision import RANK_TOLERANCE

# Rows are multiplied this many at a time, so that they stay in cache.
CACHED_ROWS = 2048


@dataclass(frozen=True)
class Whitening:
    """The map from d predictors x to the design (1, z), where z = (x − mean) @ basis.

    Over all rows, z has mean 0 and identity covariance. It has r ≤ d entries, because constant and collinear
    directions are left out. Among equivalent coefficients, `unwhiten` gives the shortest in standard units.
    """

    mean: Floats
    basis: Floats
    covariance: Floats

    @classmethod
    def of(cls, moments: Moments) -> "Whitening":
        """Whiten every column of `moments` but the last, which is the target."""
        covariance = moments.pooled.covariances[0, :-1, :-1]
        return cls(moments.pooled.means[0, :-1], whitening_basis(covariance), covariance)

    @property
    def rank(self) -> int:
        return self.basis.shape[1]

    @property
    def is_redundant(self) -> Bools:
        """Which columns are constant, or a combination of others."""
        return np.sum(self.covariance @ self.basis * self.basis, axis=1) < 1 - 1e-4

    def depends_on(self, directions: Floats) -> Bools:
        """Which columns' coefficients change along these directions of z, or along those left out."""
        lengths = np.linalg.norm(self.basis, axis=1)
        return (np.linalg.norm(self.basis @ directions, axis=1) > 1e-6 * lengths) | self.is_redundant

    def design(self, predictors: Floats) -> Floats:
        """The rows (1, z), shape (n, 1 + r)."""
        design = np.ones((len(predictors), 1 + self.rank), order="F")
        for start in range(0, len(design), CACHED_ROWS):
            rows = slice(start, start + CACHED_ROWS)
            design[rows, 1:] = (self.basis.T @ (predictors[rows] - self.mean).T).T
        return design

    def unwhiten(self, weights: Floats) -> tuple[Floats, Floats]:
        """Coefficients and intercepts on x, from weights on (1, z) of shape (1 + r,) or (1 + r, m)."""
        coef = self.basis @ weights[1:]
        return coef, weights[0] - self.mean @ coef


def whitening_basis(covariance: Floats, *, square: bool = False) -> Floats:
    """A d × r matrix B with B'ΣB = I, where r is the rank of the correlation matrix.

    With `square`, B is d × d and invertible: the directions without variance stay, in standard units.
    """
    sds = np.sqrt(np.maximum(np.diag(covariance), 0))
    scales = np.divide(1, sds, out=np.full_like(sds, square), where=sds > 0)
    variances, axes = np.linalg.eigh(covariance * scales * scales[:, None])
    kept = variances > RANK_TOLERANCE
    if square:
        variances, kept = np.where(kept, variances, 1), np.ones_like(kept)
    axes = axes[:, kept]
    # Turning back towards the columns removes the eigenvectors' arbitrary signs and order.
    turn = axes.T if kept.all() else np.linalg.qr(axes.T[:, sds > 0])[0]
    return scales[:, None] * (axes / np.sqrt(variances[kept])) @ turn
