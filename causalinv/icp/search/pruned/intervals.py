"""Intervals that cover those of every set in a branch."""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.icp.linear.elimination import negligible
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.pruned.fit_region import FitRegion


def covering_intervals(
    sums: LinearSums, region: FitRegion, columns: list[int], z: float
) -> tuple[Floats, Floats]:
    """Bounds on each coefficient ± z standard errors. The region is of the pooled fits on `columns`."""
    # The residuals of an exact fit are round-off, which must not count as 0.
    rss = region.most_rss + negligible(region.rows, region.centre @ region.centre)
    freedom = region.rows - 1 - region.basis.shape[1]
    margin = region.radius * np.linalg.norm(region.axes, axis=1)
    margin += z * np.sqrt(rss / max(freedom, 1)) * np.linalg.norm(region.basis, axis=1)
    margin[region.is_aliased | (freedom <= 0 or not region.is_clear)] = np.inf
    centres, margins = np.zeros((2, len(sums.units)))
    centres[columns], margins[columns] = -region.centre[:-1], margin[:-1]
    low, high, free = centres - margins, centres + margins, columns[region.forced :]
    low[free], high[free] = np.minimum(low[free], 0), np.maximum(high[free], 0)
    return low * sums.units, high * sums.units
