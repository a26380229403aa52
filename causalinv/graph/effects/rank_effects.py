"""Effects within environments on a survival time or an ordinal target."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc, stdtrit

from causalinv._support.arrays import Floats
from causalinv.core.least_squares import pseudo_inverse
from causalinv.core.precision import pooled_scales
from causalinv.core.ranks.base import UNDETERMINED, RankFit
from causalinv.core.ranks.target import rank_model
from causalinv.core.table import Table
from causalinv.core.units import Units

# A slope for each environment takes rows × environments cells. Past so many, none is fitted.
_MOST_CELLS = 5_000_000


class RankRegression:
    """What `SiteRegression` is to other targets, for a table `with_normal_scores`.

    Each environment has its own baseline hazard, as in a stratified Cox model, or its own shift of the cuts.
    """

    def __init__(self, table: Table, columns: Sequence[int]) -> None:
        rows, self._scales = table.rows(), pooled_scales(table.moments)[list(columns)]
        self._codes, self._count = rows.codes, len(table.moments.environments)
        self._design = ((rows.values[:, columns] - table.moments.pooled.means[0, columns]) / self._scales).T
        self._model = rank_model(rows, rows.codes)
        self._fit = self._model.fit(self._design)
        units = Units.of(table)
        self._freedom = 1e9 if units is None else units.freedom
        # By how much dependence and weights widen each column's error. Its slopes by environment follow suit.
        plain, shown = (self._model.errors(self._design, self._fit, each) for each in (None, units))
        self._widening = shown / plain

    def common(self, j: int, alpha: float) -> tuple[float, float, float]:
        """The slope, and the two ends of its interval."""
        effect, low, high = self._intervals(self._design, self._fit, j, alpha)[j] / self._scales[j]
        return float(effect), float(low), float(high)

    def heterogeneity(self, j: int) -> float:
        """The p-value of the slope's being the same everywhere, by the score test."""
        if (design := self._separate(j)) is None:
            return np.nan
        common = self._fit.parameters
        fit = self._model.likelihood(design)(np.append(np.full(self._count, common[j]), np.delete(common, j)))
        information, scores = fit.information(len(design)), fit.gradient[: len(design)]
        before = self._fit.information(len(self._design))
        ranks = [
            np.count_nonzero(np.linalg.eigvalsh(each) > UNDETERMINED**-2) for each in (information, before)
        ]
        statistic = scores @ pseudo_inverse(information) @ scores / self._widening[j] ** 2
        added = ranks[0] - ranks[1]
        return float(fdtrc(added, self._freedom, statistic / added)) if added > 0 else np.nan

    def by_environment(self, j: int, alpha: float) -> Floats:
        """Each environment's own slope and interval, shape (K, 3). NaN where the data give no finite one."""
        if (design := self._separate(j)) is None:
            return np.full((self._count, 3), np.nan)
        return self._intervals(design, self._model.fit(design), j, alpha)[: self._count] / self._scales[j]

    def _separate(self, j: int) -> Floats | None:
        """The design with column j once for each environment, and then the others."""
        if self._count * len(self._codes) > _MOST_CELLS:
            return None
        own = self._design[j] * (self._codes == np.arange(self._count)[:, None])
        return np.vstack([own, np.delete(self._design, j, axis=0)])

    def _intervals(self, design: Floats, fit: RankFit, j: int, alpha: float) -> Floats:
        errors = self._model.errors(design, fit)
        reach = stdtrit(self._freedom, 1 - alpha / 2) * self._widening[j]
        reach = reach * np.where(errors < UNDETERMINED, errors, np.nan)
        return fit.parameters[: len(design), None] + np.outer(reach, [0, -1, 1])
