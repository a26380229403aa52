"""A semidefinite relaxation (Shor, 1987) that proves quadratic conditions to be incompatible.

The conditions on a vector v ≠ 0 are ``v'Qv ≤ 0`` for each form Q, and ``(a'v)(b'v) = 0`` for each pair of
rows a and b. None meets them all if ``Z = Σ μ·Q + Σ λ·(ab' + ba')`` is positive definite for some μ ≥ 0
and λ. An interior-point method looks for these multipliers. The proof is Z's Cholesky factor, so a poor
search costs time and never gives a wrong answer.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri

from causalinv._support.arrays import Floats

_MOST_STEPS = 25
# A step covers this share of the way to the edge of its cone.
_STRIDE = 0.97
# No proof exists if an average of matrices vv' meets all conditions. The search gives up when one meets the
# forms, and misses the pairs by less than this share of what it missed them by at the start.
_NEARLY_FEASIBLE = 1e-2
_LEAST_GAP = 1e-6
# Where it starts: how much of the mixture is spread over all directions, and each pair's multiplier.
_FIRST_SPREAD, _FIRST_MULTIPLIER = 0.3, 0.06


class Pairs(NamedTuple):
    """Rows with ``(left @ v) * (right @ v) = 0``, in `runs` that each have one multiplier.

    Every run is one row but the last, which takes all that are left: of those, only the sum need be 0.
    """

    left: Floats
    right: Floats
    runs: int

    def form(self, multipliers: Floats) -> Floats:
        """Σ λ·(ab' + ba')."""
        tied = len(self.left) - len(multipliers)
        half = self.left.T * np.append(multipliers, [multipliers[-1]] * tied) @ self.right
        return half + half.T

    def values(self, matrix: Floats) -> Floats:
        """The inner product of each run's ab' + ba' with a symmetric matrix."""
        return 2 * self.by_run(np.vecdot(self.left @ matrix, self.right))

    def by_run(self, by_row: Floats) -> Floats:
        """Sum the last axis over each run."""
        if self.runs == len(self.left):
            return by_row
        return np.add.reduceat(by_row, np.arange(self.runs), axis=-1)


def refute(
    forms: Floats, pairs: Pairs, guess: Floats, noise: float, most_steps: float = np.inf
) -> tuple[Floats | None, int]:
    """None if the conditions are proved incompatible, and else a mixture; with the steps that this took.

    A mixture is an average of matrices vv' that nearly meets the conditions, and so stands in the way of a
    proof. `guess` is a unit vector near those that satisfy the pairs, and `noise` bounds their round-off.
    """
    search = _InteriorPoint(forms / np.linalg.norm(forms, axis=(1, 2), keepdims=True), pairs, guess)
    steps = 0
    while not search.is_proof(noise):
        if steps >= min(most_steps, _MOST_STEPS) or search.is_hopeless() or not search.step():
            return search.primal, steps
        steps += 1
    return None, steps


class _Move(NamedTuple):
    multipliers: Floats
    dual: Floats
    primal: Floats
    slacks: Floats


