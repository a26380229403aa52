"""The compiled loops behind `scores`. They fill arrays that they are given, as allocating is slow to compile.

A model has m outputs and k design columns. Its parameter for column j and output a lies at j·m + a, so
the intercepts come first.
"""

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import hot, step
from causalinv.core.precision import RANK_TOLERANCE

# Rows are weighted and multiplied a block at a time, so that the block stays in cache.
BLOCK = 1024


@hot
def sweep(matrix: Floats, size: int, floor: float, swept: Bools) -> int:
    """Sweep a symmetric matrix in place on those of its first `size` pivots that are above `floor`.

    [[A, B], [B', C]] becomes [[−A⁻¹, A⁻¹B], [B'A⁻¹, C − B'A⁻¹B]], where A holds those pivots. They are marked
    in `swept`, and counted.
    """
    for j in range(size):
        swept[j] = False
    for rank in range(size):
        best, pivot = -1, floor
        for j in range(size):
            if matrix[j, j] > pivot:  # a swept one is negative
                best, pivot = j, matrix[j, j]
        if best < 0:
            return rank
        swept[best], column = True, matrix[best]
        for i in range(len(matrix)):
            if i != best:
                row, ratio = matrix[i], column[i] / pivot
                for j in range(len(matrix)):
                    row[j] -= ratio * column[j]
        for j in range(len(matrix)):
            matrix[best, j] = matrix[j, best] = column[j] / pivot
        matrix[best, best] = -1 / pivot
    return size


@hot
def rank_floor(matrix: Floats, size: int, rows: float) -> float:
    """The pivot that counts as zero in the first `size` rows of a sum over `rows` standardised rows."""
    for j in range(size):
        rows = matrix[j, j] if matrix[j, j] > rows else rows
    return RANK_TOLERANCE * rows


@step
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@hot
def fill_scores(design: Floats, chosen: Ints, residuals: Floats, bounds: Ints, totals: Floats) -> None:
    """The work of `scores`."""
    outputs = len(residuals)
    for e in range(len(totals)):
        start, stop = bounds[e], bounds[e + 1]
        for j in range(len(chosen)):
            for a in range(outputs):
                totals[e, j * outputs + a] = _dot(design[chosen[j], start:stop], residuals[a, start:stop])


@hot
def add_grams(
    design: Floats,
    chosen: Ints,
    diagonal: Floats,
    outer: Floats,
    sign: float,
    bounds: Ints,
    weighted: Floats,
    totals: Floats,
) -> None:
    """The work of `grams`. `weighted` is room for a `BLOCK` of numbers."""
    outputs = len(diagonal)
    for e in range(len(totals)):
        for start in range(bounds[e], bounds[e + 1], BLOCK):
            stop = start + BLOCK if start + BLOCK < bounds[e + 1] else bounds[e + 1]
            block = weighted[: stop - start]
            for row in range(len(chosen) * outputs):
                j, a = row // outputs, row % outputs
                x, d, u = design[chosen[j], start:stop], diagonal[a, start:stop], outer[a, start:stop]
                for b in range(outputs):
                    v, on_diagonal = outer[b, start:stop], 1.0 if a == b else 0.0
                    for i in range(len(block)):
                        block[i] = x[i] * (on_diagonal * d[i] + sign * u[i] * v[i])
                    for other in range(j + (b <= a)):
                        column = other * outputs + b
                        total = totals[e, row, column] + _dot(block, design[chosen[other], start:stop])
                        totals[e, row, column] = totals[e, column, row] = total


@hot
def eliminate(
    slopes: Floats,
    spreads: Floats,
    totals: Floats,
    intercepts: int,
    rows: float,
    system: Floats,
    sums: Floats,
    swept: Bools,
) -> tuple[float, int, float, int]:
    """The work of `disagreement`. `system` is room for one environment, and the three `sums` start at 0."""
    count, size = totals.shape
    own, shared, within = sums[0], sums[1], sums[2]
    equations = free_intercepts = 0
    for e in range(count):
        for i in range(size + 1):
            for j in range(size):
                system[j, size + i] = system[size + i, j] = slopes[e, j, i] if i < size else totals[e, j]
            for j in range(size + 1):
                system[size + i, size + j] = 0
        for i in range(size):
            for j in range(size):
                system[i, j] = spreads[e, i, j]
        equations += sweep(system, size, rank_floor(system, size, rows), swept)
        for i in range(size + 1):
            for j in range(size + 1):
                own[i, j] = -system[size + i, size + j]
                shared[i, j] += own[i, j]
        free_intercepts += sweep(own, intercepts, rank_floor(own, size, rows), swept)
        for i in range(intercepts, size + 1):
            for j in range(intercepts, size + 1):
                within[i, j] += own[i, j]
    floor = rank_floor(shared, size, rows)
    shared_rank, within_rank = sweep(shared, size, floor, swept), sweep(within, size, floor, swept)
    return (
        shared[size, size],
        equations - shared_rank,
        within[size, size],
        equations - free_intercepts - within_rank,
    )
