"""Compiled sums and eliminations behind the score tests of `mean` and of the GLMs.

A model has m outputs and k design columns. Its parameter for column j and output a lies at j·m + a, so
the intercepts come first.
"""

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import compiled
from causalinv.core.precision import RANK_TOLERANCE

# Rows are weighted and multiplied a block at a time, so that the block stays in cache.
_BLOCK = 1024


@compiled
def sweep(matrix: Floats, start: int, stop: int, floor: float) -> Bools:
    """Sweep a symmetric matrix in place on the pivots from `start` to `stop`, and mark those above `floor`.

    [[A, B], [B', C]] becomes [[−A⁻¹, A⁻¹B], [B'A⁻¹, C − B'A⁻¹B]], where A holds the marked pivots.
    """
    size = len(matrix)
    swept = np.zeros(size, np.bool_)
    column = np.empty(size)
    for _ in range(start, stop):
        best, pivot = -1, floor
        for j in range(start, stop):
            if not swept[j] and matrix[j, j] > pivot:
                best, pivot = j, matrix[j, j]
        if best < 0:
            break
        swept[best] = True
        for j in range(size):
            column[j] = matrix[best, j]
        for i in range(size):
            ratio = column[i] / pivot
            for j in range(size):
                matrix[i, j] -= ratio * column[j]
        for j in range(size):
            matrix[best, j] = matrix[j, best] = column[j] / pivot
        matrix[best, best] = -1 / pivot
    return swept


@compiled
def rank_floor(matrix: Floats, size: int, rows: float) -> float:
    """The pivot that counts as zero in the first `size` rows of a sum over `rows` standardised rows."""
    scale = rows
    for j in range(size):
        scale = max(scale, matrix[j, j])
    return RANK_TOLERANCE * scale


@compiled
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compiled
def scores(design: Floats, chosen: Ints, residuals: Floats, bounds: Ints) -> Floats:
    """Σ x ⊗ r in each environment, for x the `chosen` rows of `design`. Shape (K, k·m)."""
    outputs = len(residuals)
    totals = np.empty((len(bounds) - 1, len(chosen) * outputs))
    for e in range(len(totals)):
        start, stop = bounds[e], bounds[e + 1]
        for j in range(len(chosen)):
            for a in range(outputs):
                totals[e, j * outputs + a] = _dot(design[chosen[j], start:stop], residuals[a, start:stop])
    return totals


@compiled
def grams(design: Floats, chosen: Ints, diagonal: Floats, outer: Floats, sign: float, bounds: Ints) -> Floats:
    """Σ xx' ⊗ (diag(d) + sign·uu') in each environment, for d in `diagonal` and u in `outer`."""
    outputs = len(diagonal)
    size = len(chosen) * outputs
    totals = np.zeros((len(bounds) - 1, size, size))
    weighted = np.empty(_BLOCK)
    for e in range(len(totals)):
        for start in range(bounds[e], bounds[e + 1], _BLOCK):
            stop = min(start + _BLOCK, bounds[e + 1])
            block = weighted[: stop - start]
            for row in range(size):
                j, a = divmod(row, outputs)
                x, d, u = design[chosen[j], start:stop], diagonal[a, start:stop], outer[a, start:stop]
                for b in range(outputs):
                    v, on_diagonal = outer[b, start:stop], 1.0 if a == b else 0.0
                    for i in range(len(block)):
                        block[i] = x[i] * (on_diagonal * d[i] + sign * u[i] * v[i])
                    for other in range(j + (b <= a)):
                        totals[e, row, other * outputs + b] += _dot(block, design[chosen[other], start:stop])
        for row in range(size):
            for column in range(row):
                totals[e, column, row] = totals[e, row, column]
    return totals


@compiled
def disagreement(slopes: Floats, spreads: Floats, totals: Floats, intercepts: int, rows: float) -> Floats:
    """How far the environments' scores are from agreeing on one parameter vector.

    Environment e has a score g (in `totals`) with derivative G (in `slopes`) and covariance Ω (in
    `spreads`). Returns two χ² statistics, each beside its degrees of freedom: the least
    Σ (g − Gδ)'Ω⁺(g − Gδ) over one δ, and over a δ whose `intercepts` are free in each environment.
    """
    count, size = totals.shape
    shared, within = np.zeros((size + 1, size + 1)), np.zeros((size + 1, size + 1))
    own = np.empty((size + 1, size + 1))
    equations = free_intercepts = 0
    for e in range(count):
        system = np.zeros((2 * size + 1, 2 * size + 1))
        for i in range(size):
            system[i, -1] = system[-1, i] = totals[e, i]
            for j in range(size):
                system[i, j] = spreads[e, i, j]
                system[i, size + j] = system[size + j, i] = slopes[e, i, j]
        equations += _count(sweep(system, 0, size, rank_floor(system, size, rows)))
        for i in range(size + 1):
            for j in range(size + 1):
                own[i, j] = -system[size + i, size + j]
                shared[i, j] += own[i, j]
        free_intercepts += _count(sweep(own, 0, intercepts, rank_floor(own, size, rows)))
        for i in range(intercepts, size + 1):
            for j in range(intercepts, size + 1):
                within[i, j] += own[i, j]
    floor = rank_floor(shared, size, rows)
    result = np.empty((2, 2))
    result[0, 1] = equations - _count(sweep(shared, 0, size, floor))
    result[1, 1] = equations - free_intercepts - _count(sweep(within, intercepts, size, floor))
    result[0, 0], result[1, 0] = shared[size, size], within[size, size]
    return result


@compiled
def _count(marks: Bools) -> int:
    total = 0
    for mark in marks:
        total += mark
    return total
