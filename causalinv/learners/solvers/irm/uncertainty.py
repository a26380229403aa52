"""How precisely invariance pins the predictor down, allowing for Φ having been fitted too."""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.learners.solvers.irm.descent import Objective, complement, turn
from causalinv.learners.solvers.irm.expansion import Loss, Quadratics, for_outputs, invert, times

# J is followed away from ERM over these numbers of standard errors, until it has risen by `_RISE`.
_DISTANCES = np.linspace(0, 16, 33)
_RISE = 9.0


def weight_errors(loss: Loss, weights: Floats, kernel: Floats, pooled: Floats | None) -> Floats:
    """The mean squared error matrix of the flat weights. ERM's `pooled` ones are given if Φ was fitted.

    A finite λ leaves a fitted Φ biased towards ERM, and most of all where J is flat, as near a double root.
    With no bias and no flatness, J would rise by 9 over 3 standard errors. The further distance that it
    takes, going away from ERM, is the estimate of the bias.
    """
    quadratics = loss.around(weights[None])
    towards = kernel[:, :0] if pooled is None else kernel
    moves, covariance = _parameters(loss, quadratics, weights, kernel, towards)
    errors = moves @ covariance @ moves.T
    if pooled is None or not kernel.size or not (pull := weights - pooled).any():
        return errors
    step = covariance @ moves.T @ pull / np.sqrt(pull @ errors @ pull)
    features = complement(kernel[1:])
    angles = step[-features.shape[1] * kernel.shape[1] :].reshape(kernel.shape[1], -1) @ features.T
    kernels = turn(np.repeat([kernel], len(_DISTANCES), axis=0), np.outer(_DISTANCES, angles))
    points = Objective(loss, loss.counts).at(quadratics[np.zeros(len(kernels), dtype=int)], kernels)
    last = np.flatnonzero(points.statistic <= points.statistic[0] + _RISE)[-1]
    share = 1 - np.sqrt(_RISE) / max(_DISTANCES[last], np.sqrt(_RISE))
    bias = share * pull * ((points.predictors[last] - weights) @ pull) / (pull @ pull)
    return errors + np.outer(bias, bias)


def _parameters(
    loss: Loss, quadratics: Quadratics, weights: Floats, kernel: Floats, towards: Floats
) -> tuple[Floats, Floats]:
    """How each parameter moves the weights, and their covariance, as for the generalised method of moments.

    The conditions are that each environment's gradient vanishes on Φ. Their parameters are w, and the angle
    by which each feature turns to each direction of `towards`.
    """
    grams, offsets, outputs = quadratics.grams[0], weights - quadratics.optima[0], loss.outputs
    slopes = times(grams, offsets)
    noise = quadratics.least[0] + np.vecdot(offsets, slopes) if loss.is_scale_free else 1.0
    # The intercept's feature comes first, and never turns.
    basis = np.pad(complement(kernel[1:]), ((1, 0), (1, 0)))
    basis[0, 0] = 1
    features = for_outputs(basis, outputs)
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
    return moves, invert(information + np.diag(floor))
