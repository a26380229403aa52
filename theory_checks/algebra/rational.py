"""Exact linear algebra on NumPy arrays of Python integers and fractions."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalinv._support.arrays import Floats

Rationals = NDArray[Any]

# Below 2²³, a sum of 64 products is still an exact float, so elimination can use BLAS.
PRIME = 8_388_593
_BLOCK = 64


def as_fraction(number: Any) -> Fraction:
    """A rational number of SymPy's, NumPy's or Python's, as a fraction of Python integers."""
    return Fraction(int(number.numerator), int(number.denominator))


def fractions(values: Any) -> Rationals:
    """Integers or floats as fractions of exactly the same value."""
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(values).astype(object))


def nearest_fractions(values: Any, largest_denominator: int) -> Rationals:
    """Round each number to a fraction with a small denominator."""
    return np.frompyfunc(lambda value: value.limit_denominator(largest_denominator), 1, 1)(fractions(values))


def common_denominator(values: Rationals) -> tuple[Rationals, int]:
    """Integers, and the one denominator that turns them into `values`."""
    denominator = math.lcm(*(value.denominator for value in values.flat))
    scale = np.frompyfunc(lambda value: value.numerator * (denominator // value.denominator), 1, 1)
    return scale(values), denominator


def whole_rows(values: Rationals) -> Rationals:
    """Multiply each ``values[i]`` by what makes it integer."""
    return np.array([common_denominator(row)[0] for row in values], dtype=object).reshape(values.shape)


def echelon(matrix: Rationals) -> tuple[Rationals, list[int]]:
    """The non-zero rows of the reduced row echelon form, and the columns of their leading ones."""
    rows, previous = whole_rows(matrix), 1
    pivots: list[int] = []
    for column in range(rows.shape[1]):
        rank = len(pivots)
        if not len(below := np.flatnonzero(rows[rank:, column])):
            continue
        rows[[rank, rank + below[0]]] = rows[[rank + below[0], rank]]
        lead = rows[rank].copy()
        # Bareiss's division is exact, and keeps the integers as small as the minors.
        rows = (rows * lead[column] - np.outer(rows[:, column], lead)) // previous
        rows[rank], previous = lead, lead[column]
        pivots.append(column)
    return rows[: len(pivots)] * Fraction(1, previous), pivots


def rank(matrix: Rationals) -> int:
    """The exact rank."""
    lower_bound = len(independent_modulo_prime(residues(whole_rows(matrix))))
    return lower_bound if lower_bound == min(matrix.shape) else len(echelon(matrix)[1])


def independent_rows(matrix: Rationals) -> list[int]:
    """The positions of the first rows that span all the others."""
    return list(range(len(matrix))) if rank(matrix) == len(matrix) else echelon(matrix.T)[1]


def nonzero_solution(matrix: Rationals, target: Rationals) -> Rationals | None:
    """Some x ≠ 0 with ``matrix @ x == target``, or None if there is none."""
    basis = kernel(np.column_stack([matrix, -target]))
    # If there is a solution, the last column is (x, 1). The others are the (x, 0) with matrix @ x == 0.
    if not basis[-1].any():
        return None
    return next((x for x in basis[:-1, [-1, 0]].T if x.any()), None)


def kernel(matrix: Rationals) -> Rationals:
    """Columns that span the x with ``matrix @ x == 0``."""
    rows, pivots = echelon(matrix)
    basis = fractions(np.eye(matrix.shape[1], dtype=int))
    basis[pivots] -= rows
    return np.delete(basis, pivots, axis=1)


def least_squares(gram: Rationals, cross: Rationals) -> Rationals:
    """A solution of the normal equations gram · v = cross, which always have one."""
    return kernel(np.column_stack([gram, -cross]))[:-1, -1]


def residues(integers: Rationals) -> Floats:
    """Integers modulo `PRIME`, as floats."""
    return (integers % PRIME).astype(float)


def independent_modulo_prime(rows: Floats) -> list[int]:
    """The first rows of `residues` that span the others. They are independent over the rationals too."""
    found: list[int] = []
    for start in range(0, len(rows), _BLOCK):
        head, kept, pivots = _echelon_modulo_prime(rows[:_BLOCK].copy())
        rest = np.delete(rows[_BLOCK:], pivots, axis=1)
        rest -= rows[_BLOCK:, pivots] @ np.delete(head, pivots, axis=1)
        rows = _reduce(rest)
        found += [start + position for position in kept]
        if not rows.size:
            break
    return found


def _echelon_modulo_prime(rows: Floats) -> tuple[Floats, list[int], list[int]]:
    kept, pivots = [], []
    for position, row in enumerate(rows):
        # The other rows are left unreduced until their turn: 64 updates cannot overflow them.
        if not len(nonzero := np.flatnonzero(_reduce(row))):
            continue
        lead = _reduce(row * pow(int(row[nonzero[0]]), -1, PRIME))
        rows -= np.outer(_reduce(rows[:, nonzero[0]].copy()), lead)
        rows[position] = lead
        kept.append(position)
        pivots.append(int(nonzero[0]))
    return _reduce(rows[kept]), kept, pivots


def _reduce(values: Floats) -> Floats:
    values -= PRIME * np.rint(values / PRIME)
    return values
