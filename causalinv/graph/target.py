"""What a graph says of one target."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from causalinv.core.precision import sample_sizes
from causalinv.core.ranks.target import rank_family, with_normal_scores
from causalinv.core.table import Table
from causalinv.graph.effects.rank_effects import RankRegression
from causalinv.graph.effects.site_effects import SiteRegression
from causalinv.graph.learning import learn_around
from causalinv.graph.result import LearnedGraph
from causalinv.graph.roles import KnownRoles, is_untestable

# An effect is estimated for a variable that is at least this probably a cause.
_ESTIMATED = 0.05
# So are the effects of the first so many that the user adjusts for, or declares to come before the target.
_MOST_DECLARED = 60
# The usual rule for a regression's size. Of a binary target, the rows of its rarer class count,
# and of a survival time, the events.
_ROWS_PER_SLOPE = 10

_Regression = SiteRegression | RankRegression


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
    known
        What the user knows of the predictors.
    """

    table: Table
    variables: Sequence[str]
    is_count: bool = False
    alpha: float = 0.05
    n_jobs: int | None = None
    known: KnownRoles = field(default_factory=KnownRoles)

    @property
    def target(self) -> str:
        return self.table.target

    @cached_property
    def graph(self) -> LearnedGraph:
        """Over the target's neighbourhood, which on a narrow table is all of it."""
        knowledge = self.known.knowledge(self.table)
        return learn_around(self._scored, is_count=self.is_count, knowledge=knowledge, n_jobs=self.n_jobs)

    @cached_property
    def probabilities(self) -> dict[str, float]:
        """By variable, that of being a direct cause. NaN for one that is adjusted for, and so not judged."""
        found = dict.fromkeys(self.variables, 0.0) | self.graph.parents(self.target)
        return found | dict.fromkeys(self.known.adjust, np.nan)

    @cached_property
    def is_site_adjusted(self) -> bool:
        """Whether `effects` compare rows within environments only, as is usual in a study of several centres.

        They do unless the user has described no design, and no environment changes the target's equation.
        """
        posterior = self.graph.posterior
        is_changed = posterior.is_changed[posterior.scorer.variables.names.index(self.target)].any()
        return bool(self.table.own_intercepts or self.known.before or self.known.adjust or is_changed)

    @cached_property
    def effects(self) -> dict[str, dict[str, tuple[float, float, float]]]:
        """For the plausible causes, by column: the effect if it is a cause, and the ends of an interval."""
        found, columns = {}, self.table.moments.columns
        for name in self._estimated:
            own = [columns[c] for c in self.table.variables[name]] if self.is_site_adjusted else []
            fits = {column: self._within[column] for column in own if column in self._within}
            common = {column: fit.common(j, self.alpha) for column, (fit, j) in fits.items()}
            # A property of whole environments has no effect within them.
            if np.isfinite(list(common.values())).any():
                found[name] = common
            elif name in self.graph.parents(self.target):
                found[name] = self.graph.effects(name, self.target, self.alpha)
        return found

    @cached_property
    def heterogeneity(self) -> dict[str, float]:
        """By column of the plausible causes, the p-value of its effect being the same in all environments."""
        if is_untestable(self.table):
            return dict.fromkeys(self._within, np.nan)
        return {column: fit.heterogeneity(j) for column, (fit, j) in self._within.items()}

    @cached_property
    def by_column(self) -> pd.DataFrame:
        """`effects` as a table, in which a category has a row for each level, with `heterogeneity`."""
        rows = {
            column: (*numbers, self.heterogeneity.get(column, np.nan))
            for own in self.effects.values()
            for column, numbers in own.items()
        }
        return pd.DataFrame(list(rows.values()), list(rows), ["effect", "low", "high", "pvalue"], dtype=float)

    @cached_property
    def by_environment(self) -> pd.DataFrame:
        """By column of the plausible causes and by environment: effect, low and high, and `heterogeneity`."""
        labels = self.table.moments.environments
        rows = [
            (column, label, *numbers, self.heterogeneity[column])
            for column, (fit, j) in self._within.items()
            for label, numbers in zip(labels, fit.by_environment(j, self.alpha), strict=True)
        ]
        return pd.DataFrame(rows, columns=["column", "environment", "effect", "low", "high", "pvalue"])

    @cached_property
    def frame(self) -> pd.DataFrame:
        """By variable: probability, effect, low and high. For a category's levels, see `by_column`."""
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
        """The probable causes, and the neighbours of unknown direction that the graph does not lean against.

        A change at one end of such an edge might as well be at the other. Invariant causal prediction assumes
        that no environment changes the target, and so settles that.
        """
        return self.causes + [
            name
            for name in self.unoriented
            if self.graph.leaning(name, self.target) > 0.2
            and self.graph.changes[[name, self.target]].sum(axis=1).max() > 0.8
        ]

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

    @property
    def covariates(self) -> list[str]:
        """What the regression behind an effect usually holds: the probable causes, and any baseline."""
        held = {*self.causes, *self._baseline, *self.known.adjust}
        return [name for name in self.variables if name in held]

    @property
    def stand_ins(self) -> list[str]:
        """The variables that would be causes in place of a probable one, and so are fitted without it."""
        causes = set(self.causes) - set(self._baseline)
        return [name for name in self.effects if causes - set(self.graph.fitted_with(name, self.target))]

    @property
    def site_level(self) -> list[str]:
        """The variables with an effect that are constant within each environment."""
        data = self.graph.posterior.scorer.variables
        return [name for name in compress(data.names, data.describes_environment) if name in self.effects]

    @cached_property
    def _baseline(self) -> list[str]:
        """The variables declared earlier, if the rows can bear them all, so that the data need not choose."""
        table, names = self.table, [name for name in self.known.before if name in self.table.variables]
        rows = float(sample_sizes(table.moments).sum())
        if (values := table.moments.binary.get(self.target)) and self.family == "binary":
            share = (table.moments.pooled.means[0, -1] - values[0]) / (values[1] - values[0])
            rows *= min(share, 1 - share)
        elif "event" in table.side:
            rows = table.sum_over_rows(lambda own: own.side["event"].sum())
        return names if sum(len(table.variables[name]) for name in names) * _ROWS_PER_SLOPE <= rows else []

    @cached_property
    def _estimated(self) -> list[str]:
        declared = (*self.known.adjust, *self.known.before)[:_MOST_DECLARED]
        return [
            name
            for name in self.table.variables
            if (self.probabilities[name] >= _ESTIMATED or name in declared) and name not in self.consequences
        ]

    @cached_property
    def _within(self) -> dict[str, tuple[_Regression, int]]:
        """By column: its regression within environments, beside the likeliest parents, and its place."""
        found: dict[str, tuple[_Regression, int]] = {}
        table, fitted = self.table, dict[tuple[int, ...], _Regression | None]()
        for name in self._estimated:
            parents = {*self._baseline, *self.graph.fitted_with(name, self.target)}
            columns = tuple(sorted(column for parent in parents for column in table.variables[parent]))
            if columns not in fitted:
                fitted[columns] = (
                    RankRegression(self._scored, columns)
                    if rank_family(table)
                    else SiteRegression.of(table, columns, self.family)
                )
            if fit := fitted[columns]:
                found |= {table.moments.columns[c]: (fit, columns.index(c)) for c in table.variables[name]}
        return found

    @cached_property
    def _scored(self) -> Table:
        return with_normal_scores(self.table)

    @property
    def family(self) -> str:
        """The model behind the effects."""
        if ranked := rank_family(self.table):
            return ranked
        if len(self.table.target_levels or ()) == 2 and not self.is_count:
            return "binary"
        return "count" if self.is_count else "multiclass" if self.table.target_is_label else "continuous"

    def __getstate__(self) -> dict[str, Any]:
        """Fit all that needs the rows, and then leave them behind."""
        fitted = {name: getattr(self, name) for name in ("effects", "heterogeneity", "by_environment")}
        return {**fitted, **vars(self), "table": self.table.without_rows(), "_within": {}, "_scored": None}
