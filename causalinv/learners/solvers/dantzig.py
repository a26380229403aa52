"""The causal Dantzig estimator: coefficients under which E[x·residual] is the same in every environment.

With the design (1, z), each environment gives the conditions b_e − G_e·v = (0, c), for one unknown c that
holds the confounding. They are weighed by about G_e⁻¹, and solved in the limited-information way, which,
unlike least squares on the conditions, does not drift towards ERM as environments are added.
"""

from typing import Any

import numpy as np
from scipy.special import chdtrc, chdtri

from causalinv._support.arrays import Floats
from causalinv._support.parameters import check_level
from causalinv.core.hansen import hansen_j
from causalinv.core.precision import RANK_TOLERANCE
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import SquaredRisks

# Keeps the weights finite where a column is constant in an environment.
_WEIGHT_RIDGE = 1e-3
# The level of the tests that decide "not identified" and "model rejected".
_VERDICT_LEVEL = 0.01
# A direction this many times above Gaussian noise is not worth a pass over the rows.
_CLEARLY_STRONG = 100
# At most this share of a direction's strength is taken for noise, or a wrong model throws the fit far out.
_MOST_NOISE = 0.75


def solve_dantzig(risks: SquaredRisks, alpha: float = 0.05) -> LinearFit:
    """Estimate the causal coefficients under hidden confounding, with intervals of coverage 1 − alpha."""
    check_level(alpha)
    conditions = _Conditions(risks)
    weights, bread, unmoved = conditions.solve(conditions.noise_floor(), _MOST_NOISE)
    if risks.is_brief:
        return risks.fit("Causal Dantzig", weights)
    noise = conditions.noise(np.append(-weights, 1))

    to_coef = risks.whitening.basis * risks.target_sd
    influences = to_coef @ bread[1:] @ conditions.instruments
    variances = 1 / risks.sizes @ np.vecdot(influences @ noise, influences)
    stderr = np.where(risks.whitening.depends_on(unmoved[1:]), np.inf, np.sqrt(np.maximum(variances, 0)))
    # The test asks whether any coefficients fit, so it moves along weakly identified directions too.
    closest = conditions.solve(RANK_TOLERANCE)[0] if unmoved.size else weights
    pvalue = conditions.pvalue(closest, conditions.noise(np.append(-closest, 1)) if unmoved.size else noise)
    is_identified = bool(np.isfinite(stderr).all())
    details = {"identified": is_identified, "pvalue": pvalue, "model_rejected": pvalue < _VERDICT_LEVEL}
    fit = risks.fit("Causal Dantzig", weights, details=details, notes=_notes(risks, details))
    return fit.with_intervals(stderr, alpha)


