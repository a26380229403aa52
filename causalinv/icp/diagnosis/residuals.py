"""One set's residuals, summarised by environment, under the model that the test fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.moments import Moments
from causalinv.core.own_intercepts import centred
from causalinv.core.table import MemoryTable, Rows, Table
from causalinv.core.units import Units
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.invariance.linear import LinearTest

# The residuals of these families are not in the target's units.
_RANK_OUTCOMES = {"survival": "events per row", "ordinal": "rank, from −1 to 1"}


@dataclass(frozen=True, eq=False)
class Residuals:
    """What a set of variables leaves unexplained.

    Attributes
    ----------
    variables
        The set.
    outcome
        What the residuals are of: the target, or the indicator of the class that departs most.
    moments
        Over the set's columns and, last, the residual.
    rows
        The rows behind `moments`, if the table holds them in memory.
    coef
        The pooled slopes, if the fit is linear.
    design_effect
        How many rows are worth one independent row.
    """

    variables: tuple[str, ...]
    outcome: str
    moments: Moments
    rows: Rows | None
    coef: Floats | None
    design_effect: float = 1.0


def fit_residuals(table: Table, test: InvarianceTest, variables: tuple[str, ...]) -> Residuals:
    """The residuals of the test's own model if it offers them, and else of pooled least squares."""
    columns = columns_of(table, variables)
    names = [*(table.moments.columns[column] for column in columns), table.target]
    if test.has_residuals:
        found = _from_rows(table, variables, names, test.residuals(columns))
        found = replace(found, outcome=_RANK_OUTCOMES.get(test.family, found.outcome))
        return (
            replace(found, coef=test(columns).coef)
            if test.family == "continuous" and table.has_design
            else found
        )
    if test.family == "multiclass":
        from causalinv.icp.invariance.glm import GlmTest

        return fit_residuals(table, GlmTest(table, "robust", "multiclass"), variables)
    pooled = LinearTest(centred(table) if table.own_intercepts else table, "classic")
    coef, moments = np.asarray(pooled(columns).coef), table.moments.select(names)
    transform = np.eye(len(names))
    transform[-1, :-1] = -coef
    means = moments.means.copy()
    means[:, -1] = (means - _centres(table)[:, [*columns, -1]]) @ transform[-1]
    moments = replace(moments, means=means, scatters=transform @ moments.scatters @ transform.T)
    rows = None
    if isinstance(table, MemoryTable):
        values, codes = table.rows()
        residuals = _linear_residuals(_centres(table), columns, coef, Rows(values, codes))
        rows = Rows(np.column_stack([values[:, columns], residuals]), codes)
    return Residuals(variables, table.target, moments, rows, coef)


def columns_of(table: Table, variables: Sequence[str]) -> list[int]:
    """The positions of these variables' columns."""
    return [column for name in variables for column in table.variables[name]]


def kurtoses(table: Table, fits: Sequence[Residuals]) -> Floats:
    """Each fit's pooled kurtosis, in at most one pass over the rows. Without rows it is the Gaussian's 3."""
    if not table.has_rows:
        return np.full(len(fits), 3.0)
    sds = np.sqrt([max(fit.moments.pooled.covariances[0, -1, -1], 1e-300) for fit in fits])
    held = [fit.rows.values[:, -1] for fit in fits if fit.rows is not None]
    if held:
        return np.mean(np.square((np.array(held) / sds[:, None]) ** 2), axis=1)
    models = [
        (columns_of(table, fit.variables), np.asarray(fit.coef), sd)
        for fit, sd in zip(fits, sds, strict=True)
    ]
    fourths = table.sum_over_rows(partial(_fourth_powers, _centres(table), models))
    return fourths / table.moments.counts.sum()


def _centres(table: Table) -> Floats:
    """By environment, the point that a linear fit passes through."""
    means = table.moments.means
    return means if table.own_intercepts else np.broadcast_to(table.moments.pooled.means, means.shape)


def _fourth_powers(centres: Floats, models: list[tuple[list[int], Floats, float]], rows: Rows) -> Floats:
    scaled = (_linear_residuals(centres, columns, coef, rows) / sd for columns, coef, sd in models)
    return np.array([np.sum(np.square(residuals**2)) for residuals in scaled])


def _linear_residuals(centres: Floats, columns: list[int], coef: Floats, rows: Rows) -> Floats:
    chosen = [*columns, -1]
    return (rows.values[:, chosen] - centres[:, chosen][rows.codes]) @ np.append(-coef, 1)


def _from_rows(table: Table, variables: tuple[str, ...], names: list[str], outputs: Floats) -> Residuals:
    values, codes = table.rows()
    sums = np.array([np.bincount(codes, output) for output in outputs])
    worst = int(np.argmax((sums**2 / table.moments.counts).sum(axis=1)))
    outcome = table.target
    if len(outputs) > 1 and table.target_levels is not None:
        outcome = f"{table.target}={table.target_levels[worst]}"
    rows = Rows(np.column_stack([values[:, columns_of(table, variables)], outputs[worst]]), codes)
    weights = table.rows().side.get("weight")
    moments = Moments.from_rows(rows.values, codes, names, table.moments.environments, weights)
    moments, units = moments.recounted(table.moments.counts), Units.of(table)
    effect = 1.0 if units is None else units.effects(outputs[worst][:, None])[0]
    return Residuals(variables, outcome, moments, rows, None, effect)
