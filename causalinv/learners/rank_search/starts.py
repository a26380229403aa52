"""Where the search begins. Every start is built from the environments, so no choice of basis affects it."""

import numpy as np

from causalinv.arrays import Floats
from causalinv.learners.rank_search.quadratics import Loss, times

_CONTRASTS = 24


def first_guesses(loss: Loss) -> Floats:
    """Predictors that may lie near an invariant one. The pooled fit comes first.

    If the K gradients G_e·v − b_e span fewer than K dimensions, some mixture of them vanishes, and v solves
    (Σc_e·G_e)·v = Σc_e·b_e. Mixtures whose weights sum to zero give the causal Dantzig estimate.
    """
    quadratics = loss.at_zero
    # Sorting by a property of the data keeps the labels from deciding who gets which random weight.
    order = np.argsort(quadratics.least[0], kind="stable")
    grams, optima, shares = quadratics.grams[0, order], quadratics.optima[0, order], loss.counts[order]
    contrasts = np.random.default_rng(0).normal(size=(_CONTRASTS, len(order)))
    contrasts[::2] -= contrasts[::2].mean(axis=1, keepdims=True)
    contrasts[1::4] /= np.trace(grams, axis1=1, axis2=2)
    mixtures = np.vstack([shares / shares.sum(), contrasts])
    mixed = np.tensordot(mixtures, grams, 1) + 1e-9 * np.eye(loss.size)
    solved = np.linalg.solve(mixed, (mixtures @ times(grams, optima))[..., None])[..., 0]
    return np.vstack([solved, optima[[0, -1]], np.zeros(loss.size)])


def directions_to_discard(loss: Loss, predictors: Floats) -> Floats:
    """For each predictor, an orthonormal basis whose first k vectors best span its gradients.

    By Theorem 3.3, a kernel must hold every environment's gradient and be orthogonal to the predictor.
    """
    quadratics = loss.at_zero
    offsets = predictors[:, None] - quadratics.optima
    slopes = times(quadratics.grams, offsets)
    risks = quadratics.least + np.vecdot(offsets, slopes) if loss.is_scale_free else 1.0
    slopes *= np.sqrt(loss.counts / risks)[..., None]
    shape = (len(predictors), -1, loss.columns, loss.outputs)
    gradients = (
        slopes[..., loss.outputs :].reshape(shape).swapaxes(1, 2).reshape(len(predictors), loss.columns, -1)
    )
    used = predictors[:, loss.outputs :].reshape(shape)[:, 0]
    used = used / (np.linalg.norm(used, axis=(1, 2), keepdims=True) + 1e-300)
    scatter = gradients @ gradients.mT
    scatter /= np.trace(scatter, axis1=1, axis2=2)[:, None, None] + 1e-300
    bases = np.zeros((len(predictors), 1 + loss.columns, loss.columns))
    bases[:, 1:] = np.linalg.eigh(1e6 * used @ used.mT - scatter)[1]
    return bases
