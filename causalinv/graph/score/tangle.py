"""Whether a table is as sparse as the model takes it to be.

Directions are read from absences: the true order needs fewer edges and fewer changes than another. That is
good evidence if edges and changes are either absent or large. In a *tangled* table they come in all sizes, so
some order always hides a few by luck, and more rows only make the luck look surer.
"""

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv.graph.score import mechanism as row
from causalinv.graph.score.scores import Scorer
from causalinv.graph.score.variables import Variables

# The typical sizes of edges (as partial correlations) and of changes. A tangled table has all three equally
# often, and a sparse one only the last.
_SIZES = np.array([0.07, 0.2, 0.7])
# The shares of pairs that may be edges.
_DENSITIES = np.geomspace(0.01, 0.9, 8)
# Environments differ in everything if the levels that they share drift by a sixth of the noise's sd.
_LEVEL_DRIFT = 1 / 36


def is_tangled(scorer: Scorer, order: Ints, fits: Floats) -> bool:
    """Whether small edges and changes outnumber large ones, or the environments shift every variable.

    `fits` are those of all columns, given their probable parents in this `order`.
    """
    data = scorer.variables
    if scorer.drift.level > _LEVEL_DRIFT:
        return True
    if len(order) < 3 or scorer.rows <= 2 * len(data.columns):  # too little to judge by
        return False
    columns, owners = data.columns_of(order), np.repeat(order, data.widths[order])
    correlations = data.correlations[columns][:, columns] + 1e-6 * np.eye(len(columns))
    # Row j is column j's regression on all earlier ones, which gives its partial correlation with each.
    squares = np.square(np.linalg.inv(np.linalg.cholesky(correlations)))
    j, i = np.nonzero(np.tri(len(columns), dtype=bool) & (owners[:, None] != owners))
    edges = np.arctanh(np.sqrt(squares[j, i] / squares.cumsum(axis=0)[j, i]).clip(max=0.999))
    errors = data.pair_effects[owners[j], owners[i]] / (scorer.rows - j)
    # A change's size is that of the shift, in units of the noise's sd, that would lose as much likelihood.
    losses = (
        fits[row.SLOPE_LOSS : row.NOISE_LOSS + 1] / scorer.sizes[row.FOR_SLOPES : row.FOR_NOISE + 1, None]
    )
    # Each column's largest stands for all, since among many small environments only large ones are seen.
    changes = np.sqrt(2 * np.max(losses.sum(axis=0) * (fits[row.CHANGED] > 0.5), axis=1)).clip(max=3)
    shifts = _likelihoods(changes[changes > 0], 0.0, _SIZES)
    log_odds = np.log(shifts.mean(axis=0) / shifts[-1]).sum()
    absent, *present = _likelihoods(edges, errors, np.append(0, _SIZES))
    return bool(log_odds + _evidence(absent, np.mean(present, axis=0)) > _evidence(absent, present[-1]))


def edge_sizes(data: Variables) -> Floats:
    """What to expect of each pair's edge in a tangled table: a weak one, unless the two are correlated."""
    precisions = data.precisions
    partial = precisions / np.sqrt(np.outer(np.diag(precisions), np.diag(precisions)))
    return np.clip(2 * data.by_variable(np.maximum(abs(data.correlations), abs(partial))), _SIZES[1], 1)


def _likelihoods(estimates: Floats, errors: Floats | float, sizes: Floats) -> Floats:
    """By typical size, the normal density of each estimate, whose own error has this variance."""
    variances = errors + sizes[:, None] ** 2
    return np.asarray(np.exp(-(estimates**2) / variances / 2) / np.sqrt(variances))


def _evidence(absent: Floats, present: Floats) -> float:
    """The log-likelihood of all pairs, given each one's without an edge and with one."""
    return float(np.logaddexp.reduce(np.log(absent + _DENSITIES[:, None] * (present - absent)).sum(axis=1)))
