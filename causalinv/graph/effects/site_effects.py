"""Effects within environments: their common value, each environment's own, and whether those differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtri, expit, fdtrc, logit, stdtrit

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv.core.least_squares import pseudo_inverse
from causalinv.core.own_intercepts import fit_own_intercepts
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales, sample_sizes
from causalinv.core.table import Table
from causalinv.core.units import DESIGN, Units

# Past so many cells, a logistic or Poisson regression is not refitted.
_MOST_CELLS = 20_000_000
_MOST_STEPS = 12


class _GlmRows(NamedTuple):
    """A fit to rows: its columns (p, rows), and each row's outcome, linear predictor and weight."""

    design: Floats
    outcomes: Floats
    scores: Floats
    bounds: Ints
    family: str
    weights: Floats | float = 1.0

    @property
    def is_count(self) -> bool:
        return self.family == "count"

    def fitted(self) -> tuple[Floats, Floats]:
        """Each row's mean, and the variance that the model gives it."""
        if self.family == "continuous":
            return self.scores, np.ones_like(self.scores)
        means = np.exp(self.scores) if self.is_count else expit(self.scores)
        return means, np.maximum(means if self.is_count else means * (1 - means), 1e-12)

    def working(self) -> tuple[Floats, Floats]:
        """The weighted least squares of the next Newton step: each environment's means and scatter."""
        (fitted, variances), starts = self.fitted(), self.bounds[:-1]
        values = np.vstack([self.design, self.scores + (self.outcomes - fitted) / variances])
        weights = variances * self.weights
        means = np.add.reduceat(values * weights, starts, axis=1) / np.add.reduceat(weights, starts)
        values = (values - np.repeat(means, np.diff(self.bounds), axis=1)) * np.sqrt(weights)
        return means.T, np.array([part @ part.T for part in np.split(values, starts[1:], axis=1)])

    def moved(self, means: Floats, slopes: Floats) -> tuple[Self, Floats]:
        """After that step, to each environment's `slopes`. Second, how far each environment had to go."""
        sizes, levels = np.diff(self.bounds), means[:, -1] - np.vecdot(means[:, :-1], slopes)
        aims = np.repeat(levels, sizes) + np.sum(np.repeat(slopes.T, sizes, axis=1) * self.design, axis=0)
        longest = np.maximum.reduceat(np.abs(aims - self.scores), self.bounds[:-1])
        # Far from the answer, Newton's method overshoots.
        damping = 1 if self.family == "continuous" else np.repeat(np.maximum(longest / 3, 1), sizes)
        return self._replace(scores=self.scores + (aims - self.scores) / damping), longest


class _Fit(NamedTuple):
    """Slopes, their variances per unit of noise (NaN if undetermined), and what the residuals hold."""

    slopes: Floats
    variances: Floats
    rss: float
    freedom: float


