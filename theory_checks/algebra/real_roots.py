"""All real solutions of a small polynomial system with rational coefficients, by Gröbner bases."""

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy.polys.groebnertools import groebner
from sympy.polys.orderings import MonomialOrder, grevlex

from causalinv._support.arrays import Floats
from theory_checks.algebra.deadline import Deadline, OutOfTime
from theory_checks.algebra.rational import as_fraction, echelon

_MOST_COMPLEX_ROOTS = 32
_CALLS_BETWEEN_CHECKS = 256
_UNKNOWN = sympy.Dummy("t")


class Root(NamedTuple):
    """A real solution as floats, and as fractions if it is rational."""

    point: Floats
    exact: tuple[Fraction, ...] | None

    @property
    def coordinates(self) -> tuple[Any, ...]:
        """The fractions if there are any, and otherwise the floats."""
        return self.exact or tuple(self.point.tolist())


def real_roots(
    polynomials: Sequence[Any], symbols: Sequence[sympy.Symbol], deadline: Deadline
) -> list[Root] | None:
    """Every distinct real solution, or None if the complex solutions are infinitely many.

    Raises `OutOfTime` when the time runs out, or when there are too many solutions to isolate in it.
    """
    deadline.check()
    ring = sympy.ring(symbols, sympy.QQ, _WatchedOrder(deadline))[0]
    terms = (p if isinstance(p, dict) else sympy.Poly(p, *symbols).as_dict() for p in polynomials)
    basis = groebner([p for p in map(ring.from_dict, terms) if p], ring)
    if basis == [ring.one]:
        return []
    if not all(any(sum(p.LM) == p.LM[i] for p in basis) for i in range(ring.ngens)):
        return None
    for attempt in itertools.count(2):
        # Once no root is repeated, a linear form that tells them apart makes each coordinate a polynomial
        # in that form. Only finitely many values of `attempt` fail to.
        form = sum(attempt**i * symbol for i, symbol in enumerate(ring.gens))
        minimal, coordinates = _express(form, ring.gens, basis)
        if coordinates is not None and minimal.is_sqf:
            return list(_isolate(minimal, coordinates, deadline))
        if attempt == 2:
            basis = groebner(basis + [_without_repeats(symbol, basis) for symbol in ring.gens], ring)
    raise AssertionError


class _WatchedOrder(MonomialOrder):
    """The graded reverse lexicographic order. SymPy calls it all the time, so it can watch the clock."""

    is_global = True

    def __init__(self, deadline: Deadline) -> None:
        self._deadline, self._calls, self._key = deadline, itertools.count(), cache(grevlex)

    def __call__(self, monomial: tuple[int, ...]) -> Any:
        if next(self._calls) % _CALLS_BETWEEN_CHECKS == 0:
            self._deadline.check()
        return self._key(monomial)

    # SymPy caches rings by their order, and a ring must not inherit an old deadline.
    __eq__, __hash__ = object.__eq__, object.__hash__  # type: ignore[assignment]


def _express(
    form: Any, wanted: Sequence[Any], basis: list[Any]
) -> tuple[sympy.Poly, list[sympy.Poly] | None]:
    """The minimal polynomial of `form` modulo `basis`, and each of `wanted` as a polynomial in `form`."""
    monomials = _standard_monomials(basis)
    powers = [form.ring.one]
    for _ in monomials:
        powers.append((powers[-1] * form).rem(basis))
    columns = powers + [polynomial.rem(basis) for polynomial in wanted]
    matrix = [[as_fraction(column.get(monomial, 0)) for column in columns] for monomial in monomials]
    rows, pivots = echelon(np.array(matrix, dtype=object))
    degree = sum(pivot < len(powers) for pivot in pivots)
    minimal = sympy.Poly([1, *-rows[:degree, degree][::-1]], _UNKNOWN, domain=sympy.QQ)
    if degree < len(pivots):
        return minimal, None
    return minimal, [sympy.Poly([*row], _UNKNOWN, domain=sympy.QQ) for row in rows[::-1, len(powers) :].T]


def _standard_monomials(basis: list[Any]) -> list[tuple[int, ...]]:
    ring, leading = basis[0].ring, [polynomial.LM for polynomial in basis]
    found = [ring.zero_monom]
    for monomial in found:
        for symbol in ring.gens:
            larger = ring.monomial_mul(monomial, symbol.LM)
            if larger not in found and all(ring.monomial_div(larger, lead) is None for lead in leading):
                found.append(larger)
        if len(found) > _MOST_COMPLEX_ROOTS:
            raise OutOfTime
    return found


def _without_repeats(symbol: Any, basis: list[Any]) -> Any:
    coefficients = _express(symbol, [], basis)[0].sqf_part().all_coeffs()
    return sum(symbol**power * sympy.QQ.convert(value) for power, value in enumerate(coefficients[::-1]))


def _isolate(minimal: sympy.Poly, coordinates: list[sympy.Poly], deadline: Deadline) -> Iterator[Root]:
    for factor, _ in deadline.watch(minimal.factor_list()[1]):
        reduced = [[*map(as_fraction, coordinate.rem(factor).all_coeffs())] for coordinate in coordinates]
        if factor.degree() == 1:
            exact = tuple(coefficients[0] for coefficients in reduced)
            yield Root(np.array(exact, dtype=float), exact)
            continue
        for low, high in factor.intervals(sqf=True, fast=True):
            yield Root(_evaluate(reduced, factor, as_fraction(low), as_fraction(high), deadline), None)


def _evaluate(
    coordinates: list[list[Fraction]], factor: sympy.Poly, low: Fraction, high: Fraction, deadline: Deadline
) -> Floats:
    """Bisect around one irrational root until the coordinates are the same floats at both ends."""
    coefficients = [*map(int, factor.clear_denoms()[1].all_coeffs())]
    scale = low.denominator * high.denominator
    left, right = int(low * scale), int(high * scale)
    is_positive_below = _horner(coefficients, left, scale) > 0
    while True:
        deadline.check()
        for _ in range(64):
            middle, scale = left + right, 2 * scale
            is_below = (_horner(coefficients, middle, scale) > 0) == is_positive_below
            left, right = (middle, 2 * right) if is_below else (2 * left, middle)
        ends = [[_horner(terms, end, scale) for end in (left, right)] for terms in coordinates]
        if all(abs(first - second) * 10**17 <= abs(first) for first, second in ends):
            scales = [scale ** (len(terms) - 1) for terms in coordinates]
            return np.array([first / size for (first, _), size in zip(ends, scales, strict=True)], float)


def _horner(coefficients: Sequence[Any], numerator: int, denominator: int) -> Any:
    """A polynomial of degree n at a fraction, times the n-th power of the denominator."""
    value, power = 0, 1
    for coefficient in coefficients:
        value, power = value * numerator + coefficient * power, power * denominator
    return value
