"""Branch and bound: the causes of the exhaustive search, without visiting most subsets.

A variable is a cause when no accepted set lacks it. So the search finds one accepted set and then, for each
of its variables, either finds an accepted set without it or proves that there is none.
"""

import heapq
from itertools import count
from typing import NamedTuple

import numpy as np

from causalinv.arrays import Bools
from causalinv.icp.linear import LinearTest
from causalinv.icp.linear.kernels import Rules
from causalinv.icp.search.ball import Ball
from causalinv.icp.search.bounds import Bounds
from causalinv.icp.search.descent import descend
from causalinv.icp.search.exhaustive import Cube, bits_of
from causalinv.icp.search.intervals import covering_intervals
from causalinv.icp.search.tally import Tally
from causalinv.icp.search.work import Kind, Work, fitting, units
from causalinv.output.progress import progress
from causalinv.threads import one_blas_thread

# A branch with this few free variables is quicker to sweep than to split.
SWEPT_VARIABLES = 14
# If a sweep leaves more sets than this to be tested on the rows, it is repeated with their exact kurtosis.
_FEW_OPEN_SETS = 200
# Open variables take turns of this much work, so that a hard one cannot use up the budget.
_TURN = 300
# Looking for accepted sets proves nothing, so after a first glance it gets only a share of the work.
_GLANCE, _LONG_LOOK = 15, 600
_LOOKING_SHARE = 0.15
# Once the causes are known, a little more work tightens their p-values and the intervals.
_TIGHTER_LEVELS = (1e-3, 1e-6, 1e-12)
_TIGHTENING_BUDGET = 100
_INTERVAL_BUDGET = 250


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
    """Fill `tally` with safe bounds, and mark the variables that `budget` units of work did not settle."""
    with progress("Branch and bound", budget) as advance, one_blas_thread():
        search = _Search(test, tally, Work(advance))
        is_settled = search.find_first(budget)
        if not tally.n_accepted:
            return np.full(len(tally.groups), not is_settled)
        causes = search.prove(tally.best <= tally.alpha, tally.alpha, budget)
        undecided = (tally.best <= tally.alpha) & ~causes

        ceilings, proven = np.where(causes, tally.alpha, 1.0), causes
        for level in (level for level in _TIGHTER_LEVELS if level < tally.alpha):
            allowance = search.work.total + _TIGHTENING_BUDGET * int(proven.sum())
            proven = search.prove(proven & (tally.best <= level), level, allowance)
            ceilings[proven] = level
        tally.best = ceilings
        search.bound_intervals(causes)
    return undecided


