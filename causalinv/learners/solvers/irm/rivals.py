"""Whether the environments single out one predictor."""

import numpy as np
from scipy.special import chdtri

from causalinv.core.moments import Moments
from causalinv.core.precision import sample_sizes
from causalinv.core.whitening import whitening_basis
from causalinv.learners.solvers.irm.descent import Points
from causalinv.learners.solvers.irm.expansion import MOST_ROWS, times
from causalinv.learners.solvers.irm.ranks import Outcome

# Predictors that differ by more than this share of what the chosen one explains are never the same solution.
FAR = 0.2


def find_rivals(outcome: Outcome) -> Points:
    """The accepted solutions of the same rank that are truly other than the chosen one, best first."""
    points, kept = outcome.ends.points, list(outcome.accepted[:1])
    for path in outcome.accepted[1:]:
        other = points[[path]]
        are_apart = (_is_apart(outcome, points[[i]], other) for i in kept)
        if _leaves_representation(outcome, other) and all(are_apart):
            kept.append(path)
    return points[kept[1:]]


def look_alike(moments: Moments, alpha: float) -> bool:
    """Whether the environments could share one mean and one covariance, by the Gaussian score test."""
    basis = whitening_basis(moments.pooled.covariances[0])
    width = basis.shape[1]
    means = (moments.means - moments.pooled.means) @ basis
    excess = basis.T @ moments.covariances @ basis - np.eye(width)
    statistic = sample_sizes(moments) @ (np.sum(means**2, axis=1) + np.sum(excess**2, axis=(1, 2)) / 2)
    return bool(statistic <= chdtri((len(means) - 1) * width * (width + 3) / 2, alpha))


def _leaves_representation(outcome: Outcome, other: Points) -> bool:
    """Whether `other` uses something that the chosen Φ discards. If not, it is only a weaker fit on Φ."""
    loss, chosen = outcome.objective.loss, outcome.point
    predictor = other.predictors[0]
    grams = loss.around(chosen.predictors).grams[0]
    variances = times(grams, predictor) @ predictor * (chosen.risks[0] if loss.is_scale_free else 1)
    scores = np.minimum(outcome.objective.counts, MOST_ROWS) * (chosen.slopes[0] @ predictor) ** 2 / variances
    return bool(scores.sum() > chdtri(len(scores), outcome.reference.alpha))


def _is_apart(outcome: Outcome, first: Points, second: Points) -> bool:
    """Whether two solutions are far apart, or the representation halfway between them is rejected."""
    ours, theirs = (each.predictors[0, outcome.objective.loss.outputs :] for each in (first, second))
    gap = np.sum((ours - theirs) ** 2) / (ours @ ours)
    if not 1 / MOST_ROWS < gap < FAR:
        return bool(gap >= FAR)
    both = np.hstack([first.kernels[0], second.kernels[0]])
    halfway = np.linalg.svd(both, full_matrices=False)[0][None, :, : first.kernels.shape[2]]
    return bool(outcome.objective.fit_on(halfway, first)[1].statistic[0] > outcome.reference.threshold)
