"""One thread's share of branch and bound. It counts its work, and never reads a clock."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from causalinv._support.arrays import Bools, Ints
from causalinv.icp.fits import SetFits
from causalinv.icp.linear.kernels import Thresholds
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.budget import Kind, sweeping, units
from causalinv.icp.search.exhaustive import SubsetCube, bits_of
from causalinv.icp.search.pruned.branch import Branch
from causalinv.icp.search.pruned.descent import descend
from causalinv.icp.search.pruned.screens import Screen

# A branch with this few free variables is quicker to sweep than to split, unless they are wide.
SWEPT_VARIABLES = 14
_SWEEP_ALLOWANCE = 50
# If a sweep leaves more sets than this to be tested on the rows, it is repeated with their exact kurtosis.
_FEW_OPEN_SETS = 200
# Looking for accepted sets proves nothing, so it gets only this share of the work.
_LOOKING_SHARE = 0.1


class Explorer:
    """Works depth first through stacks of branches, in search of a set with a p-value above `level`.

    Attributes
    ----------
    forced
        The variables that every set holds.
    tested
        The sets tested, with their fits, until the search takes them for its record.
    """

    def __init__(self, screen: Screen, owners: Ints, forced: Bools) -> None:
        self.screen, self.budget, self.owners, self.forced = screen, screen.budget, owners, forced
        self.tested: list[tuple[Bools, SetFits]] = []
        self._pvalues: dict[bytes, float] = {}

    def work(self, stacks: Sequence[list[Branch]], causes: Bools, level: float, amount: float) -> None:
        """Share `amount` of work among the stacks."""
        stop = self.budget.total + amount
        for place, stack in enumerate(stacks):
            if stack and (left := stop - self.budget.total) > 0:
                self._take_turn(stack, causes, level, left / (len(stacks) - place))

    def _take_turn(self, stack: list[Branch], causes: Bools, level: float, turn: float) -> None:
        may_look = self.budget.spare("looking", _LOOKING_SHARE) > 0
        if may_look and self.look(stack[-1], stack[-1].forced, level, min(self.budget.total / 4, 2 * turn)):
            return
        stop = min(self.budget.total + turn, self.budget.limit)
        while stack and self.budget.total < stop:
            if (branch := stack.pop().given(causes)) is None:
                continue
            if self.passes_at_an_end(branch, level):
                return
            bounds = self.screen.bounds(branch)
            if (judged := bounds.judge(branch, level)) is None:
                continue
            branch, priorities = judged
            outcome = self._sweep(bounds.sums, branch, level)
            if outcome == "found":
                return
            if outcome == "open":
                stack += branch.split(priorities)

    def passes(self, sets: Bools, level: float, kind: Kind = "looking") -> bool:
        """Test sets exactly, each only once, and say whether any passes."""
        new = sets[[row.tobytes() not in self._pvalues for row in sets]]
        if len(new):
            members = new[:, self.owners]
            fits = self.screen.fit_sets(members)
            self.tested.append((new, fits))
            self._pvalues.update(zip((row.tobytes() for row in new), fits.pvalues, strict=True))
            self.budget.add(kind, self.screen.cost(len(new), members.sum(axis=1).max()))
        return any(self._pvalues[row.tobytes()] > level for row in sets)

    def passes_at_an_end(self, branch: Branch, level: float) -> bool:
        """Before trusting an approximation, give the branch's smallest and largest set the real test.

        It fails where some set separates the classes, and so is accepted. The largest then does so too.
        """
        ends = branch.forced, branch.forced | branch.free
        return not self.screen.is_exact and any(self.passes(end[None], level, "sweeps") for end in ends)

    def shrink(self, members: Bools, suspects: Bools, level: float) -> None:
        """Test a set without each of `suspects` in turn. A large one can usually spare most of them."""
        smaller = members & ~np.eye(len(members), dtype=bool)[suspects]
        if self.screen.cost(len(smaller), members[self.owners].sum()) < self.budget.left:
            self.passes(smaller, level)

    def look(self, branch: Branch, start: Bools, level: float, allowance: float) -> bool:
        """Try the sets near `start`."""
        gamma, movable = self.screen.usual_gamma, (branch.forced | branch.free) & ~self.forced
        start = start | self.forced
        for _ in range(self.screen.descents):
            bounds = self.screen.bounds(branch._replace(forced=start, free=movable & ~start), "looking")
            found, cost = descend(bounds.sums, self.owners, start, movable, level, gamma, allowance)
            self.budget.add("looking", cost)
            is_known = found.tobytes() in self._pvalues
            if self.passes(found[None], level):
                return True
            if is_known:
                break
            start = found
        return False

    def _sweep(self, sums: LinearSums, branch: Branch, level: float) -> Literal["found", "rejected", "open"]:
        """Screen all sets of a branch. It is left open if that, or testing what remains, is too costly."""
        # The first variables are flipped most often, so they should be the narrow ones.
        widths = np.bincount(self.owners)
        free = sorted(np.flatnonzero(branch.free), key=lambda v: widths[v])
        if len(free) > SWEPT_VARIABLES:
            return "open"
        cost = sweeping(sums, widths[free], widths[branch.forced].sum())
        if free and cost > _SWEEP_ALLOWANCE:
            return "open"
        cube = SubsetCube.over(
            sums, [np.flatnonzero(self.owners == v).tolist() for v in free], branch.columns[0]
        )
        thresholds = Thresholds(level, 0.0, float(branch.most_gamma), len(free))
        found = cube.screen(0, len(free), thresholds, np.ones(len(free))).found
        left_open = int((~found.is_accepted).sum())
        if branch.most_gamma and left_open > _FEW_OPEN_SETS and sums.fourth_powers.tabulate_for(left_open):
            found = cube.with_kurtosis(sums).screen(0, len(free), thresholds, np.ones(len(free))).found
            cost += 2 * cost + units(0, (len(cube.columns) * len(sums.scales) ** 2) ** 2 / 8)
        self.budget.add("sweeps", cost)

        sizes = np.where(found.is_accepted, np.bitwise_count(found.masks), len(free) + 1)
        for batch in np.split(found.masks[np.lexsort((-found.ceilings, sizes))], [1, 8, 128]):
            sets = np.tile(branch.forced, (len(batch), 1))
            sets[:, free] = bits_of(batch, len(free))
            if self.passes(sets, level, "sweeps"):
                return "found"
            if len(found.masks) > self.screen.most_tests(len(cube.columns)):
                return "open"
        return "rejected"
