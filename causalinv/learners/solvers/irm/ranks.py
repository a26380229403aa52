"""Find the invariant representations of one rank, and the highest rank that has any."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri, digamma

from causalinv._support.arrays import Floats, Ints
from causalinv.core.hansen import growing_noise_law
from causalinv.learners.solvers.discriminants import ChangingDirections
from causalinv.learners.solvers.irm.descent import Objective, Points
from causalinv.learners.solvers.irm.expansion import MOST_ROWS, Loss
from causalinv.learners.solvers.irm.penalty_paths import Ends, Reference, follow
from causalinv.learners.solvers.irm.starts import Starts

# Past this multiple of its threshold, J is rejected without a further pass over the rows.
_LARGEST_INFLATION = 10.0
# With fewer rows than this, the robust statistic is so bounded that it would accept nearly anything.
_ROWS_PER_FEATURE = 5
# At this λ, the risk no longer draws a path away from the nearest invariant point.
_STRICT = 4096.0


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
    def pvalue(self) -> float:
        return self.reference.pvalue(self.point.statistic[0])

    @property
    def is_invariant(self) -> bool:
        return bool(self.point.statistic[0] <= self.reference.threshold)


@dataclass(frozen=True)
class Search:
    """The search on one loss at level `alpha`.

    Row j of `axes` turns whitened weights into the coefficient of column j.
    `robust_statistic` gives a version of J that holds when the noise's size depends on the features.
    With a sample's Moments only, nothing can measure that. `changing` is for a classifier.
    """

    loss: Loss
    axes: Floats
    alpha: float
    robust_statistic: Callable[[Points], float] | None = None
    has_moments_only: bool = False
    changing: ChangingDirections | None = None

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

    def at_rank(self, rank: int, kernel: Floats | None = None) -> Outcome:
        """Search among the representations that keep the intercept and `rank` directions, or test one."""
        objective, freedom = self._objective(rank), self._freedom(rank, is_searched=kernel is None)
        outcome = self._run(objective, Reference(self.alpha, freedom), rank, kernel)
        statistic, threshold = outcome.point.statistic[0], outcome.reference.threshold
        if not threshold < statistic < _LARGEST_INFLATION * threshold:
            return outcome
        if self.has_moments_only and rank:
            widest = Reference(self.alpha, *growing_noise_law(freedom, len(self.loss.counts) - 1))
            return self._run(objective, widest, rank, kernel) if statistic < widest.threshold else outcome
        if self.robust_statistic and self.loss.counts.mean() >= _ROWS_PER_FEATURE * (rank + 1):
            robust = self.robust_statistic(outcome.point)
            if robust < min(threshold, statistic / 1.2):
                return self._run(objective, Reference(self.alpha, freedom, statistic / robust), rank, kernel)
        return outcome

    def near(self, kernel: Floats) -> Outcome:
        """The most nearly invariant representation close to this one, whatever it costs in risk."""
        rank = self.loss.columns - kernel.shape[1]
        objective, reference = (
            self._objective(rank),
            Reference(self.alpha, self._freedom(rank, is_searched=True)),
        )
        ends = follow(objective, np.array([kernel]), np.full(1, _STRICT), reference)
        return self._judge(objective, reference, ends)

    def _freedom(self, rank: int, is_searched: bool) -> int:
        """J's degrees of freedom: its equations, less `rank` for each discarded direction that is fitted.

        One direction is not counted. That leaves room for the bias of a finite λ, and for solutions where the
        equations are singular, as in Example 2.1.
        """
        per_feature = (len(self.loss.counts) - 1) * self.loss.outputs
        fitted = max(self.loss.columns - rank - 1, 0) * is_searched
        return max(per_feature * (rank + 1) - fitted * rank, per_feature + rank)

    def _constant_or(self, outcomes: list[Outcome]) -> Outcome:
        constant, closest = self.at_rank(0), max(outcomes, key=lambda outcome: outcome.closeness)
        is_useful = closest.closeness or closest.is_invariant
        return closest if is_useful and not constant.is_invariant else constant

    def _run(self, objective: Objective, reference: Reference, rank: int, kernel: Floats | None) -> Outcome:
        discarded = self.loss.columns - rank
        if rank and discarded and kernel is None:
            ends = follow(objective, *self._starts.choose(discarded), reference)
        else:
            all_or_none = np.eye(1 + self.loss.columns)[:, 1 : 1 + discarded]
            kernels = np.array([all_or_none if kernel is None else kernel])
            points = objective.fit_on(kernels, objective.fit_on(kernels)[1])[1]
            ends = Ends(points, np.zeros(1), np.ones(1, dtype=bool))
        return self._judge(objective, reference, ends)

    def _judge(self, objective: Objective, reference: Reference, ends: Ends) -> Outcome:
        points, discarded = ends.points, ends.points.kernels.shape[2]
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
        return Starts(self.loss, self.axes, self.changing and self.changing.basis)

    def _objective(self, rank: int) -> Objective:
        """With weights that give each environment's term of J the mean of its χ², however few its rows."""
        counts = self.loss.counts
        if self.loss.is_scale_free:
            # Dependent rows can be worth fewer than a fit needs. They then get their share of that many's.
            small = np.clip(counts, rank + 2, MOST_ROWS)
            exact = (rank + 1) / (digamma(small / 2) - digamma((small - rank - 1) / 2))
            counts = self.loss.outputs * np.where(
                counts < small, exact * counts / small, exact + counts - small
            )
        return Objective(self.loss, counts)
