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


def minors(matrix: Matrix, size: int, deadline: Deadline) -> list[Polynomial]:
    """Every size × size minor. They all vanish exactly where the rank is below `size`."""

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


def largest_minors(matrix: Matrix, deadline: Deadline) -> list[Polynomial]:
    """The polynomials that all vanish exactly where a matrix lacks full rank."""
    return minors(matrix, min(len(matrix), len(matrix[0])), deadline)


def determinant(matrix: Matrix, deadline: Deadline) -> Polynomial:
    """The determinant of a square matrix."""
    return minors(matrix, len(matrix), deadline)[0]
