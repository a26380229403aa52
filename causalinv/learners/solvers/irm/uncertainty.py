"""How precisely invariance pins the predictor down, allowing for Φ having been fitted too."""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.learners.solvers.irm.descent import complement
from causalinv.learners.solvers.irm.expansion import Loss, for_outputs, invert, times
from causalinv.learners.solvers.irm.ranks import Search


def weight_errors(search: Search, weights: Floats, kernel: Floats, pooled: Floats, is_fitted: bool) -> Floats:
    """The mean squared error matrix of the flat weights.

    A finite λ leaves a fitted Φ biased towards ERM's `pooled` weights. The most nearly invariant point shows
    by how much. In other directions, that point only follows the noise.
    """
    errors, pull = _covariance(search.loss, weights, kernel, is_fitted), pooled - weights
    if is_fitted and kernel.size and pull.any():
        bias = pull * ((weights - search.near(kernel).point.predictors[0]) @ pull) / (pull @ pull)
        errors += np.outer(bias, bias)
    return errors


def _covariance(loss: Loss, weights: Floats, kernel: Floats, is_fitted: bool) -> Floats:
    """The large-sample covariance of the flat weights, as for the generalised method of moments.

    The conditions are that each environment's gradient vanishes on Φ. Their parameters are w and, if the
    kernel `is_fitted`, the angle by which each feature turns towards each discarded direction.
    """
    quadratics, outputs = loss.around(weights[None]), loss.outputs
    grams, offsets = quadratics.grams[0], weights - quadratics.optima[0]
    slopes = times(grams, offsets)
    noise = quadratics.least[0] + np.vecdot(offsets, slopes) if loss.is_scale_free else 1.0
    # The intercept's feature comes first, and never turns.
    basis = np.pad(complement(kernel[1:]), ((1, 0), (1, 0)))
    basis[0, 0] = 1
    features, towards = for_outputs(basis, outputs), kernel if is_fitted else kernel[:, :0]
    w, turning = basis[:, 1:].T @ weights.reshape(-1, outputs), np.eye(basis.shape[1])[:, 1:]
    moves = np.hstack([features, np.kron(towards, w.T)])
    information = np.zeros((moves.shape[1],) * 2)
    for gram, slope, precision in zip(grams, slopes, loss.counts / noise, strict=True):
        rates = features.T @ gram @ moves
        pulls = slope.reshape(-1, outputs).T @ towards
        rates[:, features.shape[1] :] += np.einsum("jl,oi->joil", turning, pulls).reshape(len(rates), -1)
        information += precision * rates.T @ invert(features.T @ gram @ features) @ rates
    # An angle that the data leave open is still only about one radian off.
    floor = np.where(np.arange(len(information)) < features.shape[1], 0, 1) + 1e-12 * information.diagonal()
    return moves @ np.linalg.solve(information + np.diag(floor), moves.T)
