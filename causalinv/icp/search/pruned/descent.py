"""A quick look for an accepted set, which spares branch and bound most of its work. It proves nothing."""

from itertools import count

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv.icp.linear import kernels
from causalinv.icp.linear.subtests import DF1, DF2, FACTOR, KURTOSIS_WEIGHT, STATISTIC
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.budget import fitting

# Steps that may go uphill before the descent gives up.
_PATIENCE = 4
# Many variables that each help a little are flipped in one step.
_JUMPS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128])


def descend(
    sums: LinearSums, owners: Ints, start: Bools, movable: Bools, level: float, gamma: float, allowance: float
) -> tuple[Bools, float]:
    """Add or drop `movable` variables, towards invariance, taking every set's γ to be `gamma`.

    Return the best set met and the work done, which passes `allowance` by one step at most.
    """
    work = 0.0

    def distances_of(sets: Bools) -> Floats:
        """Negative for an accepted set, and the more so the smaller it is."""
        nonlocal work
        members = sets[:, owners]
        work += fitting(sums, len(sets), members.sum(axis=1).max())
        subtests, pvalues = sums.regress(members)[0], np.empty(len(sets))
        kernels.pvalues(subtests, np.full(len(sets), 3 + 2 * gamma), pvalues)
        return np.where(pvalues > level, -1 / (1 + sets.sum(axis=1)), _distances(subtests, gamma))

    current, best, least = start, start, distances_of(start[None])[0]
    flips = np.eye(len(start), dtype=bool)[movable]
    last_flipped = np.full(len(start), -np.inf)
    distance, stalled, widest = least, 0, np.bincount(owners).max()
    for step in count():
        if least < 0 or stalled > _PATIENCE or work > allowance or not len(flips):
            break
        # Where sets are wide, a step tries only as many flips as it can pay for, and the next tries others.
        affordable = int(allowance / fitting(sums, 100, current[owners].sum() + widest) * 100)
        if affordable < 2:
            break
        flips = np.roll(flips, -affordable, axis=0) if affordable < len(flips) else flips
        tried = flips[:affordable]
        distances = distances_of(current ^ tried)
        # Undoing a recent move would only circle, unless it leads somewhere better than ever.
        distances[(step - last_flipped[tried.argmax(axis=1)] <= _PATIENCE) & (distances >= least)] = np.inf
        ranked = np.argsort(distances, kind="stable")
        sizes = _JUMPS[: max(np.searchsorted(_JUMPS, (distances < distance).sum(), side="right"), 1)]
        moves = np.logical_or.accumulate(tried[ranked])[sizes - 1]
        reached = distances_of(current ^ moves)
        move, distance = moves[reached.argmin()], reached.min()
        current, last_flipped[move] = current ^ move, step
        stalled = 0 if distance < 0.99 * least else stalled + 1
        if distance < least:
            best, least = current, distance
    return best, work


def _distances(subtests: Floats, gamma: float) -> Floats:
    """How far each set is from acceptance, by its subtests' normal scores: the p-value would underflow."""
    with np.errstate(all="ignore"):
        scores = (np.sqrt(subtests[..., STATISTIC]) - 1) / np.sqrt(
            0.5 / subtests[..., DF1] + 0.5 / subtests[..., DF2]
        )
    scores /= np.sqrt(1 + gamma * subtests[..., KURTOSIS_WEIGHT])
    return np.linalg.norm(np.where(subtests[..., FACTOR] > 0, np.maximum(scores - 1, 0), 0), axis=1)
