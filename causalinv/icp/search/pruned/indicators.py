"""A closer relaxation, which knows how many columns a set holds.

The test of slopes allows a larger set a larger gain, and the plain relaxation grants every set the allowance
of the branch's largest. That hides any cause whose absence costs less than the free columns' allowance. Here
the residual v gets one more coordinate s for each free column: 0 if the set lacks it, and else a fixed
multiple of v's last. The allowance is then a form too. It costs about ten times as much.
"""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.icp.search.pruned.fit_region import FitRegion
from causalinv.icp.search.pruned.relaxation import Pairs


class Indicators:
    """The coordinates (v, s) of one branch.

    Attributes
    ----------
    rows
        What picks each free column's s out of (v, s).
    centre, spread
        A unit vector halfway to every set, and the mixture of sets that hold each column by a coin's toss.
    """

    def __init__(self, region: FitRegion) -> None:
        self._region, size = region, region.frame.shape[1]
        self._scale, count = region.rows**-0.5, len(region.scatter) - 1 - region.forced
        identity = np.eye(size + count)
        self.rows, self._present = identity[size:], self._scale * identity[size - 1]
        centre = np.append(region.landmarks[1], np.full(count, self._scale / 2))
        self.centre = centre / np.linalg.norm(centre)
        self.spread = np.outer(centre, centre) + self.rows.T @ self.rows * self._scale**2 / 4

    def widen(self, forms: Floats) -> Floats:
        """Forms in v, as forms in (v, s)."""
        return np.pad(forms, [(0, 0), (0, len(self.rows)), (0, len(self.rows))])

    def pairs(self) -> Pairs:
        """Each s has one of its two values, a column with an s is orthogonal to v, and v's own conditions."""
        region, padding = self._region, [(0, 0), (0, len(self.rows))]
        left, right, runs = region.pairs()
        # A column in a linear dependence is orthogonal only to within the test's tolerance.
        is_firm = ~region.is_aliased[region.forced : -1]
        products = region.scatter[region.forced : -1][is_firm] @ region.frame * self._scale
        return Pairs(
            np.vstack([self.rows, self.rows[is_firm], np.pad(left, padding)]),
            np.vstack([self.rows - self._present, np.pad(np.vstack([products, right]), padding)]),
            len(self.rows) + len(products) + runs,
        )

    def allowance(self, shares: Floats) -> Floats:
        """A form that is at least ``shares[k]·v'v`` for a set of k free columns: a line above the shares."""
        middle = len(self.rows) // 2
        slope = max(shares[middle + 1] - shares[middle], 0)
        base = np.max(shares - slope * np.arange(len(shares)))
        # The square of v's last coordinate is the least RSS, and v'v is at most the most.
        per_column = slope * self._region.most_rss / self._region.least_rss / self._scale**2
        return np.diag(np.where(self.rows.any(axis=0), per_column, base))
