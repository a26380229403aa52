"""Tests of invariance for binary, multiclass and count targets."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from causalinv._support.arrays import Floats, Ints
from causalinv._support.compiling import hot
from causalinv._support.errors import InputError, quote
from causalinv.core.precision import pooled_scales
from causalinv.core.table import Table
from causalinv.icp.fits import Scores, SetFit
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.invariance.glm_fit import Glm, GlmFit
from causalinv.icp.invariance.own_intercepts import OwnInterceptsGlm, without_intercepts
from causalinv.icp.invariance.scores import chi_squared_tail, disagreement, grams, scores, standard_errors
from causalinv.icp.invariance.sorted_rows import with_intercept

MODELS = {"binary": "logistic", "multiclass": "multinomial logistic", "count": "log-linear count"}
# A deviance this small means that one rule gives the target in all environments, as under separation.
SEPARATED = 1e-3


class GlmTest(InvarianceTest):
    """Test that one GLM holds in every environment.

    ``robust`` and ``mean`` are one score test (Rao, 1948). With r = y − μ from the pooled fit,
    environment e has the score Σ xr, whose covariance is taken as Σ xx'(v + r²)/2, for v the model's
    variance. The model alone would be fooled by one surprising outcome, and the residuals alone by a small
    environment with none. The p-value is twice the smaller of those for the intercepts and for the slopes.

    ``classic`` is Welch's test on r, for each environment against the rest.
    """

    has_residuals = has_slopes = True

    def __init__(self, table: Table, name: str, family: str) -> None:
        if name == "ks":
            raise InputError(
                f"The ks test needs a continuous target, and {quote(table.target)} is {family}. "
                'Use test="robust".'
            )
        if name == "classic" and table.own_intercepts:
            raise InputError(
                f"The classic test compares only the levels of a {family} target, and own intercepts leave "
                "those free. Use the robust test."
            )
        super().__init__(table, name, family)
        self.has_scores = name != "classic" and family != "multiclass"
        self._glm = (OwnInterceptsGlm if table.own_intercepts else Glm)(table, family)
        self._scales = pooled_scales(table.moments)

    @property
    def description(self) -> str:
        return f"the {self.name} test on a {MODELS[self.family]} model"

    def __call__(self, columns: Sequence[int]) -> SetFit:
        fit = self._glm.fit(columns)
        chosen, rows = with_intercept(columns), self._glm.rows
        residuals = self._glm.outcomes - fit.means
        count = len(rows.target)
        spreads = self._spreads(chosen, fit, residuals) if self._glm.is_count else None
        if fit.deviance < SEPARATED:
            pvalue = 1.0
        elif self.name == "classic":
            pvalue = _welch(residuals, rows.bounds)
        else:
            pvalue = self._score_test(chosen, fit, residuals, spreads)
        if self.family == "multiclass":
            return SetFit(pvalue, fit.deviance / count)
        if spreads is not None and self.table.own_intercepts:
            spreads = self._sums(chosen, fit, residuals, spreads)[2]
        errors = standard_errors(fit.information, float(count), None if spreads is None else spreads.sum(0))
        scales = self._scales[chosen[1:] - 1]
        return SetFit(pvalue, fit.deviance / count, fit.weights[1:] / scales, errors[1:] / scales)

    def residuals(self, columns: Sequence[int]) -> Floats:
        """y − μ, shape (outputs, rows), in the table's order. A multiclass target has an output per class."""
        residuals = self._glm.outcomes - self._glm.fit(columns).means
        return self._glm.rows.unsort(with_first_class(residuals))

    def scores(self, columns: Sequence[int]) -> Scores:
        fit, everything = self._glm.fit(columns), np.arange(len(self._scales))
        residuals, weights = self._glm.outcomes - fit.means, np.zeros(len(everything))
        weights[with_intercept(columns)] = fit.weights
        spreads = self._spreads(everything, fit, residuals) if self._glm.is_count else None
        return Scores(weights, *self._sums(everything, fit, residuals, spreads), "two statistics")

    def _sums(
        self, chosen: Ints, fit: GlmFit, residuals: Floats, spreads: Floats | None
    ) -> tuple[Floats, Floats, Floats]:
        design, _, bounds, _ = self._glm.rows
        slopes = grams(design, chosen, fit.means, fit.means, 0.0 if self._glm.is_count else -1.0, bounds)
        if spreads is None:
            spreads = (slopes + grams(design, chosen, np.zeros_like(residuals), residuals, 1.0, bounds)) / 2
        totals = scores(design, chosen, residuals, bounds)
        if not self.table.own_intercepts:
            return totals, slopes, spreads
        lever = without_intercepts(slopes, outputs := len(residuals))
        slopes, spreads = lever @ slopes @ lever.mT, lever @ spreads @ lever.mT
        for part in (slopes, spreads):
            part[:, :outputs, outputs:] = part[:, outputs:, :outputs] = 0
            # Round-off can leave less than nothing of a column that is constant within the environment.
            np.einsum("eii->ei", part)[...] = np.maximum(np.einsum("eii->ei", part), 0)
        return (lever @ totals[..., None])[..., 0], slopes, spreads

    def _score_test(self, chosen: Ints, fit: GlmFit, residuals: Floats, spreads: Floats | None) -> float:
        totals, slopes, spreads = self._sums(chosen, fit, residuals, spreads)
        whole, of_slopes = disagreement(slopes, spreads, totals, len(residuals), float(residuals.shape[1]))
        parts = [of_slopes] if self.table.own_intercepts else [whole - of_slopes, of_slopes]
        pvalues = [chi_squared_tail(*part) for part in parts if part[1] > 0]
        return min(1.0, len(pvalues) * min(pvalues)) if pvalues else 1.0

    def _spreads(self, chosen: Ints, fit: GlmFit, residuals: Floats) -> Floats:
        """The scores' covariances for counts, which may be overdispersed, in some environments more."""
        design, _, bounds, _ = self._glm.rows
        squares = residuals[0] ** 2
        variances = _count_variances(fit.means[0], squares)
        excess = np.add.reduceat(squares, bounds[:-1]) / np.add.reduceat(variances, bounds[:-1])
        variances *= np.repeat(np.maximum(excess, 1.0), np.diff(bounds))
        return grams(design, chosen, variances[None], residuals, 1.0, bounds) / 2


