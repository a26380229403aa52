"""A quick look for an accepted set, which spares branch and bound most of its work. It proves nothing.

An accepted set may need dozens of irrelevant variables, each of which weakens the test a little. So the look
must afford hundreds of steps. One inverse gives the effect of adding or dropping every column at once.
"""

from itertools import count

import numpy as np
from scipy.special import ndtri

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv.core.precision import RANK_TOLERANCE
from causalinv.icp.linear.elimination import POOLED, SCATTERS
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.budget import units

# For so many steps a variable is not flipped back, unless that gives the best set yet (Glover, 1989).
_TABU_STEPS = 7
# The scores are approximate, so the descent aims this far below the critical one.
_AIM = 0.4


def descend(
    sums: LinearSums, owners: Ints, start: Bools, movable: Bools, level: float, gamma: float, allowance: float
) -> tuple[Bools, float]:
    """Add or drop one `movable` variable at a time, towards invariance, taking every set's γ to be `gamma`.

    Return the best set met and the work done, which passes `allowance` by one step at most.
    """
    layers = np.moveaxis(sums.layers, -1, 0)
    scatters = layers[SCATTERS : SCATTERS + len(sums.counts)]
    regressions = layers[[POOLED, *range(SCATTERS + len(scatters), len(layers))]]
    aim = -ndtri(level / (3 if sums.is_robust else 2 * len(scatters) - 2)) - _AIM
    owned = np.eye(len(start) + 1)[[0, *owners + 1]]
    current, best, least = start.copy(), start, np.inf
    last_flipped, last_gain, work = np.full(len(start), -np.inf), 0, 0.0
    for step in count():
        held = np.flatnonzero(current[owners]) + 1
        work += units(0.4, len(layers) * len(owned) * (3 * (len(held) + 10) ** 2 + len(start)))
        # Column 0 is the set itself. A variable's flip is taken to change it as its columns' flips add up.
        parts = [
            part[:, :1] + (part - part[:, :1]) @ owned for part in _flips(sums, regressions, scatters, held)
        ]
        with np.errstate(all="ignore"):
            scores = (
                _robust_scores(sums, gamma, *parts[:3])
                if sums.is_robust
                else _classic_scores(sums, *parts[2:])
            )
        distances = np.linalg.norm(np.fmax(scores - aim, 0), axis=0)
        if distances[0] < least:
            best, least, last_gain = current.copy(), distances[0], step
        allowed = movable & ((step - last_flipped > _TABU_STEPS) | (distances[1:] < least))
        # The larger the set, the more ways there are round a dead end.
        if not least or not allowed.any() or work > allowance or step - last_gain > 4 + 2 * current.sum():
            break
        flipped = np.where(allowed, distances[1:], np.inf).argmin()
        current[flipped], last_flipped[flipped] = not current[flipped], step
    return best, work


def _flips(sums: LinearSums, regressions: Floats, scatters: Floats, held: Ints) -> list[Floats]:
    """For the `held` columns, then with each column flipped: the regressions' sums of squares and ranks, and
    the pooled residuals' scatter and mean in each environment.
    """
    ridge, crosses = RANK_TOLERANCE * sums.counts.sum(), regressions[:, held]
    inverses = np.linalg.inv(crosses[:, :, held] + ridge * np.eye(len(held)))
    slopes, own_inverses = inverses @ crosses, np.einsum("lii->li", inverses)
    pivots = np.maximum(np.einsum("lii->li", regressions) - (crosses * slopes).sum(axis=1), ridge)
    links = regressions[:, 0] - (crosses * slopes[:, :, :1]).sum(axis=1)
    gained = 1.0 * (pivots > 1e3 * ridge)
    gained[:, held] = -1.0 * (own_inverses < 1e-3 / ridge)
    pivots[:, held], links[:, held] = -own_inverses, slopes[:, :, 0]
    links[:, 0] = gained[:, 0] = 0
    ranks = np.round((1 - ridge * own_inverses).sum(axis=1, keepdims=True)) + gained

    steps, directions = links[0] / pivots[0], -slopes[0]
    directions[:, held] = inverses[0]
    # A residual has `weights` on the target and the held columns, and `added` on the column that is added.
    weights, added = np.vstack([np.ones_like(steps), directions[:, :1] - directions * steps]), -steps
    added[held], rows = 0, scatters[:, [0, *held]]
    spreads = ((rows[:, :, [0, *held]] @ weights + 2 * rows * added) * weights).sum(axis=1)
    spreads += np.einsum("eii->ei", scatters) * added**2
    means = sums.means[[0, *held]].T @ weights + sums.means.T * added
    return [pivots[:, :1] - links**2 / pivots, ranks, spreads, means]


def _robust_scores(sums: LinearSums, gamma: float, rss: Floats, ranks: Floats, spreads: Floats) -> Floats:
    """Of the intercepts, the slopes and the variances."""
    counts, others = sums.counts[:, None], len(sums.counts) - 1
    separate, separate_rank = rss[2:].sum(axis=0), ranks[2:].sum(axis=0)
    freedom = counts.sum() - len(counts) - separate_rank
    gains = np.array([rss[0] - rss[1], rss[1] - separate]) * freedom / separate
    added = np.array([others + ranks[1] - ranks[0], separate_rank - ranks[1]])
    if sums.stands_in_for == "one statistic":
        return _score(gains.sum(axis=0), added.sum(axis=0), freedom)[None]
    scores = _score(gains, added, freedom) / np.sqrt([1, 1 + gamma])[:, None]
    if sums.stands_in_for:
        return scores
    ratios = spreads / spreads.sum(axis=0) * counts.sum() / counts
    bartlett = np.sum(counts * (ratios - 1 - np.log(ratios)), axis=0)
    return np.vstack([scores, _score(bartlett / (1 + gamma), others)])


def _classic_scores(sums: LinearSums, spreads: Floats, means: Floats) -> Floats:
    """Of each environment's mean and variance against the rest's."""
    inside, outside = sums.counts[:, None], sums.counts.sum() - sums.counts[:, None]
    own, rest = spreads / inside, (spreads.sum(axis=0) - spreads) / outside
    welch = (means * (inside + outside) / outside) ** 2 / (own / inside + rest / outside)
    return _score(np.vstack([welch, np.log(own / rest) ** 2 / (2 / inside + 2 / outside)]), 1)


def _score(statistic: Floats, df1: Floats | float, df2: Floats | float = np.inf) -> Floats:
    """A χ² statistic as a normal one (Wilson and Hilferty, 1931). Its p-value would underflow."""
    scores = (np.cbrt(statistic / df1) - 1 + 2 / (9 * df1)) / np.sqrt(2 / (9 * df1) + 2 / (9 * df2))
    return np.where(np.minimum(df1, df2) > 0, scores, 0)
