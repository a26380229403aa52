"""Polynomial featurizers and their exact expectations, with every step bounded in size."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from math import prod
from typing import Any

from causalinv._support.errors import InputError, quote
from causalinv.sem import SEM, joint_distribution
from causalinv.sem.equations.expressions import Call, Constant, Expression, Name, Sum
from causalinv.sem.equations.functions import as_rational
from causalinv.sem.equations.noise import Normal
from causalinv.sem.equations.printing import to_text
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.determinants import Polynomial, multiply
from theory_checks.model_checks.exact_inputs import second_moments

Moment = Callable[[tuple[int, ...]], Fraction]

_HIGHEST_DEGREE = 12


def as_polynomial(expression: Expression, ring: Any, names: Sequence[str], deadline: Deadline) -> Polynomial:
    """A simplified equation as a polynomial in `names`, which are the ring's generators."""

    def convert(node: Expression) -> Polynomial:
        factors: list[Polynomial] | None = None
        match node:
            case Constant(value):
                return ring(ring.domain(*Fraction(as_rational(value)).as_integer_ratio()))
            case Name(name):
                return ring.gens[names.index(name)]
            case Sum(terms, weights):
                return sum(
                    convert(Constant(w)) * convert(term) for term, w in zip(terms, weights, strict=True)
                )
            case Call("*", (left, right)):
                factors = [convert(left), convert(right)]
            case Call("**", (base, Constant(power))) if power in range(_HIGHEST_DEGREE + 1):
                factors = [convert(base)] * int(power)
        if factors is None or sum(map(_degree, factors)) > _HIGHEST_DEGREE:
            raise InputError(
                f"Features must be polynomials of degree at most {_HIGHEST_DEGREE}, "
                f"unlike {quote(to_text(node))}."
            )
        result = ring.one
        for factor in factors:
            result = multiply(result, factor, deadline)
        return result

    return convert(expression)


def moments_of(sem: SEM, nodes: Sequence[str], degree: int, deadline: Deadline) -> Moment:
    """E[Π node^power] for powers that sum to at most `degree`."""
    is_gaussian = all(
        isinstance(noise.family, Normal) for node in sem.nodes for noise in sem.mechanism(node).noises
    )
    if not sem.is_linear or (degree > 2 and not is_gaussian):
        try:
            joint = joint_distribution(sem, nodes, watch=deadline.check)
        except InputError as error:
            needs = "a linear model and linear features, a linear Gaussian model, or a discrete model"
            raise InputError(f"Exact expectations need {needs}. {error}") from None

        @cache
        def by_enumeration(powers: tuple[int, ...]) -> Fraction:
            deadline.check()
            return sum((mass * prod(map(pow, row, powers)) for row, mass in joint.items()), Fraction(0))

        return by_enumeration
    matrix = second_moments(sem, nodes, deadline)
    mean = matrix[0, 1:]

    @cache
    def by_stein(powers: tuple[int, ...]) -> Fraction:
        # E[x_i·g] = E[x_i]·E[g] + Σ_j Cov(x_i, x_j)·E[∂_j g]; up to degree 2 this holds for any noise.
        deadline.check()
        if not any(powers):
            return Fraction(1)
        i = next(i for i, power in enumerate(powers) if power)
        rest = _lowered(powers, i)
        slopes = (
            (matrix[i + 1, j + 1] - mean[i] * mean[j]) * k * by_stein(_lowered(rest, j))
            for j, k in enumerate(rest)
            if k
        )
        return mean[i] * by_stein(rest) + sum(slopes)

    return by_stein


def expectation(polynomial: Polynomial, moment: Moment, ring: Any) -> Polynomial:
    """Average out the later generators, which are random, and leave a polynomial in those of `ring`."""
    terms: dict[tuple[int, ...], Any] = {}
    for powers, coefficient in polynomial.items():
        kept, value = powers[: ring.ngens], moment(powers[ring.ngens :])
        terms[kept] = terms.get(kept, 0) + coefficient * ring.domain(*value.as_integer_ratio())
    return ring.from_dict(terms)


def _degree(polynomial: Polynomial) -> int:
    return max(map(sum, polynomial), default=0)


def _lowered(powers: tuple[int, ...], position: int) -> tuple[int, ...]:
    return (*powers[:position], powers[position] - 1, *powers[position + 1 :])
