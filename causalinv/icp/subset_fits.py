"""Least squares on every subset of a few variables, pooled and by environment, all at once in NumPy."""

import math
from typing import NamedTuple

import numpy as np

from causalinv.arrays import Floats
from causalinv.icp.units import pooled_scales, sample_sizes
from causalinv.moments import Moments

MAX_VARIABLES = 12
# Fewer variables are kept when there are very many environments or levels.
_MAX_CELLS = 1 << 21
_RANK_TOLERANCE = 1e-10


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
    floor, outcomes = _RANK_TOLERANCE * rows, list(range(-targets, 0))
    kept = _screen(pooled, variables, outcomes, rows, len(counts))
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


def partial_out(scatters: Floats, width: int, floor: float) -> tuple[Floats, Floats]:
    """The scatters of the other columns, given the first `width`, and the ranks of those."""
    ranks = np.zeros(scatters.shape[:-2])
    for _ in range(width):
        pivots, links = scatters[..., :1, :1], scatters[..., 1:, :1]
        ratios = links / np.where(pivots > floor, pivots, np.inf)
        ranks += pivots[..., 0, 0] > floor
        scatters = scatters[..., 1:, 1:] - ratios * np.swapaxes(links, -1, -2)
    return scatters, ranks


def _screen(
    pooled: Floats, variables: dict[str, tuple[int, ...]], outcomes: list[int], rows: float, environments: int
) -> list[str]:
    """Forward selection by Schwarz's criterion, for as many variables as there is room for."""
    kept: list[str] = []
    left, floor = sorted(variables), _RANK_TOLERANCE * rows

    def criterion(name: str) -> float:
        columns = [*variables[name], *outcomes]
        rest, rank = partial_out(pooled[np.ix_(columns, columns)], len(variables[name]), floor)
        return round(math.log(max(np.trace(rest), floor)) + math.log(rows) * float(rank) / rows, 11)

    while left and len(kept) < MAX_VARIABLES:
        best = min(left, key=criterion)
        widths = [len(variables[name]) for name in (*kept, best)]
        if (
            kept
            and (environments + 2) * 2 ** len(widths) * (np.median(widths) * len(outcomes)) ** 2 > _MAX_CELLS
        ):
            break
        kept.append(best)
        left.remove(best)
        columns = [*variables[best], *range(len(pooled))]
        pooled = partial_out(pooled[np.ix_(columns, columns)], len(variables[best]), floor)[0]
    return kept
