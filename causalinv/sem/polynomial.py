"""Exact moments of any order, for models whose equations are polynomials in their parents and noises."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import comb, factorial, prod
from typing import Any

import sympy

from causalinv._support.errors import InputError, quote
from causalinv.sem.discrete import Watch, carry_on
from causalinv.sem.equations.expressions import Call, Constant, Expression, Name, Noise, Sum
from causalinv.sem.equations.functions import as_rational
from causalinv.sem.equations.mechanism import blaming, equation_of
from causalinv.sem.equations.printing import to_text
from causalinv.sem.model import SEM

# An element of a sympy polynomial ring over the rationals.
Polynomial = Any

HIGHEST_POWER = 12
_HIGHEST_MOMENT = 200
_MOST_TERM_PAIRS = 1_000_000


def as_polynomial(
    expression: Expression, ring: Any, generators: Mapping[Expression, Polynomial], watch: Watch = carry_on
) -> Polynomial:
    """A simplified expression as a polynomial, in which the names and draws of `generators` are unknowns."""

    def convert(node: Expression) -> Polynomial:
        match node:
            case Constant(value):
                return ring(ring.domain(*Fraction(as_rational(value)).as_integer_ratio()))
            case Name() | Noise():
                return generators[node]
            case Sum(terms, weights):
                return sum(convert(Constant(w)) * convert(t) for t, w in zip(terms, weights, strict=True))
            case Call("*", (left, right)):
                return _product([convert(left), convert(right)], ring, watch)
            case Call("**", (base, Constant(power))) if power in range(HIGHEST_POWER + 1):
                return _product([convert(base)] * int(power), ring, watch)
        raise InputError(f"{quote(to_text(node))} is no polynomial with powers up to {HIGHEST_POWER}.")

    return convert(expression)


class PolynomialMoments:
    """Call it with {variable: power} for E[Π variable^power], as a fraction.

    The last variable in causal order is averaged out given its parents, which leaves a polynomial in earlier
    variables. An irrational constant is rounded to a float's precision.
    """

    def __init__(self, model: SEM, watch: Watch = carry_on) -> None:
        model.require_numbers()
        self._model, self._watch = model, watch
        self._position = {node: position for position, node in enumerate(model.order)}
        self._conditional: dict[tuple[str, int], dict[tuple[int, ...], Fraction]] = {}
        self._known: dict[frozenset[tuple[str, int]], Fraction] = {frozenset(): Fraction(1)}

    def __call__(self, powers: Mapping[str, int]) -> Fraction:
        key = frozenset((node, power) for node, power in powers.items() if power)
        if key not in self._known:
            self._watch()
            rest = dict(key)
            last = max(rest, key=self._position.__getitem__)
            parents, total = self._model.parents(last), Fraction(0)
            for added, weight in self._given_parents(last, rest.pop(last)).items():
                raised = {name: rest.get(name, 0) + k for name, k in zip(parents, added, strict=True)}
                total += weight * self(rest | raised)
            self._known[key] = total
        return self._known[key]

    def _given_parents(self, node: str, power: int) -> dict[tuple[int, ...], Fraction]:
        """E[node^power | parents], as the weight of each product of the parents' powers."""
        if (node, power) not in self._conditional:
            with blaming(equation_of(node)):
                if power > _HIGHEST_MOMENT:
                    raise InputError(f"a moment of order {power:,} is past the limit of {_HIGHEST_MOMENT}.")
                mean, count = self._averaged(node, power), len(self._model.parents(node))
            self._conditional[node, power] = {
                powers[:count]: Fraction(int(c.numerator), int(c.denominator)) for powers, c in mean.items()
            }
        return self._conditional[node, power]

    def _averaged(self, node: str, power: int) -> Polynomial:
        equation = self._model.mechanism(node).simplified
        # A draw is averaged out before those in its own arguments.
        draws = sorted({p for p in equation.walk() if isinstance(p, Noise)}, key=lambda draw: -draw.depth())
        unknowns = [*map(Name, self._model.parents(node)), *draws]
        ring = sympy.ring([f"u{i}" for i in range(len(unknowns) + 1)], sympy.QQ)[0]
        generators = dict(zip(unknowns, ring.gens, strict=False))
        result = _product([as_polynomial(equation, ring, generators, self._watch)] * power, ring, self._watch)
        for draw in draws:
            arguments = [as_polynomial(part, ring, generators, self._watch) for part in draw.arguments]
            unknown, total = generators[draw], ring.zero
            for k in {powers[unknowns.index(draw)] for powers in result}:
                moment = ring(_noise_moment(draw, arguments, k)) if k else ring.one
                total += _product([result.coeff_wrt(unknown, k), moment], ring, self._watch)
            result = total
        return result


def _noise_moment(draw: Noise, arguments: Sequence[Polynomial], k: int) -> Polynomial:
    """E[draw^k] for k ≥ 1, as a polynomial in the draw's arguments."""
    match draw.family.name, arguments:
        case "Normal", (centre, spread):
            standard = [prod(range(j - 1, 0, -2)) * (j % 2 == 0) for j in range(k + 1)]
        case "Laplace", (centre, spread):
            standard = [factorial(j) * (j % 2 == 0) for j in range(k + 1)]
        case "Uniform", (centre, high):
            spread, standard = high - centre, [sympy.QQ(1, j + 1) for j in range(k + 1)]
        case "Exponential", (scale,):
            return scale**k * factorial(k)
        case "Bernoulli", (chance,):
            return chance
        case "Categorical", chances:
            return sum(chance * value**k for value, chance in enumerate(chances))
        case _:
            raise InputError(f"the higher moments of {draw.family.name} noise are not worked out.")
    return sum(
        (centre ** (k - j) if j < k else 1) * (spread**j if j else 1) * (comb(k, j) * moment)
        for j, moment in enumerate(standard)
    )


def _product(factors: Sequence[Polynomial], ring: Any, watch: Watch) -> Polynomial:
    result = ring.one
    for factor in factors:
        watch()
        if len(result) * len(factor) > _MOST_TERM_PAIRS:
            raise InputError("the polynomial has too many terms to multiply out.")
        result *= factor
    return result
