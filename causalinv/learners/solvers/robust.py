"""The predictor whose worst training environment is best, by a barrier method."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from causalinv.arrays import Floats
from causalinv.errors import InputError, check_choice, quote, quote_all
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.newton import newton
from causalinv.learners.risks import Risks
from causalinv.output.summary import Grid, Section

# The barrier's strength falls by this factor at each stage, and ends at _GAP times the risks' size.
_SHRINK = 30
_GAP = 1e-8


def solve_robust(risks: Risks, baselines: Any = None) -> LinearFit:
    """Minimise max_e R_e − r_e, and find the mixture of environments that has the same minimiser."""
    offsets = _baselines(risks, baselines)
    weights = risks.minimise()
    pooled_risks = risks.values(weights)
    final = _GAP * (abs(pooled_risks).max() + np.ptp(offsets)) + risks.resolution
    barrier = _Barrier(risks, offsets, max(np.ptp(pooled_risks - offsets) / len(offsets), final))
    weights = previous = newton(barrier.objective, barrier.hessian, weights)[0]
    converged = True
    while barrier.strength > final:
        barrier.strength /= _SHRINK
        # Near its end, the path of minimisers is linear in the strength.
        start = weights + (weights - previous) / _SHRINK
        previous, (weights, converged) = weights, newton(barrier.objective, barrier.hessian, start)

    mixture = barrier.mixture(weights)
    mixture[mixture < 1e-6 * mixture.max()] = 0
    details = {"weights": mixture / mixture.sum(), "baselines": offsets * risks.unit}
    rows = zip(map(str, risks.table.moments.environments), *details.values(), strict=True)
    explanation = "The predictor also minimises the sum of the environments' risks under these weights."
    section = Section(
        "Equivalent mixture", [explanation, Grid(["environment", "weight", "baseline"], [*rows])]
    )
    return risks.fit("Robust", weights, details=details, converged=converged, sections=[section])


class _Barrier:
    """min_t t − μ·Σ log(t − R_e + r_e): a smooth convex function that tends to the maximum as μ → 0."""

    def __init__(self, risks: Risks, offsets: Floats, strength: float) -> None:
        self.risks, self.offsets, self.strength = risks, offsets, strength
        self._at: Floats | None = None

    def objective(self, weights: Floats) -> tuple[float, Floats]:
        values, self._gradients = self.risks.evaluate(weights)
        excess = values - self.offsets
        gaps = (excess.max() - excess) / self.strength
        headroom = _headroom(gaps)
        self._at, self._mixture = weights, 1 / (headroom + gaps)
        value = excess.max() + self.strength * (headroom + np.log(self._mixture).sum())
        return value, self._mixture @ self._gradients

    def mixture(self, weights: Floats) -> Floats:
        """The Lagrange multipliers, which sum to 1."""
        if weights is not self._at:
            self.objective(weights)
        return self._mixture

    def hessian(self, weights: Floats) -> Floats:
        mixture = self.mixture(weights)
        stiffness = mixture**2 / self.strength
        spread = self._gradients - stiffness @ self._gradients / stiffness.sum()
        return self.risks.hessian(weights, mixture) + (spread.T * stiffness) @ spread


def _headroom(gaps: Floats) -> float:
    """Solve Σ 1/(h + gap) = 1. Newton's method on the reciprocal of the sum climbs to it from h = 1."""
    headroom = 1.0
    while True:
        shares = 1 / (headroom + gaps)
        total = shares.sum()
        if not total > 1 + 1e-13:
            return headroom
        headroom += total * (total - 1) / (shares @ shares)


def _baselines(risks: Risks, baselines: Any) -> Floats:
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
