"""Branch and bound: the causes of the exhaustive search, without visiting most subsets.

A variable is a cause when no accepted set lacks it. So the search finds one accepted set and then, for each
of its variables, either finds an accepted set without it or proves that there is none.
"""

import heapq
from itertools import count

import numpy as np

from causalinv._support.arrays import Bools
from causalinv._support.threads import one_blas_thread
from causalinv.icp.linear import LinearTest
from causalinv.icp.search.ball import Ball
from causalinv.icp.search.bounds import Bounds
from causalinv.icp.search.branch import Branch
from causalinv.icp.search.intervals import covering_intervals
from causalinv.icp.search.tally import Tally
from causalinv.icp.search.trials import Trials
from causalinv.icp.search.work import Work
from causalinv.output.progress import progress

# Open variables take turns of this much work, so that a hard one cannot use up the budget.
_TURN = 300
# Looking for accepted sets proves nothing, so after a first glance it gets only a share of the work.
_GLANCE, _LOOKING_SHARE = 15, 0.15
# Once the causes are known, a little more work tightens their p-values and the intervals.
_TIGHTER_LEVELS = (1e-3, 1e-6, 1e-12)
_TIGHTENING_PER_CAUSE, _MOST_TIGHTENING = 100, 1000
_INTERVAL_BUDGET = 250


def search_pruned(test: LinearTest, tally: Tally, budget: int) -> Bools:
    """Fill `tally` with safe bounds, and mark the variables that `budget` units of work did not settle."""
    with progress("Branch and bound", budget) as advance, one_blas_thread():
        work = Work(advance)
        work.allow(budget)
        search = _Search(test, tally, work)
        is_settled = search.find_first()
        if not tally.n_accepted:
            return np.full(len(tally.groups), not is_settled)
        causes = search.prove(tally.best <= tally.alpha, tally.alpha)
        undecided = (tally.best <= tally.alpha) & ~causes

        ceilings, proven = np.where(causes, tally.alpha, 1.0), causes
        for level in (level for level in _TIGHTER_LEVELS if level < tally.alpha):
            work.allow(min(_TIGHTENING_PER_CAUSE * int(proven.sum()), _MOST_TIGHTENING))
            proven = search.prove(proven & (tally.best <= level), level)
            ceilings[proven] = level
        tally.best = ceilings
        work.allow(_INTERVAL_BUDGET)
        search.bound_intervals(causes)
    return undecided


class _Search:
    """Each method works until the limit of `work`."""

    def __init__(self, test: LinearTest, tally: Tally, work: Work) -> None:
        self.test, self.tally, self.work, self.bounds = test, tally, work, Bounds(test, work)
        self.trials = Trials(self.bounds, tally)
        self.nothing = np.zeros(len(tally.groups), dtype=bool)
        self.root = Branch(tally.owners, self.nothing, ~self.nothing, test.most_gamma)

    def find_first(self) -> bool:
        """Look for any accepted set, and say whether it is now known if there is one."""
        stack = [self.root]
        self.trials.look(self.root, self.nothing, self.tally.alpha, _GLANCE)
        while stack and not self.tally.n_accepted and self.work.left > 0:
            self._take_turn(stack, self.nothing, self.tally.alpha, _TURN)
        return self.tally.n_accepted > 0 or not stack

    def prove(self, suspects: Bools, level: float) -> Bools:
        """Mark the `suspects` for which every set that lacks them has a p-value of at most `level`."""
        proven, identity = self.nothing.copy(), np.eye(len(suspects), dtype=bool)
        stacks = {v: [self.root._replace(free=~identity[v])] for v in np.flatnonzero(suspects)}
        self.trials.shrink(self.tally.sets[0], suspects, level)
        for v, (branch,) in stacks.items():
            if self.tally.best[v] <= level and self.work.left > 0:
                self.trials.look(branch, self.tally.sets[0] & branch.free, level, _GLANCE)
        while stacks and self.work.left > 0:
            turn = min(_TURN, self.work.left / len(stacks))
            for v, stack in list(stacks.items()):
                if self.tally.best[v] <= level and self.work.left > 0:
                    self._take_turn(stack, proven, level, turn)
                if self.tally.best[v] > level or not stack:
                    proven[v] = self.tally.best[v] <= level
                    del stacks[v]
        return proven

    def bound_intervals(self, causes: Bools) -> None:
        """Cover the intervals of every set that may be accepted, splitting the widest branches first."""
        arrivals = count()
        leaves: list[tuple[float, int, Branch, Ball]] = []

        def offer(branch: Branch) -> None:
            if (judged := self._judge(branch, self.tally.alpha)) is not None:
                ball = self.bounds.ball(*branch.columns, pooled=True)
                heapq.heappush(leaves, (-ball.radius, next(arrivals), judged[0], ball))

        offer(self.root._replace(forced=causes, free=~causes))
        while self.work.left > 0 and leaves and leaves[0][3].radius > 0:
            _, _, widest, ball = heapq.heappop(leaves)
            for child in widest.split(ball):
                offer(child)
        for _, _, branch, ball in leaves:
            forced, free = branch.columns
            self.tally.widen(*covering_intervals(self.test, ball, forced + free, self.tally.z))

    def _take_turn(self, stack: list[Branch], causes: Bools, level: float, turn: float) -> None:
        """Work on `stack` for a turn, or until a set with a p-value above `level` turns up."""
        may_look, allowance = (
            self.work.spare("looking", _LOOKING_SHARE) > 0,
            min(self.work.total / 4, 2 * turn),
        )
        if may_look and self.trials.look(stack[-1], stack[-1].forced, level, allowance):
            return
        stop = min(self.work.total + turn, self.work.limit)
        while stack and self.work.total < stop:
            branch = stack.pop().given(causes)
            if branch is None or (judged := self._judge(branch, level)) is None:
                continue
            branch, ball = judged
            outcome = self.trials.sweep(branch, level)
            if outcome == "found":
                return
            if outcome == "open":
                stack += branch.split(ball)

    def _judge(self, branch: Branch, level: float) -> tuple[Branch, Ball] | None:
        """None if the branch is rejected whole. Otherwise itself, with a closer bound on γ, and its fits."""
        verdict = self.bounds.judge(*branch.columns, level, branch.most_gamma)
        return None if verdict.is_rejected else (branch._replace(most_gamma=verdict.most_gamma), verdict.ball)
