"""Find the invariant representations of one rank, and the highest rank that has any."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri, digamma

from causalinv._support.arrays import Floats, Ints
from causalinv.learners.solvers.irm.descent import Objective, Points
from causalinv.learners.solvers.irm.expansion import Loss
from causalinv.learners.solvers.irm.penalty_paths import Ends, Reference, follow
from causalinv.learners.solvers.irm.starts import Starts

# Past this multiple of its threshold, J is rejected without a further pass over the rows.
_LARGEST_INFLATION = 10.0
# With fewer rows than this, the robust statistic is so bounded that it would accept nearly anything.
_ROWS_PER_FEATURE = 5


@dataclass(frozen=True)
class Outcome:
    """The search at one rank.

    Attributes
    ----------
    accepted
        The paths that reached an invariant predictor better than a constant, lowest worst risk first.
    closest
        The path with the most gain over a constant for its J, and `closeness` that ratio.
    """

    objective: Objective
    reference: Reference
    ends: Ends
    accepted: Ints
    closest: int
    closeness: float

    @property
    def chosen(self) -> int:
        return int(self.accepted[0]) if len(self.accepted) else self.closest

    @property
    def point(self) -> Points:
        return self.ends.points[[self.chosen]]

    @property
    def rank(self) -> int:
        return self.objective.loss.columns - self.ends.points.kernels.shape[2]

    @property
    def is_invariant(self) -> bool:
        return bool(self.point.statistic[0] <= self.reference.threshold)


@dataclass(frozen=True)
class Search:
    """The search on one loss at level `alpha`.

    Row j of `axes` turns whitened weights into the coefficient of column j.
    `robust_statistic` gives a version of J that holds when the noise's size depends on the features.
    """

    loss: Loss
    axes: Floats
    alpha: float
    robust_statistic: Callable[[Points], float] | None = None

    def highest_rank(self, most_discarded: int) -> Outcome:
        """The highest rank with an accepted predictor; else the constant, if invariant; else the closest."""
        outcomes = [self.at_rank(self.loss.columns)]
        if outcomes[0].is_invariant:
            return outcomes[0] if len(outcomes[0].accepted) else self._constant_or(outcomes)
        rejected, found = 0, None
        # Part of an invariant representation is invariant too, so ranks can be skipped and then bisected.
        while rejected < most_discarded:
            stride = max(1, rejected // 4, min(rejected, self.loss.size // 50))
            halfway = (rejected + most_discarded + 1) // 2
            discarded = min(rejected + stride, most_discarded) if found is None else halfway
            outcomes.append(self.at_rank(self.loss.columns - discarded))
            if len(outcomes[-1].accepted):
                found, most_discarded = outcomes[-1], discarded - 1
            else:
                rejected = discarded
        return found or self._constant_or(outcomes)

    def at_rank(self, rank: int) -> Outcome:
        """Search among the representations that keep the intercept and `rank` directions."""
        objective = Objective(self.loss, self._effective_counts(rank + 1))
        freedom = self._freedom(rank)
        outcome = self._run(objective, Reference(freedom, self.alpha), rank)
        statistic, threshold = outcome.point.statistic[0], outcome.reference.threshold
        is_ample = self.loss.counts.mean() >= _ROWS_PER_FEATURE * (rank + 1)
        if self.robust_statistic and is_ample and threshold < statistic < _LARGEST_INFLATION * threshold:
            robust = self.robust_statistic(outcome.point)
            if robust < min(threshold, statistic / 1.2):
                return self._run(objective, Reference(freedom, self.alpha, statistic / robust), rank)
        return outcome

    def _freedom(self, rank: int) -> int:
        """J's degrees of freedom: its equations, less `rank` for each discarded direction that is fitted.

        One direction is not counted. That leaves room for the bias of a finite λ, and for solutions where the
        equations are singular, as in Example 2.1.
        """
        per_feature = (len(self.loss.counts) - 1) * self.loss.outputs
        fitted = max(self.loss.columns - rank - 1, 0)
        return max(per_feature * (rank + 1) - fitted * rank, per_feature + rank)

    def _constant_or(self, outcomes: list[Outcome]) -> Outcome:
        constant, closest = self.at_rank(0), max(outcomes, key=lambda outcome: outcome.closeness)
        return (
            constant if constant.is_invariant or not (closest.closeness or closest.is_invariant) else closest
        )

    def _run(self, objective: Objective, reference: Reference, rank: int) -> Outcome:
        discarded = self.loss.columns - rank
        if rank and discarded:
            ends = follow(objective, *self._starts.choose(discarded), reference)
        else:
            kernel = np.eye(1 + self.loss.columns)[None, :, 1 : 1 + discarded]
            points = objective.fit_on(kernel, objective.fit_on(kernel)[1])[1]
            ends = Ends(points, np.zeros(1), np.ones(1, dtype=bool))

        points = ends.points
        gains = objective.constant.deviance[0] - points.deviance
        # Trading J's slack for risk buys a little gain from nothing, so a searched Φ must show more.
        slack = 2 * np.log(objective.counts.sum()) if discarded else 0.0
        predicts = gains > chdtri(max(self.loss.size - self.loss.outputs, 1), self.alpha) + slack
        accepted = np.flatnonzero(predicts & (points.statistic <= reference.threshold))
        accepted = accepted[np.argsort(points.risks[accepted].max(axis=1), kind="stable")]
        closeness = predicts * gains / np.maximum(points.statistic / reference.threshold, 1)
        return Outcome(objective, reference, ends, accepted, int(closeness.argmax()), closeness.max())

    @cached_property
    def _starts(self) -> Starts:
        return Starts(Objective(self.loss, self.loss.counts), self.axes)

    def _effective_counts(self, features: int) -> Floats:
        """The weights that give each environment's term of J the mean of its χ², however few its rows."""
        counts = self.loss.counts
        if not self.loss.is_scale_free:
            return counts
        small = np.minimum(counts, 1e6)
        exact = features / (digamma(small / 2) - digamma((small - features) / 2))
        return self.loss.outputs * (exact + counts - small)
