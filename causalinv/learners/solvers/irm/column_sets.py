"""A quick search for sets of whole columns on which the target's mechanism might be the same everywhere."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import chdtri

from causalinv._support.arrays import Floats, Ints
from causalinv.core.least_squares import partial_out
from causalinv.core.precision import pooled_scales
from causalinv.core.rows import Rows
from causalinv.learners.solvers.irm.expansion import MOST_ROWS, Loss, invert
from causalinv.learners.table_risks import SquaredRisks

_LEVEL = 0.001
# Without rows, heavy tails may make the noise's variance differ this many times more than Gaussian noise's.
_HEAVIEST_TAILS = 30.0
# Keeps the inverses finite where columns are collinear, or constant in one environment.
_RIDGE = 1e-9


def plausible_sets(risks: SquaredRisks, loss: Loss, weights: Floats) -> Iterator[Ints]:
    """The sets that pass a lenient test, as columns are added one by one, and then as they are dropped.

    Each step leads to the set on which the environments differ least: in their regressions (Chow's statistic)
    and in their noise's variance (Bartlett's). The residuals of `weights` show the noise's tails.
    """
    moments, counts = risks.table.moments, np.minimum(loss.counts, MOST_ROWS)
    scales, width, rows = pooled_scales(moments), len(moments.columns) - 1, counts.sum()
    # Second moments of (1, x, y) in standard units: over all rows, and then in each environment.
    means = np.column_stack([np.ones(len(moments.counts)), (moments.means - moments.pooled.means) / scales])
    seconds = means[:, :, None] * means[:, None]
    seconds[:, 1:, 1:] += moments.covariances / np.outer(scales, scales)
    seconds = np.tensordot(np.vstack([counts @ loss.mixtures / rows, loss.mixtures]), seconds, 1)
    seconds += _RIDGE * np.eye(width + 2)
    # A set that is wrongly let through costs only time, so the tails count double.
    tails = 2 * _tails(risks, weights)
    # Partialling a column out of the moments adds it to the set, and out of their inverse drops it.
    for is_adding, matrices in (True, _without(seconds, 0)), (False, invert(seconds)[:, 1:, 1:]):
        rest = np.arange(width)
        while len(rest):
            corners = matrices[:, -1, -1:] - matrices[:, -1, :-1] ** 2 / matrices.diagonal(0, 1, 2)[:, :-1]
            noises = np.maximum(corners, _RIDGE) ** (1 if is_adding else -1)
            size, own = width - len(rest) + 1 if is_adding else len(rest) - 1, counts @ noises[1:] / rows
            chow = (rows - len(counts) * (size + 1)) * (noises[0] / own - 1)
            bartlett = counts @ np.log(own / noises[1:])
            best = np.argmin(chow + bartlett)
            matrices, rest = _without(matrices, best), np.delete(rest, best)
            if chow[best] + bartlett[best] / tails < chdtri((len(counts) - 1) * (size + 2), _LEVEL):
                yield np.delete(np.arange(width), rest) if is_adding else rest


def _without(matrices: Floats, at: Any) -> Floats:
    """The matrices with one row and column partialled out."""
    order = np.append(at, np.delete(np.arange(matrices.shape[1]), at))
    return partial_out(matrices[:, order[:, None], order], 1, 0.0)[0]


def _tails(risks: SquaredRisks, weights: Floats) -> float:
    """The variance of a squared residual, over what it would be for Gaussian noise."""
    fit, variances = (
        risks.predictor(weights),
        np.maximum(risks.values(weights), risks.resolution) * risks.unit,
    )

    def measure(rows: Rows) -> float:
        squares = (rows.values @ np.append(-fit["coef"], 1) - fit["intercept"]) ** 2 / variances[rows.codes]
        return float(np.mean((squares - 1) ** 2) / 2)

    return (risks.table.has_rows and risks.table.over_first_rows(measure)) or _HEAVIEST_TAILS
