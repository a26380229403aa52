"""IRMv1 by stochastic gradients, with the unbiased penalty of the thesis's section 3.2.2."""

from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.parameters import check_seed, check_whole
from causalinv.core.logistic import softmax
from causalinv.core.rows import Rows
from causalinv.learners.table_risks import CrossEntropyRisks, SquaredRisks, TableRisks, by_environment

_STEPS = 3000
_RATE = 0.02


class Minibatches:
    """Draws two independent batches per environment, and estimates IRMv1's penalty and gradient from them."""

    def __init__(self, risks: TableRisks, batch_size: int, random_state: Any) -> None:
        check_whole("batch_size", batch_size, least=1)
        risks.table.require_rows("Fitting on minibatches", instead="batch_size=None")
        self.risks, self.random = risks, np.random.default_rng(check_seed(random_state))
        risks.table.allow_side("IRMv1 on minibatches", "cluster", "time")
        self.counts = risks.counts.astype(np.int64)[:, None]
        self.firsts = np.cumsum(self.counts)[:, None] - self.counts
        self.shape = (2, len(self.counts), min(batch_size, self.counts.max()))
        if isinstance(risks, CrossEntropyRisks):
            self.design = np.vstack([part.design for part in risks.parts])
            self.targets = np.vstack([part.indicators.T for part in risks.parts])
        else:
            assert isinstance(risks, SquaredRisks)
            values = Rows.joined(list(by_environment(risks.table.rows(), len(self.counts)))).values
            self.design = risks.whitening.design(values[:, :-1])
            self.targets = (values[:, -1:] - risks.target_mean) / risks.target_sd

    def estimate(self, weights: Floats, dummies: Floats) -> tuple[float, Floats, Floats]:
        """Unbiased estimates of the penalty, of its gradient, and of the risk's gradient.

        Squaring one batch's derivative would add its variance. The product of two batches' does not.
        """
        rows = self.firsts + self.random.integers(self.counts, size=self.shape)
        design = self.design[rows]
        outputs = design @ weights.reshape(design.shape[-1], -1)
        moves = outputs @ dummies[:, None, None]
        slopes, bends = self._differentiate(outputs, moves, self.targets[rows])
        derivatives = np.vecdot(moves, slopes).mean(axis=-1)
        partners = self.risks.shares * derivatives[:, ::-1]
        pulls = np.sum(partners[..., None, None] * (slopes @ dummies.mT[:, None, None] + bends), axis=0)
        penalty_gradient, risk_gradient = (
            np.tensordot(design, per_row, ([0, 1, 2], [0, 1, 2])).ravel() / self.shape[-1]
            for per_row in (pulls, slopes * self.risks.shares[:, None, None] / 2)
        )
        return float(np.vdot(partners[:, 0], derivatives[:, 0])), penalty_gradient, risk_gradient

    def _differentiate(self, outputs: Floats, moves: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Each row's gradient of the loss in its outputs, and its Hessian times each move."""
        if not isinstance(self.risks, CrossEntropyRisks):
            return 2 * (outputs - targets), 2 * moves
        contrasts = self.risks.contrasts
        probabilities, shifts = softmax((outputs @ contrasts).T)[0].T, moves @ contrasts
        shifts -= np.vecdot(shifts, probabilities)[..., None]
        return (probabilities - targets) @ contrasts.T, (probabilities * shifts) @ contrasts.T


def descend_on_minibatches(
    risks: TableRisks, dummies: Floats, penalty: float, batch_size: int, random_state: Any
) -> Floats:
    """Run Adam from ERM's solution. λ rises over the first half of the steps, as the rate falls."""
    batches, weights = Minibatches(risks, batch_size, random_state), risks.minimise()
    momentum, power = np.zeros(risks.dimension), np.zeros(risks.dimension)
    for step in range(1, _STEPS + 1):
        strength = min(penalty, penalty ** min(2 * step / _STEPS, 1))
        _, penalty_gradient, risk_gradient = batches.estimate(weights, dummies)
        gradient = (risk_gradient + strength * penalty_gradient) / (1 + strength)
        momentum += 0.1 * (gradient - momentum)
        power += 0.001 * (gradient**2 - power)
        direction = momentum / (1 - 0.9**step) / (np.sqrt(power / (1 - 0.999**step)) + 1e-12)
        weights = weights - _RATE * (1 - step / _STEPS) ** 2 * direction
    return weights
