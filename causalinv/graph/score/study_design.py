"""Dependent rows, weights and exposures, as the graph's scores need them."""

from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.least_squares import pseudo_inverse
from causalinv.core.rows import Rows
from causalinv.core.table import Table
from causalinv.core.units import Units
from causalinv.graph.score.variables import Variables

# Products of columns are looked at among so many of the most dependent.
_PAIRED = 6


def design_effects(table: Table, data: Variables) -> Floats:
    """How many rows are worth one independent row, for slopes, for levels and for noise.

    The largest among the variables serves for all. Were each to have its own, an edge would seem to fit
    better in one direction than in the other.
    """
    if not table.has_design:
        return np.ones(3)
    rows, columns = table.rows(), table.moments.positions(data.columns)
    units = Units.of(table)
    assert units is not None
    centred = rows.values[:, columns] - table.moments.means[:, columns][rows.codes]
    centred /= np.maximum(centred.std(axis=0), 1e-9 * data.scales)
    correlations = centred.T @ centred / len(centred)
    series = np.hstack([centred, centred @ pseudo_inverse(correlations)])
    pooled = units.effects(centred, pooled=True)
    pairs = permutations(np.argsort(-pooled.round(9), kind="stable")[:_PAIRED], 2)
    products = [centred[:, a] * (centred[:, b] - correlations[a, b] * centred[:, a]) for a, b in pairs]
    slopes = units.effects(np.transpose(products), pooled=True) if products else pooled
    return np.array([slopes.max(), units.effects(series).max(), np.median(units.effects(series**2))])


def as_rate(table: Table) -> Table:
    """With an exposure: the target per unit of it, whose Moments do not change with the exposures."""
    if "exposure" not in table.side:
        return table
    usual = table.sum_over_rows(lambda rows: rows.side["exposure"].sum()) / table.moments.counts.sum()
    rate = table.recoded(partial(_per_exposure, usual), table.encoding, table.moments.environments)
    return replace(rate, target_levels=None)


def _per_exposure(usual: float, rows: Rows) -> Rows:
    exposure, values = rows.side["exposure"] / usual, rows.values.copy()
    values[:, -1] /= exposure
    return Rows(values, rows.codes, {**rows.side, "exposure": exposure})
