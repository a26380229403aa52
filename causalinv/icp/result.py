"""What invariant causal prediction found."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from causalinv.core.table import Table
from causalinv.icp.invariance.base import InvarianceTest, SavedTest
from causalinv.icp.search.record import SearchRecord
from causalinv.output.summary import Summarised, Summary


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Discovery(Summarised):
    """The outcome of a search over sets of predictors.

    Attributes
    ----------
    table, test
        The data that were searched, and the test of one set on them.
    variables, columns
        All predictors and their columns, also those that a preselection left out.
    undecided
        The variables that branch and bound could not settle within its budget.
    n_sets
        How many sets the answer covers.
    is_exhaustive
        False after branch and bound. `pvalues` are then bounds above the exact ones, `conf_int` covers the
        exact intervals, and `accepted_sets` holds only the sets that the search met.
    restrictions
        In words, what the user narrowed the search to.
    """

    table: Table
    test: InvarianceTest
    record: SearchRecord
    variables: tuple[str, ...]
    columns: tuple[str, ...]
    undecided: list[str]
    n_sets: int
    is_exhaustive: bool
    restrictions: tuple[str, ...]

    @property
    def alpha(self) -> float:
        return self.record.alpha

    @property
    def is_restricted(self) -> bool:
        return bool(self.restrictions)

    @property
    def n_accepted(self) -> int:
        """How many accepted sets were found, listed or not."""
        return self.record.n_accepted

    @property
    def model_rejected(self) -> bool:
        """Whether every set is rejected."""
        return not self.n_accepted and not self.undecided

    @cached_property
    def causes(self) -> list[str]:
        """The variables that every accepted set holds."""
        return list(compress(self.table.variables, self._pvalues <= self.alpha))

    @cached_property
    def pvalues(self) -> pd.Series:
        """By variable, the largest p-value of a set that lacks it. All are 1 if the model is rejected."""
        found = dict(zip(self.table.variables, self._pvalues, strict=True))
        values = [found.get(name, 1.0) for name in self.variables]
        return pd.Series(values, index=list(self.variables), name="pvalue", dtype=float)

    @cached_property
    def conf_int(self) -> pd.DataFrame:
        """By column, an interval for its causal coefficient. NaN where nothing was estimated."""
        bounds = np.column_stack([self.record.low, self.record.high]) + (0.0 if self.n_accepted else np.nan)
        frame = pd.DataFrame(bounds, index=list(self.table.moments.columns[:-1]), columns=["low", "high"])
        return frame if len(frame) == len(self.columns) else frame.reindex(list(self.columns))

    @cached_property
    def accepted_sets(self) -> pd.DataFrame:
        """Up to 1,000 accepted sets with size, p-value and risk: the smallest first, then by p-value."""
        record, names = self.record, list(self.table.variables)
        sets = pd.Series([tuple(compress(names, row)) for row in record.sets.tolist()], dtype=object)
        sizes = record.sets.sum(axis=1)
        return pd.DataFrame({"set": sets, "size": sizes, "pvalue": record.pvalues, "risk": record.risks})

    @property
    def outcome(self) -> str:
        """One of "causes found", "empty set accepted", "nothing shared", "model rejected" and "undecided"."""
        if self.causes:
            return "causes found"
        if self.undecided:
            return "undecided"
        if self.model_rejected:
            return "model rejected"
        return "nothing shared" if self.record.sets[0].any() else "empty set accepted"

    def summary(self) -> Summary:
        """The outcome in plain words, with the variables and the accepted sets."""
        from causalinv.icp.wording import summarise

        return summarise(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data."""
        return {
            "target": self.table.target,
            "outcome": self.outcome,
            "causes": self.causes,
            "undecided": self.undecided,
            "model_rejected": self.model_rejected,
            "pvalues": self.pvalues.to_dict(),
            "conf_int": dict(zip(self.conf_int.index, self.conf_int.to_numpy().tolist(), strict=True)),
            "alpha": self.alpha,
            "test": self.test.description,
            "is_exhaustive": self.is_exhaustive,
            "restrictions": self.restrictions,
            "n_accepted": self.n_accepted,
            "accepted_sets": self.accepted_sets.to_dict("records"),
            "notes": self.table.notes,
        }

    def __getstate__(self) -> dict[str, Any]:
        """A saved result may be shared, so it keeps the Moments and leaves the rows behind."""
        table = Table(**{field.name: getattr(self.table, field.name) for field in fields(Table)})
        return vars(self) | {"table": table, "test": SavedTest(self.test, table)}

    @property
    def _pvalues(self) -> Any:
        return self.record.best if self.n_accepted else np.ones_like(self.record.best)
