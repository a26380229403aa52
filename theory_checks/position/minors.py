"""An exact decision in small dimension, from the real roots of the minors of G(x)."""

from functools import cache
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from theory_checks.algebra.deadline import Deadline
from theory_checks.moment_input import AffineMaps
from theory_checks.position.confirmation import exact_witness
from theory_checks.position.result import Finding

_MOST_MINORS = 3000
_LARGEST_MINOR = 4


def decide_by_minors(maps: AffineMaps, degree: int, deadline: Deadline) -> Finding | None:
    """Decide the rank condition by Gröbner bases. None if that is too large, or the roots are not finite."""
    dimension, size = maps.dimension, maps.dimension - degree + 1
    if size > _LARGEST_MINOR or comb(len(maps.independent), size) * comb(dimension, size) > _MOST_MINORS:
        return None
    import sympy

    from theory_checks.algebra.real_roots import real_roots

    ring, *x, inverse = sympy.ring(sympy.symbols(f"x:{dimension}, inverse"), sympy.QQ)
    g = [
        [sum(a * b for a, b in zip([*x, ring.one], row, strict=True)) for row in block]
        for block in maps.spanning
    ]
    minors = _minors(g, size, deadline)
    is_cone = not maps.blocks[:, :, -1].any()
    is_settled = True
    # In turn, each coordinate is the first that is not zero.
    for first in range(dimension):
        chart = [*x[:first], x[first] * inverse - 1, *[x[first] - 1] * is_cone]
        roots = real_roots([*chart, *minors], ring.symbols, deadline)
        is_settled &= roots is not None
        for root in roots or []:
            if root.exact:
                return exact_witness(np.array(root.exact[:-1], dtype=object))
            method = "The witness is a real root of the minors of G(x), isolated exactly by a Gröbner basis."
            return Finding("fails", method, root.point[:-1])
    method = "Proved by Gröbner bases: the minors of G(x) have no common real root but perhaps x = 0."
    return Finding("holds", method) if is_settled else None


def _minors(matrix: list[list[Any]], size: int, deadline: Deadline) -> list[Any]:
    @cache
    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Any:
        deadline.check()
        if len(rows) == 1:
            return matrix[rows[0]][columns[0]]
        return sum(
            (-1) ** place * matrix[rows[0]][column] * minor(rows[1:], columns[:place] + columns[place + 1 :])
            for place, column in enumerate(columns)
        )

    return [
        minor(rows, columns)
        for rows in combinations(range(len(matrix)), size)
        for columns in combinations(range(len(matrix[0])), size)
    ]
