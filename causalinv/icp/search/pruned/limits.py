"""How far from invariance a set can be and still pass each subtest of `robust`."""

import numpy as np
from scipy.special import betaincinv, chdtri

from causalinv._support.arrays import Floats
from causalinv.icp.fits import ScoreTest
from causalinv.icp.linear.subtests import intercept_weight


class Limits:
    """For accepted sets of at most `rank` columns whose γ is at most `gamma`.

    Attributes
    ----------
    intercepts, slopes
        The most that an intercept per environment gains, and then slopes per environment, as shares of the
        residual sum of squares between those two steps. With one statistic, each limits their sum.
    """

    def __init__(
        self, counts: Floats, rank: int, level: float, gamma: float, stands_in_for: ScoreTest | None = None
    ) -> None:
        rows, environments = float(counts.sum()), len(counts)
        self._counts, self._gamma = counts, gamma
        self._level = level / 3  # each of up to three subtests must pass
        widening = gamma * intercept_weight(counts, rows)
        self.intercepts = self._most_gain(environments - 1, rows - environments - rank, widening)
        self.slopes, self.stands_in_for = self.most_slopes(rank), stands_in_for
        if stands_in_for == "one statistic":
            gain = self._most_gain((environments - 1) * (rank + 1), rows - environments * (rank + 1), gamma)
            self.intercepts = self.slopes = gain

    def most_slopes(self, rank: int) -> float:
        """What `slopes` would be for sets of at most this many columns."""
        rows, environments = self._counts.sum(), len(self._counts)
        gain = self._most_gain((environments - 1) * rank, rows - environments * (rank + 1), self._gamma)
        return 1 - 1 / (1 + gain)

    def variance_shares(self, most_freedom: Floats, least_freedom: Floats, groups: Floats) -> Floats:
        """The most of the residuals' scatter that each group of environments can hold.

        A row of `groups` marks one. An environment's freedom is its rows, less one and less their leverage.
        """
        if least_freedom.min() < 1e-3:  # the fit may pass through its rows, and then variances are not tested
            return np.ones(len(groups))
        df = len(self._counts) - 1
        most = chdtri(df, self._level) * (1 + (1 / least_freedom).sum() / (3 * df)) * (1 + self._gamma)
        inside, outside = groups @ most_freedom, (1 - groups) @ least_freedom
        fair = inside / (inside + outside)
        # Bartlett's term for a variance ratio t, even with its floor, lies above (t − 1)² / 2·max(t, 1). That
        # is convex, so a share of fair + δ gives a statistic of at least freedom·δ² / 2(fair + δ)(1 − fair).
        room = most * (1 - groups) @ most_freedom / least_freedom.sum() ** 2
        return fair + room + np.sqrt(room * (room + 2 * fair))

    def _most_gain(self, df1: float, df2: float, widening: float) -> float:
        """It grows with df1 and falls with df2, so the branch's largest set has the most."""
        if df1 == 0 or df2 <= 0:
            return np.inf if df1 else 0.0
        return float((1 + max(critical_f(self._level, df1, df2) - 1, 0) * np.sqrt(1 + widening)) * df1 / df2)


def critical_f(tail: float, df1: Floats | float, df2: Floats | float) -> Floats:
    """The F statistic with this upper tail, by the beta function: older scipy's fdtri loses small tails."""
    share = np.maximum(betaincinv(df2 / 2, df1 / 2, tail), 1e-100)
    return df2 * (1 - share) / (df1 * share)
