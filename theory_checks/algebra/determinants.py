"""Products, determinants and minors of polynomials, with every step bounded in size."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import Any

from theory_checks.algebra.deadline import Deadline, OutOfTime

# An element of a SymPy polynomial ring over the rationals.
Polynomial = Any
Matrix = Sequence[Sequence[Polynomial]]

_MOST_PRODUCTS = 50_000


def multiply(first: Polynomial, second: Polynomial, deadline: Deadline) -> Polynomial:
    """The product, or `OutOfTime` if it has too many terms to finish between two looks at the clock."""
    deadline.check()
    if len(first) * len(second) > _MOST_PRODUCTS:
        raise OutOfTime
    return first * second


def minors(matrix: Matrix, deadline: Deadline, size: int | None = None) -> list[Polynomial]:
    """Every minor of a `size`, by default the largest. They all vanish exactly where the rank is below it."""
    size = size or min(len(matrix), len(matrix[0]))

    @cache
    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Polynomial:
        deadline.check()
        first = matrix[rows[0]]
        if len(rows) == 1:
            return first[columns[0]]
        return sum(
            (-1) ** i * multiply(first[column], minor(rows[1:], columns[:i] + columns[i + 1 :]), deadline)
            for i, column in enumerate(columns)
        )

    return [
        minor(rows, columns)
        for rows in combinations(range(len(matrix)), size)
        for columns in combinations(range(len(matrix[0])), size)
    ]