class _Search:
    def __init__(self, test: LinearTest, tally: Tally, work: Work) -> None:
        self.test, self.tally, self.work, self.bounds = test, tally, work, Bounds(test, work)
        self.nothing = np.zeros(len(tally.groups), dtype=bool)
        self._tested: dict[bytes, float] = {}

    def find_first(self, budget: float) -> bool:
        """Look for any accepted set, and say whether it is now known if there is one."""
        stack = [Branch(self.nothing, ~self.nothing, self.test.most_gamma)]
        self._look(stack[0], self.nothing, self.tally.alpha, _GLANCE)
        while stack and not self.tally.n_accepted and self.work.total < budget:
            self._take_turn(stack, self.nothing, self.tally.alpha, _TURN)
        return self.tally.n_accepted > 0 or not stack

    def prove(self, suspects: Bools, level: float, budget: float) -> Bools:
        """Mark the `suspects` for which every set that lacks them has a p-value of at most `level`."""
        proven, identity = self.nothing.copy(), np.eye(len(suspects), dtype=bool)
        stacks = {
            v: [Branch(self.nothing, ~identity[v], self.test.most_gamma)] for v in np.flatnonzero(suspects)
        }
        for v, (branch,) in stacks.items():
            if self.tally.best[v] <= level:
                self._look(branch, self.tally.sets[0] & branch.free, level, _GLANCE)
        while stacks and self.work.total < budget:
            turn = min(_TURN, (budget - self.work.total) / len(stacks))
            for v, stack in list(stacks.items()):
                if self.tally.best[v] <= level:
                    self._take_turn(stack, proven, level, turn)
                if self.tally.best[v] > level or not stack:
                    proven[v] = self.tally.best[v] <= level
                    del stacks[v]
        return proven

    def bound_intervals(self, causes: Bools) -> None:
        """Cover the intervals of every set that may be accepted, splitting the widest branches first."""
        arrivals, stop = count(), self.work.total + _INTERVAL_BUDGET
        leaves: list[tuple[float, int, Branch, Ball]] = []

        def offer(branch: Branch) -> None:
            if (judged := self._judge(branch, self.tally.alpha)) is not None:
                ball = self.bounds.ball(*self._columns_of(branch), pooled=True)
                heapq.heappush(leaves, (-ball.radius, next(arrivals), judged[0], ball))

        offer(Branch(causes, ~causes, self.test.most_gamma))
        while self.work.total < stop and leaves[0][0] < 0:
            for child in self._split(*heapq.heappop(leaves)[2:]):
                offer(child)
        for _, _, branch, ball in leaves:
            forced, free = self._columns_of(branch)
            self.tally.widen(*covering_intervals(self.test, ball, forced + free, self.tally.z))

    def _take_turn(self, stack: list[Branch], causes: Bools, level: float, turn: float) -> None:
        """Work on `stack` for a turn, or until a set with a p-value above `level` turns up."""
        may_look = turn == _TURN and self.work.spare("looking", _LOOKING_SHARE) > 0
        if may_look and self._look(stack[-1], stack[-1].forced, level, min(self.work.total / 4, _LONG_LOOK)):
            return
        stop = self.work.total + turn
        while stack and self.work.total < stop:
            branch = stack.pop().given(causes)
            if branch is None or (judged := self._judge(branch, level)) is None:
                continue
            branch, ball = judged
            if branch.free.sum() > SWEPT_VARIABLES:
                stack += self._split(branch, ball)
            elif self._sweep(branch, level, "sweeps"):
                return

    def _judge(self, branch: Branch, level: float) -> tuple[Branch, Ball] | None:
        """None if the branch is rejected whole. Otherwise itself, with a closer bound on γ, and its fits."""
        verdict = self.bounds.judge(*self._columns_of(branch), level, branch.most_gamma)
        return None if verdict.is_rejected else (branch._replace(most_gamma=verdict.most_gamma), verdict.ball)

    def _split(self, branch: Branch, ball: Ball) -> list[Branch]:
        """Without, then with, the free variable that matters most to the fit."""
        owners = self.tally.owners[self._columns_of(branch)[1]]
        relevance = np.bincount(owners, ball.relevance(), minlength=len(branch.free))
        chosen = np.arange(len(relevance)) == np.where(branch.free, relevance, -1).argmax()
        without = branch._replace(free=branch.free & ~chosen)
        return [without, without._replace(forced=branch.forced | chosen)]

    def _look(self, branch: Branch, start: Bools, level: float, allowance: float) -> bool:
        """Look for a p-value above `level`: near `start`, then among the most relevant variables."""
        found, cost = descend(
            self.test, self.tally.owners, start, branch.forced | branch.free, level, allowance
        )
        self.work.add("looking", cost)
        if self._test(found[None], "looking") > level:
            return True
        # The target's parents are usually among these, even where its effects lead the descent astray.
        grown = branch
        for _ in range(min(SWEPT_VARIABLES, branch.free.sum())):
            grown = self._split(grown, self.bounds.ball(*self._columns_of(grown)))[1]
        return self._sweep(Branch(branch.forced, branch.free & grown.forced, 0.0), level, "looking")

    def _sweep(self, branch: Branch, level: float, kind: Kind) -> bool:
        free = np.flatnonzero(branch.free)
        cube = Cube.over(self.test, [self.tally.groups[v] for v in free], self._columns_of(branch)[0])
        rules = Rules(level, self.tally.z, float(branch.most_gamma), len(free))
        cost = units(0.5, 700 * len(cube.counts) << len(free)) + fitting(self.test, 32, len(cube.columns))
        found = cube.screen(0, len(free), rules, np.ones(len(free))).found
        left_open = int((~found.is_accepted).sum())
        if branch.most_gamma and left_open > _FEW_OPEN_SETS and self.test.tails.tabulate_for(left_open):
            found = cube.with_kurtosis(self.test).screen(0, len(free), rules, np.ones(len(free))).found
            cost += 2 * cost + units(0, (len(cube.columns) * len(self.test.scales) ** 2) ** 2 / 8)
        self.work.add(kind, cost)
        sizes = np.where(found.is_accepted, np.bitwise_count(found.masks), len(free) + 1)
        for batch in np.split(found.masks[np.lexsort((-found.ceilings, sizes))], [8, 128, 1024]):
            sets = np.tile(branch.forced, (len(batch), 1))
            sets[:, free] = bits_of(batch, len(free))
            if len(batch) and self._test(sets, kind) > level:
                return True
        return False

    def _test(self, sets: Bools, kind: Kind) -> float:
        """Test sets exactly, add the new ones to the tally, and return the largest p-value."""
        new = sets[[row.tobytes() not in self._tested for row in sets]]
        if len(new):
            members = new[:, self.tally.owners]
            fits = self.test.fit_sets(members)
            self.tally.add(new, fits)
            self._tested.update(zip((row.tobytes() for row in new), fits.pvalues, strict=True))
            cells = self.test.counts.sum() * members.shape[1] * self.test.needs_rows
            self.work.add(kind, units(0.2, cells * (15 + len(new))))
            self.work.add(kind, fitting(self.test, len(new), members.sum(axis=1).max()))
        return max(self._tested[row.tobytes()] for row in sets)

    def _columns_of(self, branch: Branch) -> tuple[list[int], list[int]]:
        forced, free = branch.forced[self.tally.owners], branch.free[self.tally.owners]
        return np.flatnonzero(forced).tolist(), np.flatnonzero(free).tolist()
