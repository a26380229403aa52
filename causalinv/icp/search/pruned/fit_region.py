"""Where the least-squares fits of a whole branch of sets lie.

For I ⊆ S ⊆ U, the fit on S is the projection of the fit on U onto a space that holds the fit on I. So it lies
on the sphere whose diameter joins those two fits. More than that: each column of U either has no weight in
the residual or is orthogonal to it.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from causalinv._support.arrays import Bools, Floats
from causalinv.core.precision import RANK_TOLERANCE
from causalinv.icp.linear.elimination import negligible
from causalinv.icp.search.pruned.relaxation import Pairs

# A linear dependence is a combination of columns that is 0. As shares of its largest weight: below the first
# a column takes no part in it, and above the second that column could be rebuilt from the others.
_NEGLIGIBLE_WEIGHT, _FIRM_WEIGHT = 1e-6, 1e-3


class FitRegion:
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
    full_fit
        The weights of the residual of U.
    least_rss, most_rss
        The residual sums of squares of the fits on U and on I.
    """

    def __init__(self, scatter: Floats, forced: int, rows: float) -> None:
        self.scatter, self.forced, self.rows = scatter, forced, rows
        basis, self._kept = orthonormal_basis(scatter[:-1, :-1], rows)
        self.basis = np.vstack([basis, np.zeros(len(self._kept))])
        self._forced_rank = int(np.searchsorted(self._kept, forced))
        self.axes = self.basis[:, self._forced_rank :]
        fit = scatter[-1] @ self.basis
        self._open_fit = fit[self._forced_rank :]
        gap = self._open_fit @ self._open_fit
        self.least_rss = max(scatter[-1, -1] - fit @ fit, 0.0)
        self.most_rss, self.radius = self.least_rss + gap, np.sqrt(gap) / 2
        self.full_fit = -self.basis @ fit
        self.full_fit[-1] = 1
        self.centre = self.full_fit + self.axes @ self._open_fit / 2

    @cached_property
    def frame(self) -> Floats:
        """Orthonormal weights that span the branch's residuals: the `axes`, then the residual of U."""
        return np.column_stack([self.axes, self.full_fit / np.sqrt(self.least_rss)])

    @property
    def landmarks(self) -> Floats:
        """In the `frame`, as unit vectors: the residual of U, the centre, and the residual of I."""
        points = np.column_stack([np.outer([0, 0.5, 1], self._open_fit), np.full(3, np.sqrt(self.least_rss))])
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    @property
    def angle(self) -> float:
        """The widest angle between a set's residuals and the centre's."""
        return float(np.arctan2(self.radius, np.sqrt(self.least_rss)))

    @property
    def noise(self) -> float:
        """A generous bound on the round-off in an inner product, taken in the `frame`."""
        weights = np.vdot(self.basis, self.basis) + self.full_fit @ self.full_fit / self.least_rss
        return float(1e-14 * self.rows * weights + 1e-11)

    @property
    def is_clear(self) -> bool:
        """Whether each dependence among the columns is one to the test too, in any set and any order.

        If not, a set's fit may gain or lose a direction against the region, which then proves nothing.
        """
        if np.vecdot(self.basis, self.basis).max() * self.rows * RANK_TOLERANCE > 0.5:
            return False
        for weights in self._dependences * (np.abs(self._dependences) >= _FIRM_WEIGHT):
            # The test adds columns in any order, and asks what the earlier ones leave of each. That is most
            # when the column of least weight comes last, and even then it must count as nothing.
            scaled = weights / np.abs(weights[weights != 0]).min()
            if scaled @ self.scatter @ scaled > negligible(self.rows, scaled @ scaled) / 2:
                return False
        return True

    @property
    def supports_proofs(self) -> bool:
        """Whether the test sees every set of the branch as the region does."""
        return not self._may_fit_exactly() and self.is_clear

    def _may_fit_exactly(self) -> bool:
        """Whether the test may take some set's residuals for round-off. It then accepts the set."""
        length = np.linalg.norm(self.centre) + self.radius * np.linalg.norm(self.axes)
        # A set that holds a dropped column in place of one of its parts can need far longer weights.
        length /= _FIRM_WEIGHT if len(self._dependences) else 1
        return bool(self.least_rss <= 100 * negligible(self.rows, length**2))

    @property
    def is_aliased(self) -> Bools:
        """By column: whether it takes part in a linear dependence, and so has no weight of its own."""
        return np.abs(self._dependences).max(axis=0, initial=0) > _NEGLIGIBLE_WEIGHT

    @cached_property
    def _dependences(self) -> Floats:
        """For each dropped column, the weights of what the others leave of it, scaled to at most 1."""
        if len(self._kept) == len(self.scatter) - 1:
            return np.zeros((0, len(self.scatter)))
        dropped = np.delete(np.eye(len(self.scatter))[:-1], self._kept, axis=0)
        weights = dropped - dropped @ self.scatter @ self.basis @ self.basis.T
        return weights / np.abs(weights).max(axis=1, keepdims=True)

    def pairs(self) -> Pairs:
        """In the `frame`: each free column's weight in the residual, and its inner product with it."""
        free = np.array(self._kept[self._forced_rank :], dtype=np.int64)
        # Columns in a linear dependence can trade weight, so only the sum of their products must be 0.
        is_tied = self.is_aliased[free]
        free = free[np.argsort(is_tied, kind="stable")]
        return Pairs(self.frame[free], self.scatter[free] @ self.frame, int((~is_tied).sum() + is_tied.any()))

    def conflict(self, mixture: Floats) -> Floats:
        """For each free column, how far a `mixture` of residuals both gives it weight and correlates with it.

        No set's residual does both, so splitting on the column in most conflict best removes that mixture.
        """
        free = slice(self.forced, -1)
        sides = np.array([self.frame[free], self.scatter[free] @ self.frame])
        lengths = np.vecdot(sides[..., :-1], sides[..., :-1]) + 1e-300
        return np.prod(np.vecdot(sides @ mixture, sides) / lengths, axis=0)

    def relevance(self) -> Floats:
        """For each free column, how much its fate matters: what it adds to I, and what U loses without it."""
        free = slice(self.forced, -1)
        left = self.scatter[free] @ self.axes
        gained = (left @ self._open_fit) ** 2 / (np.vecdot(left, left) + 1e-300)
        lost = (self.axes[free] @ self._open_fit) ** 2 / (
            np.vecdot(self.axes[free], self.axes[free]) + 1e-300
        )
        return gained + lost


def orthonormal_basis(scatter: Floats, rows: float) -> tuple[Floats, Sequence[int]]:
    """Gram–Schmidt in the columns' order: each new direction's weights, and the columns that gave one."""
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
