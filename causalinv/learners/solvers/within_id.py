"""Least squares with a penalty on the prediction's variance among rows that share an ID."""

import math

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.parameters import check_number
from causalinv.core.precision import RANK_TOLERANCE
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import SquaredRisks


def solve_within_id(risks: SquaredRisks, penalty: float = 100.0, *, ids: Ints | None = None) -> LinearFit:
    """Minimise R(v) + penalty·Var(v'x | ID). The rows' IDs are `ids`, or else their environments."""
    penalty = check_number("penalty", penalty, allow_infinity=True)
    within = _within_environments(risks) if ids is None else _within_ids(risks, ids)
    variances, axes = np.linalg.eigh(within)
    varies = variances > RANK_TOLERANCE
    slopes = risks.minimise()[1:] @ axes
    slopes[varies] /= 1 + penalty * variances[varies]

    notes = []
    if not varies.any():
        notes.append("No predictor varies within an ID, so this is the same as ERM.")
    elif varies.all() and math.isinf(penalty):
        notes.append("Only a constant is the same within every ID. A finite penalty would predict more.")
    return risks.fit("Variance within IDs", np.append(0, axes @ slopes), notes=notes)


def _within_environments(risks: SquaredRisks) -> Floats:
    counts = risks.counts
    if len(counts) == 1:  # No IDs were given.
        return np.zeros_like(risks.covariances[0, :-1, :-1])
    freedom = counts.sum() if risks.table.moments.is_population else max((counts - 1).sum(), 1)
    return np.tensordot(counts / freedom, risks.covariances[:, :-1, :-1], 1)


def _within_ids(risks: SquaredRisks, ids: Ints) -> Floats:
    sizes = np.bincount(ids)
    risks.table.allow_side("A penalty within IDs", "cluster", "time")
    design = risks.whitening.design(risks.table.rows().values[:, :-1])[:, 1:]
    for column in design.T:
        column -= (np.bincount(ids, column) / sizes)[ids]
    return design.T @ design / max(len(ids) - len(sizes), 1)