def _count_variances(means: Floats, squares: Floats) -> Floats:
    """Fit v = aμ + bμ², with a, b ≥ 0, which covers quasi-Poisson and negative binomial counts."""
    means = np.maximum(means, 1e-12)
    # These weights keep one count where almost none is expected from deciding the fit.
    weights = means / (1 + means)
    weights /= weights.sum()
    ratios, centre = squares / means, weights @ means
    level, gaps = weights @ ratios, means - centre
    trend = weights @ (gaps * ratios) / (weights @ gaps**2 + 1e-12 * centre**2)
    trend = np.clip(trend, 0.0, level / centre)
    return np.maximum(means * (level + trend * gaps), 1e-300)


def with_first_class(residuals: Floats) -> Floats:
    return residuals if len(residuals) == 1 else np.vstack([-residuals.sum(axis=0), residuals])


def _welch(residuals: Floats, bounds: Ints) -> float:
    """Each environment's mean residual against the rest's, with R's factor of K − 1, for every class."""
    residuals = with_first_class(residuals)
    sums, squares = (np.add.reduceat(values, bounds[:-1], axis=1) for values in (residuals, residuals**2))
    _welch_statistics(sums, squares, bounds)
    return min(1.0, 2 * float(stdtr(squares, sums).min()) * len(residuals) * max(len(bounds) - 2, 1))


@hot
def _welch_statistics(sums: Floats, squares: Floats, bounds: Ints) -> None:
    """Turn each environment's `sums` into −|t|, and its `squares` into degrees of freedom."""
    for a in range(len(sums)):
        total = total_square = 0.0
        for e in range(len(bounds) - 1):
            total, total_square = total + sums[a, e], total_square + squares[a, e]
        for e in range(len(bounds) - 1):
            rows = bounds[e + 1] - bounds[e]
            others = bounds[-1] - rows
            mean, rest = sums[a, e] / rows, (total - sums[a, e]) / others
            # Constant residuals would give 0 / 0.
            error = max(squares[a, e] / rows - mean**2, 1e-24) / (rows - 1)
            rest_error = max((total_square - squares[a, e]) / others - rest**2, 1e-24) / (others - 1)
            squares[a, e] = (error + rest_error) ** 2 / (error**2 / (rows - 1) + rest_error**2 / (others - 1))
            sums[a, e] = -abs(mean - rest) / (error + rest_error) ** 0.5
            if rows < 2 or others < 2:
                sums[a, e], squares[a, e] = 0.0, 1.0
