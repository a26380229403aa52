"""Branch and bound: the causes of the exhaustive search, without visiting most subsets.

A variable is a cause when no accepted set lacks it. So the search finds one accepted set and then, for each
of its variables, either finds an accepted set without it or shows that there is none.
"""

import heapq
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np

from causalinv._support.arrays import Bools
from causalinv._support.threads import count_workers, one_blas_thread
from causalinv.core.table import MemoryTable
from causalinv.icp.fits import SetFits
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.budget import Budget
from causalinv.icp.search.pruned.branch import Branch
from causalinv.icp.search.pruned.explorer import Explorer
from causalinv.icp.search.pruned.fit_region import FitRegion
from causalinv.icp.search.pruned.intervals import covering_intervals
from causalinv.icp.search.pruned.screens import ApproximateScreen, ExactScreen, Screen
from causalinv.icp.search.record import SearchRecord
from causalinv.output.progress import progress

# Open variables take turns of this much work, so that a hard one cannot use up the budget.
_TURN = 300
# The work of a first look for an accepted set.
_GLANCE = 15
# A search that has cost this much is shared by two explorers, however many cores there are, so that its
# answer does not depend on the machine.
_WORK_ALONE = 3000
# Once the causes are known, a little more work tightens their p-values and the intervals.
_TIGHTER_LEVELS = (1e-3, 1e-6, 1e-12)
_TIGHTENING_PER_CAUSE, _MOST_TIGHTENING = 100, 1000
_INTERVAL_BUDGET = 250


def search_pruned(
    test: InvarianceTest,
    record: SearchRecord,
    limit: int,
    n_jobs: int | None,
    guesses: Bools,
    unneeded: Bools,
    suspects: Bools | None = None,
) -> Bools:
    """Fill `record` with bounds, and mark the variables that are left open after `limit` units of work.

    The sets in `guesses` are tried first. No work goes into proving the `unneeded` variables to be causes.
    Given `suspects`, it asks only whether some accepted set lacks each of those, and finds no intervals.
    """
    with progress("Branch and bound", limit) as advance, one_blas_thread():
        budget = Budget(advance)
        budget.allow(limit)
        screen = ApproximateScreen(test, budget) if test.sums is None else ExactScreen(test.sums, budget)
        record.is_proved = screen.is_exact
        # A pass over rows that are not in memory already uses all cores, so the explorers then take turns.
        search = _Search(screen, record, n_jobs if isinstance(test.table, MemoryTable) else 1)
        if is_whole := suspects is None:
            is_settled = search.find_first(guesses | record.forced)
            if not record.n_accepted:
                record.work = budget.total
                return ~record.forced & (not is_settled)
        suspects = record.best <= record.alpha if suspects is None else suspects
        causes = search.prove(suspects, record.alpha, unneeded)
        is_open = suspects & (record.best <= record.alpha) & ~causes

        ceilings, proven = np.where(causes, record.alpha, 1.0), causes
        for level in (level for level in _TIGHTER_LEVELS if level < record.alpha):
            budget.allow(min(_TIGHTENING_PER_CAUSE * int(proven.sum()), _MOST_TIGHTENING))
            proven = search.prove(proven & (record.best <= level), level, unneeded)
            ceilings[proven] = level
        record.best = ceilings
        if is_whole:
            budget.allow(_INTERVAL_BUDGET)
            search.bound_intervals(causes)
    record.work = budget.total
    return is_open


