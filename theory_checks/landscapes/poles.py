"""Where D_dist grows without bound: a feature fades, so its best weight must grow to make up for it."""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.risks import QuadraticRisks
from causalinv.learners.penalties import d_dist


def poles_on_line(
    risks: QuadraticRisks, origin: Floats, direction: Floats, w: Floats, low: float, high: float
) -> list[float]:
    """The s from `low` to `high` at which Φ = origin + s·direction loses rank and D_dist blows up."""
    used = (origin != 0) | (direction != 0)
    if len(used) == used.shape[1] and used.sum() == used.trace():  # Φ is diagonal
        moving = np.diagonal(direction) != 0
        roots = -np.diagonal(origin)[moving] / np.diagonal(direction)[moving]
    else:
        # Φ loses rank only where its projection onto its row and column spaces at a usual s is singular.
        usual = low + (high - low) / np.pi
        left, strengths, right = np.linalg.svd(origin + usual * direction, full_matrices=False)
        kept = strengths > 1e-12 * strengths[0]
        rates = np.linalg.eigvals(left[:, kept].T @ direction @ right[kept].T / strengths[kept])
        roots = usual - 1 / rates[(rates != 0) & (np.abs(rates.imag) <= 1e-9 * np.abs(rates))].real
    roots = np.sort(roots[(roots >= low) & (roots <= high)])
    roots = roots[np.diff(roots, prepend=-np.inf) > 1e-9 * (high - low)]
    # Towards a pole D_dist grows as the inverse square of the distance.
    near = roots[:, None] + (high - low) * np.array([1e-5, 1e-7])
    if not len(roots):
        return []
    far, close = d_dist(risks, origin + near[..., None, None] * direction, w).sum(axis=-1).T
    return roots[(close > 1000 * far) & (close > 1e-6 * (w @ w))].tolist()
