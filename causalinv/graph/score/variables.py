"""Moments made ready for scoring: standardised, smoothed, and in an order that the data alone decide."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales, sample_sizes
from causalinv.core.table import Table
from causalinv.data.candidates import exact_copies
from causalinv.graph.score.mechanism import LINEAR, LOG, LOGISTIC, RANKED, SMALL_ENVIRONMENT

_ROWS_TO_BE_HELD = 10
# Added to each variance, outright and as a share of it, so that round-off cannot choose among exact fits.
_RIDGE, _BLUR = 1e-11, 1e-7
# The reason for a column that the table's own notes account for.
SCREENED = "left out"


@dataclass(frozen=True, eq=False)
class Variables:
    """The variables that can be in a graph.

    Attributes
    ----------
    names, columns, environments
        The d variables, their p numeric columns, and the K labels.
    starts
        Variable j has the columns from ``starts[j]`` to ``starts[j + 1]``.
    rows, borrowed
        By environment: its size, and the share of its covariance that it takes from all environments.
    means, covariances
        Of (column − centre)/scale, with shapes (p, K) and (p, p, K).
    centres, scales, links
        By column. 0/1 columns and counts keep their units.
    correlations
        Within environments, pooled.
    describes_environment
        By variable, whether it is constant within each environment. Then it has no parents.
    is_held
        By variable and environment, whether a continuous variable is held fixed, which is an intervention.
    left_out
        The other variables, each with the reason.
    design_effects
        How many rows are worth one independent row: for slopes, for levels and for noise.
    pair_effects
        By pair of variables, how many times larger still that number is for the slope between them.
    own_intercepts
        Whether every environment has its own level in every equation, so that levels are no evidence.
    """

    names: list[str]
    columns: list[str]
    environments: list[Hashable]
    starts: Ints
    rows: Floats
    borrowed: Floats
    means: Floats
    covariances: Floats
    centres: Floats
    scales: Floats
    links: Ints
    correlations: Floats
    describes_environment: Bools
    is_held: Bools
    left_out: dict[str, str]
    own_intercepts: bool
    design_effects: Floats
    pair_effects: Floats

    @cached_property
    def widths(self) -> Ints:
        """Each variable's number of columns."""
        return np.diff(self.starts)

    @cached_property
    def precisions(self) -> Floats:
        """The inverse of the correlations."""
        return np.asarray(np.linalg.inv(self.correlations + 1e-6 * np.eye(len(self.columns))))

    @cached_property
    def strengths(self) -> Floats:
        """By pair, the mean squared correlation beyond chance. Pooled first, unequal slopes could cancel."""
        variances = np.diagonal(self.covariances).T
        squares = np.square(self.covariances) / variances / variances[:, None]
        return self.by_variable(((squares @ self.rows - len(self.rows)) / self.rows.sum()).round(9))

    def by_variable(self, values: Floats) -> Floats:
        """Of a matrix over the columns, the largest entry in each pair of variables' block."""
        if len(values) == len(self.names):
            return values
        return np.maximum.reduceat(np.maximum.reduceat(values, self.starts[:-1]), self.starts[:-1], axis=1)

    def columns_of(self, variables: Iterable[int]) -> list[int]:
        """The positions of these variables' columns."""
        return [column for j in variables for column in self._spans[j]]

    @cached_property
    def _spans(self) -> list[range]:
        return [range(*ends) for ends in pairwise(self.starts.tolist())]


class Usable(NamedTuple):
    """The variables that say something of their own.

    Attributes
    ----------
    groups
        Their columns in the table, in an order that the data alone decide.
    within
        Over all of the table's standardised columns: the covariances within environments, pooled.
    left_out
        The other variables, each with the reason.
    """

    groups: dict[str, list[int]]
    within: Floats
    left_out: dict[str, str]


def usable(table: Table, keep: str | None = None) -> Usable:
    """Leave out what is constant or a copy, but never `keep`. The table has no target."""
    moments = table.moments
    rows, scales = sample_sizes(moments), pooled_scales(moments)
    if rows.sum() < max(2 * len(rows), 5):
        raise InputError(
            f"A graph needs at least 5 rows, and 2 for each environment on average, but there are "
            f"{rows.sum():,.0f} rows in {len(rows):,} environment(s)."
        )
    units = np.outer(scales, scales)
    within = np.tensordot(rows, moments.covariances, 1) / (rows.sum() - len(rows)) / units
    correlations = moments.pooled.covariances[0] / units
    groups = {}
    for name, listed in sorted(table.variables.items(), key=lambda item: (item[0] != keep, item[0])):
        varying = [column for column in listed if correlations[column, column] > RANK_TOLERANCE]
        groups[name] = varying or (list(listed) if name == keep else [])
    left_out = {name: "constant" for name in groups if not groups[name]}
    left_out |= {name: f"a copy of {quote(own)}" for name, own in exact_copies(correlations, groups).items()}
    # Sums of squared correlations depend on neither units nor order, so ties are broken the same way always.
    strengths = np.round(np.square(within).sum(axis=0), 7)
    names = sorted(groups.keys() - left_out, key=lambda name: (-strengths[groups[name]].sum(), name))
    return Usable({name: groups[name] for name in names}, within, left_out)


