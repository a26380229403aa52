"""The risks of the held-out fits, with their standard errors, in one pass over the rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.least_squares import mean_squared_errors
from causalinv.core.logistic import softmax
from causalinv.core.moments import Moments
from causalinv.core.table import Rows, Table
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import by_environment, class_positions

Folds = Sequence[Sequence[LinearFit | None]]


def score_folds(table: Table, folds: Folds) -> Floats:
    """Risks, their standard errors and error rates, each by environment and method.

    Environment e is scored by the fits of fold e modulo their number. A missing fit gives NaN.
    """
    counts = table.moments.counts[:, None]
    if table.has_rows:
        totals = table.sum_over_rows(partial(_sum_losses, folds, table.target_is_label, len(counts)))
        risks, squares, error_rates = totals / counts
        variances = np.maximum(squares - risks**2, 0) * counts / np.maximum(counts - 1, 1)
        # One row shows no spread, so it gets that of a Gaussian's square.
        variances = np.where(counts > 1, variances, 2 * squares)
    else:
        risks, variances, error_rates = _from_moments(table.moments, folds)
    return np.array([risks, np.sqrt(variances / counts), error_rates])


def _sum_losses(folds: Folds, is_label: bool, count: int, rows: Rows) -> Floats:
    """Σ loss, Σ loss² and the number of wrong classes."""
    totals = np.zeros((3, count, len(folds[0])))
    coded = Rows(np.column_stack([rows.values, rows.codes]), rows.codes % len(folds))
    for fold, values in enumerate(by_environment(coded, len(folds))):
        target, codes = values[:, -2], values[:, -1].astype(np.int64)
        for method, fit in enumerate(folds[fold]):
            if fit is None:
                totals[:, fold :: len(folds), method] = np.nan
                continue
            scores = fit.scores(values[:, :-2]).T
            if fit.classes is None:
                losses, is_wrong = (scores - target) ** 2, np.zeros(len(target))
            else:
                truth = class_positions(target, fit.classes, is_label)
                losses = softmax(scores)[1] - scores[truth, np.arange(len(truth))]
                is_wrong = scores.argmax(axis=0) != truth
            totals[:, :, method] += [
                np.bincount(codes, each, count) for each in (losses, losses**2, is_wrong)
            ]
    return totals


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
