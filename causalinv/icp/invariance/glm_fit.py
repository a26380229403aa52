"""Logistic, multinomial and Poisson regression on any subset of a table's columns."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import hot, step
from causalinv._support.errors import InputError, quote
from causalinv.core.table import Table
from causalinv.icp.invariance.score_kernels import BLOCK, add_grams, fill_scores, rank_floor, sweep
from causalinv.icp.invariance.sorted_rows import sort_rows, with_intercept

MAX_CLASSES = 30
_MAX_STEPS = 100
# The start and the stopping rule are those of R's InvariantCausalPrediction, so `classic` has its digits.
_FIRST_LOG_ODDS = math.log(3) + 4 / 3
_CONVERGED = 1e-6


class GlmFit(NamedTuple):
    """Weights on the standardised design, their information matrix, the fitted means and the deviance."""

    weights: Floats
    information: Floats
    means: Floats
    deviance: float


class Glm:
    """A GLM with its canonical link, ready to be fitted on many subsets.

    Attributes
    ----------
    rows
        The table's rows.
    outcomes
        Shape (outputs, rows): the counts, or an indicator of each class but the first.
    """

    def __init__(self, table: Table, family: str) -> None:
        self.is_count = family == "count"
        self.rows = sort_rows(table.rows(), table.moments)
        self.outcomes = outcomes_of(self.rows.target, table.target, self.is_count)
        counts = self.outcomes
        self._least_loss = float(np.sum(counts - xlogy(counts, counts))) if self.is_count else 0.0
        shares = self.outcomes.mean(axis=1)
        self._intercepts = np.log(shares if self.is_count else shares / (1 - shares.sum()))
        self._all_rows = self.rows.bounds[[0, -1]]
        self._first_step: Floats | None = None
        if family == "binary":
            system = np.vstack([self.rows.design, (2 * self.outcomes - 1) * _FIRST_LOG_ODDS])
            self._first_step = system @ system.T

    def fit(self, columns: Sequence[int]) -> GlmFit:
        """Maximise the likelihood. Under separation, stop once the deviance no longer falls."""
        chosen = with_intercept(columns)
        outputs, rows = self.outcomes.shape
        size = len(chosen) * outputs
        weights, swept = np.zeros(size), np.empty(size, bool)
        if self._first_step is None:
            weights[:outputs] = self._intercepts
        else:
            system = self._first_step[(kept := np.array([*chosen, -1]))[:, None], kept]
            sweep(system, size, rank_floor(system, size, float(rows)), swept)
            weights = system[-1, :-1] * swept
        means, information = np.empty((outputs, rows)), np.empty((1, size, size))
        room = (
            np.empty_like(means),
            np.empty((1, size)),
            np.empty((size + 1, size + 1)),
            np.empty(BLOCK),
            swept,
        )
        problem = self.rows.design, chosen, self.outcomes, self.is_count, self._least_loss, self._all_rows
        deviance = _newton(*problem, weights, information, means, room)
        return GlmFit(weights, information[0], means, deviance)


def outcomes_of(target: Floats, name: str, is_count: bool) -> Floats:
    """The `outcomes` of a `Glm`, checked."""
    if is_count:
        if (wrong := target[(target < 0) | (target != np.round(target))]).size:
            raise InputError(f"Counts are whole and not negative, but {quote(name)} holds {wrong.min():g}.")
        if not target.any():
            raise InputError(f"The target {quote(name)} is always 0, so there is no rate to explain.")
        return target[None].copy()
    classes = np.unique(target)
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The target {quote(name)} has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
            "Merge the rare ones."
        )
    return (target == classes[1:, None]).astype(float)


@hot
def _newton(
    design: Floats,
    chosen: Ints,
    outcomes: Floats,
    is_count: bool,
    least_loss: float,
    bounds: Ints,
    weights: Floats,
    information: Floats,
    means: Floats,
    room: tuple[Floats, Floats, Floats, Floats, Bools],
) -> float:
    """Improve `weights` in place, fill `information` and `means`, and return the deviance."""
    (outputs, rows), size = outcomes.shape, len(weights)
    residuals, gradient, system, block, swept = room
    previous, length, steps = math.inf, 1.0, 0
    while True:
        loss = _predict(design, chosen, weights, outcomes, is_count, means)
        if steps and not loss <= previous + 1e-11 * (abs(previous) + rows) and length >= 1e-12:
            length /= 2
            for j in range(size):  # take back half of the step
                weights[j] -= length * system[j, size] * swept[j]
            continue
        if steps == _MAX_STEPS or (steps and abs(previous - loss) < _CONVERGED * (loss - least_loss + 0.05)):
            return 0.0 if loss < least_loss else 2 * (loss - least_loss)
        for a in range(outputs):
            for i in range(rows):
                residuals[a, i] = outcomes[a, i] - means[a, i]
        for j in range(size):
            for other in range(size):
                information[0, j, other] = 0
        fill_scores(design, chosen, residuals, bounds, gradient)
        add_grams(design, chosen, means, means, 0.0 if is_count else -1.0, bounds, block, information)
        for j in range(size):
            system[j, size] = system[size, j] = gradient[0, j]
            for other in range(size):
                system[j, other] = information[0, j, other]
        sweep(system, size, rank_floor(system, size, 1.0 * rows), swept)
        for j in range(size):  # a weight that the information leaves free stays as it is
            weights[j] += system[j, size] * swept[j]
        previous, length, steps = loss, 1.0, steps + 1


@step
def _predict(
    design: Floats, chosen: Ints, weights: Floats, outcomes: Floats, is_count: bool, means: Floats
) -> float:
    """Fill `means`, and return the negative log-likelihood, up to a constant."""
    outputs, rows = outcomes.shape
    loss = 0.0
    for a in range(outputs):
        linear = means[a]
        for i in range(rows):
            linear[i] = weights[a]
        for j in range(1, len(chosen)):
            x, weight = design[chosen[j]], weights[j * outputs + a]
            for i in range(rows):
                linear[i] += weight * x[i]
        for i in range(rows):
            loss -= outcomes[a, i] * linear[i]
    if is_count:
        for i in range(rows):
            means[0, i] = math.exp(means[0, i])
            loss += means[0, i]
        return loss
    return loss + (_sigmoid(means[0]) if outputs == 1 else _softmax(means))


@step
def _sigmoid(values: Floats) -> float:
    """Turn log odds into probabilities in place, and return Σ log(1 + odds)."""
    total = 0.0
    for start in range(0, len(values), 512):
        block = values[start : start + 512]
        # Each factor is at most 2, so one logarithm serves a whole block.
        product = 1.0
        for i in range(len(block)):
            small = _decay(abs(block[i]))
            total += block[i] if block[i] > 0 else 0.0
            product *= 1 + small
            block[i] = (1.0 if block[i] > 0 else small) / (1 + small)
        total += math.log(product)
    return total


@step
def _decay(x: float) -> float:
    """exp(−x) for x ≥ 0, to within 1e-15, as arithmetic that the compiler can vectorise, unlike libm's."""
    z = (x if x < 40.0 else 40.0) / 16
    square = z * z
    # Padé's approximant of order 7 to exp(−z).
    even = 17297280 + square * (1995840 + square * (25200 + square * 56))
    odd = z * (8648640 + square * (277200 + square * (1512 + square)))
    value = (even - odd) / (even + odd)
    for _ in range(4):
        value *= value
    return value


@step
def _softmax(values: Floats) -> float:
    """Turn log odds against the first class into probabilities in place, and return Σ log(1 + Σ odds)."""
    outputs, rows = values.shape
    total = 0.0
    for i in range(rows):
        top = 0.0
        for a in range(outputs):
            top = values[a, i] if values[a, i] > top else top
        norm = math.exp(-top)
        for a in range(outputs):
            values[a, i] = math.exp(values[a, i] - top)
            norm += values[a, i]
        for a in range(outputs):
            values[a, i] /= norm
        total += top + math.log(norm)
    return total
