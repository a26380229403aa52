"""Tests of invariance for rows that are clustered, in a time series, weighted or of unequal exposure."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import ndtri, stdtr, xlogy

from causalinv._support.arrays import Floats, Ints
from causalinv.core.glm import LINEAR, LOG, LOGISTIC, Regression, information, regress, row_scores
from causalinv.core.least_squares import pseudo_inverse
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales
from causalinv.core.table import Table
from causalinv.core.units import Comparison, Units
from causalinv.icp.fits import Scores, SetFit
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.invariance.glm import MODELS, SEPARATED, with_first_class
from causalinv.icp.invariance.glm_fit import outcomes_of
from causalinv.icp.invariance.own_intercepts import without_intercepts
from causalinv.icp.invariance.sorted_rows import sort_rows, with_intercept

# In the comparison of variances, a squared residual counts as at most so many variances.
_LARGEST_SQUARE = 9.0


class DependentTest(InvarianceTest):
    """The ``robust`` and ``mean`` tests as score tests, with each part divided by its own design effect.

    The parts compare the environments' intercepts, their slopes and, under ``robust`` with a continuous
    target, their variances. The p-value is the least of theirs, times their number. See `core.units`.
    """

    has_residuals, has_slopes, batch_size, most_listed = True, True, 64, 10

    def __init__(self, table: Table, name: str, family: str) -> None:
        super().__init__(table, name, family)
        self.has_scores = family != "multiclass"
        self._link = {"continuous": LINEAR, "count": LOG}.get(family, LOGISTIC)
        rows, self._scales = table.rows(), pooled_scales(table.moments)
        self._sorted = sort_rows(rows, table.moments)
        rows, target = rows.take(self._sorted.order), self._sorted.target
        self._units = Units.of(table, self._sorted.order) or Units(rows, width=len(self._scales))
        self._design, self._codes = np.ascontiguousarray(self._sorted.design.T), rows.codes
        self._exposure = rows.side.get("exposure")
        self._leverages = self._units.leverages(self._design)
        if self._link == LINEAR:
            self._targets = (target - table.moments.pooled.means[0, -1])[:, None] / self._scales[-1]
        else:
            self._targets, self._scales[-1] = outcomes_of(target, table.target, family == "count").T, 1.0
        self._least_loss = 0.0
        if self._link == LOG:
            self._least_loss = (
                self._units.weights @ (self._targets - xlogy(self._targets, self._targets))[:, 0]
            )

    @property
    def description(self) -> str:
        return f"the {self.name} test on a {MODELS.get(self.family, 'linear')} model{allowing(self.table)}"

    def __call__(self, columns: Sequence[int]) -> SetFit:
        chosen = with_intercept(columns)
        design, fit = self._fit(chosen)
        residuals, rows = self._targets - fit.means, len(design)
        deviance = 2 * max(fit.loss - self._least_loss, 0.0)
        is_exact = deviance < (RANK_TOLERANCE * rows if self._link == LINEAR else SEPARATED)
        parts = [] if is_exact else self._parts(chosen, fit)
        pvalue = min(1.0, len(parts) * min(part.pvalue for part in parts)) if parts else 1.0
        risk = deviance / rows * self._scales[-1] ** 2
        if self.family == "multiclass":
            return SetFit(pvalue, risk)
        inverse, own = pseudo_inverse(fit.information), slice(len(fit.coef) - len(columns), None)
        errors = np.sqrt(np.diag(self._units.covariance(design * residuals @ inverse[:, own], len(inverse))))
        errors *= self._units.student_ratio()
        errors[np.vecdot(inverse, fit.information)[own] < 1 - 1e-6] = np.inf
        units = self._scales[-1] / self._scales[chosen[1:] - 1]
        return SetFit(pvalue, risk, fit.coef[own, 0] * units, errors * units)

    def residuals(self, columns: Sequence[int]) -> Floats:
        residuals = (self._targets - self._fit(with_intercept(columns))[1].means).T * self._scales[-1]
        return self._sorted.unsort(with_first_class(residuals))

    def scores(self, columns: Sequence[int]) -> Scores:
        chosen, unit = with_intercept(columns), self._scales[-1]
        fit, weights = self._fit(chosen)[1], np.zeros(self._design.shape[1])
        residuals = self._targets - fit.means
        weights[chosen] = fit.coef[-len(chosen) :, 0]
        slopes, spreads = self._sums(self._design, fit.means, residuals)
        by_row = self._design * residuals * self._units.weights[:, None]
        totals = np.add.reduceat(by_row, self._sorted.bounds[:-1])
        if self.table.own_intercepts:
            lever = without_intercepts(slopes, 1)
            slopes, spreads = lever @ slopes @ lever.mT, lever @ spreads @ lever.mT
        widening = max((part.widening for part in self._parts(chosen, fit)), default=1.0)
        return Scores(weights * unit, totals * unit, slopes, spreads * widening * unit**2, "two statistics")

    def _fit(self, chosen: Ints) -> tuple[Floats, Regression]:
        design = self._design[:, chosen]
        if self.table.own_intercepts:
            design = np.hstack([self._codes[:, None] == np.arange(self._codes[-1] + 1), design[:, 1:]])
        return design, regress(design, self._targets, self._link, self._units.weights, self._exposure)

    def _parts(self, chosen: Ints, fit: Regression) -> list[Comparison]:
        design, residuals, units = self._design[:, chosen], self._targets - fit.means, self._units
        leverage, sums = self._leverages[chosen].sum(), self._sums(design, fit.means, residuals)
        parts = list(units.compare(row_scores(design, residuals), *sums, residuals, leverage))
        parts = parts[self.table.own_intercepts :]
        if self.compares_variances:
            squares = residuals**2 / max(np.average(residuals[:, 0] ** 2, weights=units.weights), 1e-300)
            squares = np.minimum(squares, _LARGEST_SQUARE)
            masses = np.bincount(self._codes, units.weights).astype(float)[:, None, None]
            spreads = np.bincount(self._codes, units.weights**2)[:, None, None] * max(squares.var(), 0.5)
            parts.append(units.compare(squares - squares.mean(), masses, spreads, residuals, leverage)[0])
        return [part for part in parts if part.rank > 0]

    def _sums(self, design: Floats, means: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        """By environment, the derivatives of the scores, and their covariances if rows were independent."""
        weights, spans = self._units.weights, [slice(*ends) for ends in pairwise(self._sorted.bounds)]

        def grams(by: Floats) -> Floats:
            return np.array([information(design[own], means[own], self._link, by[own]) for own in spans])

        slopes = grams(weights)
        spreads = grams(weights**2) if "weight" in self.table.side else slopes
        if self._link == LOGISTIC:
            return slopes, spreads
        centres = np.bincount(self._codes, weights * residuals[:, 0]) / np.bincount(self._codes, weights)
        squares = np.bincount(self._codes, (weights * (residuals[:, 0] - centres[self._codes])) ** 2)
        expected, counts = np.maximum(spreads[:, 0, 0], 1e-300), np.diff(self._sorted.bounds)
        shared = max(squares.sum() / expected.sum(), RANK_TOLERANCE)
        # Where the noise may differ, a small environment still leans on the others.
        own = (counts * squares / expected + 5 * shared) / (counts + 4)
        dispersions = np.full_like(own, shared) if self.compares_variances else own
        return slopes, spreads * np.maximum(dispersions, self._link == LOG)[:, None, None]


class WidenedTest(InvarianceTest):
    """A test that makes several comparisons of one number, with each divided by the largest design effect."""

    def __init__(self, test: InvarianceTest, units: Units) -> None:
        super().__init__(test.table, test.name, test.family)
        self._test, self._units, self.workers = test, units, test.workers or "threads"
        self.has_residuals, self.batch_size = True, min(test.batch_size, 64)
        self._design = DependentTest(test.table, "mean", test.family)
        self._columns = test.table.rows().values - test.table.moments.pooled.means

    @property
    def description(self) -> str:
        return self._test.description + allowing(self.table)

    def __call__(self, columns: Sequence[int]) -> SetFit:
        fit, residuals = self._test(columns), self.residuals(columns).T
        scores, comparisons = [residuals, residuals**2], len(self.table.moments.environments) - 1
        if self._test.compares_slopes:
            scores.append(row_scores(self._columns[:, list(columns)], residuals))
            comparisons *= len(columns) + 2
        effect = self._units.effects(np.hstack(scores)).max()
        statistic = ndtri(fit.pvalue / comparisons / 2) / np.sqrt(effect)
        pvalue = min(1.0, 2 * comparisons * float(stdtr(self._units.contrast_freedom, statistic)))
        return fit._replace(pvalue=pvalue, stderr=None if fit.coef is None else self._design(columns).stderr)

    def residuals(self, columns: Sequence[int]) -> Floats:
        return (self._test if self._test.has_residuals else self._design).residuals(columns)


def allowing(table: Table) -> str:
    """What a test allows for, to end its description."""
    words = {"cluster": "clusters", "time": "time", "weight": "survey weights", "exposure": "exposure"}
    found = [word for role, word in words.items() if role in table.side]
    found += ["neighbouring rows"] if table.reach else []
    return f" (allowing for {' and '.join(found)})" if found else ""
