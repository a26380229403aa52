"""What the user knows of the predictors' places around one target, and of the environments' levels."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from causalinv._support.errors import InputError, check_choice, option, quote, quote_all
from causalinv.core.neighbours import with_neighbours
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales
from causalinv.core.ranks.target import rank_family
from causalinv.core.rows import Rows
from causalinv.core.table import Table
from causalinv.graph.search.knowledge import Knowledge, as_names

_FEWEST_SITES = 5


@dataclass(frozen=True)
class KnownRoles:
    """The predictors that cannot be the target's effects, cannot be its causes, or are always allowed for."""

    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    adjust: tuple[str, ...] = ()

    @classmethod
    def of(cls, variables: Collection[str], before: Any, after: Any, adjust: Any) -> Self:
        """Check the user's names, each a list of them, one of them, or None."""
        given = (() if names is None else as_names(names) for names in (before, after, adjust))
        known = cls(*(tuple(dict.fromkeys(names)) for names in given))
        for name in (*known.before, *known.after, *known.adjust):
            check_choice("predictor", name, list(variables))
        for name in known.after:
            if other := "before" if name in known.before else "adjust" if name in known.adjust else "":
                raise InputError(f"{quote(name)} cannot be in both {option(other)} and {option('after')}.")
        return known

    def knowledge(self, table: Table) -> Knowledge:
        """The same for the graph of `table`, which may lack some of the predictors."""
        before, after, adjust = (
            [name for name in names if name in table.variables]
            for names in (self.before, self.after, self.adjust)
        )
        return Knowledge([before, [table.target], after], required=[(name, table.target) for name in adjust])


def with_sites_as_clusters(table: Table) -> Table:
    """For own intercepts: if each environment is one cluster, as in a panel, use the order of its rows.

    No test could tell such a cluster's dependence from a change of mechanism. So tests use the time, or the
    likeness of neighbouring rows, and the clusters serve the effects' intervals. Rows in no known order keep
    their clusters, and `is_untestable`.
    """
    count = len(table.moments.environments)
    if "cluster" not in table.side or count < _FEWEST_SITES or rank_family(table):
        return table
    rows = table.rows()
    clusters = np.unique(rows.side["cluster"], return_inverse=True)[1]
    if not clusters.max() + 1 == count == len(np.unique(clusters * count + rows.codes)):
        return table
    note = "The clusters are the environments, so an effect's interval allows for its differing among them."
    table = replace(table, environments_are_clusters=True, notes=(*table.notes, note))
    side = {role: name for role, name in table.side.items() if role != "cluster"}
    series = with_neighbours(table.converted(_without_clusters, side=side))
    return series if series.reach or "time" in side else table


def is_untestable(table: Table) -> bool:
    """Whether each environment is one cluster of rows in no known order."""
    return table.environments_are_clusters and "cluster" in table.side


def _without_clusters(rows: Rows) -> Rows:
    return replace(rows, side={role: own for role, own in rows.side.items() if role != "cluster"})


def with_own_intercepts(table: Table, own_intercepts: Any) -> Table:
    """If asked, give every environment its own level, and leave out the predictors that those absorb."""
    if not isinstance(own_intercepts, bool | np.bool_):
        raise InputError(f"own_intercepts must be True or False, not {quote(own_intercepts)}.")
    if not own_intercepts or table.own_intercepts:
        return table
    moments = table.moments
    within = np.einsum("eii->i", moments.scatters) / moments.counts.sum() / pooled_scales(moments) ** 2
    if within[-1] <= RANK_TOLERANCE:
        raise InputError(
            f"{quote(table.target)} is constant within each environment, so their own intercepts leave "
            "nothing to explain."
        )
    steady = [name for name, own in table.variables.items() if not (within[list(own)] > RANK_TOLERANCE).any()]
    if steady:
        table = table.derive(predictors=[name for name in table.variables if name not in steady])
        note = f"Left out, since the environments' own intercepts absorb them: {quote_all(steady)}."
        table = replace(table, notes=(*table.notes, note))
    return replace(table, own_intercepts=True)
