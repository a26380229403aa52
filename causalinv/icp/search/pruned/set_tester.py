"""The subtest of branch and bound that tests sets: those of a small branch, and those that look promising."""

from typing import Literal

import numpy as np

from causalinv._support.arrays import Bools
from causalinv.icp.linear.kernels import Thresholds
from causalinv.icp.linear.subtests import excess
from causalinv.icp.search.exhaustive import SubsetCube, bits_of
from causalinv.icp.search.pruned.bounds import Bounds
from causalinv.icp.search.pruned.branch import Branch
from causalinv.icp.search.pruned.budget import Kind, sweeping, testing, units
from causalinv.icp.search.pruned.descent import descend
from causalinv.icp.search.record import SearchRecord

# A branch with this few free variables is quicker to sweep than to split, unless they are wide.
SWEPT_VARIABLES = 14
_SWEEP_ALLOWANCE, _TESTS_ALLOWANCE = 50, 300
# If a sweep leaves more sets than this to be tested on the rows, it is repeated with their exact kurtosis.
_FEW_OPEN_SETS = 200


class SetTester:
    """Tests sets and adds them to the record. Each method looks for a p-value above `level`."""

    def __init__(self, bounds: Bounds, record: SearchRecord) -> None:
        self.bounds, self.sums, self.budget, self.record = bounds, bounds.sums, bounds.budget, record
        self._pvalues: dict[bytes, float] = {}
        # Looking takes all sets to have tails nearly as heavy as those of the fit on everything.
        region = bounds.region([], range(len(record.owners)), pooled=True)
        kurtosis = self.sums.kurtoses(np.array([region.least_rss]), -region.full_fit[None, :-1])[0]
        self._usual_gamma = 0.8 * excess(kurtosis - 0.2)

    def passes(self, sets: Bools, level: float, kind: Kind = "looking") -> bool:
        """Test sets exactly, and say whether any passes."""
        new = sets[[row.tobytes() not in self._pvalues for row in sets]]
        if len(new):
            members = new[:, self.record.owners]
            fits = self.sums.fit_sets(members)
            self.record.add(new, fits)
            self._pvalues.update(zip((row.tobytes() for row in new), fits.pvalues, strict=True))
            self.budget.add(kind, testing(self.sums, len(new), members.sum(axis=1).max()))
        return any(self._pvalues[row.tobytes()] > level for row in sets)

    def shrink(self, members: Bools, suspects: Bools, level: float) -> None:
        """Test a set without each of `suspects` in turn. A large one can usually spare most of them."""
        smaller = members & ~np.eye(len(members), dtype=bool)[suspects]
        if testing(self.sums, len(smaller), members[self.record.owners].sum()) < self.budget.left:
            self.passes(smaller, level)

    def look(self, branch: Branch, start: Bools, level: float, allowance: float) -> bool:
        """Try the sets near `start`, and then those of the branch's most relevant variables."""
        movable = branch.forced | branch.free
        found, cost = descend(self.sums, branch.owners, start, movable, level, self._usual_gamma, allowance)
        self.budget.add("looking", cost)
        if self.passes(found[None], level):
            return True
        # The target's parents are usually among these, even where its effects lead the descent astray.
        narrow = branch._replace(free=np.zeros_like(start), most_gamma=self._usual_gamma)
        grown, stop = branch, self.budget.total + _SWEEP_ALLOWANCE + allowance
        while grown.free.any() and self.budget.total < stop:
            grown = grown.split(self.bounds.region(*grown.columns))[1]
            wider = narrow._replace(free=branch.free & grown.forced)
            if not self._is_small(wider):
                break
            narrow = wider
        return self.sweep(narrow, level, "looking") == "found"

    def sweep(
        self, branch: Branch, level: float, kind: Kind = "sweeps"
    ) -> Literal["found", "rejected", "open"]:
        """Screen all sets of a branch. It is left open if that, or testing what remains, is too costly."""
        if not self._is_small(branch):
            return "open"
        # The first variables are flipped most often, so they should be the narrow ones.
        free = sorted(np.flatnonzero(branch.free), key=lambda v: len(self.record.groups[v]))
        cube = SubsetCube.over(self.sums, [self.record.groups[v] for v in free], branch.columns[0])
        thresholds = Thresholds(level, self.record.z, float(branch.most_gamma), len(free))
        found, cost = (
            cube.screen(0, len(free), thresholds, np.ones(len(free))).found,
            self._sweep_cost(branch),
        )
        left_open = int((~found.is_accepted).sum())
        if (
            branch.most_gamma
            and left_open > _FEW_OPEN_SETS
            and self.sums.fourth_powers.tabulate_for(left_open)
        ):
            found = cube.with_kurtosis(self.sums).screen(0, len(free), thresholds, np.ones(len(free))).found
            cost += 2 * cost + units(0, (len(cube.columns) * len(self.sums.scales) ** 2) ** 2 / 8)
        self.budget.add(kind, cost)

        sizes = np.where(found.is_accepted, np.bitwise_count(found.masks), len(free) + 1)
        for batch in np.split(found.masks[np.lexsort((-found.ceilings, sizes))], [1, 8, 128]):
            if len(batch) > 1 and testing(self.sums, len(batch), len(cube.columns)) > _TESTS_ALLOWANCE:
                return "open"
            sets = np.tile(branch.forced, (len(batch), 1))
            sets[:, free] = bits_of(batch, len(free))
            if self.passes(sets, level, kind):
                return "found"
        return "rejected"

    def _is_small(self, branch: Branch) -> bool:
        free = branch.free.sum()
        return not free or (free <= SWEPT_VARIABLES and self._sweep_cost(branch) <= _SWEEP_ALLOWANCE)

    def _sweep_cost(self, branch: Branch) -> float:
        widths = np.bincount(branch.owners)
        return sweeping(self.sums, np.sort(widths[branch.free]), widths[branch.forced].sum())
