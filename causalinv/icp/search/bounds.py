"""Proofs that a test rejects every set of a branch: all S with forced ⊆ S ⊆ forced ∪ free."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.icp.linear import LinearTest
from causalinv.icp.linear.elimination import POOLED, SCATTERS
from causalinv.icp.search.ball import Ball
from causalinv.icp.search.conditions import classic_conditions, robust_conditions
from causalinv.icp.search.kurtosis import GammaBounds
from causalinv.icp.search.limits import Limits
from causalinv.icp.search.relaxation import refute
from causalinv.icp.search.work import Work, units


class Judgement(NamedTuple):
    """Whether a branch is rejected whole; its fits; and a bound above γ for its sets that may be accepted."""

    is_rejected: bool
    ball: Ball
    most_gamma: float


class Bounds:
    """The bounds for one test on one table. Columns are positions among the table's predictors."""

    def __init__(self, test: LinearTest, work: Work) -> None:
        self.test, self.work, self.counts, self.rows = test, work, test.counts, float(test.counts.sum())
        within = SCATTERS + len(self.counts)
        self._layers = np.ascontiguousarray(np.moveaxis(test.layers[:, :, : within + 1], -1, 0))
        # Given an intercept per environment, variables that merely reveal the environment do not matter.
        self._judged_layer = within if test.is_robust else POOLED
        self._gammas = GammaBounds(test, work)

    def ball(self, forced: Sequence[int], free: Sequence[int], *, pooled: bool = False) -> Ball:
        """The fits of a branch, as `judge` takes them, or with one intercept whatever the test."""
        order = _order(forced, free)
        layer = self._layers[POOLED if pooled else self._judged_layer]
        ball = Ball(layer.take(order, 0).take(order, 1), len(forced), self.rows)
        dropped = len(order) - 1 - ball.basis.shape[1]
        self.work.add("bounds", (1 + dropped / 8) * units(0.1, 4 * len(order) ** 3))
        return ball

    def judge(self, forced: Sequence[int], free: Sequence[int], level: float, most_gamma: float) -> Judgement:
        """Try to prove that no set of the branch has a p-value above `level`."""
        order, ball = _order(forced, free), self.ball(forced, free)
        if len(order) + len(self.counts) >= self.rows or not ball.supports_proofs:
            return Judgement(False, ball, most_gamma)
        scatters = self._layers[SCATTERS : SCATTERS + len(self.counts)].take(order, 1).take(order, 2)
        means = self.test.means[order].T
        self.work.add(
            "bounds", units(0.3 + 0.02 * len(self.counts), 12 * len(order) ** 3 + 60 * scatters.size)
        )
        if self.test.is_robust:
            pooled = self.ball(forced, free, pooled=True)
            if not pooled.supports_proofs:
                return Judgement(False, ball, most_gamma)
            if most_gamma > 0:
                most_gamma = self._gammas.tighten(most_gamma, ball, order, level)
            limits = Limits(self.counts, pooled.basis.shape[1], level, most_gamma)
            forms = robust_conditions(ball, pooled, self.counts, scatters, means, limits)
        else:
            forms = classic_conditions(ball, self.counts, scatters, means, level)
        return Judgement(self._is_refuted(forms, ball), ball, most_gamma)

    def _is_refuted(self, forms: Floats, ball: Ball) -> bool:
        size, (largest, centre, smallest) = forms.shape[-1], ball.landmarks
        forms = forms - ball.noise * np.eye(size)
        if not all((forms @ end @ end > 0).any() for end in (largest, smallest)):
            return False
        if size == 1:  # the branch's only residual has just failed
            return True
        step = units(0.3, 42 * size**3)
        is_refuted, steps = refute(forms, ball.pairs(), centre, ball.noise, self.work.left / step)
        self.work.add("bounds", (steps + 0.5) * step)
        return is_refuted


def _order(forced: Sequence[int], free: Sequence[int]) -> list[int]:
    return [column + 1 for column in (*forced, *free, -1)]
