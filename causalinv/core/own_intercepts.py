"""Regressions in which every environment has its own intercept, at a cost that does not grow with them."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from causalinv._support.arrays import Floats, Ints
from causalinv.core.least_squares import least_squares, pseudo_inverse
from causalinv.core.logistic import softmax
from causalinv.core.rows import Rows
from causalinv.core.table import Table

_MAX_STEPS = 100
_CONVERGED = 1e-9


def centred(table: Table) -> Table:
    """Every column less its environment's mean. Least squares then has the slopes of own intercepts."""
    moments = replace(table.moments, means=np.zeros_like(table.moments.means))
    return table.converted(partial(_less, table.moments.means), moments=moments)


def _less(means: Floats, rows: Rows) -> Rows:
    return rows.with_values(rows.values - means[rows.codes])


class OwnFit(NamedTuple):
    """For m outputs: the slopes (p, m), the fitted means (m, rows) and the deviance."""

    slopes: Floats
    means: Floats
    deviance: float


def fit_own_intercepts(design: Floats, outcomes: Floats, bounds: Ints, *, is_count: bool) -> OwnFit:
    """A Poisson or multinomial logistic regression, by Newton's method with the intercepts eliminated.

    Parameters
    ----------
    design, outcomes
        Standardised columns (p, rows), and the counts or an indicator of each class but the first (m, rows).
    bounds
        Environment e holds the rows from ``bounds[e]`` up to ``bounds[e + 1]``.
    """
    outputs, sizes = len(outcomes), np.diff(bounds)
    by_environment = partial(np.add.reduceat, indices=bounds[:-1], axis=-1)
    least = float(np.sum(outcomes - xlogy(outcomes, outcomes))) if is_count else 0.0

    def evaluate(slopes: Floats, levels: Floats) -> tuple[float, Floats]:
        scores = slopes.T @ design + np.repeat(levels.T, sizes, axis=1)
        if is_count:
            totals = means = np.exp(np.minimum(scores, 300))
        else:
            chances, totals = softmax(np.vstack([scores, np.zeros(bounds[-1])]))
            means = chances[:-1]
        return float(totals.sum() - np.vdot(scores, outcomes)) - least, means

    seen = by_environment(outcomes).T
    # An outcome that an environment never has gets an intercept so low that it needs no further steps.
    rest = sizes if is_count else sizes - seen.sum(axis=1)
    slopes, levels = np.zeros((len(design), outputs)), np.log((seen + 1e-9) / (rest[:, None] + 1e-9))
    loss, means = evaluate(slopes, levels)
    for _ in range(_MAX_STEPS):
        of_slopes = np.empty((*slopes.shape, *slopes.shape))
        mixed, of_levels = np.empty((len(sizes), *slopes.shape, outputs)), np.empty((*levels.shape, outputs))
        for a, b in np.ndindex(outputs, outputs):
            weights = means[a] if is_count else means[a] * ((a == b) - means[b])
            weighted = design * weights
            of_slopes[:, a, :, b], mixed[:, :, a, b] = weighted @ design.T, by_environment(weighted).T
            of_levels[:, a, b] = by_environment(weights)
        crosses, inverses = mixed.reshape(len(sizes), slopes.size, outputs), pseudo_inverse(of_levels)
        alone = (inverses @ by_environment(outcomes - means).T[..., None])[..., 0]
        follow = crosses @ inverses
        # The ridge hides the round-off that is left of a column which the intercepts absorb.
        curvature = of_slopes.reshape(slopes.size, slopes.size) + 1e-8 * np.eye(slopes.size)
        curvature -= np.tensordot(follow, crosses, ([0, 2], [0, 2]))
        gradient = (design @ (outcomes - means).T).ravel() - np.einsum("eia,ea->i", crosses, alone)
        step = least_squares(curvature, gradient) if slopes.size else gradient
        previous = loss
        for length in 0.5 ** np.arange(40):
            trial = slopes + length * step.reshape(slopes.shape), levels + length * (alone - step @ follow)
            loss, means = evaluate(*trial)
            if loss <= previous + 1e-11 * bounds[-1]:
                break
        slopes, levels = trial
        if previous - loss < _CONVERGED * (loss + 100):
            break
    return OwnFit(slopes, means, 2 * max(loss, 0.0))
