"""Proportional hazards for right-censored times."""

from collections.abc import Callable

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import compiled
from causalinv.core.ranks.base import RankFit, RankModel


class Cox(RankModel):
    """Cox's (1972) partial likelihood, with Efron's (1977) treatment of ties. Slopes are log hazard ratios.

    Each event is compared with its *risk set*: the rows of its stratum that lasted at least as long. Of d
    tied events, the k-th counts the tied rows at 1 − k/d of their weight, as if that share were still there.
    The residuals are the martingale residuals: a row's events, less those expected in its time at risk.

    Parameters
    ----------
    times, events
        How long each row was followed, and whether that ended in the event.
    strata
        Codes from 0. Each stratum has a baseline hazard of its own.
    """

    def __init__(self, times: Floats, events: Bools, strata: Ints, weights: Floats) -> None:
        # With the longest times first, a risk set is a running sum.
        self._order = order = np.lexsort([events, -times, strata])
        self._places = np.argsort(order)
        self._events, self._weights, strata = events[order].astype(float), weights[order], strata[order]
        self._is_first = np.append(True, np.diff(strata) != 0)
        # The k-th of d tied events removes k/d of them all from the running sum at the last of them.
        self._at = np.flatnonzero(self._events * self._weights)
        is_new = np.append(True, (np.diff(times[order][self._at]) != 0) | (np.diff(strata[self._at]) != 0))
        self._starts = np.flatnonzero(is_new[: len(self._at)])
        self._ties, sizes = np.cumsum(is_new[: len(self._at)]) - 1, np.diff([*self._starts, len(self._at)])
        self._ends = self._at[self._starts + sizes - 1][self._ties]
        self._sizes = sizes[self._ties]
        self._gone = (np.arange(len(self._at)) - self._starts[self._ties]) / self._sizes
        self._masses = self._over_ties(self._weights[self._at]) / self._sizes

    def row_scores(self, design: Floats, fit: RankFit) -> Floats:
        design = design[:, self._order]
        risks, totals, means = self._risk_sets(design, fit.parameters)
        scores = design * fit.residuals[self._order] + risks * self._accrued(means * self._masses / totals)
        scores[:, self._at] -= self._over_ties(means) / self._sizes
        return scores[:, self._places]

    def information_by_stratum(self, design: Floats, fit: RankFit, bounds: Ints) -> Floats:
        """The slopes' precision in each stratum, if stratum e holds the rows between these `bounds`."""
        means = self._risk_sets(design[:, self._order], fit.parameters)[2] * np.sqrt(self._masses)
        design = design * np.sqrt(fit.curvatures * self._weights[self._places])
        parts = np.split(design, bounds[1:-1], 1), np.split(means, np.searchsorted(self._at, bounds[1:-1]), 1)
        return np.array([own @ own.T - shared @ shared.T for own, shared in zip(*parts, strict=True)])

    def _likelihood(self, design: Floats) -> Callable[[Floats], RankFit]:
        design = design.take(self._order, axis=1)

        def evaluate(slopes: Floats) -> RankFit:
            risks, totals, means = self._risk_sets(design, slopes)
            expected = risks * self._accrued((self._masses / totals)[None])[0]
            residuals = self._events - expected
            loss = self._masses @ np.log(totals) - self._weights[self._at] @ np.log(risks[self._at])
            gradient = -design @ (self._weights * residuals)
            hessian = (design * (self._weights * expected)) @ design.T - (means * self._masses) @ means.T
            return RankFit(slopes, loss, gradient, hessian, residuals[self._places], expected[self._places])

        return evaluate

    def _risk_sets(self, design: Floats, slopes: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's relative hazard, and for each event their total and the mean x over its risk set."""
        predictors = slopes @ design
        risks = np.exp(predictors - (predictors.max() + predictors.min()) / 2)
        weighted = np.empty((len(design) + 1, len(risks)))
        np.multiply(self._weights, risks, out=weighted[0])
        np.multiply(design, weighted[0], out=weighted[1:])
        sums = _running_sums(weighted, self._is_first, False).take(self._ends, axis=1)
        sums -= self._gone * self._over_ties(weighted.take(self._at, axis=1))
        return risks, sums[0], sums[1:] / sums[0]

    def _accrued(self, steps: Floats) -> Floats:
        """For each row, the sum of `steps` over the events for which it was at risk."""
        jumps = np.zeros((len(steps), len(self._order)))
        jumps[:, self._ends[self._starts]] = np.add.reduceat(steps, self._starts, axis=1)
        totals = _running_sums(jumps, self._is_first, True)
        totals[:, self._at] -= self._over_ties(steps * self._gone)
        return totals

    def _over_ties(self, values: Floats) -> Floats:
        """For each event, the sum over those tied with it."""
        return np.add.reduceat(values, self._starts, axis=-1).take(self._ties, axis=-1)


@compiled
def _running_sums(values: Floats, is_first: Bools, backwards: bool) -> Floats:
    """Cumulative sums along each row that start afresh in each stratum."""
    sums, count = np.empty(values.shape), len(is_first)
    for j in range(len(values)):
        total = 0.0
        for step in range(count):
            i = count - 1 - step if backwards else step
            if step and is_first[i + backwards]:
                total = 0.0
            total += values[j, i]
            sums[j, i] = total
    return sums
