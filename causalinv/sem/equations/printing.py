"""A tree back to equation text."""

from fractions import Fraction

from causalinv.sem.equations.expressions import (
    ONE,
    Call,
    Constant,
    Expression,
    Name,
    Noise,
    Number,
    PythonCall,
    Sum,
)
from causalinv.sem.equations.functions import as_exact, is_symbolic
from causalinv.sem.equations.parser import (
    ATOM,
    COMPARISON,
    CONDITION,
    KEYWORDS,
    PLAIN_NAME,
    PRECEDENCE,
    PRODUCT,
    SIGN,
    SUM,
)


def to_text(expression: Expression, weakest: int = CONDITION) -> str:
    """Write an expression, in brackets if it binds less tightly than `weakest`."""
    text, precedence = _write(expression)
    return text if precedence >= weakest else f"({text})"


def _write(expression: Expression) -> tuple[str, int]:
    match expression:
        case Constant(value):
            return _write_number(value)
        case Name(name):
            return (name if PLAIN_NAME.fullmatch(name) and name not in KEYWORDS else f"`{name}`"), ATOM
        case Sum(terms, weights):
            text = " ".join(map(_write_term, terms, weights)) or "+ 0"
            return ("-" if text[0] == "-" else "") + text[2:], SUM if len(terms) > 1 else PRODUCT
        case Call("if", (test, then, otherwise)):
            parts = to_text(then, COMPARISON), to_text(test, COMPARISON), to_text(otherwise)
            return "{} if {} else {}".format(*parts), CONDITION
        case Call(operator, (left, right)) if operator in PRECEDENCE:
            level = PRECEDENCE[operator]
            chains = operator in ("*", "/", "xor")
            sides = to_text(left, level + (not chains)), to_text(right, level + 1)
            return (operator if operator == "**" else f" {operator} ").join(sides), level
        case Call(name):
            return _write_call(name, expression)
        case Noise(family):
            return _write_call(family.name, expression)
        case PythonCall(function):
            return _write_call(getattr(function, "__name__", "function"), expression)
    raise TypeError(expression)


def _write_call(name: str, expression: Expression) -> tuple[str, int]:
    return f"{name}({', '.join(map(to_text, expression.arguments))})", ATOM


def _write_term(term: Expression, weight: Number) -> str:
    """One term of a sum, after its sign."""
    if isinstance(term, Constant):
        term, weight = ONE, weight * term.value
    sign, size = ("- ", -weight) if not is_symbolic(weight) and weight < 0 else ("+ ", weight)
    factor = to_text(Constant(size), PRODUCT)
    if term == ONE:
        return sign + factor
    return sign + (to_text(term, PRODUCT) if size == 1 else f"{factor} * {to_text(term, SIGN)}")


def _write_number(value: Number) -> tuple[str, int]:
    if is_symbolic(value):
        return str(value), ATOM if value.is_Symbol else CONDITION
    if isinstance(value, int | Fraction) and as_exact(float(value)) != value:
        return str(value), PRODUCT
    return repr(float(value)).removesuffix(".0"), SIGN if value < 0 else ATOM
