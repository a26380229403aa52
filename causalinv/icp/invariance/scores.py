"""From the sums of a score test to p-values and standard errors."""

import numpy as np
from scipy.special import chdtrc

from causalinv._support.arrays import Floats
from causalinv.icp.invariance.score_kernels import rank_floor, sweep


def chi_squared_tail(statistic: float, freedom: float) -> float:
    """The upper tail, which is 1 if there is nothing to test."""
    return float(chdtrc(freedom, max(statistic, 0.0))) if freedom > 0 else 1.0


def standard_errors(information: Floats, rows: float, spread: Floats | None = None) -> Floats:
    """The root diagonal of H⁻¹, or of H⁻¹ΩH⁻¹ given a `spread` Ω. Infinite where H leaves a weight free."""
    size = len(information)
    inverse = information.copy()
    kept = sweep(inverse, 0, size, rank_floor(inverse, size, rows))
    is_free = ~kept
    if is_free.any():
        is_free |= (np.abs(inverse[:, ~kept]) > 1e-4).any(axis=1)
        inverse *= np.outer(kept, kept)
    variances = -np.diagonal(inverse) if spread is None else np.sum(inverse @ spread * inverse, axis=1)
    return np.where(is_free, np.inf, np.sqrt(np.abs(variances)))
