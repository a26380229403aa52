"""Branch and bound: the causes of the exhaustive search, without visiting most subsets.

A variable is a cause when no accepted set lacks it. So the search finds one accepted set and then, for each
of its variables, either finds an accepted set without it or proves that there is none.
"""

import heapq
from itertools import count

import numpy as np

from causalinv._support.arrays import Bools
from causalinv._support.threads import one_blas_thread
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.pruned.bounds import Bounds
from causalinv.icp.search.pruned.branch import Branch
from causalinv.icp.search.pruned.budget import Budget
from causalinv.icp.search.pruned.fit_region import FitRegion
from causalinv.icp.search.pruned.intervals import covering_intervals
from causalinv.icp.search.pruned.set_tester import SetTester
from causalinv.icp.search.record import SearchRecord
from causalinv.output.progress import progress

# Open variables take turns of this much work, so that a hard one cannot use up the budget.
_TURN = 300
# Looking for accepted sets proves nothing, so after a first glance it gets only a share of the work.
_GLANCE, _LOOKING_SHARE = 15, 0.15
# Once the causes are known, a little more work tightens their p-values and the intervals.
_TIGHTER_LEVELS = (1e-3, 1e-6, 1e-12)
_TIGHTENING_PER_CAUSE, _MOST_TIGHTENING = 100, 1000
_INTERVAL_BUDGET = 250


def search_pruned(sums: LinearSums, record: SearchRecord, limit: int) -> Bools:
    """Fill `record` with safe bounds, and mark the variables that `limit` units of work did not settle."""
    with progress("Branch and bound", limit) as advance, one_blas_thread():
        budget = Budget(advance)
        budget.allow(limit)
        search = _Search(sums, record, budget)
        is_settled = search.find_first()
        if not record.n_accepted:
            return np.full(len(record.groups), not is_settled)
        causes = search.prove(record.best <= record.alpha, record.alpha)
        undecided = (record.best <= record.alpha) & ~causes

        ceilings, proven = np.where(causes, record.alpha, 1.0), causes
        for level in (level for level in _TIGHTER_LEVELS if level < record.alpha):
            budget.allow(min(_TIGHTENING_PER_CAUSE * int(proven.sum()), _MOST_TIGHTENING))
            proven = search.prove(proven & (record.best <= level), level)
            ceilings[proven] = level
        record.best = ceilings
        budget.allow(_INTERVAL_BUDGET)
        search.bound_intervals(causes)
    return undecided


class _Search:
    """Each method works until the limit of `budget`."""

    def __init__(self, sums: LinearSums, record: SearchRecord, budget: Budget) -> None:
        self.sums, self.record, self.budget, self.bounds = sums, record, budget, Bounds(sums, budget)
        self.tester = SetTester(self.bounds, record)
        self.nothing = np.zeros(len(record.groups), dtype=bool)
        self.root = Branch(record.owners, self.nothing, ~self.nothing, sums.most_gamma)

    def find_first(self) -> bool:
        """Look for any accepted set, and say whether it is now known if there is one."""
        stack = [self.root]
        self.tester.look(self.root, self.nothing, self.record.alpha, _GLANCE)
        while stack and not self.record.n_accepted and self.budget.left > 0:
            self._take_turn(stack, self.nothing, self.record.alpha, _TURN)
        return self.record.n_accepted > 0 or not stack

    def prove(self, suspects: Bools, level: float) -> Bools:
        """Mark the `suspects` for which every set that lacks them has a p-value of at most `level`."""
        proven, identity = self.nothing.copy(), np.eye(len(suspects), dtype=bool)
        stacks = {v: [self.root._replace(free=~identity[v])] for v in np.flatnonzero(suspects)}
        self.tester.shrink(self.record.sets[0], suspects, level)
        for v, (branch,) in stacks.items():
            if self.record.best[v] <= level and self.budget.left > 0:
                self.tester.look(branch, self.record.sets[0] & branch.free, level, _GLANCE)
        while stacks and self.budget.left > 0:
            turn = min(_TURN, self.budget.left / len(stacks))
            for v, stack in list(stacks.items()):
                if self.record.best[v] <= level and self.budget.left > 0:
                    self._take_turn(stack, proven, level, turn)
                if self.record.best[v] > level or not stack:
                    proven[v] = self.record.best[v] <= level
                    del stacks[v]
        return proven

    def bound_intervals(self, causes: Bools) -> None:
        """Cover the intervals of every set that may be accepted, splitting the widest branches first."""
        arrivals = count()
        leaves: list[tuple[float, int, Branch, FitRegion]] = []

        def offer(branch: Branch) -> None:
            if (judged := self._judge(branch, self.record.alpha)) is not None:
                region = self.bounds.region(*branch.columns, pooled=True)
                heapq.heappush(leaves, (-region.radius, next(arrivals), judged[0], region))

        offer(self.root._replace(forced=causes, free=~causes))
        while self.budget.left > 0 and leaves and leaves[0][3].radius > 0:
            _, _, widest, region = heapq.heappop(leaves)
            for child in widest.split(region):
                offer(child)
        for _, _, branch, region in leaves:
            forced, free = branch.columns
            self.record.widen(*covering_intervals(self.sums, region, forced + free, self.record.z))

    def _take_turn(self, stack: list[Branch], causes: Bools, level: float, turn: float) -> None:
        """Budget on `stack` for a turn, or until a set with a p-value above `level` turns up."""
        may_look, allowance = (
            self.budget.spare("looking", _LOOKING_SHARE) > 0,
            min(self.budget.total / 4, 2 * turn),
        )
        if may_look and self.tester.look(stack[-1], stack[-1].forced, level, allowance):
            return
        stop = min(self.budget.total + turn, self.budget.limit)
        while stack and self.budget.total < stop:
            branch = stack.pop().given(causes)
            if branch is None or (judged := self._judge(branch, level)) is None:
                continue
            branch, region = judged
            outcome = self.tester.sweep(branch, level)
            if outcome == "found":
                return
            if outcome == "open":
                stack += branch.split(region)

    def _judge(self, branch: Branch, level: float) -> tuple[Branch, FitRegion] | None:
        """None if the branch is rejected whole. Otherwise itself, with a closer bound on γ, and its fits."""
        verdict = self.bounds.judge(*branch.columns, level, branch.most_gamma)
        return (
            None if verdict.is_rejected else (branch._replace(most_gamma=verdict.most_gamma), verdict.region)
        )
