"""Linear, logistic and Poisson regression on weighted rows, with standard errors that suit the study."""

from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv.core.logistic import softmax
from causalinv.core.newton import newton
from causalinv.core.rows import Rows
from causalinv.core.units import Units

# How the mean depends on the design.
LINEAR, LOGISTIC, LOG = range(3)


class Regression(NamedTuple):
    """Coefficients of shape (columns, outputs), the fitted means, and the loss and its curvature there."""

    coef: Floats
    means: Floats
    loss: float
    information: Floats


def regress(
    design: Floats,
    targets: Floats,
    link: int,
    weights: Floats,
    exposure: Floats | None = None,
    ridge: float = 1e-9,
) -> Regression:
    """Maximise the weighted likelihood. `targets` has a column for each class but the first, or just one.

    A count's mean is its `exposure` times a rate. The `ridge` keeps a fit finite where classes are separated.
    """
    shape = design.shape[1], targets.shape[1]
    offsets = 0.0 if exposure is None else np.log(exposure)[:, None]
    latest: dict[bytes, tuple[float, Floats]] = {}

    def fitted(point: Floats) -> tuple[float, Floats]:
        if (key := point.tobytes()) not in latest:
            scores = design @ point.reshape(shape) + offsets
            if link == LOGISTIC:
                chances, totals = softmax(np.vstack([scores.T, np.zeros(len(scores))]))
                means = chances[:-1].T
            else:
                means = np.exp(np.minimum(scores, 300)) if link == LOG else scores
                totals = means[:, 0] if link == LOG else (scores[:, 0] ** 2 + targets[:, 0] ** 2) / 2
            latest.clear()
            latest[key] = weights @ (totals - np.vecdot(scores, targets)), means
        return latest[key]

    def objective(point: Floats) -> tuple[float, Floats]:
        loss, means = fitted(point)
        gradient = design.T @ ((means - targets) * weights[:, None])
        return float(loss + ridge * point @ point / 2), gradient.ravel() + ridge * point

    def hessian(point: Floats) -> Floats:
        return information(design, fitted(point)[1], link, weights) + ridge * np.eye(len(point))

    start = np.zeros(shape[0] * shape[1])
    if link != LOGISTIC:  # least squares, on a count's logarithm
        aims = targets if link == LINEAR else np.log(targets + 0.5) - offsets
        start = np.linalg.solve(
            information(design, aims, LINEAR, weights) + ridge * np.eye(len(start)),
            design.T @ (aims[:, 0] * weights),
        )
    point = start if link == LINEAR else newton(objective, hessian, start)[0]
    loss, means = fitted(point)
    return Regression(point.reshape(shape), means, loss, hessian(point))


def information(design: Floats, means: Floats, link: int, weights: Floats) -> Floats:
    """Σ weight · xx' ⊗ variance: the curvature of the loss, and the model's covariance of the scores."""
    outputs = means.shape[1]
    curvature = np.empty((design.shape[1], outputs) * 2)
    for a, b in np.ndindex(outputs, outputs):
        variances = 1.0 if link == LINEAR else means[:, a] * (1 if link == LOG else (a == b) - means[:, b])
        curvature[:, a, :, b] = (design.T * (weights * variances)) @ design
    return curvature.reshape(design.shape[1] * outputs, -1)


def row_scores(design: Floats, residuals: Floats) -> Floats:
    """Each row's x ⊗ residual, in the order of a flattened `Regression.coef`."""
    return (design[:, :, None] * residuals[:, None]).reshape(len(design), -1)


def coefficients(
    design: Floats, targets: Floats, link: int, rows: Rows, used: Bools, units: Units | None, ridge: float
) -> tuple[Floats, Floats]:
    """A fit to the `used` rows, with their weights and exposure, and its errors as any `units` show them."""
    side, design, targets = rows.take(used).side, design[used], targets[used]
    weights, exposure = (
        side.get("weight", np.ones(len(design))),
        side.get("exposure") if link == LOG else None,
    )
    fit = regress(design, targets, link, weights, exposure, ridge)
    inverse, residuals = np.linalg.inv(fit.information), targets - fit.means
    variances = np.diag(inverse)
    if units is not None:
        influences = np.zeros((len(used), len(inverse)))
        influences[used] = row_scores(design, residuals) @ inverse
        variances = np.diag(units.covariance(influences, design.shape[1]))
    elif link == LOG:  # counts often vary more than Poisson's law allows
        variances = variances * max(np.sum(residuals**2 / fit.means) / max(len(design) - len(inverse), 1), 1)
    return fit.coef, np.sqrt(variances).reshape(fit.coef.shape)
