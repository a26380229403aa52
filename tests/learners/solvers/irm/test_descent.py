import numpy as np
import pytest

from causalinv.core.risks import QuadraticRisks
from causalinv.learners.solvers.irm.descent import Objective, complement, turn
from causalinv.learners.solvers.irm.expansion import Loss, for_outputs


@pytest.mark.parametrize("outputs", [1, 2])
def test_newtons_derivatives_match_finite_differences(outputs):
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(4, 300, 6 + outputs)) @ (np.eye(6 + outputs) + 0.3)
    rows[..., 0] = 1
    x, y = rows[..., :6], rows[..., 6:]
    moments = for_outputs(x.mT @ x, outputs), (x.mT @ y).reshape(4, -1), np.sum(y**2, axis=(1, 2))
    loss = Loss(QuadraticRisks(*(total / 300 for total in moments)), np.eye(4), np.full(4, 300.0), outputs)
    objective, kernel = Objective(loss, loss.counts), np.zeros((1, 6, 2))
    kernel[0, 1:] = np.linalg.qr(generator.normal(size=(5, 2)))[0]
    direction = (generator.normal(size=(2, 3)) @ complement(kernel[0, 1:]).T).ravel()

    def settled(length):
        points = objective.at(loss.at_zero, turn(kernel, length * direction[None]))
        for _ in range(10):
            points = objective.at(loss.at_zero, points.kernels, points.risks)
        return points

    behind, here, ahead = ((p.deviance + 5 * p.statistic)[0] for p in map(settled, (-1e-4, 0, 1e-4)))
    gradients, hessians = objective._derivatives(loss.at_zero, settled(0), np.array([5.0]))
    assert gradients[0] @ direction == pytest.approx((ahead - behind) / 2e-4, rel=1e-5)
    assert direction @ hessians[0] @ direction == pytest.approx((ahead + behind - 2 * here) / 1e-8, rel=0.01)
