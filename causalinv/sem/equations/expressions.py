"""The tree that an equation is parsed into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.random import Generator

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError

# An int, Fraction or float; or a sympy expression, where a model has symbols.
Number = Any


class Expression:
    """A node of the tree. Arithmetic on nodes builds a larger tree."""

    arguments: tuple["Expression", ...]

    def __add__(self, other: "Expression | Number") -> "Expression":
        if isinstance(self, Sum):
            return Sum((*self.arguments, _lift(other)), (*self.weights, 1))
        return Sum((self, _lift(other)), (1, 1))

    def __sub__(self, other: "Expression | Number") -> "Expression":
        return Sum((self, _lift(other)), (1, -1))

    def __mul__(self, other: "Expression | Number") -> "Expression":
        return Call("*", (self, _lift(other)))

    def __truediv__(self, other: "Expression | Number") -> "Expression":
        return Call("/", (self, _lift(other)))

    def __pow__(self, other: "Expression | Number") -> "Expression":
        return Call("**", (self, _lift(other)))

    def map(self, change: Callable[["Expression"], "Expression"]) -> "Expression":
        """The same node over changed arguments."""
        if not self.arguments:
            return self
        return replace(self, arguments=tuple(map(change, self.arguments)))  # type: ignore[type-var]

    def walk(self) -> Iterator["Expression"]:
        """This node and all below it, left to right."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(node.arguments))

    def depth(self) -> int:
        level, depth = self.arguments, 0
        while level:
            level, depth = tuple(child for node in level for child in node.arguments), depth + 1
        return depth

    def names(self) -> tuple[str, ...]:
        """The variables and parameters that occur, in order of first mention."""
        return tuple(dict.fromkeys(node.name for node in self.walk() if isinstance(node, Name)))

    def constants(self) -> list[Number]:
        """The values of those arguments that are constants."""
        return [argument.value for argument in self.arguments if isinstance(argument, Constant)]

    def is_constant_call(self) -> bool:
        return all(isinstance(argument, Constant) for argument in self.arguments)

    def random_parts(self) -> list["Expression"]:
        return [
            node
            for node in self.walk()
            if isinstance(node, Noise) or (isinstance(node, PythonCall) and "rng" in node.supplied)
        ]


@dataclass(frozen=True)
class Constant(Expression):
    value: Number
    arguments = ()


@dataclass(frozen=True)
class Name(Expression):
    name: str
    arguments = ()


@dataclass(frozen=True)
class Sum(Expression):
    """Σ weight · argument."""

    arguments: tuple[Expression, ...]
    weights: tuple[Number, ...]


@dataclass(frozen=True)
class Call(Expression):
    """An operator or function from `FUNCTIONS`."""

    function: str
    arguments: tuple[Expression, ...]


Outcomes = dict[Number, Fraction]


class Family:
    """A kind of noise. Its arguments may be numbers, or arrays that depend on the parents."""

    # Each argument's name and default; None marks one that must be given.
    signature: tuple[tuple[str, int | None], ...] = ()
    # Whether the arguments are a centre and a spread.
    is_location_scale = False

    @property
    def name(self) -> str:
        return type(self).__name__

    def check(self, *values: Any) -> None:
        """Refuse arguments outside the family's range."""

    def fill(self, rng: Generator, out: Floats, *values: Any) -> None:
        """Draw into `out`. Where it can, a family uses the same random bits whatever its arguments."""
        raise NotImplementedError

    def mean(self, *arguments: Expression) -> Expression | None:
        """None if there is no mean."""
        return arguments[0]

    def variance(self, *arguments: Expression) -> Expression | None:
        """None if it is not finite."""
        raise NotImplementedError

    def outcomes(self, *values: Number) -> Outcomes | None:
        """Each value's probability, or None if there are infinitely many."""
        return {values[0]: Fraction(1)} if self.is_location_scale and values[1] == 0 else None

    def _require(self, holds: Any, rule: str, value: Any) -> None:
        if not np.all(holds):
            found = np.broadcast_to(value, np.shape(holds))[~np.asarray(holds)].flat[0]
            raise InputError(f"{self.name}'s {rule}, but is {found:.6g}.")


@dataclass(frozen=True)
class Noise(Expression):
    """A random draw. Draws in one equation are independent when their slots differ."""

    family: Family
    arguments: tuple[Expression, ...]
    slot: int | str


@dataclass(frozen=True)
class PythonCall(Expression):
    """The user's callable, given `arguments` by `keywords`, and ``rng`` or ``n`` if in `supplied`."""

    function: Callable[..., Any]
    keywords: tuple[str, ...]
    arguments: tuple[Expression, ...]
    supplied: tuple[str, ...]


ZERO, ONE = Constant(0), Constant(1)


def _lift(value: Expression | Number) -> Expression:
    return value if isinstance(value, Expression) else Constant(value)
