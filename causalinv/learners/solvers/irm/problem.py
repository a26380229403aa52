"""From a learner's risks to what the search runs on."""

from functools import partial

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.errors import InputError
from causalinv.core.table import Rows
from causalinv.learners.cross_entropy import CrossEntropyRisks
from causalinv.learners.risks import Risks, by_environment
from causalinv.learners.solvers.irm.descent import Points, complement
from causalinv.learners.solvers.irm.expansion import Deviance, SquaredLoss, times
from causalinv.learners.solvers.irm.ranks import Search
from causalinv.learners.squared import SquaredRisks

# Exact moments are searched as a sample this large, so J per row must fall to about 1e-13.
POPULATION_ROWS = 1e14


def group_environments(risks: Risks) -> Ints:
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


def _smallest(risks: Risks, among: Bools) -> Bools:
    """Mark the smallest of some environments. The target's mean breaks a tie, so that labels never do."""
    order = np.lexsort((risks.table.moments.means[:, -1], risks.counts, ~among))
    return np.arange(len(among)) == order[0]


def pose(risks: Risks, groups: Ints, alpha: float) -> Search:
    """The search under the risks' own loss."""
    counts, mixtures = _mix(risks, groups)
    if isinstance(risks, CrossEntropyRisks):
        return Search(Deviance(risks, mixtures), risks.whitening.basis, alpha)
    assert isinstance(risks, SquaredRisks)
    crosses, squares = risks.crosses[:, :, None], risks.target_squares[:, None, None]
    second_moments = np.block([[risks.grams, crosses], [crosses.mT, squares]])
    loss = SquaredLoss(np.tensordot(mixtures, second_moments, 1), counts)
    robust = partial(_robust_statistic, risks, groups) if risks.table.has_rows else None
    return Search(loss, risks.whitening.basis, alpha, robust)


def pose_brier(risks: CrossEntropyRisks, groups: Ints, alpha: float) -> Search | None:
    """The search under squared loss on the classes, if a hyperplane separates them in every environment."""
    second_moments = []
    for design, indicators in risks.blocks:
        targets = risks.contrasts @ indicators
        own = np.linalg.lstsq(design.T @ design, design.T @ targets.T)[0]
        predicted = (design @ own @ risks.contrasts).argmax(axis=1)
        if not np.array_equal(predicted, indicators.argmax(axis=0)):
            return None
        columns = np.hstack([design, targets.T])
        second_moments.append(columns.T @ columns / len(columns))
    counts, mixtures = _mix(risks, groups)
    return Search(
        SquaredLoss(np.tensordot(mixtures, second_moments, 1), counts, risks.shape[1]),
        risks.whitening.basis,
        alpha,
    )


def _mix(risks: Risks, groups: Ints) -> tuple[Floats, Floats]:
    """Each group's rows, and each environment's share of each group."""
    rows = (groups == np.arange(groups.max() + 1)[:, None]) * risks.counts
    counts = rows.sum(axis=1)
    return counts * (POPULATION_ROWS if risks.table.moments.is_population else 1), rows / counts[:, None]


def _robust_statistic(risks: SquaredRisks, groups: Ints, point: Points) -> float:
    """Hansen's J on this Φ, which weighs each environment's gradient by its observed covariance."""
    features = complement(point.kernels[0])
    counts, mixtures = _mix(risks, groups)
    scatters = risks.table.sum_over_rows(partial(_score_scatters, risks, groups, point.predictors[0]))
    precisions = np.linalg.pinv(features.T @ scatters @ features, rcond=1e-10, hermitian=True)
    grams = features.T @ np.tensordot(mixtures, risks.grams, 1) @ features * counts[:, None, None]
    scores = point.slopes[0] @ features * counts[:, None]
    weighted = grams @ precisions
    step = np.linalg.lstsq((weighted @ grams).sum(axis=0), times(weighted, scores).sum(axis=0))[0]
    scores -= grams @ step
    return float(np.sum(scores[:, None] @ precisions @ scores[..., None]))


def _score_scatters(risks: SquaredRisks, groups: Ints, weights: Floats, rows: Rows) -> Floats:
    """Σ residual²·(1, z)(1, z)' in each group."""
    scatters = []
    for values in by_environment(Rows(rows.values, groups[rows.codes]), groups.max() + 1):
        design = risks.whitening.design(values[:, :-1])
        design *= (design @ weights - (values[:, -1] - risks.target_mean) / risks.target_sd)[:, None]
        scatters.append(design.T @ design)
    return np.array(scatters)
