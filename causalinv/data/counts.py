"""Whether a target's values are counts."""

import numpy as np

from causalinv.core.least_squares import least_squares
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales
from causalinv.core.table import Table

# Whole numbers are counts if they start at zero, are small on average and have a long upper tail.
_LARGEST_MEAN_COUNT = 20
_TAIL_OVER_MEAN = 2.5


def looks_like_counts(table: Table) -> bool:
    """For a target of numbers, by the rule that `recognise_family` states."""
    levels = np.array(table.target_levels or (), dtype=float)
    if len(levels) < 3 or levels[0] != 0 or np.any(levels % 1):
        return False
    pooled, scales = table.moments.pooled, pooled_scales(table.moments)
    mean, covariance = pooled.means[0, -1], pooled.covariances[0]
    # Counts vary at least as much as a Poisson variable. A sum of a few yes-or-no answers varies less.
    is_dispersed = covariance[-1, -1] >= mean * (1 - 3 * np.sqrt(2 / pooled.counts[0]))
    if not (is_dispersed and mean <= _LARGEST_MEAN_COUNT and levels[-1] >= _TAIL_OVER_MEAN * mean):
        return False
    # An exact linear function of the predictors is no log-linear one.
    correlation = covariance / np.outer(scales, scales)
    explained = correlation[-1, :-1] @ least_squares(correlation[:-1, :-1], correlation[:-1, -1])
    return bool(explained < 1 - RANK_TOLERANCE)
