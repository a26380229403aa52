"""A weighted sample that stands in for the rows of a huge table, where only their fourth powers are needed.

The kurtosis merely scales the statistics of `robust`, so an error of a per cent in it is harmless, provided
that no outlier is missed. A row's *length* ℓ is its squared Mahalanobis distance from the mean, and no
standardised residual r of any regression has r⁴ > ℓ² there. Each row is drawn with a chance proportional
to ℓ², up to certainty, and counts as the inverse of that chance (Horvitz and Thompson, 1952).

For every set, the kurtosis κ is then estimated without bias. With p columns and a sample of m, its variance
is at most κ·p(p + 2)/m whatever the tails, and under 105/m for Gaussian rows.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.precision import pooled_scales
from causalinv.core.rows import Rows
from causalinv.core.table import MemoryTable, Table
from causalinv.data.limits import HELD_CELLS
from causalinv.icp.linear.fourth_powers import WIDEST_TABLE, principal_axes

# The rows drawn from Gaussian data. A test of more environments is sharper, and needs a closer kurtosis.
_SAMPLE, _PER_ENVIRONMENT = 1 << 17, 1000
# Not one that a simulation is likely to have made the data with.
_SEED = 0x9E3779B97F4A7C15
_BLOCK_ROWS = 4096


def thinned(table: Table) -> Table:
    """The table itself, or if it is huge, its Moments with a sample whose side column "repeats" has weights.

    The draws go by a row's number, so that they do not depend on how the rows are cut into chunks.
    """
    moments = table.moments
    count, width = moments.counts.sum(), len(moments.columns)
    sample = max(_SAMPLE, _PER_ENVIRONMENT * len(moments.counts))
    if count * width <= HELD_CELLS or width > WIDEST_TABLE or count < 4 * sample:
        return table
    scales = pooled_scales(moments)
    axes, spreads = principal_axes(moments.pooled.covariances[0] / scales / scales[:, None], 1)
    # For Gaussian rows, the mean of ℓ² is p(p + 2).
    rate = sample / count / (width * (width + 2))
    draw = partial(_draw, moments.pooled.means[0], axes / spreads / scales[:, None], rate)
    held = Rows.joined(table.sum_over_numbered_rows(draw))
    return MemoryTable(moments=moments, variables=table.variables, held=held)


def _draw(mean: Floats, whiten: Floats, rate: float, rows: Rows, first: int) -> list[Rows]:
    lengths = np.empty(len(rows.codes))
    for start in range(0, len(lengths), _BLOCK_ROWS):
        whitened = whiten.T @ (rows.values[start : start + _BLOCK_ROWS] - mean).T
        np.einsum("ij,ij->j", whitened, whitened, out=lengths[start : start + _BLOCK_ROWS])
    # The 1 keeps a row at the very centre from standing for nearly all others.
    chances = np.minimum(rate * (lengths**2 + 1), 1)
    draws = np.random.Generator(np.random.PCG64(_SEED).advance(first)).random(len(chances))
    drawn = np.flatnonzero(draws < chances)
    return [replace(rows.take(drawn), side={"repeats": 1 / chances[drawn]})]
