"""The part of branch and bound that tests sets: those of a small branch, and those that look promising."""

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


class SetTester:
    """Tests sets, each once. Its methods look for a p-value above `level`.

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

    def passes(self, sets: Bools, level: float, kind: Kind = "looking") -> bool:
        """Test sets exactly, and say whether any passes."""
        new = sets[[row.tobytes() not in self._pvalues for row in sets]]
        if len(new):
            members = new[:, self.owners]
            fits = self.screen.fit_sets(members)
            self.tested.append((new, fits))
            self._pvalues.update(zip((row.tobytes() for row in new), fits.pvalues, strict=True))
            self.budget.add(kind, self.screen.cost(len(new), members.sum(axis=1).max()))
        return any(self._pvalues[row.tobytes()] > level for row in sets)

    def shrink(self, members: Bools, suspects: Bools, level: float) -> None:
        """Test a set without each of `suspects` in turn. A large one can usually spare most of them."""
        smaller = members & ~np.eye(len(members), dtype=bool)[suspects]
        if self.screen.cost(len(smaller), members[self.owners].sum()) < self.budget.left:
            self.passes(smaller, level)

    def look(self, branch: Branch, start: Bools, level: float, allowance: float) -> bool:
        """Try the sets near `start`, and then those of the branch's most relevant variables."""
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
        # The target's parents are usually among these, even where its effects lead the descent astray.
        narrow = branch._replace(free=np.zeros_like(start), most_gamma=gamma)
        grown, stop = branch, self.budget.total + _SWEEP_ALLOWANCE + allowance
        while grown.free.any() and self.budget.total < stop:
            grown = grown.split(bounds.region(*grown.columns).relevance())[1]
            wider = narrow._replace(free=branch.free & grown.forced)
            if not _is_small(bounds.sums, wider):
                break
            narrow = wider
        return self.sweep(bounds.sums, narrow, level, "looking") == "found"

    def sweep(
        self, sums: LinearSums, branch: Branch, level: float, kind: Kind = "sweeps"
    ) -> Literal["found", "rejected", "open"]:
        """Screen all sets of a branch. It is left open if that, or testing what remains, is too costly."""
        if not _is_small(sums, branch):
            return "open"
        # The first variables are flipped most often, so they should be the narrow ones.
        groups = {v: np.flatnonzero(self.owners == v).tolist() for v in np.flatnonzero(branch.free)}
        free = sorted(groups, key=lambda v: len(groups[v]))
        cube = SubsetCube.over(sums, [groups[v] for v in free], branch.columns[0])
        thresholds, cost = (
            Thresholds(level, 0.0, float(branch.most_gamma), len(free)),
            _sweep_cost(sums, branch),
        )
        found = cube.screen(0, len(free), thresholds, np.ones(len(free))).found
        left_open = int((~found.is_accepted).sum())
        if branch.most_gamma and left_open > _FEW_OPEN_SETS and sums.fourth_powers.tabulate_for(left_open):
            found = cube.with_kurtosis(sums).screen(0, len(free), thresholds, np.ones(len(free))).found
            cost += 2 * cost + units(0, (len(cube.columns) * len(sums.scales) ** 2) ** 2 / 8)
        self.budget.add(kind, cost)

        sizes = np.where(found.is_accepted, np.bitwise_count(found.masks), len(free) + 1)
        for batch in np.split(found.masks[np.lexsort((-found.ceilings, sizes))], [1, 8, 128]):
            sets = np.tile(branch.forced, (len(batch), 1))
            sets[:, free] = bits_of(batch, len(free))
            if self.passes(sets, level, kind):
                return "found"
            if len(found.masks) > self.screen.most_tests(len(cube.columns)):
                return "open"
        return "rejected"


def _is_small(sums: LinearSums, branch: Branch) -> bool:
    free = branch.free.sum()
    return not free or (free <= SWEPT_VARIABLES and _sweep_cost(sums, branch) <= _SWEEP_ALLOWANCE)


def _sweep_cost(sums: LinearSums, branch: Branch) -> float:
    widths = np.bincount(branch.owners)
    return sweeping(sums, np.sort(widths[branch.free]), widths[branch.forced].sum())
