"""The three invariance penalties of Arjovsky's thesis (2019), under squared loss.

Every function returns one value per environment, in the last axis. Predictors and representations may
carry leading batch axes, which broadcast, so that a whole landscape is one call.
"""

import numpy as np
from numpy.typing import ArrayLike

from causalinv._support.arrays import Floats, weights_array
from causalinv._support.parameters import check_number
from causalinv.core.risks import QuadraticRisks

_SINGULAR = 1e-13
_DOUBTFUL = 1e8


def d_dist(risks: QuadraticRisks, phi: ArrayLike, w: ArrayLike, *, ridge: float = 0.0) -> Floats:
    """The distance penalty ‖w − (ΦΣ_eΦ' + ridge·I)⁻¹Φc_e‖² of equation (3.3).

    Where the matrix is singular an environment has many best classifiers, and the nearest to `w` counts.

    Parameters
    ----------
    risks
        The environments.
    phi
        The representation Φ, shape (..., p, d).
    w
        The classifier on top of it, shape (..., p).
    ridge
        The regularisation of each environment's least squares, per row.
    """
    ridge = check_number("ridge", ridge)
    phi, w = _representation(risks, phi, w)
    violations = _violations(risks, phi, w) + ridge * w[..., None, :]
    stacked = np.broadcast_to(phi, violations.shape[:-2] + phi.shape[-2:])[..., None, :, :]
    grams = stacked @ risks.second_moments @ stacked.mT
    np.einsum("...ii->...i", grams)[...] += ridge
    gaps = _solve(grams, violations)
    return np.einsum("...i,...i", gaps, gaps)


def d_lin(risks: QuadraticRisks, phi: ArrayLike, w: ArrayLike) -> Floats:
    """The normal-equations penalty ‖ΦΣ_eΦ'w − Φc_e‖² of equation (3.4). Arguments are as for `d_dist`."""
    return np.square(_violations(risks, *_representation(risks, phi, w))).sum(axis=-1)


def irmv1_penalty(risks: QuadraticRisks, v: ArrayLike) -> Floats:
    """The IRMv1 penalty (d/dw R_e(w·v) at w = 1)² = (v'∇R_e(v))², for predictors `v` of shape (..., d)."""
    v = weights_array("v", v, risks.dimension)
    return np.square(np.matmul(risks.gradients(v), v[..., None])[..., 0])


def _representation(risks: QuadraticRisks, phi: ArrayLike, w: ArrayLike) -> tuple[Floats, Floats]:
    phi = np.atleast_2d(weights_array("phi", phi, risks.dimension))
    return phi, weights_array("w", np.atleast_1d(w), phi.shape[-2])


def _violations(risks: QuadraticRisks, phi: Floats, w: Floats) -> Floats:
    v = np.matmul(w[..., None, :], phi)[..., 0, :]
    return risks.gradients(v) @ phi.mT / 2


def _solve(grams: Floats, targets: Floats) -> Floats:
    """The shortest solution of each system. Only those that are nearly singular need the slow way."""
    diagonal = np.einsum("...ii->...i", grams)
    sizes = np.where(diagonal > 0, diagonal, 1)
    # A nudge in the last digit keeps a singular matrix from stopping the batch, and the probe then blows up.
    diagonal += 4e-16 * sizes
    probe = np.cos(np.arange(targets.shape[-1])) * np.sqrt(sizes)
    both = np.linalg.solve(grams, np.stack([targets, probe], axis=-1))
    solutions, is_doubtful = both[..., 0], np.abs(np.einsum("...i,...i", both[..., 1], probe)) > _DOUBTFUL
    if is_doubtful.any():
        scales = sizes[is_doubtful, :, None] ** -0.5
        solutions[is_doubtful] = _shortest_solutions(grams[is_doubtful], targets[is_doubtful], scales)
    return solutions


def _shortest_solutions(grams: Floats, targets: Floats, scales: Floats) -> Floats:
    # At a unit diagonal a small feature is not mistaken for a missing one, which would hide D_dist's pole.
    values, vectors = np.linalg.eigh(scales * grams * scales.mT)
    vectors *= scales
    is_null = values <= _SINGULAR * np.maximum(values[..., -1:], 1)
    solutions = vectors @ (vectors.mT @ targets[..., None] / np.where(is_null, np.inf, values)[..., None])
    null_space = vectors * is_null[..., None, :]
    return (solutions - null_space @ (np.linalg.pinv(null_space) @ solutions))[..., 0]
