"""One set's residuals, summarised by environment, under the model that the test fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.moments import Moments
from causalinv.core.own_intercepts import centred
from causalinv.core.table import MemoryTable, Rows, Table
from causalinv.core.units import Units
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.invariance.glm import GlmTest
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
        return _from_rows(table, test, variables, names)
    if test.family == "multiclass":
        return _from_rows(table, GlmTest(table, "robust", "multiclass"), variables, names)
    pooled = LinearTest(centred(table) if table.own_intercepts else table, "classic")
    coef, moments = np.asarray(pooled(columns).coef), table.moments.select(names)
    transform = np.eye(len(names))
    transform[-1, :-1] = -coef
    means = moments.means.copy()
    means[:, -1] = (means - _centres(table)[:, [*columns, -1]]) @ transform[-1]
    moments = replace(moments, means=means, scatters=transform @ moments.scatters @ transform.T)
    rows = None
    if isinstance(table, MemoryTable):
        residuals = _linear_residuals(_centres(table), columns, coef, table.held)
        rows = Rows(np.column_stack([table.held.values[:, columns], residuals]), table.held.codes)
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
    centres = _centres(table)
    models = [(columns_of(table, fit.variables), np.asarray(fit.coef)) for fit in fits]

    def fourths(rows: Rows) -> Floats:
        residuals = np.array([_linear_residuals(centres, *model, rows) for model in models])
        return np.square((residuals / sds[:, None]) ** 2).sum(axis=1)

    return table.sum_over_rows(fourths) / table.moments.counts.sum()


def _centres(table: Table) -> Floats:
    """By environment, the point that a linear fit passes through."""
    means = table.moments.means
    return means if table.own_intercepts else np.broadcast_to(table.moments.pooled.means, means.shape)


def _linear_residuals(centres: Floats, columns: list[int], coef: Floats, rows: Rows) -> Floats:
    chosen = [*columns, -1]
    return (rows.values[:, chosen] - centres[:, chosen][rows.codes]) @ np.append(-coef, 1)


def _from_rows(table: Table, test: InvarianceTest, variables: tuple[str, ...], names: list[str]) -> Residuals:
    columns = columns_of(table, variables)
    outputs, outcome = test.residuals(columns), _RANK_OUTCOMES.get(test.family, table.target)
    held, units = table.rows(), Units.of(table)
    sums = np.array([np.bincount(held.codes, output) for output in outputs])
    worst = int(np.argmax((sums**2 / table.moments.counts).sum(axis=1)))
    if len(outputs) > 1 and table.target_levels is not None:
        outcome = f"{table.target}={table.target_levels[worst]}"
    rows = held.with_values(np.column_stack([held.values[:, columns], outputs[worst]]))
    moments = rows.moments(names, table.moments.environments).recounted(table.moments.counts)
    coef = test(columns).coef if test.family == "continuous" and table.has_design else None
    effect = 1.0 if units is None else units.effects(outputs[worst][:, None])[0]
    return Residuals(variables, outcome, moments, rows, coef, effect)
