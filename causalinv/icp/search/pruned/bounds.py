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
from causalinv.icp.search.pruned.slope_cuts import SlopeCuts

# Each cut slows the relaxation, so a branch keeps only the latest.
_KEPT_CUTS = 4


class Judgement(NamedTuple):
    """Whether a branch is rejected whole and, if not, what its halves inherit and where to split it."""

    is_rejected: bool
    most_gamma: float
    stretches: tuple[Floats, ...]
    priorities: Floats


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

    def judge(
        self,
        forced: Sequence[int],
        free: Sequence[int],
        level: float,
        most_gamma: float,
        stretches: tuple[Floats, ...] = (),
    ) -> Judgement:
        """Try to prove that no set of the branch has a p-value above `level`."""
        order, region = _order(forced, free), self.region(forced, free)
        if len(order) + len(self.counts) >= self.rows or not region.supports_proofs:
            return Judgement(False, most_gamma, stretches, region.relevance())
        scatters = self._layers[SCATTERS : SCATTERS + len(self.counts)].take(order, 1).take(order, 2)
        means = self.sums.means[order].T
        self.budget.add(
            "bounds",
            units(
                0.3 + 0.02 * len(self.counts),
                (12 + 3 * len(self.counts)) * len(order) ** 3 + 60 * scatters.size,
            ),
        )
        if self.sums.is_robust:
            pooled = self.region(forced, free, pooled=True)
            if not pooled.supports_proofs:
                return Judgement(False, most_gamma, stretches, region.relevance())
            if most_gamma > 0:
                most_gamma = self._gammas.tighten(most_gamma, region, order, level)
            limits = Limits(self.counts, pooled.basis.shape[1], level, most_gamma, self.sums.stands_in_for)
            cuts = SlopeCuts(region, scatters)
            # With no cut yet, stretches of 0 count the forced columns alone.
            known = [d[:, free] for d in stretches] or [np.zeros((len(self.counts), len(free)))]
            forms = robust_conditions(
                region, pooled, self.counts, scatters, means, limits, map(cuts.gain, known)
            )
        else:
            forms = classic_conditions(region, self.counts, scatters, means, level)
        forms = forms - region.noise * np.eye(forms.shape[-1])
        largest, centre, smallest = region.landmarks
        # No proof can succeed if the branch's largest or smallest set meets the conditions.
        if not all((forms @ end @ end > 0).any() for end in (largest, smallest)):
            return Judgement(False, most_gamma, stretches, region.relevance())
        mixture = self._refute(forms, region, centre) if len(centre) > 1 else None
        if mixture is None:
            return Judgement(True, most_gamma, (), np.zeros(len(free)))
        if self.sums.is_robust:
            latest = np.zeros((len(self.counts), len(self.sums.units)))
            latest[:, free] = cuts.best_stretches(mixture)
            stretches = (latest, *stretches)[:_KEPT_CUTS]
        return Judgement(False, most_gamma, stretches, region.conflict(mixture))

    def _refute(self, forms: Floats, region: FitRegion, centre: Floats) -> Floats | None:
        step = units(0.3, (32 + 3 * len(forms)) * len(centre) ** 3)
        mixture, steps = refute(forms, region.pairs(), centre, region.noise, self.budget.left / step)
        self.budget.add("bounds", (steps + 0.5) * step)
        return mixture


def _order(forced: Sequence[int], free: Sequence[int]) -> list[int]:
    return [column + 1 for column in (*forced, *free, -1)]