class _Search:
    """Each method works until the limit of the screen's budget."""

    def __init__(self, screen: Screen, record: SearchRecord, n_jobs: int | None) -> None:
        self.record, self.budget, self.n_jobs = record, screen.budget, n_jobs
        self.explorer, self.second_explorer = Explorer(screen, record.owners, record.forced), list[Explorer]()
        self.nothing = np.zeros(len(record.groups), dtype=bool)
        self.root = Branch(record.owners, record.forced, ~record.forced, screen.most_gamma)
        self._recorded: set[bytes] = set()

    def find_first(self, guesses: Bools) -> bool:
        """Look for any accepted set, and say whether it is now known if there is one."""
        stack, alpha, explorer = [self.root], self.record.alpha, self.explorer
        if not explorer.passes(guesses, alpha):
            any(explorer.look(self.root, start, alpha, _GLANCE) for start in (*guesses[:1], self.nothing))
        self._collect()
        while stack and not self.record.n_accepted and self.budget.left > 0:
            self._take_turns([stack], self.nothing, alpha)
        return self.record.n_accepted > 0 or not stack

    def prove(self, suspects: Bools, level: float, unneeded: Bools) -> Bools:
        """Mark the `suspects` for which every set that lacks them has a p-value of at most `level`."""
        record, explorer = self.record, self.explorer
        proven, identity = self.nothing.copy(), np.eye(len(suspects), dtype=bool)
        if record.n_accepted:
            explorer.shrink(record.sets[0], suspects, level)
            self._collect()
        stacks = {
            v: [self.root._replace(free=self.root.free & ~identity[v])] for v in np.flatnonzero(suspects)
        }
        for v, (branch,) in stacks.items():
            if record.best[v] <= level and self.budget.left > 0:
                start = record.sets[0] if record.n_accepted else self.nothing
                explorer.look(branch, start & branch.free, level, _GLANCE)
                self._collect()
        while self.budget.left > 0:
            stacks = {v: s for v, s in stacks.items() if s and record.best[v] <= level and not unneeded[v]}
            if not stacks:
                break
            self._take_turns(list(stacks.values()), proven, level)
            for v, stack in stacks.items():
                proven[v] = not stack and record.best[v] <= level
        return proven

    def bound_intervals(self, causes: Bools) -> None:
        """Cover the intervals of every set that may be accepted, splitting the widest branches first."""
        arrivals, screen = count(), self.explorer.screen
        leaves: list[tuple[float, int, Branch, FitRegion, LinearSums]] = []

        def offer(branch: Branch) -> None:
            self.explorer.passes_at_an_end(branch, self.record.alpha)
            if (judged := screen.bounds(branch).judge(branch, self.record.alpha)) is not None:
                branch, bounds = judged[0], screen.bounds(branch, "intervals")
                region = bounds.region(*branch.columns, pooled=True)
                width = region.radius * bounds.sums.scales[0] / np.sqrt(region.rows)
                heapq.heappush(leaves, (-width, next(arrivals), branch, region, bounds.sums))

        offer(self.root._replace(forced=self.root.forced | causes, free=self.root.free & ~causes))
        while self.budget.left > 0 and leaves and leaves[0][3].radius > 0:
            _, _, widest, region, _ = heapq.heappop(leaves)
            for child in widest.split(region.relevance()):
                offer(child)
        self._collect()
        for _, _, branch, region, sums in leaves:
            forced, free = branch.columns
            self.record.widen(*covering_intervals(sums, region, forced + free, self.record.z))

    def _take_turns(self, stacks: list[list[Branch]], causes: Bools, level: float) -> None:
        """Give each stack a turn. A long search deals every stack's branches out between two explorers."""
        if self.budget.total < _WORK_ALONE or sum(map(len, stacks)) < 2:
            self.explorer.work(stacks, causes, level, min(_TURN * len(stacks), self.budget.left))
            return self._collect()
        if not self.second_explorer:
            screen = self.explorer.screen.fork(self.budget.fork())
            self.second_explorer.append(Explorer(screen, self.record.owners, self.record.forced))
        # Later branches cost more. Unless turns grew too, one explorer would often wait for the other.
        amount = min(max(_TURN * len(stacks), self.budget.total / 16), self.budget.left / 2)
        (second,) = self.second_explorer
        hands = [
            [stack[(len(stack) + place + side) % 2 :: 2] for place, stack in enumerate(stacks)]
            for side in (1, 0)
        ]
        before = second.budget.total
        second.budget.allow(self.budget.left)
        if count_workers(self.n_jobs) > 1:
            with ThreadPoolExecutor(1) as thread:
                job = thread.submit(second.work, hands[1], causes, level, amount)
                self.explorer.work(hands[0], causes, level, amount)
                job.result()
        else:
            second.work(hands[1], causes, level, amount)
            self.explorer.work(hands[0], causes, level, amount)
        self.budget.add("second explorer", second.budget.total - before)
        for stack, first, other in zip(stacks, *hands, strict=True):
            stack[:] = sorted(first + other, key=lambda branch: -branch.free.sum())
        return self._collect()

    def _collect(self) -> None:
        """Move what the explorers have tested into the record, each set once."""
        for explorer in (self.explorer, *self.second_explorer):
            for sets, fits in explorer.tested:
                keys = [row.tobytes() for row in sets]
                is_new = np.array([key not in self._recorded for key in keys])
                self.record.add(sets[is_new], SetFits(*(field[is_new] for field in fits)))
                self._recorded.update(keys)
            explorer.tested.clear()
