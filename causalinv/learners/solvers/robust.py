"""The predictor whose worst training environment is best, by a primal–dual interior-point method."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, check_choice, quote, quote_all
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import TableRisks
from causalinv.output.summary import Grid, Section

# The duality gap at which to stop, relative to the risks.
_GAP = 1e-9
_MAX_STEPS = 200


def solve_robust(risks: TableRisks, baselines: Any = None) -> LinearFit:
    """Minimise max_e R_e − r_e, and find the mixture of environments that has the same minimiser."""
    offsets = _baselines(risks, baselines)
    weights, mixture, converged = _minimax(risks, offsets)
    mixture[mixture < 1e-6 * mixture.max()] = 0
    details = {"weights": mixture / mixture.sum(), "baselines": offsets * risks.unit}
    rows = zip(map(str, risks.table.moments.environments), *details.values(), strict=True)
    explanation = "The predictor also minimises the sum of the environments' risks under these weights."
    grid = Grid(["environment", "weight", "baseline"], [*rows])
    section = Section("Equivalent mixture", [explanation, grid])
    return risks.fit("Robust", weights, details=details, converged=converged, sections=[section])


class _Point(NamedTuple):
    """A point of, or a step in, the problem: minimise `level`, where R_e − r_e + slack_e = level.

    The `mixture` holds the Lagrange multipliers. It and the slacks stay positive.
    """

    weights: Floats
    level: float
    slacks: Floats
    mixture: Floats

    def moved(self, step: "_Point", length: float) -> "_Point":
        pairs: Any = zip(self, step, strict=True)
        return _Point(*(own + length * change for own, change in pairs))

    def reach(self, step: "_Point") -> float:
        """The longest part of `step`, up to all of it, that keeps the slacks and the mixture positive."""
        return -1 / min((step.slacks / self.slacks).min(), (step.mixture / self.mixture).min(), -1)


def _minimax(risks: TableRisks, offsets: Floats) -> tuple[Floats, Floats, bool]:
    """The best weights, their mixture, and whether they were reached."""
    weights = risks.minimise()
    values, gradients = risks.evaluate(weights)
    tolerance = _GAP * (abs(values).max() + np.ptp(offsets)) + risks.resolution
    level = np.max(values - offsets) + np.ptp(values - offsets) + tolerance
    point = _Point(weights, level, level - values + offsets, risks.shares)
    for _ in range(_MAX_STEPS):
        excess = values - offsets
        step, gain = _step(point, excess, gradients, risks.hessian(point.weights, point.mixture), tolerance)
        if max(excess.max() - point.mixture @ excess, gain) <= tolerance:
            return point.weights, point.mixture, True
        # The step takes the risks to be linear, so it is cut back where they turn out to rise far above that.
        length, ceiling = 0.995 * point.reach(step), excess.max() + 10 * (point.mixture @ point.slacks + gain)
        while True:
            values, gradients = risks.evaluate(point.weights + length * step.weights)
            if np.max(values - offsets) <= ceiling or length < 1e-9:
                break
            length /= 3
        point = point.moved(step, length)
    return point.weights, point.mixture, False


def _step(
    point: _Point, excess: Floats, gradients: Floats, hessian: Floats, tolerance: float
) -> tuple[_Point, float]:
    """Mehrotra's predictor–corrector step, and what the present mixture's risk could still gain."""
    _, level, slacks, mixture = point
    stiffness, violations = mixture / slacks, excess - level + slacks
    shares = stiffness / stiffness.sum()
    spread = gradients - shares @ gradients
    system = hessian + (spread.T * stiffness) @ spread
    system.flat[:: len(system) + 1] += 1e-14 * system.diagonal().max()

    def towards(products: Floats | float) -> _Point:
        """The Newton step that makes each slack times its multiplier equal to `products`."""
        pulls = products / slacks + stiffness * violations
        surplus = pulls.sum() - 1
        change = np.linalg.solve(system, (surplus * shares - pulls) @ gradients)
        rise = surplus / stiffness.sum() + shares @ gradients @ change
        closing = gradients @ change - rise
        return _Point(change, rise, -closing - violations, pulls + stiffness * closing - mixture)

    trial = towards(0.0)
    reach = point.reach(trial)
    ahead, gap = point.moved(trial, reach), float(mixture @ slacks)
    target = max(gap * float(ahead.mixture @ ahead.slacks / gap) ** 3, tolerance / 100) / len(slacks)
    step = towards(target - trial.slacks * trial.mixture * reach**2)
    return step, float(step.weights @ hessian @ step.weights)


def _baselines(risks: TableRisks, baselines: Any) -> Floats:
    """The r_e, in the units of `risks`."""
    labels = risks.table.moments.environments
    if baselines is None:
        return np.zeros(len(labels))
    if isinstance(baselines, str):
        check_choice("baselines", baselines, ("variance", "regret"))
        return risks.constant_risks() if baselines == "variance" else risks.lowest_risks()
    if not (isinstance(baselines, Mapping) or hasattr(baselines, "to_dict")):
        raise InputError(
            "baselines must be 'variance', 'regret', or a mapping from each environment's label to a number."
        )
    given = dict(baselines)
    for label in labels:
        if label not in given:
            raise InputError(f"baselines lacks environment {quote(label)}. It has {quote_all(given)}.")
    try:
        offsets = np.array([given[label] for label in labels], dtype=float)
    except (TypeError, ValueError):
        offsets = np.array([np.nan])
    if offsets.ndim > 1 or not np.isfinite(offsets).all():
        raise InputError("Every baseline must be a finite number.")
    return offsets / risks.unit