def prepare(table: Table, counts: Iterable[str] = (), keep: str | None = None) -> Variables:
    """Standardise the `usable` variables of a table. `counts` have a log-linear mean."""
    moments, (groups, within, left_out) = table.moments, usable(table, keep)
    rows, scales, centres = sample_sizes(moments), pooled_scales(moments), moments.pooled.means[0].copy()
    names = list(groups)
    kept = np.array([column for name in names for column in groups[name]], dtype=np.int64)
    spreads = np.round((np.diagonal(moments.covariances, axis1=1, axis2=2) / scales**2)[:, kept].sum(1), 7)
    order = np.lexsort([spreads, -rows])
    rows, scales, centres, within = rows[order], scales[kept], centres[kept], within[np.ix_(kept, kept)]

    # Each environment borrows a row from all, which makes its covariance invertible even where a column is
    # held fixed. A small one borrows more if there are discrete columns, which chance can make constant.
    ranges = dict.fromkeys(counts, (0.0, 1.0)) | dict(moments.binary)
    lent = 1 + bool(ranges) * SMALL_ENVIRONMENT / (1 + (rows / SMALL_ENVIRONMENT) ** 2)
    covariances = moments.covariances[np.ix_(order, kept, kept)].transpose(1, 2, 0)
    is_held = RANK_TOLERANCE * scales[:, None] ** 2 >= np.diagonal(covariances).T
    is_held &= rows >= _ROWS_TO_BE_HELD
    covariances = covariances * rows / np.outer(scales, scales)[..., None] + within[..., None] * lent
    covariances /= rows - 1 + lent
    covariances[np.diag_indices(len(kept))] += _RIDGE + _BLUR * np.diag(within)[:, None]
    means = (moments.means[np.ix_(order, kept)] - centres).T / scales[:, None]

    columns = [moments.columns[column] for column in kept]
    is_steady, links = np.diag(within) <= RANK_TOLERANCE, np.full(len(kept), LINEAR)
    for column, name in enumerate(columns):
        if name == table.side.get("rank"):
            links[column] = RANKED
        elif name in ranges and (not is_steady[column] or name not in groups):
            # A link function needs the column from 0 to 1, or in counts, and a mean that is off the edge.
            (low, high), links[column] = ranges[name], LOGISTIC if name in moments.binary else LOG
            factor = scales[column] / (high - low)
            centre = (centres[column] - low) / (high - low)
            means[column] = centre + factor * means[column] * rows / (rows + 1)
            covariances[column] *= factor
            covariances[:, column] *= factor
            centres[column], scales[column] = low, high - low

    sds = np.sqrt(np.diag(within) + _RIDGE)
    starts = np.cumsum([0, *(len(groups[name]) for name in names)])
    return Variables(
        names=names,
        columns=columns,
        environments=[moments.environments[e] for e in order],
        starts=starts,
        rows=rows,
        borrowed=lent / (rows - 1 + lent),
        means=np.ascontiguousarray(means),
        covariances=np.ascontiguousarray(covariances),
        centres=centres,
        scales=scales,
        links=links.astype(np.int64),
        correlations=within / np.outer(sds, sds),
        describes_environment=np.array([is_steady[a:b].all() for a, b in pairwise(starts)], dtype=bool),
        is_held=(is_held & (links == LINEAR)[:, None] & ~is_steady[:, None])[starts[:-1]],
        left_out=left_out,
        own_intercepts=table.own_intercepts,
        design_effects=np.ones(3),
        pair_effects=np.ones((len(names), len(names))),
    )


def left_out_notes(left_out: Mapping[str, str]) -> list[str]:
    """One sentence for each reason."""
    groups = {reason: [name for name in left_out if left_out[name] == reason] for reason in left_out.values()}
    return [
        f"Left out of the graph: {quote_all(names)} ({reason})."
        for reason, names in groups.items()
        if reason != SCREENED
    ]
