"""Bounds above the γ of the sets that `robust` may accept in a branch.

γ is half the residuals' excess kurtosis. The test grows more lenient with it, so a proof of rejection needs
a bound, and a closer one makes a far smaller tree. Leverage bounds the kurtosis of any residual, but only by
about the number of columns. The `Spectrum` bounds it far more closely. Either is closer still for residuals
at a small angle to one whose own kurtosis has been measured.
"""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from threading import Lock
from typing import Self

import numpy as np

from causalinv.data.limits import HELD_CELLS
from causalinv.icp.linear.elimination import SCATTERS
from causalinv.icp.linear.fourth_powers import FourthPowers
from causalinv.icp.linear.subtests import excess
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.budget import Budget, units
from causalinv.icp.search.pruned.fit_region import FitRegion
from causalinv.icp.search.pruned.limits import Limits
from causalinv.icp.search.pruned.spectrum import Spectrum

# The spectrum holds the rows in memory, and goes through them about this often.
_LANCZOS_PASSES = 150
# A pass over the rows must promise to shrink 1 + γ by this factor. Passes get at most this share of the work.
_WORTH_A_PASS = 1.2
_PASSES_SHARE = 0.4


class GammaBounds:
    """Tightens a branch's bound on γ, by such passes over the rows as seem worth their cost."""

    def __init__(self, sums: LinearSums, budget: Budget) -> None:
        self.sums, self.budget, self.counts, self.rows = sums, budget, sums.counts, float(sums.counts.sum())
        width = len(sums.scales)
        self._thin_pass = units(0.2, 15 * self.rows * width)
        self._wide_pass = units(0.2 + 0.03 * len(self.counts), self.rows * width * (15 + width / 2))
        fits = self.rows * width <= HELD_CELLS and self.counts.min() >= 2 * width + 2
        self._spectrum_cost = _LANCZOS_PASSES * self._wide_pass if fits else np.inf
        self._overall: dict[float, tuple[float, float]] = {}
        self._last_kurtosis = 3.0
        # Forks share these two, so that the spectrum is computed once.
        self._lock, self._computed = Lock(), list[Spectrum]()

    def fork(self, budget: Budget) -> Self:
        """A copy for another thread, which spends from `budget`."""
        twin = copy(self)
        twin.budget, twin._overall = budget, dict(self._overall)
        return twin

    def tighten(self, gamma: float, region: FitRegion, order: Sequence[int], level: float) -> float:
        """A bound no greater than `gamma`. The region is of the columns in `order`."""
        # The spectrum is computed once the search has cost half as much, so an easy search never pays for it.
        is_due = min(2 * self.budget.total, self.budget.left) >= self._spectrum_cost
        has_spectrum = bool(self._overall) or is_due
        overall, unevenness = self._overall_bound(level) if has_spectrum else (gamma, 0.0)
        gamma = min(gamma, overall)
        limits = Limits(self.counts, len(order) - 1, level, gamma)
        # The test's residuals have one intercept. In an accepted set they lie within this further angle of
        # the region's, which have one per environment.
        angle = region.angle + np.arctan(np.sqrt(limits.intercepts))
        if angle >= np.pi / 4 or self.budget.spare("kurtosis", _PASSES_SHARE) < 0:
            return gamma
        weights = np.zeros(len(self.sums.scales))
        weights[order] = region.centre / np.sqrt(region.least_rss + region.radius**2)

        def is_worth(kurtosis: float) -> bool:
            return _WORTH_A_PASS * (1 + self._gamma(kurtosis, limits)) < 1 + gamma

        if has_spectrum and is_worth(self._spectrum.hope(self._last_kurtosis, angle) + unevenness):
            self.budget.add("kurtosis", self._wide_pass)
            self._last_kurtosis, most = self._spectrum.near(weights, angle)
            gamma = min(gamma, self._gamma(most + unevenness, limits))
        if is_worth(self._by_triangle(self._last_kurtosis, angle)):
            self.budget.add("kurtosis", self._thin_pass)
            self._last_kurtosis = self.rows * self._tails.over_rows(np.roll(weights, -1)[None])[0]
            gamma = min(gamma, self._gamma(self._by_triangle(self._last_kurtosis, angle), limits))
        return gamma

    def _overall_bound(self, level: float) -> tuple[float, float]:
        """For all accepted sets: a bound on γ, and on what unequal variances add to the spectrum's bounds."""
        if level not in self._overall:
            gamma, columns = self.sums.most_gamma, len(self.sums.scales) - 1
            freedom, fair, alone = self.counts - 1, self.counts / self.rows, np.eye(len(self.counts))
            for _ in range(4):  # a smaller γ allows less unequal variances, which bound γ more closely
                limits = Limits(self.counts, columns, level, gamma)
                above = limits.variance_shares(freedom, freedom - columns, alone) / fair - 1
                below = 1 - (1 - limits.variance_shares(freedom, freedom - columns, 1 - alone)) / fair
                # Bhatia and Davis bound a variance by the distances from the mean to the extremes.
                unevenness = (1 + self._spectrum.shift) * above.max() * min(below.max(), 1)
                gamma = min(gamma, self._gamma(self._spectrum.most + unevenness, limits))
            self._overall[level] = gamma, unevenness
        return self._overall[level]

    def _by_triangle(self, kurtosis: float, angle: float) -> float:
        """The triangle inequality in the 4-norm, for residuals within `angle` of some with this kurtosis."""
        near, far = max(kurtosis, 1) ** 0.25, (self.rows * self._tails.most_ratio) ** 0.25
        return float((near * np.cos(angle) + far * np.sin(angle)) ** 4)

    def _gamma(self, kurtosis: float, limits: Limits) -> float:
        """The test's residuals also hold their environments' means, which `limits` keep small."""
        between = limits.intercepts**2 * self.rows / self.counts.min() * self.sums.overcount
        return excess((max(kurtosis, 1) ** 0.25 + between**0.25) ** 4)

    @cached_property
    def _spectrum(self) -> Spectrum:
        self.budget.add("spectrum", self._spectrum_cost)
        with self._lock:
            if not self._computed:
                self._computed.append(Spectrum(self.sums))
        return self._computed[0]

    @cached_property
    def _tails(self) -> FourthPowers:
        return self.sums.centred_fourth_powers(self.sums.table.moments.means, SCATTERS + len(self.counts))
