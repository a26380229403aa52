"""Branch and bound: the causes of the exhaustive search, without visiting most subsets.

A variable is a cause when no accepted set lacks it. So the search finds one accepted set and then, for each
of its variables, either finds an accepted set without it or proves that there is none.
"""

import heapq
from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

import numpy as np

from causalinv.arrays import Bools, Floats
from causalinv.icp.linear import LinearTest
from causalinv.icp.linear.kernels import Rules
from causalinv.icp.search.ball import Ball
from causalinv.icp.search.bounds import Bounds
from causalinv.icp.search.descent import descend
from causalinv.icp.search.exhaustive import Cube, bits_of
from causalinv.icp.search.tally import Tally
from causalinv.output.progress import progress
from causalinv.threads import one_blas_thread

# A branch with this few free variables is quicker to sweep than to split.
SWEPT_VARIABLES = 12
# Open variables take turns of this many branches, so that a hard one cannot use up the budget.
_TURN = 150
# A branch counts for more than one past this width, so that a budget takes about as long at any width.
_NARROW_BRANCH = 80
# How far a descent may go: from a good start, and, for a share of the work, from where a turn begins.
_LONG_DESCENT, _SHORT_DESCENT = 60, 15
_DESCENTS_SHARE = 0.15
# Fitting a set costs the cube of its size.
_CUBES_PER_BRANCH = 1e6
# Once the causes are known, a little more work tightens their p-values and the intervals.
_TIGHTER_LEVELS = (1e-3, 1e-6, 1e-12)
_TIGHTENING_BUDGET = 100
_INTERVAL_BUDGET = 200


class Branch(NamedTuple):
    """The sets that hold all `forced` variables and any of the `free` ones."""

    forced: Bools
    free: Bools
    most_gamma: float

    def given(self, causes: Bools) -> "Branch | None":
        """What is left once sets that lack one of `causes` are known to be rejected."""
        if (causes & ~self.forced & ~self.free).any():
            return None
        return self._replace(forced=self.forced | causes, free=self.free & ~causes)


def search_pruned(test: LinearTest, tally: Tally, budget: int) -> Bools:
    """Fill `tally` with safe bounds, and mark the variables that `budget` branches did not settle."""
    with progress("Branch and bound", budget) as advance, one_blas_thread():
        search = _Search(test, tally, advance)
        is_settled = search.find_first(budget)
        if not tally.n_accepted:
            return np.full(len(tally.groups), not is_settled)
        causes = search.prove(tally.best <= tally.alpha, tally.alpha, budget)
        undecided = (tally.best <= tally.alpha) & ~causes

        ceilings, proven = np.where(causes, tally.alpha, 1.0), causes
        for level in (level for level in _TIGHTER_LEVELS if level < tally.alpha):
            allowance = search.spent + _TIGHTENING_BUDGET * int(proven.sum())
            proven = search.prove(proven & (tally.best <= level), level, allowance)
            ceilings[proven] = level
        tally.best = ceilings
        search.bound_intervals(causes)
    return undecided


