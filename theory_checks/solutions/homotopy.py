"""The complex solutions of d quadratic equations in d unknowns, by following 2^d paths at once."""

import itertools

import numpy as np
from numpy.typing import NDArray

from causalinv._support.arrays import Floats
from theory_checks.algebra.deadline import Deadline

Complexes = NDArray[np.complex128]

_SHORTEST_STEP = 1e-7
_MOST_STEPS = 400
_PATHS_AT_ONCE = 512


def solve_quadrics(forms: Floats, rng: np.random.Generator, deadline: Deadline) -> tuple[Complexes, bool]:
    """Solve z'Q z = 0 with z = (y, 1) for at least d symmetric matrices Q, of shape (d + 1, d + 1).

    Return the finite ends of the paths, and whether they are all: by Bézout's theorem they are once 2^d are
    distinct and simple. More than d equations are mixed down to d, which adds solutions but loses none.
    """
    dimension = forms.shape[1] - 1
    mixing = np.linalg.qr(rng.normal(size=(len(forms), dimension, 2)) @ [1, 1j])[0]
    target = np.tensordot(mixing, forms, (0, 0)) * dimension
    starts = _unit(np.array([(*signs, 1) for signs in itertools.product((1, -1), repeat=dimension)], complex))
    ends, simple = [], np.empty((0, dimension + 1), complex)
    for tolerance in (1e-3, 1e-5):
        paths = _Paths(target, np.exp(2j * np.pi * rng.random()))
        chunks = np.array_split(starts, -(-len(starts) // _PATHS_AT_ONCE))
        ends.append(np.vstack([paths.follow(chunk, tolerance, deadline) for chunk in chunks]))
        is_simple = paths.is_simple(ends[-1])
        simple = _distinct(np.vstack([simple, ends[-1][is_simple]]), rng)
        # A second pass can recover a path that jumped onto another, but not a multiple root.
        if len(simple) == len(starts) or not is_simple.all():
            break
    points = np.vstack(ends)
    points = points[np.abs(points[:, -1]) > 1e-8]
    return points[:, :-1] / points[:, -1:], len(simple) == len(starts)


class _Paths:
    """The homotopy (1 − s)·γ·(z_i² − z_last²) + s·z'Q_i z = 0, on unit vectors z so that no path escapes."""

    def __init__(self, target: Complexes, twist: complex) -> None:
        self._target, self._twist = target, twist

    def follow(self, starts: Complexes, tolerance: float, deadline: Deadline) -> Complexes:
        points, times, steps = starts.copy(), np.zeros(len(starts)), np.full(len(starts), 0.05)
        active = np.arange(len(points))
        for _ in deadline.watch(range(_MOST_STEPS)):
            step = np.minimum(steps[active], 1 - times[active])
            arrival = times[active] + step
            guess = self._predict(points[active], times[active], step)
            correction = self._newton(guess, arrival)
            errors = np.linalg.norm(correction, axis=1)
            second = self._newton(guess + correction, arrival)
            is_kept = (errors < tolerance) & (np.linalg.norm(second, axis=1) < errors / 20 + 1e-12)
            points[active[is_kept]] = _unit(guess + correction + second)[is_kept]
            times[active[is_kept]] = arrival[is_kept]
            growth = np.clip(0.75 * (tolerance / (errors + 1e-300)) ** 0.2, 0.3, 2)
            steps[active] = step * np.where(is_kept, growth, np.minimum(growth, 0.5))
            active = active[(times[active] < 1) & (steps[active] > _SHORTEST_STEP)]
            if not len(active):
                break
        for _ in range(3):
            correction = self._newton(points, np.ones(len(points)))
            points = _unit(points + correction * (np.linalg.norm(correction, axis=1, keepdims=True) < 0.01))
        return points

    def is_simple(self, points: Complexes) -> NDArray[np.bool_]:
        jacobians, values, _ = self._linearise(points, np.ones(len(points)))
        least = np.linalg.svd(jacobians, compute_uv=False)[:, -1]
        # Kantorovich's condition, with room to spare: Newton's method converges to a simple root from here.
        return np.linalg.norm(values, axis=1) + 1e-16 < 1e-3 * least**2

    def _predict(self, points: Complexes, times: Floats, step: Floats) -> Complexes:
        slopes = [self._tangent(points, times)]
        for share in (0.5, 0.5, 1):
            slopes.append(self._tangent(points + (share * step)[:, None] * slopes[-1], times + share * step))
        return points + step[:, None] * np.average(slopes, axis=0, weights=(1, 2, 2, 1))

    def _tangent(self, points: Complexes, times: Floats) -> Complexes:
        jacobians, _, rates = self._linearise(points, times)
        return _solve(jacobians, rates)

    def _newton(self, points: Complexes, times: Floats) -> Complexes:
        return _solve(*self._linearise(points, times)[:2])

    def _linearise(self, points: Complexes, times: Floats) -> tuple[Complexes, Complexes, Complexes]:
        """The Jacobian with a last row that fixes the scale of z, the values, and their rates in s."""
        halves = np.tensordot(points, self._target, (1, 2))
        end = (halves @ points[:, :, None])[..., 0]
        start = self._twist * (points[:, :-1] ** 2 - points[:, -1:] ** 2)
        jacobians = np.concatenate([halves * (2 * times)[:, None, None], points.conj()[:, None]], axis=1)
        slopes, diagonal = (2 * self._twist * (1 - times))[:, None] * points, np.arange(len(self._target))
        jacobians[:, diagonal, diagonal] += slopes[:, :-1]
        jacobians[:, :-1, -1] -= slopes[:, -1:]
        rates: Complexes = end - start
        values: Complexes = start + times[:, None] * rates
        return jacobians, values, rates


def _solve(jacobians: Complexes, values: Complexes) -> Complexes:
    targets = np.pad(-values, ((0, 0), (0, 1)))[..., None]
    try:
        return np.linalg.solve(jacobians, targets)[..., 0].astype(complex, copy=False)
    except np.linalg.LinAlgError:
        return (np.linalg.pinv(jacobians) @ targets)[..., 0]


def _unit(points: Complexes) -> Complexes:
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _distinct(points: Complexes, rng: np.random.Generator) -> Complexes:
    """Drop repeats. They are neighbours once sorted by a random function of the line that each z spans."""
    points = points[np.argsort(np.abs(points @ rng.normal(size=points.shape[1])))]
    overlaps = np.sum(points[1:].conj() * points[:-1], axis=1, keepdims=True)
    gaps = np.linalg.norm(points[:-1] - overlaps * points[1:], axis=1)
    return points[np.append(True, gaps > 1e-7)[: len(points)]]
