"""Proofs that a test rejects every set of a branch: all S with forced ⊆ S ⊆ forced ∪ free."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.icp.linear.elimination import POOLED, SCATTERS
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.budget import Budget, units
from causalinv.icp.search.pruned.conditions import classic_conditions, robust_conditions
from causalinv.icp.search.pruned.fit_region import FitRegion
from causalinv.icp.search.pruned.kurtosis import GammaBounds
from causalinv.icp.search.pruned.limits import Limits
from causalinv.icp.search.pruned.relaxation import refute


class Judgement(NamedTuple):
    """Whether a branch is rejected whole; its fits; and a bound above γ for its sets that may be accepted."""

    is_rejected: bool
    region: FitRegion
    most_gamma: float


class Bounds:
    """The bounds for one test on one table. Columns are positions among the table's predictors."""

    def __init__(self, sums: LinearSums, budget: Budget) -> None:
        self.sums, self.budget, self.counts, self.rows = sums, budget, sums.counts, float(sums.counts.sum())
        within = SCATTERS + len(self.counts)
        self._layers = np.ascontiguousarray(np.moveaxis(sums.layers[:, :, : within + 1], -1, 0))
        # Given an intercept per environment, variables that merely reveal the environment do not matter.
        self._judged_layer = within if sums.is_robust else POOLED
        self._gammas = GammaBounds(sums, budget)

    def fork(self, budget: Budget) -> Self:
        """A copy for another thread, which spends from `budget`. Neither changes what the other does."""
        twin = copy(self)
        twin.sums, twin.budget, twin._gammas = copy(self.sums), budget, self._gammas.fork(budget)
        if self.sums.needs_rows:
            twin.sums.fourth_powers = copy(self.sums.fourth_powers)
        return twin

    def region(self, forced: Sequence[int], free: Sequence[int], *, pooled: bool = False) -> FitRegion:
        """The fits of a branch, as `judge` takes them, or with one intercept whatever the test."""
        order = _order(forced, free)
        layer = self._layers[POOLED if pooled else self._judged_layer]
        region = FitRegion(layer.take(order, 0).take(order, 1), len(forced), self.rows)
        dropped = len(order) - 1 - region.basis.shape[1]
        self.budget.add("bounds", (1 + dropped / 8) * units(0.1, 4 * len(order) ** 3))
        return region

    def judge(self, forced: Sequence[int], free: Sequence[int], level: float, most_gamma: float) -> Judgement:
        """Try to prove that no set of the branch has a p-value above `level`."""
        order, region = _order(forced, free), self.region(forced, free)
        if len(order) + len(self.counts) >= self.rows or not region.supports_proofs:
            return Judgement(False, region, most_gamma)
        scatters = self._layers[SCATTERS : SCATTERS + len(self.counts)].take(order, 1).take(order, 2)
        means = self.sums.means[order].T
        self.budget.add(
            "bounds", units(0.3 + 0.02 * len(self.counts), 12 * len(order) ** 3 + 60 * scatters.size)
        )
        if self.sums.is_robust:
            pooled = self.region(forced, free, pooled=True)
            if not pooled.supports_proofs:
                return Judgement(False, region, most_gamma)
            if most_gamma > 0:
                most_gamma = self._gammas.tighten(most_gamma, region, order, level)
            limits = Limits(
                self.counts, pooled.basis.shape[1], level, most_gamma, is_joint=self.sums.is_joint
            )
            forms = robust_conditions(region, pooled, self.counts, scatters, means, limits)
        else:
            forms = classic_conditions(region, self.counts, scatters, means, level)
        return Judgement(self._is_refuted(forms, region), region, most_gamma)

    def _is_refuted(self, forms: Floats, region: FitRegion) -> bool:
        size, (largest, centre, smallest) = forms.shape[-1], region.landmarks
        forms = forms - region.noise * np.eye(size)
        if not all((forms @ end @ end > 0).any() for end in (largest, smallest)):
            return False
        if size == 1:  # the branch's only residual has just failed
            return True
        step = units(0.3, 42 * size**3)
        is_refuted, steps = refute(forms, region.pairs(), centre, region.noise, self.budget.left / step)
        self.budget.add("bounds", (steps + 0.5) * step)
        return is_refuted


def _order(forced: Sequence[int], free: Sequence[int]) -> list[int]:
    return [column + 1 for column in (*forced, *free, -1)]
