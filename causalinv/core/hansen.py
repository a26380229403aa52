"""Hansen's J (1982): whether one parameter vector can meet every environment's moment conditions."""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.least_squares import pseudo_inverse
from causalinv.core.whitening import whitening_basis

# Moments lack the fourth powers that a robust variance needs. Noise whose sd is proportional to a Gaussian
# feature multiplies the variance of that feature's score by this, so tests on Moments alone allow for it.
GROWING_NOISE = 3.0


def hansen_j(scores: Floats, slopes: Floats, spreads: Floats) -> float:
    """The least Σ_e (g_e − G_e·δ)'·Ω_e⁺·(g_e − G_e·δ) over one step δ in the parameters.

    Where the conditions hold, it is χ² with a degree of freedom for each condition, less one per parameter.

    Parameters
    ----------
    scores
        The g_e: by how much each environment misses its q conditions, shape (K, q).
    slopes
        The G_e: their derivatives in the p parameters, shape (K, q, p).
    spreads
        The Ω_e: their covariances, shape (K, q, q).
    """
    both = np.concatenate([slopes, scores[..., None]], axis=2)
    form = np.tensordot(both, pseudo_inverse(spreads) @ both, ([0, 1], [0, 1]))
    return max(float(form[-1, -1] - np.sum((form[-1, :-1] @ whitening_basis(form[:-1, :-1])) ** 2)), 0.0)


def growing_noise_law(freedom: float, slopes: int) -> tuple[float, float]:
    """The degrees of freedom and the scale of J's χ² law, where no rows show how the noise's size varies.

    Moments alone give the Ω_e only for noise of one size. Noise whose sd is proportional to a Gaussian
    feature triples the variance of that feature's condition, and no variance that is quadratic in Gaussian
    features inflates J more. So `slopes` of the `freedom` terms count threefold: one for each environment,
    less one if the slope was fitted. The sum is matched by its mean and variance (Satterthwaite, 1946).
    """
    mean, half_variance = (freedom + (GROWING_NOISE**k - 1) * slopes for k in (1, 2))
    return mean**2 / half_variance, half_variance / mean
