"""The Kolmogorov–Smirnov test on the residuals of pooled least squares."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import kolmogorov

from causalinv._support.arrays import Floats, Ints
from causalinv._support.compiling import compiled
from causalinv.core.precision import pooled_scales
from causalinv.core.table import Table
from causalinv.icp.fits import SetFit
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.invariance.linear import LinearTest
from causalinv.icp.invariance.sorted_rows import sort_rows, with_intercept

# As in R, the p-value is exact if the two sizes multiply to less than this.
_EXACT_BELOW = 10_000
# Residuals closer than this share of the target's standard deviation are ties.
_TIE = 1e-10


class KsTest(InvarianceTest):
    """Compare each environment's residuals with the rest's, and multiply the smallest p-value by K − 1.

    It is the ``ks`` test of the R package for Peters, Bühlmann and Meinshausen (2016).
    """

    description, has_slopes = "the Kolmogorov–Smirnov test", True

    def __init__(self, table: Table) -> None:
        super().__init__(table, "ks")
        table.require_rows("The ks test", 'test="classic"')
        self._pooled, self._scales = LinearTest(table, "classic"), pooled_scales(table.moments)
        self._design, target, bounds, _ = sort_rows(table.rows(), table.moments)
        self._target = target - table.moments.pooled.means[0, -1]
        self._counts = np.diff(bounds)
        self._codes = np.repeat(np.arange(len(self._counts)), self._counts)

    def __call__(self, columns: Sequence[int]) -> SetFit:
        fit = self._pooled(columns)
        weights = np.asarray(fit.coef) * self._scales[list(columns)]
        residuals = self._target - weights @ self._design[with_intercept(columns)[1:]]
        order = np.argsort(residuals)
        gaps = _largest_gaps(residuals[order], self._codes[order], self._counts, _TIE * self._scales[-1])
        rows = len(order)
        smallest = min(_tail(gap, count, rows - count) for gap, count in zip(gaps, self._counts, strict=True))
        # An exact fit is the same in every environment.
        return fit._replace(pvalue=min(1.0, smallest * max(len(gaps) - 1, 1)) if fit.risk else 1.0)


def _tail(gap: int, own: int, rest: int) -> float:
    """P(D ≥ gap / (own·rest)) for samples of these sizes."""
    if gap == 0:
        return 1.0
    if own * rest < _EXACT_BELOW:
        return _exact_tail(gap, own, rest)
    x = gap / math.sqrt(float(own) * rest * (own + rest))
    if x < 1:
        # R keeps one term of this series. The rest add less than 4e-5, to a p-value above 0.27.
        return 1 - math.sqrt(2 * math.pi) / x * math.exp(-((math.pi / x) ** 2) / 8)
    return float(kolmogorov(x))


@compiled
def _largest_gaps(residuals: Floats, codes: Ints, counts: Ints, tie: float) -> Ints:
    """Each environment's largest gap between its distribution function and the rest's, times both sizes."""
    rows = len(residuals)
    seen, gaps = np.zeros(len(counts), np.int64), np.zeros(len(counts), np.int64)
    start = 0
    for stop in range(1, rows + 1):
        if stop < rows and residuals[stop] - residuals[stop - 1] <= tie:
            continue
        # An environment's gap peaks just before or just after one of its own residuals.
        for e in codes[start:stop]:
            gaps[e] = max(gaps[e], abs(seen[e] * rows - counts[e] * start))
        for e in codes[start:stop]:
            seen[e] += 1
        for e in codes[start:stop]:
            gaps[e] = max(gaps[e], abs(seen[e] * rows - counts[e] * stop))
        start = stop
    return gaps


@compiled
def _exact_tail(gap: int, own: int, rest: int) -> float:
    """The share of the ways to interleave two samples that reach `gap`."""
    reached = np.zeros(rest + 1)
    for i in range(own + 1):
        for j in range(rest + 1):
            if abs(i * rest - j * own) >= gap:
                reached[j] = 1.0
            elif i + j:
                reached[j] = (i * reached[j] + j * reached[j - 1]) / (i + j)
    return reached[rest]
