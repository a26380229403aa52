"""What a graph says of one target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causalinv.core.table import Table
from causalinv.data import as_table
from causalinv.data.candidates import causal_candidates
from causalinv.graph.learning import learn_around
from causalinv.graph.result import LearnedGraph

# An effect is estimated for a variable that is at least this probably a cause.
_ESTIMATED = 0.05


def probable_causes(X: Any, y: Any, environments: Any = None) -> pd.DataFrame:
    """By predictor, its probability of being a direct cause of y, and its effect with a 95% interval.

    This is the ``probable_causes_`` of `causalinv.ICP` without the search, so it is quick on wide tables and
    takes a single environment too.
    """
    table = as_table(X, y, environments)
    return ProbableCauses(causal_candidates(table), list(table.variables)).frame


@dataclass(frozen=True, eq=False)
class ProbableCauses:
    """A target's direct causes, as far as the graph around it tells them. It is learned when first read.

    Attributes
    ----------
    table, variables
        The data, and all predictors to report on. Those outside the graph have probability 0.
    is_count
        Whether the target has a log-linear mean.
    alpha
        The intervals have confidence 1 − alpha.
    """

    table: Table
    variables: Sequence[str]
    is_count: bool = False
    alpha: float = 0.05
    n_jobs: int | None = None

    @property
    def target(self) -> str:
        return self.table.target

    @cached_property
    def graph(self) -> LearnedGraph:
        """Over the target's neighbourhood, which on a narrow table is all of it."""
        return learn_around(self.table, is_count=self.is_count, n_jobs=self.n_jobs)

    @cached_property
    def probabilities(self) -> dict[str, float]:
        """By variable, that of being a direct cause."""
        return dict.fromkeys(self.variables, 0.0) | self.graph.parents(self.target)

    @cached_property
    def effects(self) -> dict[str, dict[str, tuple[float, float, float]]]:
        """For the plausible causes, by column: the effect if it is a cause, and the ends of an interval."""
        return {
            name: self.graph.effects(name, self.target, self.alpha)
            for name, probability in self.probabilities.items()
            if probability >= _ESTIMATED and name not in self.consequences
        }

    @cached_property
    def frame(self) -> pd.DataFrame:
        """By variable: probability, effect, low and high. See `effects` for a category of several columns."""
        numbers = {name: next(iter(own.values())) for name, own in self.effects.items() if len(own) == 1}
        rows = [(self.probabilities[name], *numbers.get(name, [np.nan] * 3)) for name in self.variables]
        return pd.DataFrame(
            rows, index=list(self.variables), columns=["probability", "effect", "low", "high"]
        )

    @cached_property
    def causes(self) -> list[str]:
        """The variables that are probably direct causes."""
        return [name for name in self.variables if self.probabilities[name] > 0.5]

    @cached_property
    def supported(self) -> list[str]:
        """The probable causes, and one that the graph doubts only because it cannot tell two stories apart.

        If a cause all but fixes the target, an environment that changes it might as well have changed the
        target. Invariant causal prediction assumes that none does, and so settles that.
        """
        doubted = [name for name in self.variables if 0.2 < self.probabilities[name] <= 0.5]
        if len(doubted) != 1 or self.graph.probabilities.loc[self.target, doubted[0]] < 0.4:
            return self.causes
        is_changed = self.graph.changes[[doubted[0], self.target]].sum(axis=1).max() > 0.8
        has_rival = any(0.2 < self.probabilities[name] < 0.8 for name in self.causes)
        return self.causes + doubted * bool(is_changed and not has_rival)

    @cached_property
    def consequences(self) -> list[str]:
        """The variables that are probably effects of the target, directly or not."""
        return self.graph.descendants(self.target)

    @property
    def unoriented(self) -> list[str]:
        """The variables that are probably a direct cause or a direct effect, with no telling which."""
        back = self.graph.probabilities.loc[self.target]
        chances = {name: (self.probabilities[name], back.get(name, 0.0)) for name in self.variables}
        return [name for name, both in chances.items() if max(both) <= 0.5 < sum(both)]

    @property
    def confounded(self) -> list[str]:
        """The variables that probably share an unmeasured cause with the target."""
        pairs = [pair for pair in self.graph.confounded if self.target in pair]
        return [name for name in self.variables if any(name in pair for pair in pairs)]

    def __getstate__(self) -> dict[str, Any]:
        """Fit all that needs the rows, and then leave them behind."""
        return {"effects": self.effects, **vars(self), "table": self.table.without_rows()}