@dataclass(frozen=True, eq=False)
class SiteRegression:
    """The target's regression on some columns and an intercept for each environment.

    Its methods are about column j. The other columns always have one slope for all environments.

    Attributes
    ----------
    scatters
        By environment, over the standardised columns and, last, the target or a GLM's working response.
    units
        What turns each column's slope into the user's units.
    sandwich
        For dependent or weighted rows: the common fit, with the variances that its independent units show.
        They are NaN for a column that the dependence does not concern.
    contrasts
        The same, with the variances by which environments are compared.
    """

    scatters: Floats
    units: Floats
    rows: float
    glm: _GlmRows | None = None
    sandwich: _Fit | None = None
    contrasts: _Fit | None = None

    @classmethod
    def of(cls, table: Table, columns: Sequence[int], family: str) -> Self | None:
        """None if this family has no single slope, or needs rows that are not at hand."""
        moments, chosen, is_count = table.moments, [*columns, -1], family == "count"
        scales, sizes = pooled_scales(moments)[chosen], sample_sizes(moments)
        if family == "continuous" and not (table.has_design and table.has_rows):
            scatters = moments.covariances[:, chosen][:, :, chosen] * sizes[:, None, None]
            return cls(scatters / np.outer(scales, scales), scales[-1] / scales[:-1], sizes.sum())
        is_too_large = sizes.sum() * len(moments.columns) > _MOST_CELLS and not table.has_design
        if family not in ("continuous", "binary", "count") or not table.has_rows or is_too_large:
            return None
        rows = table.rows()
        order, bounds = np.argsort(rows.codes, kind="stable"), np.cumsum([0, *np.bincount(rows.codes)])
        values = rows.values[:, chosen][order].T
        design = (values[:-1] - moments.pooled.means[0, columns, None]) / scales[:-1, None]
        if family == "continuous":
            outcomes = (values[-1] - moments.pooled.means[0, -1]) / scales[-1]
            start = _GlmRows(design, outcomes, outcomes, bounds, family)
            return cls._for_design(table, order, start, scales[-1] / scales[:-1])
        outcomes = values[-1] if is_count else 1.0 * (values[-1] > values[-1].min())
        means = np.maximum(
            fit_own_intercepts(design, outcomes[None], bounds, is_count=is_count).means[0], 1e-12
        )
        scores = np.log(means) if is_count else logit(np.minimum(means, 1 - 1e-12))
        glm = _GlmRows(design, outcomes, scores, bounds, family)
        if table.has_design or "exposure" in table.side:
            return cls._for_design(table, order, glm, 1 / scales[:-1])
        return cls(glm.working()[1], 1 / scales[:-1], sizes.sum(), glm)

    @classmethod
    def _for_design(cls, table: Table, order: Ints, glm: _GlmRows, units: Floats) -> Self:
        """Go on from `glm` with the rows' weights and exposure. A rate weighs as much as its exposure."""
        rows = table.rows().take(order)
        sizes, ones = np.diff(glm.bounds), np.ones(len(rows.codes))
        exposure, weights = rows.side.get("exposure", ones), rows.side.get("weight", ones)
        glm = glm._replace(outcomes=glm.outcomes / exposure, weights=weights * exposure)
        glm = glm._replace(scores=glm.scores - np.log(exposure))
        for _ in range(4 * _MOST_STEPS):
            (means, scatters), before = glm.working(), glm.scores
            fit = cls(scatters, units, len(ones))._solve(scatters.sum(axis=0))
            glm = glm.moved(means, np.tile(fit.slopes, (len(means), 1)))[0]
            if np.abs((glm.scores - before) * glm.fitted()[1]).max() < 1e-9:
                break
        inverse = pseudo_inverse(scatters.sum(axis=0)[:-1, :-1])
        levers = (glm.design.T - means[rows.codes, :-1]) @ inverse
        residuals = ((glm.outcomes - glm.fitted()[0]) * exposure)[:, None]
        scores, fitted = levers * residuals, len(ones) - round(fit.freedom)

        def shown_by(independent: Units) -> _Fit:
            variances = np.diag(independent.covariance(scores, fitted))
            return fit._replace(variances=variances + 0 * fit.variances, freedom=independent.freedom)

        sandwich = contrasts = None
        if (independent := Units.of(replace(table, own_intercepts=True), order)) is not None:
            sandwich = contrasts = shown_by(independent)
            if not table.side.keys() & DESIGN:
                sandwich.variances[_is_shuffled(levers, independent)] = np.nan
            leverages = np.vecdot(inverse @ scatters[:, :-1, :-1], inverse)
            if between := independent.between_series(scores, residuals, leverages):
                contrasts = fit._replace(variances=between[0] + 0 * sandwich.variances, freedom=between[1])
        if table.environments_are_clusters:
            sandwich = shown_by(Units(replace(rows, side={**rows.side, "cluster": rows.codes.astype(float)})))
        # An environment's own slope is no surer for its rows' weighing more than those of the others.
        glm = glm._replace(weights=glm.weights * np.repeat(sizes / np.bincount(rows.codes, weights), sizes))
        kept = None if glm.family == "continuous" else glm
        return cls(glm.working()[1], units, len(ones), kept, sandwich, contrasts)

    def common(self, j: int, alpha: float) -> tuple[float, float, float]:
        """The slope, and the two ends of its interval."""
        fit = self._solve(self.scatters.sum(axis=0))
        fit = fit if self.sandwich is None else fit._replace(slopes=self.sandwich.slopes)
        effect, low, high = self._intervals(fit, j, alpha, self.sandwich)[j]
        return float(effect), float(low), float(high)

    def heterogeneity(self, j: int) -> float:
        """The p-value of the slope's being the same everywhere: by the F test, or a GLM's score test."""
        common, own = self._solve(self.scatters.sum(axis=0)), self._separate(self.scatters, j)[0]
        if (added := common.freedom - own.freedom) <= 0 or own.freedom <= 0 or np.isnan(common.variances[j]):
            return np.nan
        noise, freedom = self._noise(own, j, self.contrasts)
        noise = max(noise, self._noise(own, j, None)[0])
        return float(fdtrc(added, freedom, max(common.rss - own.rss, 0) / added / noise))

    def by_environment(self, j: int, alpha: float) -> Floats:
        """Each environment's own slope and interval, shape (K, 3). NaN where the data give no finite one."""
        fit, glm = self._separate(self.scatters, j)[0], self.glm
        for _ in range(_MOST_STEPS):
            if glm is None:
                break
            (means, scatters), before = glm.working(), fit.slopes
            fit, others = self._separate(scatters, j)
            slopes = np.insert(np.tile(others, (len(means), 1)), j, fit.slopes, axis=1)
            glm, longest = glm.moved(means, slopes)
            if (longest[np.isfinite(fit.variances)] < 1e-4).all():
                break
        else:  # a slope that is still moving is on its way to infinity, as when one arm has no events
            fit.variances[np.abs(fit.slopes - before) > 0.01] = np.nan
        return self._intervals(fit, j, alpha, self.contrasts)

    def _solve(self, scatter: Floats, spent: int = 0) -> _Fit:
        gram, crosses = scatter[:-1, :-1], scatter[:-1, -1]
        inverse = pseudo_inverse(gram)
        shares = np.diag(inverse @ gram)
        is_determined = (shares > 1 - 1e-6) & (np.diag(gram) > RANK_TOLERANCE)
        return _Fit(
            inverse @ crosses,
            np.where(is_determined, np.diag(inverse), np.nan),
            scatter[-1, -1] - crosses @ inverse @ crosses,
            self.rows - len(self.scatters) - round(shares.sum()) - spent,
        )

    def _separate(self, scatters: Floats, j: int) -> tuple[_Fit, Floats]:
        """The fit with a slope of column j for each environment, and the other columns' slopes in it."""
        others, spreads = np.delete(np.arange(scatters.shape[1]), j), scatters[:, j, j]
        varies = spreads > 1e-8 * spreads.sum() + RANK_TOLERANCE
        spreads = np.where(varies, spreads, np.inf)
        # Take the column out of each environment alone, fit the others to what is left, and put it back.
        links = scatters[:, j, others] / spreads[:, None]
        left = scatters.sum(axis=0)[np.ix_(others, others)] - links.T @ scatters[:, j, others]
        rest, levers = self._solve(left, int(varies.sum())), links[:, :-1]
        variances = 1 / spreads + np.sum(levers @ pseudo_inverse(left[:-1, :-1]) * levers, axis=1)
        slopes = links[:, -1] - levers @ rest.slopes
        return rest._replace(slopes=slopes, variances=np.where(varies, variances, np.nan)), rest.slopes

    def _noise(self, fit: _Fit, j: int, shown: _Fit | None) -> tuple[float, float]:
        """Its variance and degrees of freedom. Counts may vary more than Poisson's law allows."""
        if shown is not None and not np.isnan(shown.variances[j]):
            return shown.variances[j] / self._solve(self.scatters.sum(axis=0)).variances[j], shown.freedom
        if self.glm is not None and not self.glm.is_count:
            return 1.0, 1e9
        return max(fit.rss / max(fit.freedom, 1), RANK_TOLERANCE if self.glm is None else 1.0), fit.freedom

    def _intervals(self, fit: _Fit, j: int, alpha: float, shown: _Fit | None) -> Floats:
        noise, freedom = self._noise(fit, j, shown)
        reach = stdtrit(freedom, 1 - alpha / 2) * np.sqrt(fit.variances * noise)
        return (fit.slopes[:, None] + np.outer(reach, [0, -1, 1])) * self.units[j]


def _is_shuffled(columns: Floats, independent: Units) -> Bools:
    """Whether each column shows no likeness among neighbouring rows, as a randomised arm shows none.

    However alike the neighbours' noise is, it then adds nothing to the variance of the column's slope.
    """
    products, freedom = columns[1:] * columns[:-1], independent.contrast_freedom
    is_unlike_next = products.sum(axis=0) <= 1.645 * np.sqrt(np.square(products).sum(axis=0))
    return is_unlike_next & (independent.effects(columns, pooled=True) <= chdtri(freedom, 0.05) / freedom)