class _Conditions:
    """The conditions as matrices on u = (−v, 1), with the best c taken out: they hold when gaps_e·u = 0."""

    def __init__(self, risks: SquaredRisks) -> None:
        self.risks = risks
        self.products = np.concatenate([risks.second_moments, risks.cross_moments[:, :, None]], axis=2)
        inverses = np.linalg.inv(risks.second_moments + _WEIGHT_RIDGE * np.eye(risks.dimension))
        self.metrics = risks.shares[:, None, None] * inverses
        self.gaps = _without_confounding(self.products, self.metrics)
        weighted = self.gaps.mT @ self.metrics
        self.form, self.instruments = (weighted @ self.gaps).sum(axis=0), weighted[:, :-1]
        self.freedom = risks.dimension * (len(risks.counts) - 1)

    def solve(self, weakest: float, most_noise: float = 1.0) -> tuple[Floats, Floats, Floats]:
        """The weights, the inverse of the conditions' slope, and the directions left open as too weak."""
        strengths, axes = np.linalg.eigh(self.form[:-1, :-1])
        is_moved = strengths > weakest
        is_moved[-1] = True  # The mean residual always fixes one direction: the intercept's.
        moved, unmoved = axes[:, is_moved], axes[:, ~is_moved]

        # Minimise the conditions over the risk, which a step from ERM raises by its squared length.
        pooled = self.risks.minimise()
        span = np.column_stack([np.vstack([-moved, np.zeros(moved.shape[1])]), np.append(-pooled, 1)])
        form, floor = span.T @ self.form @ span, self.risks.shares @ self.risks.values(pooled)
        units = np.append(np.ones(moved.shape[1]), np.sqrt(max(floor, 1e-14)))
        lowest = np.linalg.eigvalsh(form / units / units[:, None])[0]
        lowest = np.clip(lowest, 0, most_noise * strengths[is_moved].min())
        inverse = np.linalg.pinv(form[:-1, :-1] - lowest * np.eye(moved.shape[1]), hermitian=True)
        return pooled - moved @ inverse @ form[:-1, -1], moved @ inverse @ moved.T, unmoved

    def pvalue(self, weights: Floats, noise: Floats) -> float:
        """Test that the conditions can all hold, by Hansen's J."""
        residual, risks = np.append(-weights, 1), self.risks
        if risks.table.moments.is_population:
            return float(residual @ self.form @ residual < RANK_TOLERANCE)
        # Noise is measured about the conditions' own value, which keeps small environments from rejecting.
        misses = self.gaps @ residual
        spreads = noise + misses[:, :, None] * misses[:, None, :] + 1e-12 * np.eye(risks.dimension)
        spreads /= risks.sizes[:, None, None]
        confounding = np.broadcast_to(np.eye(risks.dimension)[:, 1:], (*misses.shape, risks.dimension - 1))
        statistic = hansen_j(misses, np.concatenate([risks.second_moments, confounding], axis=2), spreads)
        freedom = self.freedom + 1 - risks.dimension
        return float(chdtrc(freedom, statistic)) if freedom > 0 else 1.0

    def noise_floor(self) -> float:
        """The strength that sampling alone would give a direction which no environment moves."""
        if self.risks.table.moments.is_population or not self.freedom:
            return RANK_TOLERANCE
        # Of each environment's conditions, one is a variance, which is twice as noisy as a covariance.
        inflation = 1 + 1 / self.risks.dimension
        floor = chdtri(self.freedom, _VERDICT_LEVEL) / self.risks.sizes.sum()
        strengths, axes = np.linalg.eigh(self.form[:-1, :-1])
        if self.risks.table.has_rows and strengths[0] < _CLEARLY_STRONG * floor:
            # Heavy tails are noisier still.
            measured = np.vdot(self.metrics, self.noise(np.append(axes[:, 0], 0))) / self.risks.dimension
            inflation = max(inflation, float(measured))
        return inflation * floor

    def noise(self, u: Floats) -> Floats:
        """Each environment's covariance of (1, z)·(1, z, y)'u: from the rows, or as if they were Gaussian."""
        risks = self.risks
        if risks.table.moments.is_population:
            return np.zeros_like(risks.second_moments)
        products = self.products @ u
        squares = products[:, :, None] * products[:, None, :]
        if risks.table.has_rows:
            return risks.score_scatters(-u[:-1], u[-1]) / risks.counts[:, None, None] - squares
        sizes = products @ u[:-1] + u[-1] * (risks.cross_moments @ u[:-1] + u[-1] * risks.target_moments)
        of_means = risks.second_moments[:, 0] * products[:, :1]
        mean_squares = of_means[:, :, None] * of_means[:, None, :]
        return sizes[:, None, None] * risks.second_moments + squares - 2 * mean_squares


def _without_confounding(products: Floats, metrics: Floats) -> Floats:
    """Subtract from each environment's E[z·(1, z, y)'] their weighted average, which estimates c."""
    total = metrics[:, 1:, 1:].sum(axis=0)
    gaps = products.copy()
    gaps[:, 1:] -= np.linalg.solve(total, (metrics[:, 1:] @ products).sum(axis=0))
    return gaps


def _notes(risks: SquaredRisks, details: dict[str, Any]) -> list[str]:
    notes = []
    if not details["identified"]:
        notes.append(
            "Not identified: the environments do not move every direction of the predictors. The others "
            "are fitted by least squares, and a coefficient that depends on them has no finite interval."
        )
    if details["model_rejected"]:
        pvalue = f"p = {details['pvalue']:.2g}" if details["pvalue"] >= 1e-12 else "p < 1e-12"
        notes.append(
            f"Model rejected ({pvalue}): the environments do more than shift the "
            "predictors, so these coefficients and intervals need not be causal."
        )
    if not (risks.table.has_rows or risks.table.moments.is_population):
        notes.append("Moments hold no rows, so the intervals take each environment to be Gaussian.")
    return notes
