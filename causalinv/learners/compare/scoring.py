"""The risks of the held-out fits, with their standard errors, in one pass over the rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.least_squares import mean_squared_errors
from causalinv.core.logistic import softmax
from causalinv.core.moments import Moments
from causalinv.core.table import Rows, Table
from causalinv.core.units import Units
from causalinv.learners.count_risks import poisson_deviances
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import class_positions

Folds = Sequence[Sequence[LinearFit | None]]


def score_folds(table: Table, folds: Folds) -> Floats:
    """Risks, their standard errors and error rates, each by environment and method.

    Environment e is scored by the fits of fold e modulo their number. A missing fit gives NaN.
    """
    counts = table.moments.counts[:, None]
    if table.has_rows:
        totals = table.sum_over_rows(partial(_sum_losses, folds, table.target_is_label, len(counts)))
        risks, squares, error_rates = totals[1:] / totals[0]
        variances = np.maximum(squares - risks**2, 0) * counts / np.maximum(counts - 1, 1)
        # One row shows no spread, so it gets that of a Gaussian's square.
        variances = np.where(counts > 1, variances, 2 * squares)
        if (units := Units.of(table)) is not None:
            variances *= units.effects(
                np.nan_to_num(_losses(folds, table.target_is_label, table.rows())[0].T)
            )
    else:
        risks, variances, error_rates = _from_moments(table.moments, folds)
    return np.array([risks, np.sqrt(variances / counts), error_rates])


def _sum_losses(folds: Folds, is_label: bool, count: int, rows: Rows) -> Floats:
    """The weighted sums of 1, of the loss, of its square and of the wrong classes."""
    (losses, is_wrong), weights = _losses(folds, is_label, rows), rows.side.get("weight", 1.0)
    parts = np.ones_like(losses), losses, losses**2, is_wrong
    return np.array([[np.bincount(rows.codes, own * weights, count) for own in part] for part in parts]).mT


def _losses(folds: Folds, is_label: bool, rows: Rows) -> Floats:
    """By method and row, the loss and whether the class is wrong."""
    found, fold_of = np.zeros((2, len(folds[0]), len(rows.codes))), rows.codes % len(folds)
    for fold, fits in enumerate(folds):
        held = rows.take(members := np.flatnonzero(fold_of == fold))
        target = held.values[:, -1]
        for (losses, is_wrong), fit in zip(found.swapaxes(0, 1), fits, strict=True):
            if fit is None:
                losses[members] = is_wrong[members] = np.nan
                continue
            scores = fit.scores(held.values[:, :-1]).T
            if fit.is_count:
                losses[members] = poisson_deviances(target, scores * held.side.get("exposure", 1.0))
            elif fit.classes is None:
                losses[members] = (scores - target) ** 2
            else:
                truth = class_positions(target, fit.classes, is_label)
                losses[members] = softmax(scores)[1] - scores[truth, np.arange(len(truth))]
                is_wrong[members] = scores.argmax(axis=0) != truth
    return found


def _from_moments(moments: Moments, folds: Folds) -> Floats:
    """The risks, and the variance of a row's loss if the residuals are Gaussian."""
    scores = np.full((3, len(moments.counts), len(folds[0])), np.nan)
    for fold, fits in enumerate(folds):
        held_out = moments.keep_environments(moments.environments[fold :: len(folds)])
        for method, fit in enumerate(fits):
            if fit is not None:
                risks = mean_squared_errors(held_out, fit.coef, fit.intercept)
                biases = held_out.means[:, -1] - fit.scores(held_out.means[:, :-1])
                scores[:2, fold :: len(folds), method] = risks, 2 * np.maximum(risks**2 - biases**4, 0)
    return scores
