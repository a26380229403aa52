"""One thread's share of branch and bound. It counts its work, and never reads a clock."""

from collections.abc import Sequence

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv.icp.search.pruned.bounds import Bounds
from causalinv.icp.search.pruned.branch import Branch
from causalinv.icp.search.pruned.screens import Screen
from causalinv.icp.search.pruned.set_tester import SetTester

# Looking for accepted sets proves nothing, so it gets only this share of the work.
_LOOKING_SHARE = 0.15


class Explorer:
    """Works depth first through stacks of branches, with a screen and a budget of its own."""

    def __init__(self, screen: Screen, owners: Ints, forced: Bools) -> None:
        self.screen, self.budget, self.tester = screen, screen.budget, SetTester(screen, owners, forced)

    def fork(self) -> "Explorer":
        return Explorer(self.screen.fork(self.budget.fork()), self.tester.owners, self.tester.forced)

    def work(self, stacks: Sequence[list[Branch]], causes: Bools, level: float, amount: float) -> None:
        """Share `amount` of work among the stacks."""
        stop = self.budget.total + amount
        for place, stack in enumerate(stacks):
            if stack and (left := stop - self.budget.total) > 0:
                self.take_turn(stack, causes, level, left / (len(stacks) - place))

    def take_turn(self, stack: list[Branch], causes: Bools, level: float, turn: float) -> None:
        """Work on `stack` for a turn, or until a set with a p-value above `level` turns up."""
        allowance = min(self.budget.total / 4, 2 * turn)
        may_look = self.budget.spare("looking", _LOOKING_SHARE) > 0
        if may_look and self.tester.look(stack[-1], stack[-1].forced, level, allowance):
            return
        stop = min(self.budget.total + turn, self.budget.limit)
        while stack and self.budget.total < stop:
            branch = stack.pop().given(causes)
            if branch is None or (judged := self.judge(branch, level)) is None:
                continue
            branch, priorities, bounds = judged
            outcome = self.tester.sweep(bounds.sums, branch, level)
            if outcome == "found":
                return
            if outcome == "open":
                stack += branch.split(priorities)

    def judge(self, branch: Branch, level: float) -> tuple[Branch, Floats, Bounds] | None:
        """None if the branch is rejected whole. Else it, with its columns' priorities and its bounds."""
        bounds = self.screen.bounds(branch)
        verdict = bounds.judge(*branch.columns, level, branch.most_gamma, branch.stretches)
        if verdict.is_rejected:
            return None
        return (
            branch._replace(most_gamma=verdict.most_gamma, stretches=verdict.stretches),
            verdict.priorities,
            bounds,
        )
