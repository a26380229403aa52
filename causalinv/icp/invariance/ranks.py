"""The test of invariance for survival times and ordinal targets."""

from collections.abc import Sequence

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv.core.precision import pooled_scales
from causalinv.core.ranks.base import RankFit
from causalinv.core.ranks.cox import Cox
from causalinv.core.ranks.target import rank_model, with_normal_scores
from causalinv.core.table import Table
from causalinv.core.units import Comparison, Units
from causalinv.icp.fits import Scores, SetFit
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.invariance.dependent import allowing
from causalinv.icp.invariance.scores import chi_squared_tail, disagreement, grams, standard_errors
from causalinv.icp.invariance.sorted_rows import sort_rows, with_intercept
from causalinv.output.summary import counted

_MODELS = {"survival": "Cox proportional-hazards", "ordinal": "proportional-odds"}


class RankTest(InvarianceTest):
    """Test that one Cox model, or one proportional-odds model, holds in every environment.

    It is the score test of `GlmTest`, on these models' residuals and curvatures. An environment's level is a
    shift of the baseline: a multiple of the hazard, or of the odds at every cut. With no predictor that is a
    log-rank or a Kruskal–Wallis test. The baseline's shape is taken as known, which overstates the scores'
    variance a little and so errs towards accepting. Kook, Saengkyongam, Lundborg, Hothorn and Peters (2024)
    brought ICP to these models, with other tests.
    """

    has_residuals = has_scores = has_slopes = True
    batch_size, most_listed = 64, 10

    def __init__(self, table: Table, name: str, family: str) -> None:
        super().__init__(table, name, family)
        rows = with_normal_scores(table).rows()
        self._rows, self._scales = sort_rows(rows, table.moments), pooled_scales(table.moments)
        rows = rows.take(self._rows.order)
        self._events = int(rows.side["event"].sum()) if family == "survival" else None
        self._model = rank_model(rows, rows.codes * table.own_intercepts)
        self._units = Units.of(table, self._rows.order)
        self._weights = rows.side.get("weight", np.ones(len(rows.codes)))
        if self._units is not None:
            self._leverages = self._units.leverages(self._rows.design.T)

    @property
    def description(self) -> str:
        events = "" if self._events is None else f" of {counted(self._events, 'event')}"
        return f"the {self.name} test on a {_MODELS[self.family]} model{events}{allowing(self.table)}"

    def __call__(self, columns: Sequence[int]) -> SetFit:
        chosen, fit, count = with_intercept(columns), self._fit(columns), len(self._weights)
        errors = standard_errors(fit.information(len(columns)), float(count))
        if self._units is None:
            by_row, slopes, spreads = self._sums(chosen, fit)
            whole, of_slopes = disagreement(slopes, spreads, self._totals(by_row), 1, float(count))
            parts = (whole - of_slopes, of_slopes)[self.table.own_intercepts :]
            pvalues = [chi_squared_tail(*part) for part in parts if part[1] > 0]
        else:
            pvalues = [part.pvalue for part in self._comparisons(chosen, fit)]
            shown = self._model.errors(self._rows.design[chosen[1:]], fit, self._units)
            errors = np.where(np.isfinite(errors), shown * self._units.student_ratio(), np.inf)
        pvalue = min(1.0, len(pvalues) * min(pvalues)) if pvalues else 1.0
        scales = self._scales[chosen[1:] - 1]
        return SetFit(pvalue, 2 * fit.loss / count, fit.parameters[: len(columns)] / scales, errors / scales)

    def residuals(self, columns: Sequence[int]) -> Floats:
        return self._rows.unsort(self._fit(columns).residuals[None])

    def scores(self, columns: Sequence[int]) -> Scores:
        chosen, fit, weights = with_intercept(columns), self._fit(columns), np.zeros(len(self._scales))
        weights[chosen[1:]] = fit.parameters[: len(columns)]
        by_row, slopes, spreads = self._sums(np.arange(len(weights)), fit._replace(parameters=weights[1:]))
        spreads *= max((part.widening for part in self._comparisons(chosen, fit)), default=1.0)
        return Scores(weights, self._totals(by_row), slopes, spreads, "two statistics")

    def _fit(self, columns: Sequence[int]) -> RankFit:
        return self._model.fit(self._rows.design[with_intercept(columns)[1:]])

    def _comparisons(self, chosen: Ints, fit: RankFit) -> list[Comparison]:
        """The test's parts, if the rows are dependent or weighted."""
        if self._units is None:
            return []
        by_row, slopes, spreads = self._sums(chosen, fit)
        parts = self._units.compare(
            by_row.T, slopes, spreads, fit.residuals[:, None], self._leverages[chosen].sum()
        )
        return [part for part in parts[self.table.own_intercepts :] if part.rank > 0]

    def _sums(self, chosen: Ints, fit: RankFit) -> tuple[Floats, Floats, Floats]:
        """The rows' scores and, by environment, their sums' derivatives and covariances if independent."""
        design, bounds, weights = self._rows.design[chosen], self._rows.bounds, self._weights
        is_stratified = self.table.own_intercepts and self.family == "survival"
        if self.table.own_intercepts:
            totals = self._totals(design * fit.curvatures)
            centres = totals[:, 1:] / np.maximum(totals[:, :1], 1e-300)
            design[1:] -= np.repeat(centres, np.diff(bounds), axis=0).T
        by_row, slopes = design * fit.residuals, self._grams(design, weights * fit.curvatures)
        expected = self._grams(design, weights**2 * fit.curvatures) if "weight" in self.table.side else slopes
        if is_stratified and isinstance(self._model, Cox):
            # Here each environment has a whole baseline of its own, whose shape is far from known.
            by_row[1:] = self._model.row_scores(design[1:], fit)
            slopes[:, 1:, 1:] = self._model.information_by_stratum(design[1:], fit, bounds)
            expected = slopes * expected[:, :1, :1] / np.maximum(slopes[:, :1, :1], 1e-300)
        spreads = (expected + self._grams(by_row, weights**2)) / 2
        if self.table.own_intercepts:
            spreads[:, 0, 1:] = spreads[:, 1:, 0] = 0
        if is_stratified:  # with few events the statistic runs high, by about 1.5 / events in simulations
            spreads *= 1 + 2 / np.maximum(slopes[:, :1, :1], 1)
        return by_row, slopes, spreads

    def _totals(self, by_row: Floats) -> Floats:
        return np.ascontiguousarray(np.add.reduceat(by_row * self._weights, self._rows.bounds[:-1], axis=1).T)

    def _grams(self, design: Floats, weights: Floats) -> Floats:
        return grams(design, np.arange(len(design)), weights[None], weights[None], 0.0, self._rows.bounds)
