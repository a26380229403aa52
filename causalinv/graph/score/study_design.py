"""Dependent rows, weights and exposures, as the graph's scores need them."""

from dataclasses import replace
from functools import partial

import numpy as np

from causalinv.core.least_squares import pseudo_inverse
from causalinv.core.rows import Rows
from causalinv.core.table import Table
from causalinv.core.units import Units
from causalinv.graph.score.variables import Variables

# Products of columns are looked at among so many of the most dependent.
_PAIRED = 24


def with_design_effects(table: Table, data: Variables) -> Variables:
    """Work out how many rows are worth one independent row, for slopes, for levels and for noise.

    One number serves for all variables, and one for both directions of an edge. Were each variable to have
    its own, an edge would seem to fit better in one direction than in the other.
    """
    if (units := Units.of(table)) is None:
        return data
    rows, columns = table.rows(), table.moments.positions(data.columns)
    centred = rows.values[:, columns] - table.moments.means[:, columns][rows.codes]
    centred /= np.maximum(centred.std(axis=0), 1e-9 * data.scales)
    correlations = centred.T @ centred / len(centred)
    series = np.hstack([centred, centred @ pseudo_inverse(correlations)])
    paired = np.argsort(-units.effects(centred, pooled=True).round(9), kind="stable")[:_PAIRED]
    slopes = np.ones_like(correlations)
    for a in paired:
        residuals = centred[:, paired] - correlations[a, paired] * centred[:, [a]]
        slopes[a, paired] = units.effects(centred[:, [a]] * residuals, pooled=True)
    slopes = np.maximum(slopes, slopes.T)
    # The median pair sets the count of rows. An edge between more dependent columns needs more evidence.
    usual = np.median(slopes[np.ix_(paired, paired)][np.triu_indices(len(paired), len(paired) > 1)])
    effects = np.array([usual, units.effects(series).max(), np.median(units.effects(series**2))])
    return replace(data, design_effects=effects, pair_effects=data.by_variable(np.maximum(slopes / usual, 1)))


def as_rate(table: Table) -> Table:
    """With an exposure: the target per unit of it, weighted by it. That is the same Poisson model."""
    if "exposure" not in table.side:
        return table
    usual = table.sum_over_rows(lambda rows: rows.side["exposure"].sum()) / table.moments.counts.sum()
    side = {"weight" if role == "exposure" else role: name for role, name in table.side.items()}
    weighted = replace(table, side=side, target_levels=None)
    return weighted.recoded(partial(_per_exposure, usual), table.encoding, table.moments.environments)


def _per_exposure(usual: float, rows: Rows) -> Rows:
    side, values = dict(rows.side), rows.values.copy()
    exposure = side.pop("exposure") / usual
    values[:, -1] /= exposure
    return Rows(values, rows.codes, side | {"weight": exposure * side.get("weight", 1)})
