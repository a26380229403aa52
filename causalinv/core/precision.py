"""Where round-off ends and signal begins: the one rank tolerance, and the size that exact moments have."""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.moments import Moments

# A standardised column or direction with less than this share of its variance left depends on the others.
RANK_TOLERANCE = 1e-10
# Exact moments count as a sample so large that it shows any departure above 1e-4 standard deviations.
POPULATION_ROWS = 1e9


def pooled_scales(moments: Moments) -> Floats:
    """Each column's pooled standard deviation. A constant one gets a scale that hides its round-off."""
    sds, sizes = np.sqrt(np.diagonal(moments.pooled.covariances[0])), np.abs(moments.pooled.means[0])
    return np.where(sds > 4 * np.finfo(float).eps * sizes, sds, np.maximum(sizes, 1.0))


def sample_sizes(moments: Moments) -> Floats:
    """Rows per environment."""
    return moments.counts * (POPULATION_ROWS if moments.is_population else 1.0)
