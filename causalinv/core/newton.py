"""Newton's method, for the small smooth problems that risks pose."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from causalinv._support.arrays import Floats

_MAX_STEPS = 200
_SHORTEST_STEP = 1e-10


def newton(
    objective: Callable[[Floats], tuple[float, Floats]], hessian: Callable[[Floats], Floats], start: Floats
) -> tuple[Floats, bool]:
    """Find a local minimum of `objective`, which returns a value and a gradient, and say if it converged."""
    point = start
    value, gradient = objective(point)
    for _ in range(_MAX_STEPS if len(point) else 0):
        step = _descent_step(hessian(point), gradient)
        promised = -gradient @ step
        if promised <= 1e-12 * abs(value) + 1e-17:
            return point + step, True
        length = 1.0
        while not (trial := objective(point + length * step))[0] <= value - 1e-4 * length * promised:
            length /= 2
            if length < _SHORTEST_STEP:
                # Round-off hides any further gain.
                return point, bool(promised <= 1e-8 * (1 + abs(value)))
        point, (value, gradient) = point + length * step, trial
    return point, not len(point)


def rising(penalty: float) -> list[float]:
    """Strengths that climb tenfold from about 1 to `penalty`, so that each solution starts the next."""
    steps = int(np.log10(max(penalty, 1)))
    return [penalty / 10**step for step in range(steps, -1, -1)]


def _descent_step(hessian: Floats, gradient: Floats) -> Floats:
    """Newton's step, with negative curvature reflected so that it always leads downhill."""
    with suppress(np.linalg.LinAlgError):
        pivots = np.linalg.cholesky(hessian).diagonal()
        if pivots.min() > 1e-5 * pivots.max():
            return np.asarray(np.linalg.solve(hessian, -gradient), dtype=float)
    curvatures, axes = np.linalg.eigh(hessian)
    curvatures = np.abs(curvatures)
    return -axes @ (gradient @ axes / np.maximum(curvatures, 1e-15 * curvatures.max() + 1e-300))