class _InteriorPoint:
    """Maximise t such that ``dual = Z − t·I`` is positive definite and Σμ = 1.

    `multipliers` holds λ, μ and t. `primal` stands for a mixture of matrices vv' of trace 1, and `slacks`
    for how far each form's value there is below the largest.
    """

    def __init__(self, forms: Floats, pairs: Pairs, guess: Floats) -> None:
        size, runs, identity = len(guess), pairs.runs, np.eye(len(guess))
        self.pairs, self.forms = pairs, np.concatenate([forms, -identity[None]])
        self.flat, self.mu = self.forms.reshape(len(self.forms), -1), slice(runs, -1)
        self.multipliers = np.repeat([_FIRST_MULTIPLIER, 1 / len(forms), 0], [runs, len(forms), 1])
        self.dual = self.combine(self.multipliers)
        shift = 1.5 * np.linalg.norm(self.dual) / np.sqrt(size) + _LEAST_GAP
        while shift < 1e30 and not _is_positive(self.dual + shift / 1.5 * identity):
            shift *= 2
        self.multipliers[-1], self.dual = -shift, self.dual + shift * identity

        self.primal = (1 - _FIRST_SPREAD) * np.outer(guess, guess) + _FIRST_SPREAD * identity / size
        values = self.flat[:-1] @ self.primal.ravel()
        self.slacks = values.max() - values + np.vdot(self.primal, self.dual) * len(forms) / size
        self.infeasibility = 1.0

    def combine(self, multipliers: Floats) -> Floats:
        """Z − t·I."""
        runs = self.mu.start
        paired = self.pairs.form(multipliers[:runs])
        return paired + (multipliers[runs:] @ self.flat).reshape(paired.shape)

    def is_proof(self, noise: float) -> bool:
        if self.multipliers[-1] <= 0:
            return False
        margin = noise * np.abs(self.multipliers[: self.mu.start]).sum()
        return _is_positive(self.combine(np.append(self.multipliers[:-1], margin)))

    def is_hopeless(self) -> bool:
        """The largest form's value at a feasible primal is a bound above t."""
        most = (self.flat[:-1] @ self.primal.ravel()).max()
        most += np.abs(self.multipliers[: self.mu.start] * self.pairs.values(self.primal)).sum()
        return self.infeasibility < _NEARLY_FEASIBLE and most < max(self.multipliers[-1] + _LEAST_GAP, 0)

    def step(self) -> bool:
        """The predictor and corrector of Mehrotra (1992). False if round-off has ended the search."""
        root, failed = dpotrf(self.dual)
        if failed:
            return False
        root = dtrtri(root)[0]
        inverse = root @ root.T
        factor, failed = dpotrf(self._newton_matrix(inverse), lower=True, clean=False)
        if failed:
            return False
        mu, is_mu = self.multipliers[self.mu], np.zeros(len(factor))
        is_mu[self.mu] = 1
        keeps_sum = dpotrs(factor, is_mu, lower=True)[0]

        def towards(primal: Floats, slacks: Floats) -> _Move:
            pull = np.concatenate([self.pairs.values(primal), self.flat @ primal.ravel()])
            pull[self.mu] += slacks
            pull[-1] += 1
            change = dpotrs(factor, pull, lower=True)[0]
            change -= keeps_sum * (change @ is_mu) / (keeps_sum @ is_mu)
            dual = self.combine(change)
            primal = primal - self.primal - _symmetric(self.primal @ dual @ inverse)
            return _Move(change, dual, primal, slacks - self.slacks * (1 + change[self.mu] / mu))

        move = towards(np.zeros_like(inverse), np.zeros_like(mu))
        forward, back = self._strides(move, 0.6)
        gap = np.vdot(self.primal, self.dual) + self.slacks @ mu
        reached = np.vdot(self.primal + forward * move.primal, self.dual + back * move.dual)
        reached += (self.slacks + forward * move.slacks) @ (mu + back * move.multipliers[self.mu])
        aim = max((reached / gap) ** 2, 0.05) * gap / (len(inverse) + len(mu))
        move = towards(
            aim * inverse - _symmetric(move.primal @ move.dual @ inverse),
            (aim - move.slacks * move.multipliers[self.mu]) / mu,
        )
        forward, back = self._strides(move, 0.8)
        self.primal += forward * move.primal
        self.slacks += forward * move.slacks
        self.dual += back * move.dual
        self.multipliers += back * move.multipliers
        self.infeasibility *= 1 - forward
        return max(forward, back) > 0

    def _newton_matrix(self, inverse: Floats) -> Floats:
        """The lower triangle of tr(A·inverse·B·primal), for the matrices A and B of any two multipliers."""
        (left, right, runs), size = self.pairs, len(self.multipliers)
        left_x, right_x = left @ self.primal, right @ self.primal
        left_z, right_z = left @ inverse, right @ inverse
        crossed = (left_x @ right.T) * (right_z @ left.T)
        among = (left_x @ left.T) * (right_z @ right.T) + (right_x @ right.T) * (left_z @ left.T)
        among += crossed + crossed.T
        products = inverse @ self.forms @ self.primal
        between = np.vecdot(left @ (products + products.mT), right)
        matrix = np.zeros((size, size))
        matrix[:runs, :runs] = self.pairs.by_run(self.pairs.by_run(among).T)
        matrix[runs:, :runs] = self.pairs.by_run(between)
        matrix[runs:, runs:] = products.reshape(len(products), -1) @ self.flat.T
        diagonal = matrix.reshape(-1)[:: size + 1]
        diagonal[self.mu] += self.slacks / self.multipliers[self.mu]
        diagonal *= 1 + 1e-11
        return matrix

    def _strides(self, move: _Move, shrink: float) -> tuple[float, float]:
        """How far the primal and the dual may follow `move`."""
        mu = self.multipliers[self.mu]
        return (
            _stride(self.primal, move.primal, move.slacks / self.slacks, shrink),
            _stride(self.dual, move.dual, move.multipliers[self.mu] / mu, shrink),
        )


def _stride(matrix: Floats, change: Floats, rates: Floats, shrink: float) -> float:
    length = 0.999 / max(-rates.min(), _STRIDE)
    while length > 1e-4:
        if _is_positive(matrix + length * change):
            return _STRIDE * length
        length *= shrink
    return 0.0


def _is_positive(matrix: Floats) -> bool:
    """It overwrites the matrix."""
    factor, failed = dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
    return not failed and bool(np.isfinite(factor[-1, -1]))


def _symmetric(matrix: Floats) -> Floats:
    return (matrix + matrix.T) / 2
