"""A linear model's moments in rationals or symbols."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from causalinv.sem.equations.expressions import Number
from causalinv.sem.equations.functions import as_rational
from causalinv.sem.equations.mechanism import Mechanism, blaming, equation_of
from causalinv.sem.model import SEM


@dataclass(frozen=True)
class ExactMoments:
    """The mean (a column) and the covariance of `nodes`, as sympy matrices."""

    nodes: tuple[str, ...]
    mean: sympy.Matrix
    covariance: sympy.Matrix

    @property
    def second_moments(self) -> sympy.Matrix:
        """The uncentred E[xx']."""
        return (self.covariance + self.mean * self.mean.T).expand()


def exact_mechanism(model: SEM, node: str) -> Mechanism:
    """The equation of `node` with nothing rounded: 0.1 is 1/10, and sqrt(2) stays a root."""
    return Mechanism.build(model.mechanism(node).source, model.parameters, exact=True)


def exact_moments(model: SEM, nodes: Sequence[str] | None = None, *, rational: bool = False) -> ExactMoments:
    """The moments of a linear model's observed variables, or of `nodes`, without rounding.

    They are symbolic where parameters are, as in ``model.with_parameters(beta=sympy.Symbol("beta"))``.
    With `rational`, an irrational weight or noise moment is first rounded to a float's precision.
    """
    model.require_linear("Working out moments")
    number = as_rational if rational else _expanded
    nodes = model.observed if nodes is None else tuple(nodes)
    for node in nodes:
        model.mechanism(node)
    means: dict[str, Number] = {}
    covariances: dict[str, dict[str, Number]] = {}
    for node in model.order:
        with blaming(equation_of(node)):
            mechanism = exact_mechanism(model, node)
            mean, variance = map(number, mechanism.additive_moments(exact=True))
        weights = [(parent, number(mechanism.weights.get(parent, 0))) for parent in model.parents(node)]
        means[node] = _expanded(mean + sum(weight * means[parent] for parent, weight in weights))
        row = {}
        for earlier, known in covariances.items():
            row[earlier] = known[node] = _expanded(sum(weight * known[parent] for parent, weight in weights))
        row[node] = _expanded(variance + sum(weight * row[parent] for parent, weight in weights))
        covariances[node] = row
    covariance = sympy.Matrix([[covariances[a][b] for b in nodes] for a in nodes])
    return ExactMoments(nodes, sympy.Matrix([means[node] for node in nodes]), covariance)


def _expanded(value: Number) -> Number:
    return value.expand() if isinstance(value, sympy.Expr) else value
