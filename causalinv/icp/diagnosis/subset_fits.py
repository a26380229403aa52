"""Least squares on every subset of a few variables, pooled and by environment, all at once in NumPy."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.least_squares import partial_out
from causalinv.core.moments import Moments
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales, sample_sizes
from causalinv.icp.selection import forward_selection

MAX_VARIABLES = 12
# Fewer variables are kept when there are very many environments or levels.
_MAX_CELLS = 1 << 21


class SubsetFits(NamedTuple):
    """Row s is the subset with ``variables[j]`` wherever s has bit j.

    Attributes
    ----------
    variables
        The variables that were kept.
    rss, ranks
        Shape (subsets, 2 + K): the pooled fit, that with an intercept per environment, then each
        environment's own. Ranks do not count intercepts.
    unit
        The target's standard deviation. `rss` is in its square.
    """

    variables: list[str]
    rss: Floats
    ranks: Floats
    unit: float


def fit_subsets(moments: Moments, variables: dict[str, tuple[int, ...]], targets: int) -> SubsetFits:
    """Explain the last `targets` columns together."""
    counts, scales = sample_sizes(moments), pooled_scales(moments)
    rows = counts.sum()
    scales[-targets:] = unit = np.linalg.norm(scales[-targets:])
    pooled = moments.pooled.covariances[0] / np.outer(scales, scales) * rows
    floor, outcomes = RANK_TOLERANCE * rows, list(range(-targets, 0))
    kept = _screen(pooled, variables, targets, rows, len(counts))
    # The widest variables go first, while there are few subsets to carry them.
    kept.sort(key=lambda name: (-len(variables[name]), name))
    columns = [column for name in kept for column in variables[name]] + outcomes
    own = moments.scatters[:, columns][:, :, columns] / np.outer(scales[columns], scales[columns])
    own *= (counts / moments.counts)[:, None, None]
    scatters = np.array([[pooled[np.ix_(columns, columns)], own.sum(axis=0), *own]])
    ranks = np.zeros(scatters.shape[:2])
    for name in kept:
        width = len(variables[name])
        explained, gained = partial_out(scatters, width, floor)
        scatters = np.concatenate([scatters[..., width:, width:], explained])
        ranks = np.concatenate([ranks, ranks + gained])
    return SubsetFits(kept, np.maximum(np.trace(scatters, axis1=2, axis2=3), 0.0), ranks, float(unit))


def _screen(
    pooled: Floats, variables: dict[str, tuple[int, ...]], targets: int, rows: float, environments: int
) -> list[str]:
    """The most predictive variables, as many as there is room for."""
    kept: list[str] = []
    for name in islice(forward_selection(pooled, variables, targets, rows), MAX_VARIABLES):
        widths = [len(variables[chosen]) for chosen in (*kept, name)]
        cells = (environments + 2) * 2 ** len(widths) * (np.median(widths) * targets) ** 2
        if kept and cells > _MAX_CELLS:
            break
        kept.append(name)
    return kept
