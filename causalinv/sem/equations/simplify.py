"""An equation's normal form: parameters filled in, constants folded, and linear terms collected."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from causalinv._support.errors import InputError
from causalinv.sem.equations.expressions import (
    ONE,
    ZERO,
    Call,
    Constant,
    Expression,
    Name,
    Noise,
    Number,
    Sum,
)
from causalinv.sem.equations.functions import apply_to_constants, as_exact, as_float, has_symbols

Terms = dict[Expression, Number]


def terms_of(expression: Expression) -> Terms:
    """A simplified expression as Σ weight · term, where the term `ONE` carries the constant."""
    if isinstance(expression, Sum):
        return dict(zip(expression.arguments, expression.weights, strict=True))
    if isinstance(expression, Constant):
        return {ONE: expression.value} if expression.value != 0 else {}
    return {expression: 1}


@dataclass(frozen=True)
class Simplifier:
    """Call it on an expression. With `exact`, floats become decimals and irrationals go to sympy."""

    substitutions: Mapping[str, Expression] = field(default_factory=dict)
    exact: bool = False

    def __call__(self, expression: Expression) -> Expression:
        match expression:
            case Name(name):
                return self(self.substitutions[name]) if name in self.substitutions else expression
            case Constant(value):
                return Constant(self._number(value))
            case Sum(terms, weights):
                return _combine(zip(map(self, terms), map(self._number, weights), strict=True))
            case Call("if", (test, then, otherwise)):
                # The branch not taken may be undefined, as in "1 / a if a != 0 else 0".
                test = self(test)
                if isinstance(test, Constant) and not has_symbols(test.value):
                    return self(then if test.value != 0 else otherwise)
                return self._call(Call("if", (test, self(then), self(otherwise))))
        match expression := expression.map(self):
            case Call():
                return self._call(expression)
            case Noise():
                return _noise(expression)
        return expression

    def _number(self, value: Number) -> Number:
        return as_exact(value) if self.exact else value

    def _call(self, call: Call) -> Expression:
        if call.is_constant_call():
            return Constant(self._apply(call.function, *call.constants()))
        match call.function, call.arguments:
            case ("*", (Constant(factor), term)) | ("*", (term, Constant(factor))):
                return _combine([(term, factor)])
            case "/", (term, Constant(divisor)):
                return _combine([(term, self._apply("/", 1, divisor))])
            case "**", (term, Constant(1)):
                return term
        return call

    def _apply(self, function: str, *values: Number) -> Number:
        if function == "/" and values[1] == 0:
            raise InputError("it divides by zero.")
        return self._number(apply_to_constants(function, values, keep_irrationals=self.exact))


def _combine(weighted: Iterable[tuple[Expression, Number]]) -> Expression:
    total: Terms = {}
    for expression, factor in weighted:
        for term, weight in terms_of(expression).items():
            total[term] = total.get(term, 0) + weight * factor
    total = {term: weight for term, weight in total.items() if weight != 0}
    for weight in total.values():
        if not has_symbols(weight):
            as_float(weight)
    if total.keys() <= {ONE}:
        return Constant(total.get(ONE, 0))
    if list(total.values()) == [1]:
        return next(iter(total))
    return Sum(tuple(total), tuple(total.values()))


def _noise(noise: Noise) -> Expression:
    """Check what can be checked before sampling, and move a centre out, since Normal(X, 1) is linear."""
    if noise.family.is_location_scale and noise.arguments[0] != ZERO:
        centre, spread = noise.arguments
        return _combine([(centre, 1), (_noise(replace(noise, arguments=(ZERO, spread))), 1)])
    if noise.is_constant_call() and not any(map(has_symbols, values := noise.constants())):
        noise.family.check(*(np.float64(as_float(value)) for value in values))
    return noise
