"""What branch and bound judges a branch by: the test's own sums, or a stand-in for them."""

from copy import copy
from functools import lru_cache
from typing import Self

import numpy as np

from causalinv._support.arrays import Bools
from causalinv.icp.fits import Scores, SetFits
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.linear.subtests import excess
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.budget import Budget, iterating, testing, units
from causalinv.icp.search.pruned.approximation import Purpose, stand_in
from causalinv.icp.search.pruned.bounds import Bounds
from causalinv.icp.search.pruned.branch import Branch

_MOST_COST_OF_TESTS = 300
# Halving a branch narrows a stand-in's margins, for about the cost of testing this many sets.
_MOST_APPROXIMATE_TESTS = 32
_CACHED_CELLS = 1 << 23


class ExactScreen:
    """Rules sets out for the linear tests, so that few need the test itself. What it rules out is proved.

    Attributes
    ----------
    most_gamma, usual_gamma
        A bound above the γ of all sets, and a guess at it for use where nothing is proved.
    descents
        How often a look may start again from where it got to, with bounds that are accurate there.
    """

    is_exact, descents = True, 1

    def __init__(self, sums: LinearSums, budget: Budget) -> None:
        self.budget, self._bounds, self.most_gamma = budget, Bounds(sums, budget), sums.most_gamma
        # Most sets' residuals resemble those of the fit on all columns. Guessing a slightly smaller γ
        # favours sets that the test then accepts with room to spare.
        region = self._bounds.region([], range(len(sums.units)), pooled=True)
        kurtosis = sums.kurtoses(np.array([region.least_rss]), -region.full_fit[None, :-1])[0]
        self.usual_gamma = 0.8 * excess(kurtosis - 0.2)

    def bounds(self, branch: Branch, purpose: Purpose = "judging") -> Bounds:
        """For this branch. Those for looking need only be accurate near its forced set, and not safe."""
        return self._bounds

    def fit_sets(self, members: Bools) -> SetFits:
        """The test itself."""
        return self._bounds.sums.fit_sets(members)

    def cost(self, sets: int, size: int) -> float:
        """Of `fit_sets`, for so many sets of at most `size` columns."""
        return testing(self._bounds.sums, sets, size)

    def most_tests(self, size: int) -> float:
        """If a sweep leaves more sets than this to be tested, the branch is better split."""
        return max((_MOST_COST_OF_TESTS - self.cost(0, size)) / (self.cost(1, size) - self.cost(0, size)), 8)

    def fork(self, budget: Budget) -> Self:
        """A copy for another thread, which spends from `budget`."""
        twin = copy(self)
        twin.budget, twin._bounds = budget, self._bounds.fork(budget)
        return twin


class ApproximateScreen:
    """The same for a test that `has_scores`. Each branch gets its own stand-in from `approximation`."""

    is_exact, descents = False, 5
    most_gamma = usual_gamma = 0.0

    def __init__(self, test: InvarianceTest, budget: Budget) -> None:
        self.budget, self._test, moments = budget, test, test.table.moments
        self._cells = moments.scatters.size
        # Each half of a branch shares one end with it.
        self._scores = lru_cache(4 + _CACHED_CELLS // (self._cells + 1000) // 2)(self._fit_end)

    def bounds(self, branch: Branch, purpose: Purpose = "judging") -> Bounds:
        forced, free = branch.columns
        columns = sorted(forced + free)
        sets = [forced] if purpose == "looking" else [forced, columns]
        ends = [self._scores(tuple(end)) for end in sets]
        self.budget.add("bounds", units(1, 30 * self._cells * (10 + len(columns))))
        return Bounds(stand_in(self._test.table, ends, columns, purpose), self.budget)

    def fit_sets(self, members: Bools) -> SetFits:
        return self._test.fit_sets(members)

    def cost(self, sets: int, size: int) -> float:
        return sets * iterating(self._test.table.moments, size)

    def most_tests(self, size: int) -> float:
        return _MOST_APPROXIMATE_TESTS

    def fork(self, budget: Budget) -> Self:
        return type(self)(self._test, budget)

    def _fit_end(self, columns: tuple[int, ...]) -> Scores:
        width = len(self._test.table.moments.columns)
        self.budget.add("bounds", self.cost(1, len(columns)) + self.cost(1, width) / 4)
        return self._test.scores(columns)


Screen = ExactScreen | ApproximateScreen
