"""What the search and the graph say of each predictor."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from causalinv.core.table import Table
from causalinv.graph.target import ProbableCauses
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.search.record import SearchRecord


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Verdicts:
    """The outcome of a search over sets of predictors, beside the graph around the target.

    Attributes
    ----------
    table, test
        The data that were searched, and the test of one set on them.
    variables, columns
        All predictors and their columns, also those that a preselection left out.
    undecided
        The variables that branch and bound could not settle within its budget.
    skipped
        Those that it did not try to prove, since the graph disputes them.
    probable, confirms
        What the graph says of the target, and whether a cause needs its support.
    obstacle
        If the search was not run, why not.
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
    skipped: list[str]
    probable: ProbableCauses
    confirms: bool
    obstacle: str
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

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out or changed."""
        return self.table.notes

    @cached_property
    def causes(self) -> list[str]:
        """The variables that every accepted set holds, if the graph supports them or was not asked to."""
        return [name for name in self._shared if not self.confirms or name in self.probable.supported]

    @property
    def disputed(self) -> list[str]:
        """The variables that no accepted set was found to lack, and that the graph does not support."""
        return [name for name in (*self._shared, *self.skipped) if name not in self.causes]

    @cached_property
    def verdicts(self) -> dict[str, str]:
        """By variable, the strongest thing that can be said of it."""
        probable = self.probable
        ranked = {
            "not identified": self.variables,
            "undecided": self.undecided,
            "hidden common cause": probable.confounded,
            "cause or effect": probable.unoriented,
            "comes after": probable.known.after,
            "probable effect": probable.consequences,
            "probable cause": probable.causes,
            "disputed": self.disputed,
            "cause": self.causes,
            "adjusted for": probable.known.adjust,
        }
        return {name: verdict for verdict, names in ranked.items() for name in names}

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
        """What the search came to. docs/icp.md explains each outcome."""
        if self.causes:
            return "causes found"
        if self.undecided:
            return "undecided"
        if self.disputed:
            return "disputed"
        if self.model_rejected:
            return "model rejected"
        return "nothing shared" if (self.record.sets[0] & ~self.record.forced).any() else "empty set accepted"

    @cached_property
    def _shared(self) -> list[str]:
        return list(compress(self.table.variables, self._pvalues <= self.alpha))

    @property
    def _pvalues(self) -> Any:
        return self.record.best if self.n_accepted else np.ones_like(self.record.best)
