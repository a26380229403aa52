"""Proportional hazards for right-censored times."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import compiled
from causalinv.core.ranks.base import RankFit, RankModel

# So many tied events tell the hazard of their period well enough to use it as a parameter.
_CROWDED = 10


class _Terms(NamedTuple):
    """The likelihood's terms. `risks` are the rows' relative hazards, and the other arrays are by event.

    Attributes
    ----------
    steps
        What it adds to the cumulative baseline hazard.
    means, masses
        The mean x of its risk set, and the weight with which that enters the curvature.
    credits, bends
        What it adds to its own row's residual and curvature.
    """

    loss: float
    risks: Floats
    steps: Floats
    means: Floats
    masses: Floats
    credits: Floats
    bends: Floats


class Cox(RankModel):
    """Cox's (1972) partial likelihood. Slopes are log hazard ratios.

    Each event is compared with its *risk set*: the rows of its stratum that lasted at least as long. The
    residuals are the martingale residuals: a row's events, less those expected in its time at risk.

    Of a few tied events, d, the k-th counts them all at 1 − k/d of their weight (Efron, 1977). Where many
    tie, as when times are whole years, that shrinks the slopes, and by more where the hazard is high, which
    would pass for a change of mechanism. Those get the exact likelihood of an event at some time in the
    period (Prentice and Gloeckler, 1978).

    Parameters
    ----------
    times, events
        How long each row was followed, and whether that ended in the event.
    strata
        Codes from 0. Each stratum has a baseline hazard of its own.
    """

    def __init__(self, times: Floats, events: Bools, strata: Ints, weights: Floats) -> None:
        # With the longest times first, and events last among ties, a risk set is a running sum.
        self._order = order = np.lexsort([events & (weights > 0), -times, strata])
        self._places, self._weights = np.argsort(order), weights[order]
        self._is_first = np.append(True, np.diff(strata[order]) != 0)
        periods = np.cumsum(self._is_first | np.append(True, np.diff(times[order]) != 0))
        events = events[order] & (self._weights > 0)
        is_crowded = np.bincount(periods, events)[periods] >= _CROWDED
        # A last period that nobody outlives has an infinite hazard, and says nothing about the slopes.
        outliving = _running_sums(self._weights[None], self._is_first, False)[0] - self._weights
        events &= ~np.isin(periods, periods[events & is_crowded & (outliving == 0)])
        self._at = at = np.flatnonzero(events)
        _, self._starts, self._ties, sizes = np.unique(periods[at], True, True, True)
        self._ends, self._sizes = at[self._starts + sizes - 1][self._ties], sizes[self._ties]
        self._crowded = is_crowded[at]
        self._gone = np.where(self._crowded, 1, (np.arange(len(at)) - self._starts[self._ties]) / self._sizes)
        self._masses = self._over_ties(self._weights[at]) / self._sizes

    def row_scores(self, design: Floats, fit: RankFit) -> Floats:
        design = design[:, self._order]
        terms = self._terms(design, fit.parameters)
        scores = design * fit.residuals[self._order] + terms.risks * self._accrued(terms.means * terms.steps)
        scores[:, self._at] -= terms.credits * self._over_ties(terms.means) / self._sizes
        return scores[:, self._places]

    def information_by_stratum(self, design: Floats, fit: RankFit, bounds: Ints) -> Floats:
        """The slopes' precision in each stratum, if stratum e holds the rows between these `bounds`."""
        terms = self._terms(design[:, self._order], fit.parameters)
        rows = np.split(design * np.sqrt(fit.curvatures * self._weights[self._places]), bounds[1:-1], 1)
        means = np.split(terms.means * np.sqrt(terms.masses), np.searchsorted(self._at, bounds[1:-1]), 1)
        return np.array([own @ own.T - shared @ shared.T for own, shared in zip(rows, means, strict=True)])

    def likelihood(self, design: Floats) -> Callable[[Floats], RankFit]:
        design, weights = design.take(self._order, axis=1), self._weights

        def evaluate(slopes: Floats) -> RankFit:
            terms = self._terms(design, slopes)
            curvatures = terms.risks * self._accrued(terms.steps[None])[0]
            residuals = -curvatures
            residuals[self._at] += terms.credits
            curvatures[self._at] = np.maximum(curvatures[self._at] + terms.bends, 0)
            gradient = -design @ (weights * residuals)
            hessian = (design * (weights * curvatures)) @ design.T
            hessian -= terms.means * terms.masses @ terms.means.T
            by_row = residuals[self._places], curvatures[self._places]
            return RankFit(slopes, terms.loss, gradient, hessian, *by_row)

        return evaluate

    def _terms(self, design: Floats, slopes: Floats) -> _Terms:
        predictors, at, weights = slopes @ design, self._at, self._weights[self._at]
        risks = np.exp(predictors - (predictors.max() + predictors.min()) / 2)
        weighted = np.empty((len(design) + 1, len(risks)))
        np.multiply(self._weights, risks, out=weighted[0])
        np.multiply(design, weighted[0], out=weighted[1:])
        sums = _running_sums(weighted, self._is_first, False).take(self._ends, axis=1)
        sums -= self._gone * self._over_ties(own := weighted.take(at, axis=1))
        steps, masses = self._masses / sums[0], self._masses
        credits, bends = np.ones(len(at)), np.zeros(len(at))
        losses = masses * np.log(sums[0]) - weights * np.log(risks[at])
        if (crowded := self._crowded).any():
            hazards = self._period_hazards(risks[at], sums[0])
            doses = np.minimum(hazards * risks[at], 300)
            steps = np.where(crowded, hazards / self._sizes, steps)
            losses = np.where(crowded, steps * sums[0] - weights * np.log(-np.expm1(-doses)), losses)
            credits = np.where(crowded, doses / np.expm1(doses), 1)
            bends = crowded * credits * np.maximum(doses + credits - 1, 0)
            sums = sums * steps + self._over_ties(own * bends / risks[at]) / self._sizes
            masses = sums[0]
        return _Terms(losses.sum(), risks, steps, sums[1:] / sums[0], masses, credits, bends)

    def _period_hazards(self, risks: Floats, outliving: Floats) -> Floats:
        """Solve Σ risk / (exp(hazard·risk) − 1) = the total risk of those that outlive the period."""
        weighted = self._weights[self._at] * risks
        # This start is too low and the sum is convex, so Newton's method climbs straight to the answer.
        hazards = self._masses * self._sizes / (outliving + self._over_ties(weighted) / 2)
        for _ in range(50):
            odds = 1 / np.expm1(np.minimum(hazards * risks, 300))
            excess = self._crowded * (self._over_ties(weighted * odds) - outliving)
            step = excess / self._over_ties(weighted * risks * odds * (1 + odds))
            hazards = hazards + step
            if not (step > 1e-7 * hazards).any():
                break
        return hazards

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
