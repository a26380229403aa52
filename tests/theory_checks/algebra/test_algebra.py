from fractions import Fraction

import numpy as np
import pytest
import sympy

from theory_checks.algebra import rational
from theory_checks.algebra.deadline import Deadline, OutOfTime
from theory_checks.algebra.real_roots import real_roots

X, Y = sympy.symbols("x y")


@pytest.mark.parametrize("seed", range(5))
def test_the_echelon_form_is_sympys(seed):
    rng = np.random.default_rng(seed)
    matrix = rational.fractions(rng.integers(-1, 2, (5, 3)) @ rng.integers(-2, 3, (3, 6))) / 7
    expected, pivots = sympy.Matrix(matrix).rref()
    rows, found = rational.echelon(matrix)
    assert (found, rational.rank(matrix)) == (list(pivots), len(pivots))
    assert sympy.Matrix(rows) == expected[: len(pivots), :]


def test_the_rank_modulo_a_prime_across_several_blocks():
    rng = np.random.default_rng(0)
    left, right = (rng.integers(rational.PRIME, size=shape) for shape in ((300, 170), (170, 220)))
    assert rational.independent_modulo_prime(rational.residues(left @ right)) == [*range(170)]


def test_a_multiple_of_the_prime_does_not_lower_the_exact_rank():
    assert rational.rank(rational.fractions([[rational.PRIME, 0], [0, 1]])) == 2


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        ([X**2 - 2, Y - X**3], [(-(2**0.5), -(8**0.5)), (2**0.5, 8**0.5)]),
        ([X**2 + 1, Y], []),
        ([X, X - 1], []),
        ([X**2, X * Y, Y**2], [(0, 0)]),
        ([X * (X - 2), Y * (Y - 1)], [(0, 0), (0, 1), (2, 0), (2, 1)]),
    ],
)
def test_real_roots_are_distinct_and_real(system, expected):
    roots = real_roots(system, [X, Y], Deadline(5))
    assert sorted(tuple(root.point) for root in roots) == [pytest.approx(point, 1e-15) for point in expected]


def test_rational_roots_are_exact_and_curves_are_not_listed():
    assert real_roots([3 * X - 1, Y - X**2], [X, Y], Deadline(5))[0].exact == (Fraction(1, 3), Fraction(1, 9))
    assert real_roots([X * Y - 1], [X, Y], Deadline(5)) is None


def test_a_hard_groebner_basis_stops_at_its_deadline():
    v = sympy.symbols("v:7")
    cyclic = [sum(sympy.prod((2 * v)[i : i + size]) for i in range(7)) for size in range(1, 7)]
    with pytest.raises(OutOfTime):
        real_roots([*cyclic, sympy.prod(v) - 1], v, Deadline(0.1))
