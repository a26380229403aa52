"""The sums of a score test, and their p-values and standard errors. See `score_kernels` for the layout."""

import numpy as np
from scipy.special import chdtrc

from causalinv._support.arrays import Floats, Ints
from causalinv.icp.invariance.score_kernels import BLOCK, add_grams, eliminate, fill_scores, rank_floor, sweep


def scores(design: Floats, chosen: Ints, residuals: Floats, bounds: Ints) -> Floats:
    """Σ x ⊗ r in each environment, for x the `chosen` rows of `design`. Shape (K, k·m)."""
    totals = np.empty((len(bounds) - 1, len(chosen) * len(residuals)))
    fill_scores(design, chosen, residuals, bounds, totals)
    return totals


def grams(design: Floats, chosen: Ints, diagonal: Floats, outer: Floats, sign: float, bounds: Ints) -> Floats:
    """Σ xx' ⊗ (diag(d) + sign·uu') in each environment, for d in `diagonal` and u in `outer`."""
    size = len(chosen) * len(diagonal)
    totals = np.zeros((len(bounds) - 1, size, size))
    add_grams(design, chosen, diagonal, outer, sign, bounds, np.empty(BLOCK), totals)
    return totals


def disagreement(slopes: Floats, spreads: Floats, totals: Floats, intercepts: int, rows: float) -> Floats:
    """How far the environments' scores are from agreeing on one parameter vector.

    Environment e has a score g (in `totals`) with derivative G (in `slopes`) and covariance Ω (in
    `spreads`). Returns two χ² statistics, each beside its degrees of freedom: the least
    Σ (g − Gδ)'Ω⁺(g − Gδ) over one δ, and over a δ whose `intercepts` are free in each environment.
    """
    size = totals.shape[1]
    room = np.empty((2 * size + 1, 2 * size + 1)), np.zeros((3, size + 1, size + 1)), np.empty(size, bool)
    return np.array(eliminate(slopes, spreads, totals, intercepts, rows, *room)).reshape(2, 2)


def chi_squared_tail(statistic: float, freedom: float) -> float:
    """The upper tail, which is 1 if there is nothing to test."""
    return float(chdtrc(freedom, max(statistic, 0.0))) if freedom > 0 else 1.0


def standard_errors(information: Floats, rows: float, spread: Floats | None = None) -> Floats:
    """The root diagonal of H⁻¹, or of H⁻¹ΩH⁻¹ given a `spread` Ω. Infinite where H leaves a weight free."""
    size = len(information)
    inverse, kept = information.copy(), np.empty(size, bool)
    sweep(inverse, size, rank_floor(inverse, size, rows), kept)
    is_free = ~kept
    if is_free.any():
        is_free |= (np.abs(inverse[:, ~kept]) > 1e-4).any(axis=1)
        inverse *= np.outer(kept, kept)
    variances = -np.diagonal(inverse) if spread is None else np.sum(inverse @ spread * inverse, axis=1)
    return np.where(is_free, np.inf, np.sqrt(np.abs(variances)))
