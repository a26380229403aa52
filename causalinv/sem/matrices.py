"""Linear equations from matrices."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from causalinv._support.arrays import Floats, finite_array
from causalinv._support.errors import InputError, check_choice
from causalinv.sem.equations.expressions import Constant, Expression, Name, Noise, Sum
from causalinv.sem.equations.noise import Normal
from causalinv.sem.equations.parser import parse
from causalinv.sem.limits import MAX_VARIABLES, check_limit

# Each has mean 0 and sd 1.
STANDARD_NOISES = {
    "normal": "Normal(0, 1)",
    "uniform": "Uniform(-1, 1) * sqrt(3)",
    "laplace": "Laplace(0, 1) / sqrt(2)",
    "student": "StudentT(3) / sqrt(3)",
    "exponential": "Exponential(1) - 1",
    "lognormal": "(LogNormal(0, 1) / exp(1 / 2) - 1) / sqrt(exp(1) - 1)",
}


def equations_from_weights(
    weights: ArrayLike, sd: ArrayLike, mean: ArrayLike, noise: str, names: Sequence[str] | None
) -> dict[str, Expression]:
    """The equations of `SEM.from_weights`."""
    matrix = finite_array("weights", weights)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"The weights must be a square matrix, but have shape {matrix.shape}.")
    check_limit("The model", len(matrix), "variables", MAX_VARIABLES)
    nodes = _names(names, "x", len(matrix))
    sds, means = _per_variable(sd, "sd", len(nodes)), _per_variable(mean, "mean", len(nodes))
    terms = [Name(node) for node in nodes]
    return {
        node: with_noise(_weighted(terms, column), centre, spread, noise)
        for node, column, centre, spread in zip(
            nodes, np.ascontiguousarray(matrix.T), means, sds, strict=True
        )
    }


def with_noise(parents: Sum, mean: float, sd: float, noise: str) -> Expression:
    """Add noise of the given family, mean and sd to a sum of parents."""
    check_choice("noise", noise, STANDARD_NOISES)
    if sd < 0:
        raise InputError(f"An sd must not be negative, but one is {sd:g}.")
    if noise == "normal":
        return parents + Noise(Normal(), (Constant(mean), Constant(sd)), 0)
    total = Sum((*parents.arguments, parse(STANDARD_NOISES[noise])), (*parents.weights, sd))
    return total + mean if mean else total


def mixing_equations(
    matrix: ArrayLike, nodes: Sequence[str], names: Sequence[str] | None
) -> dict[str, Expression]:
    """The equations that `SEM.scramble` adds."""
    mixing = finite_array("matrix", matrix)
    if mixing.ndim != 2 or mixing.shape[1] != len(nodes):
        raise InputError(
            f"The matrix needs a column for each of {len(nodes)} variables, but has shape {mixing.shape}."
        )
    terms = [Name(node) for node in nodes]
    return {
        name: _weighted(terms, row) for name, row in zip(_names(names, "s", len(mixing)), mixing, strict=True)
    }


def _weighted(terms: Sequence[Expression], weights: Floats) -> Sum:
    present = np.flatnonzero(weights)
    return Sum(tuple(terms[i] for i in present.tolist()), tuple(weights[present].tolist()))


def _per_variable(values: ArrayLike, what: str, count: int) -> list[float]:
    array = finite_array(what, values)
    if array.shape not in ((), (count,)):
        raise InputError(f"The {what} must be one number or {count}, but has shape {array.shape}.")
    return np.broadcast_to(array, count).tolist()


def _names(names: Sequence[str] | None, prefix: str, count: int) -> list[str]:
    if names is None:
        return [f"{prefix}{i}" for i in range(count)]
    if len(names) != count or len(set(names)) != count:
        raise InputError(
            f"The matrix needs {count} different names, but has {len(set(names))} in {len(names)}."
        )
    return list(names)
