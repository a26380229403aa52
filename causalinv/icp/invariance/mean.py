"""The test that only the target's conditional mean is invariant, whatever happens to its noise."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv.core.moments import Moments
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales
from causalinv.core.table import MemoryTable, Rows, Table
from causalinv.icp.fits import Scores, SetFit
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.invariance.linear import LinearTest
from causalinv.icp.invariance.scores import chi_squared_tail, disagreement, grams, scores, standard_errors
from causalinv.icp.invariance.sorted_rows import SortedRows, sort_rows, with_intercept

# The numbers that one pass over the rows may gather.
_CELLS_PER_PASS = 1 << 23


class MeanTest(InvarianceTest):
    """The test of Hansen (1982) that the moment conditions E_e[xr] = 0 hold in every environment e at once.

    With x = (1, X_S), r the pooled residuals, s² their variance and γ half their excess kurtosis,

        G_e = Σ xx'    g_e = Σ xr    Ω_e = Σ r²xx' + (2γs²/n_e)·G_e
        J = min over δ of Σ (g_e − G_e·δ)'Ω_e⁺(g_e − G_e·δ)

    is χ² on Σ rank G_e − rank ΣG_e degrees of freedom. Standard errors allow for unequal variances.
    """

    description, batch_size, workers = "the mean test on a linear model", 4096, None
    has_slopes = True

    def __init__(self, table: Table, *, holds_rows: bool = False) -> None:
        table.require_rows("The mean test", 'test="classic"')
        super().__init__(table, "mean")
        self._pooled = LinearTest(table, "classic")
        holds_rows = holds_rows or isinstance(table, MemoryTable)
        self._held = sort_rows(table.rows(), table.moments) if holds_rows else None
        self.has_scores, moments = self._held is not None, table.moments
        self._scales = pooled_scales(moments)
        offsets = (moments.means - moments.pooled.means) / self._scales
        means = np.column_stack([np.ones(len(offsets)), offsets[:, :-1]])
        self._grams = moments.counts[:, None, None] * means[:, :, None] * means[:, None, :]
        self._grams[:, 1:, 1:] += (moments.scatters / np.outer(self._scales, self._scales))[:, :-1, :-1]

    def __call__(self, columns: Sequence[int]) -> SetFit:
        return self.many([columns])[0]

    def many(self, sets: Sequence[Sequence[int]]) -> list[SetFit]:
        """Test several sets, with as few passes over the rows as memory allows."""
        widest = max(map(len, sets), default=0) + 2
        step = max(_CELLS_PER_PASS // (len(self._grams) * widest**2), 1)
        return [fit for start in range(0, len(sets), step) for fit in self._pass(sets[start : start + step])]

    def scores(self, columns: Sequence[int]) -> Scores:
        assert self._held is not None
        (design, target, bounds, _), counts = self._held, self.table.moments.counts
        everything, weights = np.arange(len(design)), np.zeros(len(design))
        coef = np.asarray(self._pooled(columns).coef)
        weights[with_intercept(columns)[1:]] = coef * self._scales[list(columns)]
        residuals = (target - self.table.moments.pooled.means[0, -1] - weights @ design)[None]
        variance = max(np.mean(residuals**2), RANK_TOLERANCE * self._scales[-1] ** 2)
        excess = max(np.mean((residuals**2 / variance) ** 2) - 3, RANK_TOLERANCE)
        spreads = grams(design, everything, np.zeros_like(residuals), residuals, 1.0, bounds)
        spreads += (excess * variance / counts)[:, None, None] * self._grams
        totals = scores(design, everything, residuals, bounds)
        return Scores(weights, totals, self._grams, spreads, "one statistic")

    def _pass(self, sets: Sequence[Sequence[int]]) -> list[SetFit]:
        pooled = self._pooled.many(sets)
        fits = [
            (with_intercept(columns), np.asarray(fit.coef) * self._scales[list(columns)] / self._scales[-1])
            for columns, fit in zip(sets, pooled, strict=True)
        ]
        moments = self.table.moments
        if self._held is None:
            sums = self.table.sum_over_rows(partial(_chunk_sums, moments, fits))
        else:
            sums = _sums(moments, self._scales[-1], fits, self._held)
        parts = np.split(sums, np.cumsum([1 + len(chosen) * (len(chosen) + 1) for chosen, _ in fits])[:-1], 1)
        return list(map(self._judge, (chosen for chosen, _ in fits), pooled, parts))

    def _judge(self, chosen: Ints, fit: SetFit, sums: Floats) -> SetFit:
        size, counts = len(chosen), self.table.moments.counts
        rows = float(counts.sum())
        fourths, totals, spreads = np.split(sums, [1, 1 + size], axis=1)
        spreads = spreads.reshape(-1, size, size)
        slopes = np.ascontiguousarray(self._grams[:, chosen[:, None], chosen])
        rss, information = spreads[:, 0, 0].sum(), slopes.sum(axis=0)
        errors = standard_errors(information, rows, spreads.sum(axis=0))
        pvalue = 1.0  # of an exact fit
        if fit.risk:
            is_full = np.isfinite(errors).all()
            rank = size if is_full else np.linalg.matrix_rank(information, rtol=RANK_TOLERANCE)
            variance = rss / max(rows - rank, 1)
            excess = max(rows * fourths.sum() / rss**2 - 3, 0.0)
            spreads = spreads / variance + (excess / counts)[:, None, None] * slopes
            whole, of_slopes = disagreement(slopes, spreads, totals / np.sqrt(variance), 1, rows)
            pvalue = chi_squared_tail(*(of_slopes if self.table.own_intercepts else whole))
        units = self._scales[-1] / self._scales[chosen[1:] - 1]
        return fit._replace(pvalue=pvalue, stderr=errors[1:] * units)


def _chunk_sums(moments: Moments, fits: list[tuple[Ints, Floats]], rows: Rows) -> Floats:
    return _sums(moments, pooled_scales(moments)[-1], fits, sort_rows(rows, moments))


def _sums(moments: Moments, unit: float, fits: list[tuple[Ints, Floats]], rows: SortedRows) -> Floats:
    """Σ r⁴, Σ xr and Σ r²xx' for each fit, side by side, with a row per environment."""
    design, target, bounds, _ = rows
    standardised = (target - moments.pooled.means[0, -1]) / unit
    zeros, intercept = np.zeros((1, len(target))), with_intercept([])
    parts = []
    for chosen, weights in fits:
        residuals = (standardised - weights @ design[chosen[1:]])[None]
        parts.append(grams(design, intercept, zeros, residuals**2, 1.0, bounds)[:, 0])
        parts.append(scores(design, chosen, residuals, bounds))
        parts.append(grams(design, chosen, zeros, residuals, 1.0, bounds).reshape(len(bounds) - 1, -1))
    return np.hstack(parts)
