"""Follow each start as λ grows, until invariance is reached or ruled out."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri

from causalinv._support.arrays import Bools, Floats
from causalinv.learners.solvers.irm.descent import Objective, Points

_MAX_STAGES = 40


class Reference(NamedTuple):
    """The law of J where Φ is invariant, `scale`·χ²(`freedom`), and the level at which it is rejected."""

    alpha: float
    freedom: float
    scale: float = 1.0

    @property
    def threshold(self) -> float:
        return self.scale * float(chdtri(self.freedom, self.alpha))

    @property
    def sd(self) -> float:
        return self.scale * float(np.sqrt(2 * self.freedom))

    def pvalue(self, statistic: float) -> float:
        return float(chdtrc(self.freedom, statistic / self.scale))


class Ends(NamedTuple):
    """The point that each path offers, its λ, and whether Newton's method converged there."""

    points: Points
    penalties: Floats
    converged: Bools


def follow(objective: Objective, kernels: Floats, penalties: Floats, reference: Reference) -> Ends:
    """Minimise L + λJ from each kernel, raising λ in stages.

    A path ends once J is accepted and doubling λ has lowered it by less than its standard deviation, as a
    larger λ would fit noise. It is given up once L + λ(J − threshold) passes the constant predictor's L,
    which every accepted point beats. It then offers its point with the most gain for its J.
    """
    threshold, ceiling = reference.threshold, objective.constant.deviance[0]
    quadratics, here = objective.fit_on(kernels)
    paths = np.arange(len(here))
    ends = Ends(here[paths], penalties.copy(), np.zeros(len(here), dtype=bool))
    before, best_yields = np.full(len(here), np.inf), np.full(len(here), -np.inf)
    is_distinct = np.ones(len(here), dtype=bool)
    for _ in range(_MAX_STAGES):
        converged = objective.descend(quadratics, here, penalties)
        if not objective.loss.is_quadratic:
            quadratics, here = objective.fit_on(here.kernels, here)
        gains, is_accepted = ceiling - here.deviance, here.statistic <= threshold
        yields = np.where(is_accepted, np.inf, gains / np.maximum(here.statistic, threshold))
        is_better = yields >= best_yields[paths]
        better = paths[is_better]
        ends.points[better], ends.penalties[better] = here[is_better], penalties[is_better]
        ends.converged[better], best_yields[better] = converged[is_better], yields[is_better]

        is_flat = before - here.statistic < reference.sd
        is_hopeless = penalties * (here.statistic - threshold) > gains
        is_repeat = _repeats(here, penalties)
        is_distinct[paths[is_repeat]] = False
        going = np.flatnonzero(~np.where(is_accepted, is_flat, is_hopeless) & ~is_repeat)
        if not len(going):
            break
        paths, here, quadratics = paths[going], here[going], quadratics[going]
        before = here.statistic.copy()
        # Far from acceptance, longer strides cannot overshoot: J falls no faster than 1/λ².
        penalties = penalties[going] * np.clip(np.sqrt(before / threshold), 2, 8)
    return Ends(ends.points[is_distinct], ends.penalties[is_distinct], ends.converged[is_distinct])


def _repeats(points: Points, penalties: Floats) -> Bools:
    """Whether each path has run into an earlier one."""
    values = points.deviance + penalties * points.statistic
    gaps = np.linalg.norm(points.predictors[:, None] - points.predictors, axis=-1)
    is_same = np.abs(values[:, None] - values) < penalties * (0.1 + 0.01 * points.statistic)
    return np.tril(is_same & (gaps < 0.01), -1).any(axis=1)
