"""A quick look for an accepted set, which spares branch and bound most of its work. It proves nothing."""

import numpy as np

from causalinv.arrays import Bools, Floats, Ints
from causalinv.icp.linear import LinearTest, kernels
from causalinv.icp.linear.parts import DF1, DF2, FACTOR, STATISTIC

# Steps that may go uphill before the descent gives up.
_PATIENCE = 4


def descend(
    test: LinearTest, owners: Ints, start: Bools, movable: Bools, level: float, steps: int
) -> tuple[Bools, float]:
    """Add or drop one `movable` variable at a time, towards invariance.

    Return the best set met, and the sum of the cubed sizes of all sets fitted, which measures the work.
    """
    current, best, least = start, start, np.inf
    flips = np.vstack([np.zeros_like(start), np.eye(len(start), dtype=bool)[movable]])
    last_flipped = np.full(len(flips), -np.inf)
    stalled, work = 0, 0.0
    for step in range(steps):
        neighbours = current ^ flips
        parts = test.regress(neighbours[:, owners])[0]
        work += len(flips) * float(current.sum()) ** 3
        pvalues = np.empty(len(parts))
        kernels.pvalues(parts, np.zeros(len(parts)), pvalues)
        if (pvalues > level).any():
            return neighbours[np.where(pvalues > level, neighbours.sum(axis=1), np.inf).argmin()], work
        distances = _distances(parts)
        if distances.min() < 0.99 * least:
            best, least, stalled = neighbours[distances.argmin()], distances.min(), 0
        elif (stalled := stalled + 1) > _PATIENCE:
            break
        # Undoing a recent move would only circle.
        last_flipped[0] = step
        move = np.where(step - last_flipped <= _PATIENCE, np.inf, distances).argmin()
        current, last_flipped[move] = neighbours[move], step
    return best, work


def _distances(parts: Floats) -> Floats:
    """How far each set is from acceptance, by its parts' normal scores: the p-value would underflow."""
    with np.errstate(all="ignore"):
        scores = (np.sqrt(parts[..., STATISTIC]) - 1) / np.sqrt(0.5 / parts[..., DF1] + 0.5 / parts[..., DF2])
    return np.linalg.norm(np.where(parts[..., FACTOR] > 0, np.maximum(scores - 1, 0), 0), axis=1)
