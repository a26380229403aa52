"""A discrete variable's regression on the rows, where its Moments give only an approximation."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit

from causalinv._support.arrays import Floats
from causalinv.core.glm import regress
from causalinv.core.labels import positions_of
from causalinv.core.least_squares import least_squares
from causalinv.core.ranks.target import rank_model
from causalinv.core.table import Rows, Table
from causalinv.graph.score import mechanism as row
from causalinv.graph.score.variables import Variables

# Past so many cells, the Moments have to do.
_MOST_CELLS = 20_000_000
# Changes to a target's mechanism are judged on about so many rows at most.
_JUDGED_ROWS = 30_000
# On standardised slopes. It keeps them finite where a parent separates the classes.
RIDGE = 1e-3


def rows_for_fits(table: Table, data: Variables) -> Rows | None:
    """The rows, with the columns and environments of `data`, if some equation is better fitted to them."""
    moments = table.moments
    if (
        not table.has_rows
        or not (data.links.any() or table.has_design)
        or (moments.counts.sum() * len(moments.columns) > _MOST_CELLS and "rank" not in table.side)
    ):
        return None
    rows = table.rows()
    values = (rows.values[:, moments.positions(data.columns)] - data.centres) / data.scales
    return Rows(values, positions_of(moments.environments, data.environments)[rows.codes], rows.side)


@dataclass(frozen=True, eq=False)
class WorkingMoments:
    """A binary, count or ranked variable's regressions, each as the weighted least squares that it solves.

    That is the last step of iteratively reweighted least squares. Its *working response* is linear in the
    parents, with the regression's own slopes, so environments can be compared as for any other variable.
    """

    child: int
    rows: Rows | None
    _known: dict[tuple[int, ...], tuple[Floats, Floats, Floats]] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, data: Variables, child: int) -> "WorkingMoments | None":
        """None if the variable is of another kind, or if there are no rows or too few in an environment."""
        is_suited = data.widths[child] == 1 and data.links[data.starts[child]] != row.LINEAR
        stride = 1 + int(data.rows.sum()) // _JUDGED_ROWS
        if not is_suited or np.median(data.rows) < stride * row.SMALL_ENVIRONMENT or len(data.rows) < 2:
            return None
        if (rows := rows_for_fits(table, data)) is None:
            return None
        if stride > 1:
            # Sorted first, so that the order of the rows does not decide which are taken.
            order = np.lexsort([np.square(rows.values).sum(axis=1).round(6), rows.codes])
            starts = np.searchsorted(rows.codes[order], rows.codes[order])
            taken = order[(np.arange(len(order)) - starts) % stride == 0]
            rows = rows.take(taken)
        return cls(child, rows)

    def given(self, data: Variables, variables: list[int]) -> tuple[Floats, Floats, Floats] | None:
        """By environment: the covariances and means of some parents and the working response, and the rows.

        `variables` are the parents and then a child, which must be ours.
        """
        if (key := tuple(variables)) not in self._known and key[-1] == self.child and self.rows is not None:
            self._known[key] = self._work_out(data, self.rows, data.columns_of(key[:-1]))
        return self._known.get(key)

    def _work_out(self, data: Variables, rows: Rows, inputs: list[int]) -> tuple[Floats, Floats, Floats]:
        output, codes = data.starts[self.child], rows.codes
        target, is_in = rows.values[:, output], codes[:, None] == np.arange(len(data.rows))
        design = np.hstack([rows.values[:, inputs], is_in])
        given = np.ones(len(codes)) * rows.side.get("weight", 1)
        given *= (is_in.sum(axis=0) / (given @ is_in))[codes]
        if (link := data.links[output]) == row.RANKED:
            design = design[:, :-1]  # the baseline is the last environment's intercept
            fit = rank_model(rows, 0 * codes).fit(design.T)
            scores = design @ fit.parameters[: design.shape[1]]
            residuals, weights = fit.residuals, fit.curvatures
        else:
            scores = design @ regress(design, target[:, None], link, given, ridge=RIDGE).coef[:, 0]
            fitted = np.exp(scores) if link == row.LOG else expit(scores)
            residuals, weights = target - fitted, fitted if link == row.LOG else fitted * (1 - fitted)
        weights = np.maximum(weights, 1e-12)
        values = np.column_stack([rows.values[:, inputs], scores + residuals / weights])
        misfits, weights = given * residuals**2 / weights, given * weights
        shares = is_in.T * weights / (weights @ is_in)[:, None]
        means, counts = shares @ values, is_in.sum(axis=0).astype(float)
        centred = values - means[codes]
        covariances = np.stack([(centred.T * own) @ centred for own in shares], axis=-1)
        # A borrowed row, as in `Variables`, and noise that is no less than the model says.
        covariances += np.average(covariances, axis=-1, weights=counts)[..., None] / counts
        if link == row.RANKED:
            # One early event can have a huge working response, so the noise is just what the model says.
            crosses = covariances[-1, :-1].T
            explained = np.vecdot(crosses, least_squares(covariances[:-1, :-1].T, crosses)) if inputs else 0
            covariances[-1, -1], misfits = explained, 0 * misfits
        covariances[-1, -1] += np.maximum(counts - misfits @ is_in, 0) / (weights @ is_in)
        covariances[np.diag_indices(len(covariances))] += 1e-11
        return np.ascontiguousarray(covariances), np.ascontiguousarray(means.T), counts

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"rows": None}
