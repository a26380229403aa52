"""A least-squares problem that stands in for a score test over one branch, and errs towards accepting.

Near a fit, scores are linear in the weights, and a score test is the F test of a weighted least-squares
problem (Lawless and Singhal, 1978, screen a GLM's subsets in this way). So the compiled sweep and the bounds
of the linear test apply to it. The margins are measured on the branch's smallest and largest set, between
which all its fits lie. They are not proved for the sets in between.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.least_squares import least_squares, pseudo_inverse
from causalinv.core.moments import Moments
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales
from causalinv.core.table import Table
from causalinv.icp.fits import Scores
from causalinv.icp.invariance.sorted_rows import with_intercept
from causalinv.icp.linear.sums import LinearSums

Purpose = Literal["judging", "looking", "intervals"]

# Every statistic is divided by (_LEAST_MARGIN + error / _LEAST_CRITICAL)², for an error in standard errors.
# No subtest at the usual levels rejects at fewer standard errors than _LEAST_CRITICAL.
_LEAST_MARGIN, _LEAST_CRITICAL = 1.05, 2.3
_DISPERSION_MARGIN = 1.5
# The stand-in has so many rows in each environment that F is χ².
_LEAST_ROWS, _MOST_ROWS = 2e4, 1e8


def stand_in(table: Table, ends: Sequence[Scores], columns: Sequence[int], purpose: Purpose) -> LinearSums:
    """For subsets of `columns` whose fits lie between the `ends`. One for looking has no margins."""
    chosen = with_intercept(columns)
    weights = np.array([end.weights[chosen] for end in ends])[:, None, :, None]
    totals = np.array([end.totals[:, chosen] for end in ends])
    slopes = np.array([end.slopes[:, chosen[:, None], chosen] for end in ends])
    spreads = np.array([end.spreads[:, chosen[:, None], chosen] for end in ends])
    # Linearised at either end, the scores at weights w are crosses − grams·w. Take the average of the two.
    grams, crosses = slopes.mean(axis=0), (totals + (slopes @ weights)[..., 0]).mean(axis=0)
    dispersions = _dispersions(grams, spreads, totals, purpose)
    grams, crosses = grams / dispersions[:, None, None], crosses / dispersions[:, None]
    misses = crosses - (grams @ weights)[..., 0] - totals / dispersions[:, None]
    error = np.sqrt(max(np.einsum("aei,eij,aej->a", misses, pseudo_inverse(grams), misses).max(), 0))
    margin = (_LEAST_MARGIN + error / _LEAST_CRITICAL) ** 2 if purpose != "looking" else 1.0
    moments = _as_moments(table.moments, list(columns), grams / margin, crosses / margin)
    problem = Table(moments=moments, variables=table.variables)
    return LinearSums(problem, is_robust=True, stands_in_for=ends[0].kind)


def _dispersions(grams: Floats, spreads: Floats, totals: Floats, purpose: Purpose) -> Floats:
    """By environment, a φ with Ω ≈ φ·G. The ratio of the two depends on the direction and on the end."""
    sizes, axes = np.linalg.eigh(grams)
    is_kept = sizes > RANK_TOLERANCE * sizes[:, -1:]
    whiten = axes / np.sqrt(np.where(is_kept, sizes, np.inf))[:, None]
    ratios, directions = np.linalg.eigh(whiten.mT @ spreads @ whiten)
    found, worst = ratios.sum(axis=-1) / np.maximum(is_kept.sum(axis=-1), 1), ratios[..., -1]
    if purpose == "judging":
        # The worst direction can be far out of the way. Those that count are the scores' and the intercept's.
        squares = (totals[..., None, :] @ whiten @ directions)[..., 0, :] ** 2
        of_scores = squares.sum(axis=-1) / ((squares / np.maximum(ratios, 1e-100)).sum(axis=-1) + 1e-300)
        of_intercept = spreads[..., 0, 0] / np.maximum(grams[:, 0, 0], 1e-100)
        found = np.minimum(worst, _DISPERSION_MARGIN * np.max([found, of_scores, of_intercept], axis=0))
    elif purpose == "intervals":  # the coefficients are those of a fit that weighs all environments alike
        found = np.full_like(worst, worst.max())
    return np.maximum(found.max(axis=0), 1e-100)


def _as_moments(real: Moments, columns: list[int], grams: Floats, crosses: Floats) -> Moments:
    """Moments whose F statistics, times their degrees of freedom, are the gains in fit of these sums."""
    masses = np.maximum(grams[:, 0, 0], 1e-100)
    centres, level = grams[:, 0, 1:] / masses[:, None], crosses[:, 0] / masses
    inner = grams[:, 1:, 1:] / masses[:, None, None] - centres[:, :, None] * centres[:, None]
    links = crosses[:, 1:] / masses[:, None] - centres * level[:, None]
    # Multiplying the rows and the noise variance by one factor leaves the statistics as they are.
    factor = min(_LEAST_ROWS / masses.min(), _MOST_ROWS / masses.sum())
    means, covariances = np.zeros_like(real.means), np.zeros_like(real.scatters)
    means[:, columns], means[:, -1] = centres, level
    covariances[np.ix_(range(len(masses)), columns, columns)] = inner
    covariances[:, columns, -1] = covariances[:, -1, columns] = links
    covariances[:, -1, -1] = factor + (np.vecdot(links, least_squares(inner, links)) if columns else 0)
    counts, scales = np.maximum(factor * masses, 1.0), np.append(pooled_scales(real)[:-1], 1)
    scatters = counts[:, None, None] * covariances * np.outer(scales, scales)
    return Moments(real.columns, real.environments, counts, means * scales, scatters)
