"""Least squares in symbols, on the thesis's examples and in general."""

from typing import Any, NamedTuple

import sympy

from causalinv.sem import SEM, exact_moments

BETA, MU, C = sympy.symbols("beta mu c", real=True)


class SymbolicRisk(NamedTuple):
    """R(v) = v'Σv − 2v'c + E[Y²]."""

    second_moments: sympy.Matrix
    cross_moments: sympy.Matrix
    target_moment: Any

    @classmethod
    def of(cls, sem: SEM, **parameters: Any) -> "SymbolicRisk":
        """The risk of predicting Y from X1 and X2, with some parameters set to numbers or symbols."""
        products = exact_moments(sem.with_parameters(**parameters), ["X1", "X2", "Y"]).second_moments
        return cls(products[:2, :2], products[:2, 2], products[2, 2])

    @classmethod
    def general(cls, dimension: int) -> "SymbolicRisk":
        """A risk whose moments are all symbols."""
        sigma = sympy.Matrix(dimension, dimension, lambda i, j: sympy.Symbol(f"s{min(i, j)}{max(i, j)}"))
        return cls(sigma, symbols("c", dimension), sympy.Symbol("y"))

    def __call__(self, v: Any) -> Any:
        v = sympy.Matrix(v)
        return sympy.expand(v.dot(self.second_moments * v - 2 * self.cross_moments) + self.target_moment)

    def violation(self, phi: sympy.Matrix, w: Any) -> sympy.Matrix:
        """ΦΣΦ'w − Φc, by which w misses the normal equations."""
        return phi * (self.second_moments * phi.T * sympy.Matrix(w) - self.cross_moments)

    def best(self, phi: sympy.Matrix, ridge: Any = 0) -> sympy.Matrix:
        """The least-squares classifier on top of Φ."""
        gram = phi * self.second_moments * phi.T + ridge * sympy.eye(phi.rows)
        return (gram.adjugate() * phi * self.cross_moments / gram.det()).applyfunc(sympy.cancel)


def symbols(name: str, rows: int, columns: int = 1) -> sympy.Matrix:
    """A matrix of real symbols."""
    return sympy.Matrix(rows, columns, lambda i, j: sympy.Symbol(f"{name}{i}{j}", real=True))


def gradient(expression: Any, variables: sympy.Matrix) -> sympy.Matrix:
    """The column of partial derivatives."""
    return sympy.Matrix([expression]).jacobian(variables).T
