"""Proofs that a test rejects every set of a branch: all S with forced ⊆ S ⊆ forced ∪ free."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.icp.linear.elimination import POOLED, SCATTERS
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.budget import Budget, units
from causalinv.icp.search.pruned.branch import Branch
from causalinv.icp.search.pruned.conditions import classic_conditions, robust_conditions
from causalinv.icp.search.pruned.fit_region import FitRegion
from causalinv.icp.search.pruned.indicators import Indicators
from causalinv.icp.search.pruned.kurtosis import GammaBounds
from causalinv.icp.search.pruned.limits import Limits
from causalinv.icp.search.pruned.relaxation import Pairs, refute
from causalinv.icp.search.pruned.slope_cuts import SlopeCuts

# Each cut slows the relaxation, so a branch keeps only the latest.
_KEPT_CUTS = 4
# Indicators wait until the search has cost as much as so many of their steps, and until the free columns
# explain no more than so many times what chance would.
_LEAST_STEPS, _MOST_EXPLAINED = 100, 150
# A branch gets so many new cuts with them, each of which keeps this closely to the one before.
_MOST_ROUNDS, _CAUTION = 3, 1.5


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

    def judge(self, branch: Branch, level: float) -> tuple[Branch, Floats] | None:
        """None if it is proved that no set of the branch has a p-value above `level`.

        Otherwise the branch, with what its halves inherit, and each free column's priority for the split.
        """
        forced, free = branch.columns
        order, region = _order(forced, free), self.region(forced, free)
        if len(order) + len(self.counts) >= self.rows or not region.supports_proofs:
            return branch, region.relevance()
        scatters = self._layers[SCATTERS : SCATTERS + len(self.counts)].take(order, 1).take(order, 2)
        means = self.sums.means[order].T
        products = (12 + 3 * len(self.counts)) * len(order) ** 3 + 60 * scatters.size
        self.budget.add("bounds", units(0.3 + 0.02 * len(self.counts), products))
        if not self.sums.is_robust:
            forms = classic_conditions(region, self.counts, scatters, means, level)
            if _passes_at_an_end(forms, region):
                return branch, region.relevance()
            mixture = self._refute(forms, region.pairs(), region.landmarks[1], region.noise)
            return None if mixture is None else (branch, region.conflict(mixture))

        pooled = self.region(forced, free, pooled=True)
        if not pooled.supports_proofs:
            return branch, region.relevance()
        if branch.most_gamma > 0:
            branch = branch._replace(most_gamma=self._gammas.tighten(branch.most_gamma, region, order, level))
        limits = Limits(self.counts, pooled.basis.shape[1], level, branch.most_gamma, self.sums.stands_in_for)
        cuts = SlopeCuts(region, scatters, branch.free[branch.owners])
        # With no cut yet, stretches of 0 count the forced columns alone.
        gains = [cuts.gain(d) for d in branch.stretches or [np.zeros_like(self.sums.means[1:].T)]]
        forms = robust_conditions(region, pooled, self.counts, scatters, means, limits, gains)
        priorities = region.relevance()
        if not _passes_at_an_end(forms, region):
            if (mixture := self._refute(forms, region.pairs(), region.landmarks[1], region.noise)) is None:
                return None
            stretches = cuts.best_stretches(mixture), *branch.stretches
            branch, priorities = branch._replace(stretches=stretches[:_KEPT_CUTS]), region.conflict(mixture)
        if self._is_worth_counting(region, len(free)):
            shares = np.array([limits.most_slopes(size) for size in range(len(forced), len(order))])
            if not (steps := self._count(forms[: -len(gains)], region, cuts, shares, branch.steps)):
                return None
            branch = branch._replace(steps=steps)
        return branch, priorities

    def _is_worth_counting(self, region: FitRegion, free: int) -> bool:
        """`Indicators` pay in a long search, and only where the free columns explain little."""
        explained = self.rows * (region.most_rss / region.least_rss - 1)
        is_long = min(self.budget.total, self.budget.left) > _LEAST_STEPS * _step_cost(5, 3 * free, 2 * free)
        return is_long and self.sums.stands_in_for is None and explained < _MOST_EXPLAINED * free

    def _count(
        self, others: Floats, region: FitRegion, cuts: SlopeCuts, shares: Floats, steps: tuple[Floats, ...]
    ) -> tuple[Floats, ...]:
        """Try again, allowing a set of k free columns only ``shares[k]`` for the slopes' gain.

        Return the latest cuts' steps, or none if the branch is rejected.
        """
        indicators = Indicators(region)
        self.budget.add("bounds", units(0.7, 10 * len(indicators.centre) ** 3))
        cuts, allowance = cuts.by_indicators(indicators.rows), indicators.allowance(shares)
        steps, mixture = steps or (cuts.best_stretches(indicators.spread),), indicators.spread
        for _ in range(_MOST_ROUNDS):
            if np.vdot(cuts.gain(cuts.best_stretches(mixture)) - allowance, mixture) <= 0:
                break  # no cut can remove this mixture
            forms = np.array([*indicators.widen(others), *(cuts.gain(step) - allowance for step in steps)])
            if (left := self._refute(forms, indicators.pairs(), indicators.centre, region.noise)) is None:
                return ()
            # A cut that is tight at this mixture alone would be too loose elsewhere.
            mixture, near = left, (_CAUTION * indicators.spread, steps[0])
            steps = cuts.best_stretches(mixture, near), steps[0]
        return steps

    def _refute(self, forms: Floats, pairs: Pairs, centre: Floats, noise: float) -> Floats | None:
        if len(centre) == 1:  # the branch has one residual, which is known to fail
            return None
        step = _step_cost(len(forms), pairs.runs, len(centre))
        forms = forms - noise * np.eye(len(centre))
        mixture, steps = refute(forms, pairs, centre, noise, self.budget.left / step)
        self.budget.add("bounds", (steps + 0.5) * step)
        return mixture


def _step_cost(forms: int, pairs: int, size: int) -> float:
    return units(0.3, ((20 + 3 * forms) * size + 12 * pairs) * size**2)


def _passes_at_an_end(forms: Floats, region: FitRegion) -> bool:
    """No proof can succeed if the branch's largest or smallest set meets the conditions."""
    return not all((forms @ end @ end > region.noise).any() for end in region.landmarks[::2])


def _order(forced: Sequence[int], free: Sequence[int]) -> list[int]:
    return [column + 1 for column in (*forced, *free, -1)]
