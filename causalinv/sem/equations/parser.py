"""Equation text to a tree. The text is only ever parsed: nothing in it is executed."""

import re
from decimal import Decimal
from fractions import Fraction
from itertools import count

from causalinv._support.errors import InputError, quote, unknown
from causalinv.sem.equations.expressions import Call, Constant, Expression, Family, Name, Noise, Sum
from causalinv.sem.equations.functions import COMPARISONS, FUNCTIONS, as_float
from causalinv.sem.equations.noise import FAMILIES
from causalinv.sem.limits import MAX_EQUATION_DEPTH, MAX_EQUATION_LENGTH, check_limit

KEYWORDS = ("if", "else", "xor")
PLAIN_NAME = re.compile(r"[^\W\d]\w*")
# How tightly each operator binds.
CONDITION, COMPARISON, XOR, SUM, PRODUCT, SIGN, POWER, ATOM = range(8)
PRECEDENCE = {"if": CONDITION, "xor": XOR, "+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "**": POWER}
PRECEDENCE |= dict.fromkeys(COMPARISONS, COMPARISON)

_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_TOKEN = re.compile(rf"{_NUMBER.pattern}|{PLAIN_NAME.pattern}|`[^`]+`|\*\*|[<>=!]=|\S")
# Signs as they come when an equation is pasted from a paper or a word processor.
_TYPESET = {"−": "-", "–": "-", "×": "*", "·": "*", "⊕": "xor", "≤": "<=", "≥": ">="}
_HINTS = {
    "^": " Write ** for a power, or xor.",
    ",": " Decimals take a point.",
    "=": " Give only the right-hand side, and write == to compare.",
}
_END = ""


def parse(text: str) -> Expression:
    """Parse the right-hand side of an equation."""
    check_limit("it", len(text), "characters", MAX_EQUATION_LENGTH)
    return _Parser(text).parse()


def check_depth(depth: int) -> None:
    if depth > MAX_EQUATION_DEPTH:
        raise InputError(f"it is nested more than {MAX_EQUATION_DEPTH} deep, which is the limit.")


class _Parser:
    """Precedence climbing over a list of tokens."""

    def __init__(self, text: str) -> None:
        self.tokens = [_TYPESET.get(token, token) for token in _TOKEN.findall(text)] + [_END, _END]
        self.position = self.depth = 0
        self.slots = count()

    def parse(self) -> Expression:
        if self.peek() == _END:
            raise InputError("it is empty.")
        expression = self.expression()
        self.expect(_END)
        check_depth(expression.depth())
        return expression

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead]

    def take(self) -> str:
        self.position += 1
        return self.tokens[self.position - 1]

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self.position += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.surprise(quote(token) if token else "an operator")

    def surprise(self, wanted: str) -> InputError:
        token, before = self.peek(), " ".join(self.tokens[max(self.position - 4, 0) : self.position])
        place = f"after {quote(before)}" if before else "at its start"
        found = quote(token) if token else "its end"
        return InputError(f"expected {wanted} {place}, but found {found}.{_HINTS.get(token, '')}")

    def expression(self, weakest: int = CONDITION) -> Expression:
        check_depth(self.depth)
        self.depth += 1
        left = self.operand()
        while PRECEDENCE.get(self.peek(), -1) >= weakest:
            left = self.sum(left) if self.peek() in ("+", "-") else self.operation(left, self.take())
        self.depth -= 1
        return left

    def sum(self, first: Expression) -> Expression:
        # One flat node, so that a long sum is not a deep one.
        terms, signs = [first], [1]
        while self.peek() in ("+", "-"):
            signs.append(1 if self.take() == "+" else -1)
            terms.append(self.expression(PRODUCT))
        return Sum(tuple(terms), tuple(signs))

    def operation(self, left: Expression, operator: str) -> Expression:
        if operator == "if":
            test = self.expression(COMPARISON)
            self.expect("else")
            return Call("if", (test, left, self.expression()))
        right = self.expression(SIGN if operator == "**" else PRECEDENCE[operator] + 1)
        if operator in COMPARISONS and self.peek() in COMPARISONS:
            raise InputError("comparisons do not chain. Write (a < b) * (b < c).")
        return Call(operator, (left, right))

    def operand(self) -> Expression:
        token = self.peek()
        if token in ("+", "-"):
            return Sum(weights=(1 if self.take() == "+" else -1,), arguments=(self.expression(SIGN),))
        if self.accept("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if _NUMBER.fullmatch(token):
            return Constant(_number(self.take()))
        if PLAIN_NAME.fullmatch(token) and self.peek(1) == "(":
            return self.call(self.take())
        if len(token) > 2 and token[0] == "`":
            return Name(self.take()[1:-1])
        if PLAIN_NAME.fullmatch(token) and token not in KEYWORDS:
            return Name(self.take())
        raise self.surprise("a number, a name or '('")

    def call(self, name: str) -> Expression:
        known = [*FAMILIES, *(function for function in FUNCTIONS if function.isalpha() and function != "if")]
        if name not in known:
            raise unknown("function or noise", name, known)
        slot = next(self.slots) if name in FAMILIES else None
        arguments, named = self.arguments()
        if slot is not None:
            return Noise(FAMILIES[name], _bind(FAMILIES[name], arguments, named), slot)
        arity = FUNCTIONS[name].arity
        if named or (len(arguments) < 2 if arity is None else len(arguments) != arity):
            wanted = "2 or more" if arity is None else arity
            raise InputError(f"{name} takes {wanted} unnamed argument(s), but has {len(arguments)}.")
        return Call(name, tuple(arguments))

    def arguments(self) -> tuple[list[Expression], list[tuple[str, Expression]]]:
        arguments: list[Expression] = []
        named: list[tuple[str, Expression]] = []
        self.expect("(")
        while not self.accept(")"):
            if named or self.peek(1) == "=":
                keyword = self.take()
                self.expect("=")
                named.append((keyword, self.expression()))
            else:
                arguments.append(self.expression())
            if self.peek() != ")" and not self.accept(","):
                raise self.surprise("',' or ')'")
        return arguments, named


def _number(token: str) -> Fraction:
    # Going through a float first bounds the exponent, and with it the size of the fraction.
    rounded = as_float(token)
    return Fraction(Decimal(token)) if rounded and len(token) < 400 else Fraction(rounded)


def _bind(
    family: Family, arguments: list[Expression], named: list[tuple[str, Expression]]
) -> tuple[Expression, ...]:
    """A noise's arguments in order, with defaults filled in."""
    if not family.signature and arguments and not named:
        return tuple(arguments)
    rest = family.signature[len(arguments) :]
    given = {name: Constant(default) for name, default in rest if default is not None} | dict(named)
    is_complete = given.keys() == dict(rest).keys() and len(dict(named)) == len(named)
    if not family.signature or len(arguments) > len(family.signature) or not is_complete:
        usage = ", ".join(name for name, _ in family.signature) or "p0, p1, …"
        raise InputError(f"the arguments do not fit {family.name}({usage}).")
    return (*arguments, *(given[name] for name, _ in rest))
