"""From a learner's risks to what the search runs on."""

from functools import partial

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.errors import InputError
from causalinv.core.hansen import hansen_j
from causalinv.core.least_squares import least_squares
from causalinv.core.risks import QuadraticRisks
from causalinv.learners.solvers.discriminants import changing_directions
from causalinv.learners.solvers.irm.descent import Points, complement
from causalinv.learners.solvers.irm.expansion import Loss, for_outputs
from causalinv.learners.solvers.irm.ranks import Search
from causalinv.learners.table_risks import CrossEntropyRisks, SquaredRisks, TableRisks

# On exact moments, λ rises until J per row is about this small. That sets the solution's digits.
EXACT_TOLERANCE = 1e-14


def group_environments(risks: TableRisks) -> Ints:
    """Each environment's group. Those too small to fit on their own share one: mixing keeps invariance."""
    counts, needed = risks.counts, risks.whitening.rank + 4
    is_small = (counts < needed) & (not risks.table.moments.is_population)
    if 0 < counts[is_small].sum() < needed and not is_small.all():
        is_small |= _smallest(risks, ~is_small)
    groups = np.unique(np.where(is_small, -1, np.arange(len(counts))), return_inverse=True)[1]
    if not groups.any():
        raise InputError(
            f"IRM compares each environment's own fit, so it needs two environments with at least {needed:,} "
            f"rows each, and the second largest has {np.sort(counts)[-2]:,.0f}. Use fewer columns, or IRMv1."
        )
    return groups


def _smallest(risks: TableRisks, among: Bools) -> Bools:
    """Mark the smallest of some environments. The target's mean breaks a tie, so that labels never do."""
    order = np.lexsort((risks.table.moments.means[:, -1], risks.counts, ~among))
    return np.arange(len(among)) == order[0]


def pose(risks: TableRisks, groups: Ints, alpha: float) -> Search:
    """The search under the risks' own loss."""
    counts, mixtures = _mix(risks, groups)
    loss = Loss(risks, mixtures, counts, risks.outputs)
    if isinstance(risks, CrossEntropyRisks):
        return Search(loss, risks.whitening.basis, alpha, changing=changing_directions(risks))
    if isinstance(risks, SquaredRisks) and risks.table.has_rows:
        return Search(loss, risks.whitening.basis, alpha, partial(_robust_statistic, risks, loss))
    return Search(loss, risks.whitening.basis, alpha, has_moments_only=not risks.table.moments.is_population)


def pose_brier(risks: CrossEntropyRisks, groups: Ints, alpha: float) -> Search | None:
    """The search under squared loss on the classes, if a hyperplane separates them in every environment."""
    moments, outputs = [], risks.shape[1]
    for design, indicators, masses in risks.parts:
        targets = risks.contrasts @ indicators
        gram, crosses = design.T @ design / len(design), targets * masses @ design
        predicted = (design @ least_squares(gram, crosses).T @ risks.contrasts).argmax(axis=1)
        if not np.array_equal(predicted, indicators.argmax(axis=0)):
            return None
        moments.append((for_outputs(gram, outputs), crosses.T.ravel(), np.sum(targets**2 @ masses)))
    counts, mixtures = _mix(risks, groups)
    brier = QuadraticRisks(*zip(*moments, strict=True))
    return Search(Loss(brier, mixtures, counts, outputs), risks.whitening.basis, alpha)


def _mix(risks: TableRisks, groups: Ints) -> tuple[Floats, Floats]:
    """Each group's rows, and each environment's share of each group."""
    rows = (groups == np.arange(groups.max() + 1)[:, None]) * risks.sizes
    counts = rows.sum(axis=1)
    return counts / (EXACT_TOLERANCE if risks.table.moments.is_population else 1), rows / counts[:, None]


def _robust_statistic(risks: SquaredRisks, loss: Loss, point: Points) -> float:
    """Hansen's J on this Φ, which weighs each environment's gradient by its observed covariance."""
    features, members = complement(point.kernels[0]), loss.mixtures > 0
    spreads = np.tensordot(members, risks.score_scatters(point.predictors[0]), 1) / risks.design_effect
    slopes = np.tensordot(members * risks.sizes, risks.second_moments, 1)
    scores = point.slopes[0] @ features * loss.counts[:, None]
    return hansen_j(scores, features.T @ slopes @ features, features.T @ spreads @ features)
