"""The operators and functions of equations, on arrays, on fractions and on symbols."""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from numbers import Rational
from typing import Any, NamedTuple

import numpy as np

from causalinv._support.errors import InputError
from causalinv.sem.equations.expressions import Number

# A fraction that outgrows this is rounded to a float, so that no arithmetic can take long.
_MAX_BITS = 4096


class Function(NamedTuple):
    """`arity` is None for two or more. `symbolic` takes the sympy module first."""

    arity: int | None
    floats: Callable[..., Any]
    symbolic: Callable[..., Any]
    rational: Callable[..., Any] | None = None


def _xor(*bits: Any) -> Any:
    if not all(np.all((bit == 0) | (bit == 1)) for bit in bits):
        raise InputError("xor takes only the values 0 and 1.")
    return sum(bits) % 2


def _rational_power(base: Fraction, exponent: Fraction) -> Fraction | None:
    is_small = exponent.denominator == 1 and abs(exponent) * _bits(base) <= _MAX_BITS
    return base ** int(exponent) if is_small else None


def _symbolic_power(sympy: Any, base: Any, exponent: Any) -> Any:
    # To simplify a power p/q, sympy raises the base's prime factors to powers as high as p.
    is_huge = base.is_number and exponent.is_number and max(abs(exponent), getattr(exponent, "q", 1)) > 100
    return (base.evalf(20) if is_huge else base) ** exponent


def _operator(apply: Callable[[Any, Any], Any]) -> Function:
    return Function(2, apply, lambda sympy, a, b: apply(a, b), apply)


def _comparison(symbol: str, holds: Callable[[Any, Any], Any]) -> Function:
    def indicator(a: Any, b: Any) -> Any:
        return np.where(np.isnan(a) | np.isnan(b), np.nan, holds(a, b))

    return Function(2, indicator, lambda sympy, a, b: _either(sympy, sympy.Rel(a, b, symbol), 1, 0), holds)


def _either(sympy: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    return sympy.Piecewise((then, condition), (otherwise, True))


def _in_sympy(name: str) -> Callable[..., Any]:
    return lambda sympy, *values: getattr(sympy, name)(*values)


COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}

FUNCTIONS: dict[str, Function] = {
    "*": _operator(operator.mul),
    "/": _operator(operator.truediv),
    "**": Function(2, np.power, _symbolic_power, _rational_power),
    **{symbol: _comparison(symbol, holds) for symbol, holds in COMPARISONS.items()},
    "if": Function(
        3,
        lambda test, a, b: np.where(np.isnan(test), np.nan, np.where(test, a, b)),
        lambda sympy, test, a, b: _either(sympy, sympy.Ne(test, 0), a, b),
        lambda test, a, b: a if test else b,
    ),
    **{
        name: Function(1, getattr(np, name), _in_sympy(name))
        for name in ("sin", "cos", "tan", "tanh", "exp", "log", "sqrt")
    },
    "pi": Function(0, lambda: math.pi, lambda sympy: sympy.pi),
    "sigmoid": Function(1, lambda x: 1 / (1 + np.exp(-x)), lambda sympy, x: 1 / (1 + sympy.exp(-x))),
    "abs": Function(1, np.abs, _in_sympy("Abs"), abs),
    "sign": Function(1, np.sign, _in_sympy("sign"), lambda x: (x > 0) - (x < 0)),
    "floor": Function(1, np.floor, _in_sympy("floor"), math.floor),
    "mod": Function(2, np.mod, _in_sympy("Mod"), operator.mod),
    "relu": Function(1, lambda x: np.maximum(x, 0), lambda sympy, x: sympy.Max(x, 0), lambda x: max(x, 0)),
    "min": Function(None, lambda *values: reduce(np.minimum, values), _in_sympy("Min"), min),
    "max": Function(None, lambda *values: reduce(np.maximum, values), _in_sympy("Max"), max),
    "xor": Function(None, _xor, lambda sympy, *bits: sympy.Mod(sum(bits), 2), _xor),
}


def is_symbolic(value: object) -> bool:
    return hasattr(value, "free_symbols")


def has_symbols(value: object) -> bool:
    return bool(getattr(value, "free_symbols", ()))


def as_exact(value: Number) -> Number:
    """A float as the decimal that it prints as, so that 0.1 is 1/10. Other numbers are exact already."""
    return Fraction(repr(float(value))) if isinstance(value, float) else value


def as_rational(value: Number) -> int | Fraction:
    """A constant as an int or a fraction. Only an irrational one is rounded."""
    exact: Any = value if isinstance(value, Rational) else as_exact(as_float(value))
    return int(exact) if exact.denominator == 1 else Fraction(exact.numerator, exact.denominator)


def as_float(value: Number) -> float:
    """A constant as a finite float, or an error that says it has none."""
    try:
        number = float(value)
    except (OverflowError, TypeError):
        number = math.inf
    if not math.isfinite(number):
        raise InputError("a number in it is too large or undefined.")
    return number


def apply_to_constants(name: str, values: Sequence[Number], *, keep_irrationals: bool = False) -> Number:
    """Apply a function exactly where that is cheap, and otherwise in floats or, if asked, in sympy."""
    function = FUNCTIONS[name]
    if not any(map(has_symbols, values)):
        with np.errstate(all="ignore"):
            rounded = as_float(function.floats(*(np.float64(as_float(value)) for value in values)))
        if function.rational and all(isinstance(value, int | Fraction) for value in values):
            result = function.rational(*map(Fraction, values))
            if result is not None:
                return Fraction(result) if _bits(Fraction(result)) <= _MAX_BITS else rounded
        if not keep_irrationals:
            return rounded
    import sympy

    result = sympy.sympify(function.symbolic(sympy, *map(sympy.sympify, values)))
    if result.is_Float:
        return as_float(result)
    return Fraction(result.p, result.q) if result.is_Rational else result


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())
