"""Where the least-squares fits of a whole branch of sets lie, and bounds on quadratic forms there.

For I ⊆ S ⊆ U, the fit on S is the projection of the fit on U onto a space that holds the fit on I. So it lies
on the sphere whose diameter joins those two fits.
"""

from collections.abc import Sequence

import numpy as np

from causalinv.arrays import Floats
from causalinv.icp.units import RANK_TOLERANCE

# Every multiplier gives a valid bound, so a grid of them loses only a little sharpness.
_MULTIPLIERS = np.logspace(-6, 0.1, 80)


class Ball:
    """The residuals' weights ``centre + axes @ t``, with ``|t| ≤ radius``, over a branch's own columns.

    Parameters
    ----------
    scatter
        The inner product of the forced columns, then the free ones, then the target.
    forced
        How many columns are forced.
    rows
        The scatter of a column that nothing explains.

    Attributes
    ----------
    basis
        The weights of orthonormal combinations of the predictors. The last ones are the `axes`.
    least_rss, most_rss
        The residual sums of squares of the fits on U and on I.
    """

    def __init__(self, scatter: Floats, forced: int, rows: float) -> None:
        self.scatter, self.forced = scatter, forced
        basis, kept = orthonormal_basis(scatter[:-1, :-1], rows)
        self.basis = np.vstack([basis, np.zeros(len(kept))])
        forced_rank = int(np.searchsorted(kept, forced))
        self.axes = self.basis[:, forced_rank:]
        fit = scatter[-1] @ self.basis
        self._open_fit = fit[forced_rank:]
        gap = self._open_fit @ self._open_fit
        self.least_rss = max(scatter[-1, -1] - fit @ fit, 0.0)
        self.most_rss, self.radius = self.least_rss + gap, np.sqrt(gap) / 2
        self.centre = self.axes @ self._open_fit / 2 - self.basis @ fit
        self.centre[-1] = 1

    def relevance(self) -> Floats:
        """For each free column, how much its fate matters: what it adds to I, and what U loses without it."""
        free = slice(self.forced, -1)
        left = self.scatter[free] @ self.axes
        gained = (left @ self._open_fit) ** 2 / (np.vecdot(left, left) + 1e-300)
        lost = (self.axes[free] @ self._open_fit) ** 2 / (
            np.vecdot(self.axes[free], self.axes[free]) + 1e-300
        )
        return gained + lost

    def least_length(self, matrix: Floats) -> float:
        """A bound below |matrix @ w|² over the ball."""
        if len(matrix) > self.axes.shape[1]:
            return self.least(matrix.T @ matrix)
        offset, moves = matrix @ self.centre, matrix @ self.axes
        # LAPACK's SVD of `moves` would do too, but now and then it fails to converge.
        curvatures, directions = np.linalg.eigh(moves @ moves.T)
        curvatures = np.maximum(curvatures, 0)
        return _dual(offset @ offset, np.sqrt(curvatures) * (offset @ directions), curvatures, self.radius)

    def least(self, form: Floats, extra: float = 0.0) -> float:
        """A bound below w'·form·w over the ball, or over one wider by `extra` along the whole basis."""
        axes = self.basis if extra else self.axes
        curvatures, directions = np.linalg.eigh(axes.T @ form @ axes)
        pull = self.centre @ form
        return _dual(pull @ self.centre, pull @ axes @ directions, curvatures, self.radius + extra)


def orthonormal_basis(scatter: Floats, rows: float) -> tuple[Floats, Sequence[int]]:
    """Gram–Schmidt in the columns' order: each new direction's weights, and the columns that gave one."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    kept = list(range(len(scatter)))
    while kept:
        factor, failed = dpotrf(scatter.take(kept, 0).take(kept, 1))
        pivots = np.diagonal(factor)[: failed - 1 if failed else None] ** 2
        dependent = np.flatnonzero(pivots <= RANK_TOLERANCE * rows)
        if not failed and not dependent.size:
            basis = np.zeros((len(scatter), len(kept)))
            basis[kept] = dtrtri(factor)[0]
            return basis, kept
        del kept[dependent[0] if dependent.size else failed - 1]
    return np.zeros((len(scatter), 0)), kept


def _dual(value: float, slopes: Floats, curvatures: Floats, radius: float) -> float:
    """The Lagrangian bound below value + 2·slopes't + Σ curvatures·t² over |t| ≤ radius."""
    if radius == 0 or not len(slopes):
        return float(value)
    reach = np.linalg.norm(slopes) / radius + 1e-12 * np.abs(curvatures).max() + 1e-100
    concavity = max(-curvatures.min(), 0.0)
    steps = reach * _MULTIPLIERS
    losses = (slopes**2 / (curvatures + concavity + steps[:, None])).sum(axis=1) + (
        concavity + steps
    ) * radius**2
    return float(value - losses.min())
