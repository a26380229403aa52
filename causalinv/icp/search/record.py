"""All that a search keeps of the sets it has tested. Its size does not depend on how many there were."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv.core.precision import sample_sizes
from causalinv.core.table import Table
from causalinv.icp.fits import SetFits

# Smaller p-values are reported as this one, which spares an exact fit of sets that are rejected by far.
PVALUE_FLOOR = 1e-12
MAX_LISTED_SETS = 1000


class SearchRecord:
    """The running answer. A set is a row of booleans over the table's variables.

    Attributes
    ----------
    groups, owners
        Each variable's columns, and each column's variable.
    forced
        The variables that every set holds, so that nothing can be learnt of them.
    best
        By variable: the largest p-value of a set that lacks it.
    low, high
        By column: the hull of the accepted sets' intervals.
    sets, pvalues, risks
        The smallest accepted sets, and within a size those with the largest p-values.
    is_proved
        False if sets were ruled out by an approximation to the test.
    work
        What branch and bound has spent of its budget.
    """

    def __init__(self, table: Table, alpha: float, forced: Sequence[int] = ()) -> None:
        self.alpha, self.z = alpha, -NormalDist().inv_cdf(alpha / 4)
        if table.own_intercepts:  # the linear tests count one intercept in the residuals' degrees of freedom
            rows = sample_sizes(table.moments)
            self.z *= float(np.sqrt((rows.sum() - 1) / (rows.sum() - len(rows))))
        self.groups = [list(columns) for columns in table.variables.values()]
        self.owners = np.empty(len(table.moments.columns) - 1, dtype=np.int64)
        for variable, columns in enumerate(self.groups):
            self.owners[columns] = variable
        self.forced = np.isin(np.arange(len(self.groups)), forced)
        self.best = np.where(self.forced, 1.0, PVALUE_FLOOR)
        self.low, self.high = np.full(len(self.owners), np.inf), np.full(len(self.owners), -np.inf)
        self.n_accepted, self.is_proved, self.work = 0, True, 0.0
        self.sets = np.zeros((0, len(self.groups)), dtype=bool)
        self.pvalues, self.risks = np.zeros(0), np.zeros(0)

    def size_to_list(self, arriving: Ints | Sequence[int] = ()) -> int:
        """The size above which no accepted set will be listed, once sets of these sizes have arrived."""
        sizes = np.sort(np.append(self.sets.sum(axis=1), arriving))
        return int(sizes[MAX_LISTED_SETS - 1]) if len(sizes) >= MAX_LISTED_SETS else len(self.groups)

    def add(self, sets: Bools, fits: SetFits, counted: Bools | bool = False) -> None:
        """Take in tested sets. Those marked `counted` are in `n_accepted` already."""
        self.best = np.maximum(self.best, (~sets * fits.pvalues[:, None]).max(axis=0, initial=0))
        accepted = fits.pvalues > self.alpha
        if not accepted.any():
            return
        self.n_accepted += int((accepted & np.logical_not(counted)).sum())
        coef, margin = fits.coef[accepted], self.z * fits.stderr[accepted]
        self.widen((coef - margin).min(axis=0), (coef + margin).max(axis=0))
        self._list(sets[accepted], fits.pvalues[accepted], fits.risks[accepted])

    def _list(self, sets: Bools, pvalues: Floats, risks: Floats) -> None:
        listed = np.vstack([self.sets, sets])
        pvalues, risks = np.append(self.pvalues, pvalues), np.append(self.risks, risks)
        kept = np.lexsort((risks, -pvalues, listed.sum(axis=1)))[:MAX_LISTED_SETS]
        self.sets, self.pvalues, self.risks = listed[kept], pvalues[kept], risks[kept]

    def include(self, other: "SearchRecord") -> None:
        """Count as accepted the sets that another model accepts. Its coefficients have other units."""
        self.best = np.maximum(self.best, other.best)
        self.is_proved &= other.is_proved
        ours = {row.tobytes() for row in self.sets}
        is_new = np.array([row.tobytes() not in ours for row in other.sets], dtype=bool)
        self.n_accepted = max(self.n_accepted + int(is_new.sum()), other.n_accepted)
        self._list(other.sets[is_new], other.pvalues[is_new], np.full(is_new.sum(), np.nan))
        may_be_absent = (self.best > self.alpha)[self.owners]
        self.widen(np.where(may_be_absent, 0, np.inf), np.where(may_be_absent, 0, -np.inf))

    def widen(self, low: Floats, high: Floats) -> None:
        """Make the intervals cover these."""
        self.low, self.high = np.minimum(self.low, low), np.maximum(self.high, high)