class _Search:
    def __init__(self, test: LinearTest, tally: Tally, advance: Callable[[float], None]) -> None:
        self.test, self.tally, self.bounds, self.advance = test, tally, Bounds(test), advance
        self.nothing = np.zeros(len(tally.groups), dtype=bool)
        self.spent = self._spent_descending = 0.0
        self._tested: dict[bytes, float] = {}

    def find_first(self, budget: float) -> bool:
        """Look for any accepted set, and say whether it is now known if there is one."""
        stack = [Branch(self.nothing, ~self.nothing, self.test.most_gamma)]
        self._look_near(self.nothing, ~self.nothing, self.tally.alpha, _LONG_DESCENT)
        while stack and not self.tally.n_accepted and self.spent < budget:
            self._take_turn(stack, self.nothing, self.tally.alpha)
        return self.tally.n_accepted > 0 or not stack

    def prove(self, suspects: Bools, level: float, budget: float) -> Bools:
        """Mark the `suspects` for which every set that lacks them has a p-value of at most `level`."""
        proven, identity = self.nothing.copy(), np.eye(len(suspects), dtype=bool)
        stacks = {
            v: [Branch(self.nothing, ~identity[v], self.test.most_gamma)] for v in np.flatnonzero(suspects)
        }
        for v in stacks:
            if self.tally.best[v] <= level:
                self._look_near(self.tally.sets[0] & ~identity[v], ~identity[v], level, _LONG_DESCENT)
        while stacks and self.spent < budget:
            for v, stack in list(stacks.items()):
                if self.tally.best[v] <= level:
                    self._take_turn(stack, proven, level)
                if self.tally.best[v] > level or not stack:
                    proven[v] = self.tally.best[v] <= level
                    del stacks[v]
        return proven

    def bound_intervals(self, causes: Bools) -> None:
        """Cover the intervals of every set that may be accepted, splitting the widest branches first."""
        arrivals = count()
        leaves: list[tuple[float, int, Branch, list[Branch]]] = []

        def offer(branch: Branch) -> None:
            forced, free = self._columns(branch.forced), self._columns(branch.free)
            if not self.bounds.judge(forced, free, self.tally.alpha, branch.most_gamma).is_rejected:
                ball = self.bounds.ball(forced, free)
                heapq.heappush(leaves, (-ball.radius, next(arrivals), branch, self._split(branch, ball)))

        offer(Branch(causes, ~causes, self.test.most_gamma))
        for _ in range(_INTERVAL_BUDGET // 2):
            if leaves[0][0] == 0:
                break
            for child in heapq.heappop(leaves)[3]:
                offer(child)
        for _, _, branch, _ in leaves:
            self.tally.widen(*self._intervals(branch))

    def _take_turn(self, stack: list[Branch], causes: Bools, level: float) -> None:
        """Work on `stack` for a turn, or until a set with a p-value above `level` turns up."""
        stop = self.spent + _TURN
        forced, free, _ = stack[-1]
        may_descend = self._spent_descending < _DESCENTS_SHARE * self.spent
        if may_descend and self._look_near(forced, forced | free, level, _SHORT_DESCENT):
            return
        while stack and self.spent < stop:
            branch = stack.pop().given(causes)
            if branch is None:
                continue
            passes = self.bounds.passes
            verdict = self.bounds.judge(
                self._columns(branch.forced), self._columns(branch.free), level, branch.most_gamma
            )
            width = len(verdict.ball.centre) / _NARROW_BRANCH
            self._spend(max(width**2, 1) + self.bounds.passes - passes)
            if verdict.is_rejected:
                continue
            branch = branch._replace(most_gamma=verdict.most_gamma)
            if branch.free.sum() > SWEPT_VARIABLES:
                stack += self._split(branch, verdict.ball)
            elif self._sweep(branch, level):
                return

    def _split(self, branch: Branch, ball: Ball) -> list[Branch]:
        """Without, then with, the free variable that matters most to the fit."""
        if not branch.free.any():
            return []
        owners = self.tally.owners[self._columns(branch.free)]
        relevance = np.bincount(owners, ball.relevance(), minlength=len(branch.free))
        chosen = np.arange(len(relevance)) == np.where(branch.free, relevance, -1).argmax()
        without = branch._replace(free=branch.free & ~chosen)
        return [without, without._replace(forced=branch.forced | chosen)]

    def _sweep(self, branch: Branch, level: float) -> bool:
        free = np.flatnonzero(branch.free)
        cube = Cube.over(self.test, [self.tally.groups[v] for v in free], self._columns(branch.forced))
        rules = Rules(level, self.tally.z, float(branch.most_gamma), len(free))
        found = cube.screen(0, len(free), rules, np.ones(len(free))).found
        self._spend(1 + 16 * len(cube.columns) ** 3 / _CUBES_PER_BRANCH)
        masks = found.masks[np.lexsort((-found.ceilings, ~found.is_accepted))]
        for batch in np.split(masks, [8, 128]):
            sets = np.tile(branch.forced, (len(batch), 1))
            sets[:, free] = bits_of(batch, len(free))
            if len(batch) and self._test(sets) > level:
                return True
        return False

    def _look_near(self, start: Bools, movable: Bools, level: float, steps: int) -> bool:
        found, work = descend(self.test, self.tally.owners, start, movable, level, steps)
        cost = 10 + work / _CUBES_PER_BRANCH
        self._spend(cost)
        self._spent_descending += cost
        return self._test(found[None]) > level

    def _test(self, sets: Bools) -> float:
        """Test sets exactly, add the new ones to the tally, and return the largest p-value."""
        new = sets[[row.tobytes() not in self._tested for row in sets]]
        if len(new):
            fits = self.test.fit_sets(new[:, self.tally.owners])
            self.tally.add(new, fits)
            self._tested.update(zip((row.tobytes() for row in new), fits.pvalues, strict=True))
            self._spend(1 + len(new) / 16 + (new.sum(axis=1) ** 3).sum() / _CUBES_PER_BRANCH)
        return max(self._tested[row.tobytes()] for row in sets)

    def _intervals(self, branch: Branch) -> Iterable[Floats]:
        """Bounds below and above every coefficient's interval, over all sets of a branch."""
        forced, free = self._columns(branch.forced), self._columns(branch.free)
        ball = self.bounds.ball(forced, free)
        noise = ball.most_rss / max(self.bounds.rows - 1 - ball.basis.shape[1], 1e-300)
        margin = ball.radius * np.linalg.norm(ball.axes, axis=1)
        margin += self.tally.z * np.sqrt(noise) * np.linalg.norm(ball.basis, axis=1)
        centres, margins = np.zeros((2, len(self.tally.owners)))
        centres[forced + free], margins[forced + free] = -ball.centre[:-1], margin[:-1]
        members = (branch.forced | branch.free)[None, self.tally.owners]
        margins[np.isinf(self.test.regress(members)[3][0])] = np.inf
        low, high = centres - margins, centres + margins
        low[free], high[free] = np.minimum(low[free], 0), np.maximum(high[free], 0)
        return low * self.test.units, high * self.test.units

    def _columns(self, variables: Bools) -> list[int]:
        return np.flatnonzero(variables[self.tally.owners]).tolist()

    def _spend(self, amount: float) -> None:
        self.spent += amount
        self.advance(amount)
