"""One variable's equation: as the user wrote it, and split into its linear and other parts."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from numbers import Rational, Real
from typing import Any, NamedTuple

import numpy as np

from causalinv._support.errors import InputError, quote, unknown
from causalinv.sem.equations.expressions import (
    ONE,
    ZERO,
    Call,
    Constant,
    Expression,
    Name,
    Noise,
    Number,
    PythonCall,
    Sum,
)
from causalinv.sem.equations.functions import as_exact, as_float, as_rational, has_symbols, is_symbolic
from causalinv.sem.equations.noise import Normal, ScipyNoise, as_scipy_noise
from causalinv.sem.equations.parser import check_depth, parse
from causalinv.sem.equations.simplify import Simplifier, Terms, terms_of


class LinearFloats(NamedTuple):
    """A mechanism's linear part, ready for sampling. Each noise comes with its arguments and its weight."""

    intercept: float
    weights: dict[str, float]
    noises: list[tuple[Noise, list[float], float]]


@dataclass(frozen=True)
class Mechanism:
    """intercept + Σ weight · parent + Σ weight · noise + Σ weight · any other term.

    `noises` holds the draws whose law does not depend on the parents. A name whose weight is zero
    is not a parent.
    """

    source: Expression
    simplified: Expression
    intercept: Number
    weights: dict[str, Number]
    noises: dict[Noise, Number]
    others: Terms

    @classmethod
    def build(cls, source: Expression, parameters: Mapping[str, Any], *, exact: bool = False) -> "Mechanism":
        values = {
            name: _parameter_node(name, parameters[name]) for name in source.names() if name in parameters
        }
        simplified = Simplifier(values, exact)(source)
        terms = terms_of(simplified)
        intercept = terms.pop(ONE, 0)
        weights, noises, others = {}, {}, {}
        for term, weight in terms.items():
            if isinstance(term, Name):
                weights[term.name] = weight
            elif isinstance(term, Noise) and term.is_constant_call():
                noises[term] = weight
            else:
                others[term] = weight
        return cls(source, simplified, intercept, weights, noises, others)

    @cached_property
    def parents(self) -> tuple[str, ...]:
        return self.simplified.names() if self.others else tuple(self.weights)

    @cached_property
    def mentions(self) -> frozenset[str]:
        return frozenset(self.source.names())

    @cached_property
    def has_symbols(self) -> bool:
        constants = (node.value for node in self.simplified.walk() if isinstance(node, Constant))
        sums = (node.weights for node in self.simplified.walk() if isinstance(node, Sum))
        return any(map(has_symbols, chain(constants, *sums)))

    @cached_property
    def floats(self) -> LinearFloats:
        noises = [
            (noise, list(map(float, noise.constants())), float(weight))
            for noise, weight in self.noises.items()
        ]
        weights = {parent: float(weight) for parent, weight in self.weights.items()}
        return LinearFloats(float(self.intercept), weights, noises)

    @cached_property
    def float_moments(self) -> tuple[float, float]:
        mean, variance = self.additive_moments()
        return as_float(mean), as_float(variance)

    def additive_moments(self, *, exact: bool = False) -> tuple[Number, Number]:
        """The mean and the variance of the intercept and noises together."""
        mean, variance, simplify = self.intercept, 0, Simplifier(exact=exact)
        for noise, weight in self.noises.items():
            centre, spread = noise.family.mean(*noise.arguments), noise.family.variance(*noise.arguments)
            if centre is None or spread is None:
                raise InputError(f"its {noise.family.name} noise has no finite variance.")
            mean += weight * terms_of(simplify(centre)).get(ONE, 0)
            variance += weight * weight * terms_of(simplify(spread)).get(ONE, 0)
        return mean, variance


@contextmanager
def blaming(subject: str) -> Iterator[None]:
    """Say in which equation, parameter or environment an input error arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {subject}: {error}") from None


def equation_of(node: str) -> str:
    return f"the equation of {quote(node)}"


def as_expression(equation: Any, known: Collection[str]) -> Expression:
    """Read an equation given as text, a number, a callable or a scipy distribution."""
    if isinstance(equation, Expression):
        check_depth(equation.depth())
        expression = equation
    elif isinstance(equation, str):
        expression = parse(equation)
    elif (family := as_scipy_noise(equation)) is not None:
        expression = Noise(family, (), 0)
    elif callable(equation) and not is_symbolic(equation):
        expression = _python_call(equation, known)
    else:
        expression = Constant(as_number(equation))
    for name in expression.names():
        if name not in known:
            if name != "pi":
                raise unknown("name", name, known)
            expression = _with_pi(expression)
    return expression


def as_number(value: Any) -> Number:
    """Check a finite number. Text such as "1/3" is worked out, and a sympy expression is kept."""
    if isinstance(value, str):
        folded = Simplifier()(as_expression(value, ()))
        value = folded.value if isinstance(folded, Constant) else value
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    if has_symbols(value):
        return value
    if not isinstance(value, Real) and not is_symbolic(value):
        raise InputError(f"expected a number, but found {quote(value)}.")
    as_float(value)
    if isinstance(value, Rational):
        return as_rational(value)
    # sympy's Float is a Real, and must not be kept: it is unequal to the integer of the same value, even 0.
    return float(value) if isinstance(value, Real) else value


def as_parameter(value: Any) -> Any:
    return value if as_scipy_noise(value) else as_number(value)


def scale_noise(source: Expression, factor: Number, parameters: Mapping[str, Any]) -> Expression:
    """Stretch every noise term about its own mean."""
    if not has_symbols(factor) and factor < 0:
        raise InputError(f"a scale must not be negative, but is {float(factor):g}.")

    def stretch(node: Expression) -> Expression:
        if isinstance(node, PythonCall) and "rng" in node.supplied:
            raise InputError("noise drawn from rng cannot be scaled. Give the callable an argument 'noise'.")
        noise = _parameter_node(node.name, parameters.get(node.name)) if isinstance(node, Name) else node
        if not isinstance(noise, Noise):
            return node.map(stretch)
        if noise.family.is_location_scale:
            centre, spread = noise.arguments
            wider = spread * factor
            if isinstance(spread, Constant):
                wider = Constant(as_exact(spread.value) * as_exact(factor))
            return replace(noise, arguments=(stretch(centre), wider))
        mean = noise.family.mean(*noise.arguments) or ZERO
        return node * factor if mean == ZERO else (node - mean) * factor + mean

    if not Mechanism.build(source, parameters).simplified.random_parts():
        raise InputError("it has no noise to scale.")
    return stretch(source)


def _parameter_node(name: str, value: Any) -> Expression:
    return Noise(ScipyNoise(value), (), name) if hasattr(value, "support") else Constant(as_exact(value))


def _with_pi(expression: Expression) -> Expression:
    return Call("pi", ()) if expression == Name("pi") else expression.map(_with_pi)


def _python_call(function: Callable[..., Any], known: Collection[str]) -> PythonCall:
    try:
        wanted = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        wanted = None
    if wanted is None or any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in wanted):
        raise InputError("a callable must name each parent as an argument, as in lambda X1, noise: ….")
    arguments: dict[str, Expression] = {}
    supplied = []
    for parameter in wanted:
        name = parameter.name
        if name in ("rng", "n") and name not in known:
            supplied.append(name)
        elif name == "noise" and name not in known:
            arguments[name] = Noise(Normal(), (ZERO, ONE), 0)
        elif name in known or parameter.default is parameter.empty:
            arguments[name] = Name(name)
    return PythonCall(function, tuple(arguments), tuple(arguments.values()), tuple(supplied))
