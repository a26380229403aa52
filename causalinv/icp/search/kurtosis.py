"""A bound above the γ of every set that `robust` may accept.

Leverage bounds the kurtosis of any residual, but only by about the number of columns. Within one
environment an eigenvalue bounds it far more closely, and an accepted set spreads its variance evenly.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.special import chdtri

from causalinv.arrays import Floats
from causalinv.icp.linear import LinearTest
from causalinv.icp.linear.elimination import SCATTERS
from causalinv.icp.linear.parts import excess
from causalinv.icp.search.ball import orthonormal_basis

# Lanczos' iteration approaches an eigenvalue from below, to within a fraction of this margin.
_MARGIN = 1.05
_MOST_CELLS = 1 << 25


def most_kurtoses(test: LinearTest) -> Floats | None:
    """By environment, a bound above the kurtosis of any combination of columns. None if too costly."""
    if not test.needs_rows or test.counts.sum() * len(test.scales) > _MOST_CELLS:
        return None
    if test.counts.min() < 2 * len(test.scales) + 2:
        return None
    values, codes = test.table.rows()
    bounds = []
    for e, mean in enumerate(test.table.moments.means):
        basis = orthonormal_basis(test.layers[:, :, SCATTERS + e], test.counts.sum())[0]
        whiten = np.roll(basis / test.scales[:, None], -1, axis=0) * np.sqrt(test.counts[e])
        bounds.append(_most_kurtosis((values[codes == e] - mean) @ whiten))
    return np.array(bounds)


def accepted_gamma(
    kurtoses: Floats, counts: Floats, columns: int, level: float, intercept_share: float, gamma: float
) -> float:
    """Tighten the bound `gamma` for sets whose variance part passes at `level`.

    Their environments' means make up at most `intercept_share` of the residuals' scatter.
    """
    rows, df, freedom = counts.sum(), len(counts) - 1, counts - 1 - columns
    critical = chdtri(df, level) * (1 + (1 / freedom).sum() / (3 * df))
    for _ in range(4):
        # From ν(t − 1 − ln t) ≥ ν(t − 1)²/2t, for each environment's variance ratio t.
        room = critical * (1 + gamma) / freedom
        ratios = 1 + room + np.sqrt(room * (room + 2))
        within = (kurtoses * ratios).max() * rows / freedom.sum()
        between = intercept_share**2 * rows / counts.min()
        gamma = min(gamma, excess((within**0.25 + between**0.25) ** 4))
    return gamma


def _most_kurtosis(white: Floats) -> float:
    """For rows z of unit covariance, E(z'u)⁴ = 1 + Var(z'Uz) at U = uu'. Maximise over unit matrices U."""
    rows, width = white.shape
    if width < 2:
        return float(np.mean(white**4)) if width else 0.0

    def covariance(flat: Floats) -> Floats:
        forms = np.vecdot(white @ flat.reshape(width, width), white)
        return ((white.T * (forms - forms.mean())) @ white).ravel() / rows

    operator = LinearOperator((width**2, width**2), covariance, dtype=float)
    start = np.random.default_rng(0).standard_normal(width**2)
    return 1 + _MARGIN * float(
        eigsh(operator, k=1, which="LA", v0=start, tol=5e-3, return_eigenvectors=False)[0]
    )
