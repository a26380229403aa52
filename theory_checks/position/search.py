"""A numerical search for an x ≠ 0 at which G(x) loses rank.

It works in balanced coordinates on points (y, t) with |y| = 1, which stand for y/t. That keeps it away
from the excluded x = 0, and lets it tell a zero that is only approached as x → ∞, where t = 0.
"""

from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Floats
from theory_checks.algebra.levenberg_marquardt import minimise
from theory_checks.moment_input import AffineMaps
from theory_checks.position.rolling import rolled_starts

# Beyond this factor from the problem's own scale, round-off can make an asymptote look like a zero.
_WIDEST_SCALE = 1e3
_WORK_PER_BATCH = 2_000_000
_FIRST_BATCH = 48
_STARTS_PER_DESCENT = 16
_PROMISING = 1e-7
_CANDIDATES = 8


class Candidate(NamedTuple):
    """A point `x` where G(x) nearly loses rank, and whether it does so to within round-off."""

    x: Floats
    is_zero_in_floats: bool


class WitnessSearch:
    """Batches of starts, each descending on the r smallest singular values of G."""

    def __init__(self, maps: AffineMaps, degree: int, rng: np.random.Generator) -> None:
        self._maps, self._degree, self._rng = maps, degree, rng
        self._balanced = maps.balanced
        self._has_offsets = bool(self._balanced.blocks[:, :, -1].any())
        self.starts = 0
        self.smallest_margin = self.smallest_error = np.inf
        # The margin in balanced coordinates, where it is free of units and can be compared with round-off.
        self.smallest_relative_margin = np.inf

    def obvious(self) -> list[Candidate]:
        """Those that fail among the axes and the points Σ_e⁻¹b_e, where a whole row of G vanishes."""
        blocks, axes = self._balanced.blocks, np.eye(self._maps.dimension)
        y = -(np.linalg.pinv(blocks[:, :, :-1]) @ blocks[:, :, -1:])[..., 0]
        x = np.vstack([axes, self._balanced.original(y)])
        x = x[x.any(axis=1)][:200]
        errors, spreads = self._measure(x)
        # An axis is exact whatever its length, but Σ_e⁻¹b_e may be round-off for 0.
        spreads[: len(axes)] = np.maximum(spreads[: len(axes)] / _WIDEST_SCALE, 1)
        return self._candidates(x, errors, spreads)

    def next_batch(self) -> list[Candidate]:
        """Descend from some more random starts."""
        mixtures = self._balanced.mixtures
        count = int(np.clip(_WORK_PER_BATCH // max(mixtures.size, 1), 1, _FIRST_BATCH + self.starts))
        # In few dimensions the second descent is cheap, so more starts get it.
        kept = 2 + count // _STARTS_PER_DESCENT + 400 // self._maps.dimension**2
        starts = rolled_starts(mixtures, self._degree, count, self._rng)[:kept]
        # At a very short witness, U is all but orthogonal to the b_e. Any start with a large t shows that U.
        starts[-1, -1] = 10 ** self._rng.uniform(1, 3)
        self.starts += count
        points, residuals = minimise(self._linearise, _normalise(starts), _move, 40, _has_natural_point)
        best = np.argsort(residuals)[:_CANDIDATES]
        points, is_close = points[best], residuals[best] < 1e-5
        if is_close.any():
            points[is_close] = minimise(self._linearise, points[is_close], _move, steps=100)[0]
        divisors = np.where(np.abs(points[:, -1:]) > 1e-12, points[:, -1:], 1e-12)
        x = self._balanced.original(points[:, :-1] / divisors)
        errors, spreads = self._measure(x)
        order = np.argsort(spreads)
        return self._candidates(x[order], errors[order], spreads[order])

    def backward_errors(self, x: Floats) -> Floats:
        """For each row of `x`, about how much the moments must change, relatively, to make it a witness."""
        return self._measure(x)[0]

    def _candidates(self, x: Floats, errors: Floats, spreads: Floats) -> list[Candidate]:
        singular_values = _singular_value(self._maps.blocks, x, self._degree)
        self.smallest_margin = min(self.smallest_margin, (singular_values / np.linalg.norm(x, axis=1)).min())
        self.smallest_error = min(self.smallest_error, errors.min())
        lengths = self._balance(x)[1]
        margins = errors * np.hypot(lengths, self._has_offsets) / lengths
        self.smallest_relative_margin = min(self.smallest_relative_margin, margins.min())
        is_zero = (errors <= min(self._balanced.noise, _PROMISING)) & (spreads <= _WIDEST_SCALE)
        is_promising = (errors <= _PROMISING) & (spreads <= 1 / _PROMISING)
        return [Candidate(x[i], bool(is_zero[i])) for i in np.flatnonzero(is_promising)]

    def _measure(self, x: Floats) -> tuple[Floats, Floats]:
        """Backward errors, and the factors by which the points are longer or shorter than is natural."""
        y, lengths = self._balance(x)
        sizes = np.hypot(lengths, self._has_offsets) * np.sqrt(len(self._balanced.blocks))
        spreads = np.maximum(lengths, 1 / lengths) if self._has_offsets else np.ones(len(x))
        return _singular_value(self._balanced.blocks, y, self._degree) / sizes, spreads

    def _balance(self, x: Floats) -> tuple[Floats, Floats]:
        """The points in balanced coordinates, and their lengths there."""
        y = np.linalg.solve(self._balanced.whitener, x.T).T / self._balanced.length
        return y, np.maximum(np.linalg.norm(y, axis=1), 1e-300)

    def _linearise(self, points: Floats) -> tuple[Floats, Floats]:
        # Variable projection: U is G's r weakest directions, and what turning U could undo is projected out.
        mixtures, degree = self._balanced.mixtures, self._degree
        count, (height, width, _) = len(points), mixtures.shape
        g = np.tensordot(points, mixtures, (1, 2))
        values, directions = np.linalg.eigh(g.mT @ g)
        images = g @ directions
        strong = images[:, :, degree:] / np.sqrt(np.maximum(values[:, None, degree:], 1e-14))
        slopes = np.tensordot(directions[:, :, :degree], mixtures, (1, 1)).reshape(count, degree, height, -1)
        slopes -= strong[:, None] @ (strong.mT[:, None] @ slopes)
        jacobians = slopes.reshape(count, -1, width + 1)
        jacobians[:, :, :-1] -= (jacobians[:, :, :-1] @ points[:, :-1, None]) * points[:, None, :-1]
        return images[:, :, :degree].mT.reshape(count, -1), jacobians


def _singular_value(blocks: Floats, x: Floats, degree: int) -> Floats:
    """σ_{d−r+1}(G(x)) for each row of `x`."""
    position = x.shape[1] - degree
    if len(blocks) <= position:
        return np.zeros(len(x))
    g = np.tensordot(x, blocks[:, :, :-1], (1, 2)) + blocks[:, :, -1]
    return np.linalg.svd(g, compute_uv=False)[:, position].astype(float)


def _has_natural_point(points: Floats) -> bool:
    """Whether some point is well away from both 0 and infinity."""
    return any(1 / 30 < abs(t) < 30 for t in points[:, -1])


def _move(points: Floats, steps: Floats) -> Floats:
    return _normalise(points + steps)


def _normalise(points: Floats) -> Floats:
    return points / np.linalg.norm(points[:, :-1], axis=1, keepdims=True)
