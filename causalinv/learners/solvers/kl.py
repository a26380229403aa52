"""The best predictor against any reweighting of the rows within a Kullback–Leibler ball.

The worst reweighting tilts the data by exp(t·loss), with t set so that its divergence equals the radius.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError
from causalinv._support.parameters import check_number
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import SquaredRisks

_GAUSSIAN_NOTE = "Moments hold no rows to reweight, so each environment was taken to be Gaussian."


class _Tilt(NamedTuple):
    """The distribution ∝ exp(t·loss): each part's share of it, its mean loss, and log E[exp(t·loss)]."""

    shares: Floats
    risk: float
    log_total: float


class _Rows:
    """The residuals of the rows themselves."""

    def __init__(self, risks: SquaredRisks) -> None:
        rows = risks.table.rows()
        values, self.masses = rows.values, rows.side.get("weight", 1.0) / risks.counts.sum()
        self.design = risks.whitening.design(values[:, :-1])
        self.target = (values[:, -1] - risks.target_mean) / risks.target_sd

    def move_to(self, weights: Floats) -> float:
        """Take the residuals of `weights`, and return the largest t worth trying."""
        self.residuals = self.target - self.design @ weights
        self.losses = self.residuals**2
        return 1e6 / (self.losses.max() + 1e-30)

    def tilt(self, t: float) -> _Tilt:
        largest = self.losses.max()
        shares = self.masses * np.exp(t * (self.losses - largest))
        total = shares.sum()
        shares /= total
        return _Tilt(shares, shares @ self.losses, t * largest + np.log(total))

    def gradient(self, t: float, tilt: _Tilt) -> Floats:
        return -2 * (tilt.shares * self.residuals) @ self.design


class _Gaussians:
    """Residuals that are Gaussian in each environment, and stay so under the tilt."""

    def __init__(self, risks: SquaredRisks) -> None:
        self.risks = risks

    def move_to(self, weights: Floats) -> float:
        residual = np.append(-weights[1:], 1)
        self.crosses = self.risks.covariances @ residual
        self.means = self.risks.means @ residual - weights[0]
        self.variances = np.maximum(self.crosses @ residual, 0)
        return (1 - 1e-12) / (2 * self.variances.max() + 1e-6 * np.max(self.means**2) + 1e-30)

    def tilt(self, t: float) -> _Tilt:
        stretch = 1 / (1 - 2 * t * self.variances)
        logs = np.log(self.risks.shares * np.sqrt(stretch)) + t * stretch * self.means**2
        log_total = np.logaddexp.reduce(logs)
        shares = np.exp(logs - log_total)
        return _Tilt(shares, shares @ (stretch * self.variances + (stretch * self.means) ** 2), log_total)

    def gradient(self, t: float, tilt: _Tilt) -> Floats:
        stretch = 1 / (1 - 2 * t * self.variances)
        means = stretch * self.means
        crosses = (tilt.shares * (stretch + 2 * t * means**2)) @ self.crosses[:, :-1]
        return -2 * np.append(tilt.shares @ means, (tilt.shares * means) @ self.risks.means[:, :-1] + crosses)


def solve_kl(risks: SquaredRisks, radius: float = 0.1) -> LinearFit:
    """Minimise the largest mean squared error over all P with KL(P ‖ training data) ≤ radius."""
    radius = check_number("radius", radius)
    has_rows, weights = risks.table.has_rows, risks.minimise()
    if has_rows and radius > 0 and radius >= (limit := np.log(risks.counts.sum())):
        raise InputError(
            f"radius must be below log(rows) = {limit:.3g}, at which all weight can go to one sample."
        )
    worst, converged = max(risks.shares @ risks.values(weights), 0), True
    if radius > 0 and worst > 1e-14:
        residuals, scale = _Rows(risks) if has_rows else _Gaussians(risks), np.sqrt(worst)

        # In units of ERM's error, the tolerances suit any signal-to-noise ratio.
        def objective(step: Floats) -> tuple[float, Floats]:
            risk, gradient = _worst_risk(residuals, weights + scale * step, radius)
            return risk / scale**2, gradient / scale

        options = {"ftol": 1e-14, "gtol": 1e-7, "maxcor": 30}
        found = minimize(objective, 0 * weights, jac=True, method="L-BFGS-B", options=options)
        weights, worst, converged = weights + scale * found.x, found.fun * worst, found.status != 1
    details, notes = {"worst_risk": worst * risks.unit}, [] if has_rows else [_GAUSSIAN_NOTE]
    return risks.fit("KL-robust", weights, details=details, notes=notes, converged=converged)


def _worst_risk(residuals: _Rows | _Gaussians, weights: Floats, radius: float) -> tuple[float, Floats]:
    def overshoot(log_t: float) -> float:
        tilt = residuals.tilt(np.exp(log_t))
        return np.exp(log_t) * tilt.risk - tilt.log_total - radius

    log_t = np.log(residuals.move_to(weights))
    if overshoot(log_t) > 0:
        log_t = brentq(overshoot, log_t - 50, log_t, xtol=1e-10)
    t = np.exp(log_t)
    tilt = residuals.tilt(t)
    return (tilt.log_total + radius) / t, residuals.gradient(t, tilt)
