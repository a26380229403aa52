"""Levenberg and Marquardt's method, from many starts at once."""

from collections.abc import Callable

import numpy as np

from causalinv._support.arrays import Floats
from theory_checks.algebra.deadline import Deadline

# Maps points (n, ...) to the equations' values (n, m) and Jacobians (n, m, k).
System = Callable[[Floats], tuple[Floats, Floats]]


def minimise(
    system: System,
    starts: Floats,
    move: Callable[[Floats, Floats], Floats] = np.add,
    steps: int = 60,
    is_enough: Callable[[Floats], bool] | None = None,
    deadline: Deadline | None = None,
) -> tuple[Floats, Floats]:
    """Descend from every start, and return the points reached and the lengths of their residuals.

    A start stops when its residuals vanish or no longer fall. `move` applies steps to points.
    All stop at the deadline, or once `is_enough` says so of the points whose residuals have nearly vanished.
    """
    points = starts.copy()
    costs, normals, gradients = _normal_equations(*system(points))
    damping = np.full(len(points), 0.1)
    active = np.arange(len(points))
    identity = np.eye(gradients.shape[1])
    for _ in range(steps):
        size = np.trace(normals[active], axis1=1, axis2=2) / len(identity) + 1e-100
        damped = normals[active] + (damping[active] * size)[:, None, None] * identity
        trials = move(points[active], -np.linalg.solve(damped, gradients[active, :, None])[..., 0])
        trial_costs, trial_normals, trial_gradients = _normal_equations(*system(trials))
        is_better = trial_costs < costs[active]
        has_stalled = np.where(is_better, trial_costs > 0.9 * costs[active], costs[active] < 1e-28)
        # Slow progress may be the damping's fault, above all in the weak directions near a zero.
        has_stalled &= ~is_better | (damping[active] < np.where(costs[active] < 1e-8, 1e-12, 0.05))
        moved = active[is_better]
        points[moved], costs[moved] = trials[is_better], trial_costs[is_better]
        normals[moved], gradients[moved] = trial_normals[is_better], trial_gradients[is_better]
        damping[active] = np.maximum(damping[active] * np.where(is_better, 0.2, 6), 1e-14)
        active = active[~has_stalled & (damping[active] < 1e4) & (costs[active] > 1e-33)]
        is_late = deadline and not deadline.remaining
        if not len(active) or is_late or (is_enough and is_enough(points[costs < 1e-14])):
            break
    return points, np.sqrt(costs)


def _normal_equations(residuals: Floats, jacobians: Floats) -> tuple[Floats, Floats, Floats]:
    """The summed squares, J'J and J'·residuals."""
    gradients = (residuals[:, None, :] @ jacobians)[:, 0]
    return np.square(residuals).sum(axis=1), jacobians.mT @ jacobians, gradients
