"""A table as the compiled kernels read it."""

from functools import cached_property

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv.core.precision import pooled_scales, sample_sizes
from causalinv.core.table import Table
from causalinv.icp.fits import ScoreTest, SetFits
from causalinv.icp.linear import kernels
from causalinv.icp.linear.elimination import NORM, POOLED, SCATTERS, count_lanes, new_workspace
from causalinv.icp.linear.fourth_powers import FourthPowers
from causalinv.icp.linear.subtests import SUBTEST_SIZE, excess
from causalinv.icp.linear.thinning import thinned


class LinearSums:
    """The sums of products from which `robust` or `classic` tests any set of columns.

    Parameters
    ----------
    table, is_robust
        The data, and which of the two tests to run.
    stands_in_for
        The kind of score test that `robust` is to mimic, if any. It then ignores variances and kurtosis.

    Attributes
    ----------
    counts
        Rows per environment.
    scales
        Each column's pooled standard deviation, the target's first. All that follows is in these units,
        and in this order.
    means
        Each environment's mean less the pooled one, shape (p, K).
    layers
        The matrices that `elimination` describes, shape (p, p, layers).
    """

    def __init__(self, table: Table, *, is_robust: bool, stands_in_for: ScoreTest | None = None) -> None:
        moments = table.moments
        self.table, self.is_robust, self.stands_in_for = table, is_robust, stands_in_for
        self.needs_rows = is_robust and not moments.is_population and stands_in_for is None
        if self.needs_rows:
            table.require_rows(
                "The robust test", 'test="classic" (--test classic), which needs Moments alone'
            )
        self.counts = sample_sizes(moments)

        order = np.roll(np.arange(len(moments.columns)), 1)
        self.scales = pooled_scales(moments)[order]
        offsets = moments.means - moments.means[0]
        offsets -= self.counts @ offsets / self.counts.sum()
        self.means = np.ascontiguousarray((offsets[:, order] / self.scales).T)

        scatters = moments.covariances[:, order][:, :, order] / self.scales / self.scales[:, None]
        scatters = np.moveaxis(scatters, 0, -1) * self.counts
        within = scatters.sum(axis=-1, keepdims=True)
        own_regressions = [within, scatters] if self.is_robust else []
        self.layers = np.dstack([np.zeros((len(order), len(order), SCATTERS)), scatters, *own_regressions])
        self.layers = np.ascontiguousarray(self.layers)
        self.layers[:, :, POOLED] = within[:, :, 0] + (self.means * self.counts) @ self.means.T
        self.layers[:, :, NORM] = np.eye(len(order))

    @property
    def units(self) -> Floats:
        """What turns each predictor's standardised coefficient into the user's units."""
        return self.scales[0] / self.scales[1:]

    def fit_sets(self, members: Bools) -> SetFits:
        """Test the sets of columns that the rows of `members` mark."""
        subtests, rss, coef, stderr = self.regress(members)
        pvalues = np.empty(len(members))
        kernels.pvalues(subtests, self.kurtoses(rss, coef), pvalues)
        variance = self.table.moments.pooled.covariances[0, -1, -1]
        return SetFits(pvalues, rss / self.counts.sum() * variance, coef * self.units, stderr * self.units)

    def kurtoses(self, rss: Floats, coef: Floats) -> Floats:
        """Of the residuals that `regress` describes. They are 0 where the test does not use them."""
        kurtoses = np.zeros(len(rss))
        if self.needs_rows and rss.any():
            fourth = self.fourth_powers(np.column_stack([-coef, np.ones(len(coef))]))
            np.divide(self.counts.sum() * fourth, rss**2, out=kurtoses, where=rss > 0)
        return kurtoses

    def regress(self, members: Bools) -> tuple[Floats, Floats, Floats, Floats]:
        """From Moments alone, in standard units: each set's subtests, Σr², coefficients and their errors."""
        width = 1 + int(members.sum(axis=1).max(initial=0))
        layers = self.layers.shape[-1]
        space = new_workspace(self.counts, width, layers, count_lanes(len(members), width, layers))
        coef, stderr = np.zeros((2, *members.shape))
        results = self.new_subtests(len(members)), np.empty(len(members)), coef, stderr
        scratch = np.zeros((len(space.included), width), dtype=np.int64)
        kernels.fit_sets(space, self.layers, self.means, np.ascontiguousarray(members), scratch, *results)
        return results

    def new_subtests(self, sets: int) -> Floats:
        """Room for the statistics of so many sets."""
        count = {"one statistic": 1, "two statistics": 2, None: 3}[self.stands_in_for]
        count = count if self.is_robust else 2 * len(self.counts)
        return np.zeros((sets, count, SUBTEST_SIZE))

    @property
    def most_gamma(self) -> float:
        """A bound above the γ of every set. Finding it takes a pass over the rows."""
        return excess(self.counts.sum() * self.fourth_powers.most_ratio) if self.needs_rows else 0.0

    def centred_fourth_powers(self, centres: Floats, layer: int) -> FourthPowers:
        """For rows less their environment's `centres`, whose scatter is `layer`. The target comes last."""
        scatter = np.roll(self.layers[:, :, layer], -1, axis=(0, 1))
        return FourthPowers(self._tail_rows, centres, np.roll(self.scales, -1), scatter)

    @cached_property
    def overcount(self) -> float:
        """The largest factor by which the rows behind the fourth powers overstate an environment's size."""
        if self._tail_rows is self.table:
            return 1.0
        rows = self._tail_rows.rows()
        return float(np.max(np.bincount(rows.codes, rows.side["repeats"], len(self.counts)) / self.counts))

    @cached_property
    def _tail_rows(self) -> Table:
        return thinned(self.table)

    @cached_property
    def fourth_powers(self) -> FourthPowers:
        """Σr⁴ of the pooled residuals."""
        moments = self.table.moments
        return self.centred_fourth_powers(np.broadcast_to(moments.pooled.means, moments.means.shape), POOLED)
