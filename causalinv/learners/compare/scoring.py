"""The risks of the held-out fits, with their standard errors, in one pass over the rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.logistic import softmax
from causalinv.core.moments import Moments
from causalinv.core.table import Rows, Table
from causalinv.core.units import Units
from causalinv.learners.count_risks import poisson_deviances
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import by_environment, class_positions

Folds = Sequence[Sequence[LinearFit | None]]


def score_folds(table: Table, folds: Folds) -> dict[str, Floats]:
    """The fields of a `Comparison` that have a number for each environment and method.

    Environment e is scored by the fits of fold e modulo their number. A missing fit gives NaN.
    """
    counts, size = table.moments.counts[:, None], len(folds[0])
    if table.has_rows:
        totals = table.sum_over_rows(partial(_sum_products, folds, table.target_is_label, len(counts)))
        means = totals[:, 1:] / totals[:, :1, :1]
        risks, products = means[:, :size, 0], means[:, :size, 1:]
        rows = counts[..., None]
        spreads = (products - risks[:, :, None] * risks[:, None]) * rows / np.maximum(rows - 1, 1)
        # One row shows no spread, so it gets that of a Gaussian's square.
        covariances = np.where(rows > 1, spreads, 2 * products * np.eye(size))
    else:
        risks, covariances = _from_moments(table.moments, folds)
    best, variances = np.nan_to_num(risks.max(axis=0), nan=np.inf).argmin(), covariances.diagonal(0, 1, 2)
    of_gaps = variances + variances[:, [best]] - 2 * covariances[:, best]
    if table.has_rows and (units := Units.of(table)) is not None:
        losses = np.nan_to_num(_losses(folds, table.target_is_label, table.rows())[0].T)
        variances = variances * units.effects(losses)
        of_gaps *= units.effects(losses - losses[:, [best]])
    scores = {"losses": risks}
    if not table.moments.is_population:
        scores["loss_errors"], scores["gap_errors"] = np.sqrt(np.maximum([variances, of_gaps], 0) / counts)
    if table.has_rows and any(fit and fit.classes for fits in folds for fit in fits):
        scores["error_rates"] = means[:, size:, 0]
    return scores


def _sum_products(folds: Folds, is_label: bool, count: int, rows: Rows) -> Floats:
    """By environment, the weighted sums of (1, the losses, the wrong classes) times (1, the losses)."""
    scored = np.vstack([np.ones(len(rows.codes)), *_losses(folds, is_label, rows)]).T
    parts = by_environment(rows.with_values(scored), count)
    return np.array(
        [p.values.T * p.side.get("weight", 1.0) @ p.values[:, : 1 + len(folds[0])] for p in parts]
    )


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


def _from_moments(moments: Moments, folds: Folds) -> tuple[Floats, Floats]:
    """The risks, and the covariances of the methods' losses in one row if the residuals are Gaussian."""
    missing = np.full((1, len(moments.columns)), np.nan)
    by_fold = np.array([np.vstack([missing if fit is None else fit.terms for fit in fits]) for fits in folds])
    terms = by_fold[np.arange(len(moments.counts)) % len(folds)]
    residuals = np.concatenate([-terms[..., :-1], np.ones_like(terms[..., -1:])], axis=2)
    biases = np.vecdot(residuals, moments.means[:, None]) - terms[..., -1]
    of_biases = biases[:, :, None] * biases[:, None]
    products = residuals @ moments.covariances @ residuals.mT + of_biases
    return np.maximum(products.diagonal(0, 1, 2), 0), 2 * (products**2 - of_biases**2)
