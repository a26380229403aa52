"""Domain adaptation: a score with one mean and spread in all environments, overall or given the target."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.parameters import check_number
from causalinv.core.newton import newton, rising
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import CrossEntropyRisks, SquaredRisks, TableRisks

# Matching spreads is not convex, so the path from ERM competes with a few seeded starts.
_RANDOM_STARTS = 4
# Rounds off the corner of a standard deviation at zero.
_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True)
class _Mismatch:
    """Σ_g share_g·[(m_g − m̄)² + (s_g − s̄)²] for the score's mean m and spread s in groups g of rows.

    Each group is compared with the average of its stratum: all groups, or those of one class. The means'
    part is the quadratic form `mean_gaps`. Weights come as a matrix, with a column per score.
    """

    mean_gaps: Floats
    covariances: Floats
    shares: Floats
    strata: Ints

    def evaluate(self, weights: Floats) -> tuple[float, Floats]:
        spreads, slopes = self._spreads(weights)
        gaps, pull = _centre(spreads[:, None], self.shares, self.strata)[:, 0], self.mean_gaps @ weights
        value = np.vdot(weights, pull) + self.shares @ gaps**2
        return float(value), 2 * (pull.ravel() + (self.shares * gaps) @ slopes)

    def hessian(self, weights: Floats) -> Floats:
        spreads, slopes = self._spreads(weights)
        bends = self.shares * _centre(spreads[:, None], self.shares, self.strata)[:, 0] / spreads
        form = np.kron(self.mean_gaps + np.tensordot(bends, self.covariances, 1), np.eye(weights.shape[1]))
        return 2 * (form + _scatter(slopes, self.shares, self.strata) - (slopes.T * bends) @ slopes)

    def _spreads(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each group's s, and its gradient."""
        pulls = (self.covariances @ weights).reshape(len(self.shares), -1)
        spreads = np.sqrt(np.abs(pulls @ weights.ravel()) + _LEAST_VARIANCE)
        return spreads, pulls / spreads[:, None]


def solve_marginal(
    risks: TableRisks, penalty: float = 100.0, *, unlabelled: Floats | None = None
) -> LinearFit:
    """Match the score's distribution across the environments, and any `unlabelled` rows."""
    moments, whitening = risks.table.moments, risks.whitening
    basis = np.column_stack([np.zeros(len(whitening.basis)), whitening.basis])
    counts, means = risks.counts, (moments.means[:, :-1] - whitening.mean) @ basis
    covariances = basis.T @ moments.covariances[:, :-1, :-1] @ basis
    if unlabelled is not None:
        count, mean, covariance = _describe(whitening.design(unlabelled))
        counts, means = np.append(counts, count), np.vstack([means, mean - np.eye(len(mean))[0]])
        covariances = np.concatenate([covariances, covariance[None]])
    mismatch = _between_groups(counts, means, covariances, np.zeros(len(counts), dtype=np.int64))
    return _solve("Marginal domain adaptation", risks, mismatch, penalty)


def solve_conditional(risks: TableRisks, penalty: float = 100.0) -> LinearFit:
    """Match the score's distribution given the target across the environments."""
    if isinstance(risks, CrossEntropyRisks):
        mismatch = _given_class(risks)
    else:
        assert isinstance(risks, SquaredRisks)
        mismatch = _given_number(risks)
    return _solve("Conditional domain adaptation", risks, mismatch, penalty)


def _solve(method: str, risks: TableRisks, mismatch: _Mismatch, penalty: float) -> LinearFit:
    penalty, shape = check_number("penalty", penalty), (len(mismatch.mean_gaps), -1)

    def objective(strength: float, weights: Floats) -> tuple[float, Floats]:
        (values, gradients), (gap, slope) = risks.evaluate(weights), mismatch.evaluate(weights.reshape(shape))
        return risks.shares @ values + strength * gap, risks.shares @ gradients + strength * slope

    def hessian(strength: float, weights: Floats) -> Floats:
        return risks.hessian(weights, risks.shares) + strength * mismatch.hessian(weights.reshape(shape))

    def descend(strength: float, start: Floats) -> tuple[Floats, bool]:
        return newton(partial(objective, strength), partial(hessian, strength), start)

    followed = risks.minimise(), True
    lowest_possible = risks.shares @ risks.values(followed[0])
    for strength in rising(penalty):
        followed = descend(strength, followed[0])
    count = _RANDOM_STARTS if objective(penalty, followed[0])[0] > lowest_possible + 1e-5 else 0
    starts = np.random.default_rng(0).normal(size=(count, risks.dimension)) / np.sqrt(risks.dimension)
    rivals = [followed, *(descend(penalty, start) for start in starts)]
    weights, converged = min(rivals, key=lambda rival: objective(penalty, rival[0])[0])
    details = {"mismatch": mismatch.evaluate(weights.reshape(shape))[0] * risks.unit}
    return risks.fit(method, weights, details=details, converged=converged)


def _given_class(risks: CrossEntropyRisks) -> _Mismatch:
    risks.table.allow_side("Conditional adaptation of a classifier", "cluster", "time")
    groups = [
        (*_describe(part.design[members > 0]), position)
        for part in risks.parts
        for position, members in enumerate(part.indicators)
        if members.any()
    ]
    return _between_groups(*map(np.array, zip(*groups, strict=True)))


def _given_number(risks: SquaredRisks) -> _Mismatch:
    """Regress the score on the target in each environment, and compare those lines and their residuals."""
    crosses, variances = risks.covariances[:, :-1, -1], risks.covariances[:, -1, -1:]
    slopes = np.divide(crosses, variances, out=np.zeros_like(crosses), where=variances > 0)
    covariances = risks.covariances[:, :-1, :-1] - slopes[:, :, None] * crosses[:, None, :]
    # Each line is held against the pooled line, over its own environment's values of the target.
    pooled = risks.minimise()[1:]
    levels, tilts = risks.means[:, :-1] - risks.means[:, -1:] * pooled, (slopes - pooled) * np.sqrt(variances)
    mean_gaps = (levels.T * risks.shares) @ levels + (tilts.T * risks.shares) @ tilts
    padded = np.pad(mean_gaps, (1, 0)), np.pad(covariances, ((0, 0), (1, 0), (1, 0)))
    return _Mismatch(*padded, risks.shares, np.zeros(len(levels), dtype=np.int64))


def _between_groups(counts: Floats, means: Floats, covariances: Floats, strata: Ints) -> _Mismatch:
    shares = counts / counts.sum()
    return _Mismatch(_scatter(means, shares, strata), covariances, shares, strata)


def _describe(design: Floats) -> tuple[float, Floats, Floats]:
    mean = design.mean(axis=0)
    centred = design - mean
    return float(len(design)), mean, centred.T @ centred / len(design)


def _centre(values: Floats, shares: Floats, strata: Ints) -> Floats:
    """Each group's row of `values`, less the average of its stratum."""
    members = (strata == np.arange(strata.max() + 1)[:, None]) * shares
    return values - (members @ values)[strata] / members.sum(axis=1)[strata, None]


def _scatter(values: Floats, shares: Floats, strata: Ints) -> Floats:
    centred = _centre(values, shares, strata)
    return (centred.T * shares) @ centred
