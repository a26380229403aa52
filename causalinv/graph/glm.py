"""A discrete variable's regression on the rows, where its Moments give only an approximation."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit

from causalinv._support.arrays import Floats
from causalinv.core.labels import positions_of
from causalinv.core.logistic import softmax
from causalinv.core.newton import newton
from causalinv.core.table import Rows, Table
from causalinv.graph import mechanism as row
from causalinv.graph.variables import Variables

# Past so many cells, the Moments have to do.
_MOST_CELLS = 20_000_000
# Changes to a target's mechanism are judged on about so many rows at most.
_JUDGED_ROWS = 30_000
# On standardised slopes. It keeps them finite where a parent separates the classes.
_RIDGE = 1e-3


def rows_for_fits(table: Table, data: Variables) -> Rows | None:
    """The rows, with the columns and environments of `data`, if a discrete variable can be fitted to them."""
    moments = table.moments
    if (
        not table.has_rows
        or not data.links.any()
        or moments.counts.sum() * len(moments.columns) > _MOST_CELLS
    ):
        return None
    values, codes = table.rows()
    values = (values[:, moments.positions(data.columns)] - data.centres) / data.scales
    return Rows(values, positions_of(moments.environments, data.environments)[codes])


@dataclass(frozen=True, eq=False)
class WorkingMoments:
    """A binary or count variable's regressions, each restated as the weighted least squares that it solves.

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
            rows = Rows(rows.values[taken], rows.codes[taken])
        return cls(child, rows)

    def given(self, data: Variables, parents: list[int]) -> tuple[Floats, Floats, Floats] | None:
        """The covariances and means of the parents and the working response, and the rows, by environment."""
        if (key := tuple(sorted(parents))) not in self._known and self.rows is not None:
            self._known[key] = self._work_out(data, self.rows, data.columns_of(key))
        return self._known.get(key)

    def _work_out(self, data: Variables, rows: Rows, inputs: list[int]) -> tuple[Floats, Floats, Floats]:
        output, codes = data.starts[self.child], rows.codes
        target, is_in = rows.values[:, output], codes[:, None] == np.arange(len(data.rows))
        design = np.hstack([rows.values[:, inputs], is_in])
        scores = design @ fit_glm(design, target[:, None], data.links[output])[0][:, 0]
        fitted = np.exp(scores) if data.links[output] == row.LOG else expit(scores)
        weights = np.maximum(fitted if data.links[output] == row.LOG else fitted * (1 - fitted), 1e-12)
        values = np.column_stack([rows.values[:, inputs], scores + (target - fitted) / weights])
        shares = is_in.T * weights / (weights @ is_in)[:, None]
        means, counts = shares @ values, is_in.sum(axis=0).astype(float)
        centred = values - means[codes]
        covariances = np.stack([(centred.T * own) @ centred for own in shares], axis=-1)
        # A borrowed row, as in `Variables`, and noise that is no less than the model says.
        covariances += np.average(covariances, axis=-1, weights=counts)[..., None] / counts
        covariances[-1, -1] += np.maximum(counts - np.square(target - fitted) / weights @ is_in, 0) / (
            weights @ is_in
        )
        covariances[np.diag_indices(len(covariances))] += 1e-11
        return covariances, np.ascontiguousarray(means.T), counts

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"rows": None}


def fit_glm(design: Floats, targets: Floats, link: int) -> tuple[Floats, Floats]:
    """A Poisson or multinomial logistic regression's coefficients and their standard errors."""
    shape = design.shape[1], targets.shape[1]

    def fitted(point: Floats) -> tuple[Floats, Floats, Floats]:
        scores = design @ point.reshape(shape)
        if link == row.LOG:
            means = np.exp(np.minimum(scores, 300))
            return scores, means, means
        chances, totals = softmax(np.vstack([scores.T, np.zeros(len(scores))]))
        return scores, totals, chances[:-1].T

    def objective(point: Floats) -> tuple[float, Floats]:
        scores, totals, means = fitted(point)
        loss = totals.sum() - np.sum(scores * targets) + _RIDGE * point @ point / 2
        return loss, (design.T @ (means - targets)).ravel() + _RIDGE * point

    def hessian(point: Floats) -> Floats:
        means, curvature = fitted(point)[2], np.zeros((*shape, *shape))
        for a, b in np.ndindex(shape[1], shape[1]):
            weights = means[:, a] * (1 if link == row.LOG else (a == b) - means[:, b])
            curvature[:, a, :, b] = (design.T * weights) @ design
        return curvature.reshape(len(point), -1) + _RIDGE * np.eye(len(point))

    point = newton(objective, hessian, np.zeros(shape[0] * shape[1]))[0]
    variances = np.diag(np.linalg.inv(hessian(point)))
    if link == row.LOG:  # counts often vary more than Poisson's law allows
        means = fitted(point)[2]
        variances = variances * max(
            np.sum((targets - means) ** 2 / means) / max(len(design) - len(point), 1), 1
        )
    return point.reshape(shape), np.sqrt(variances).reshape(shape)
