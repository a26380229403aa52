"""Proposition 2.1: robust optimisation is a weighted empirical risk minimisation."""

from collections.abc import Callable

import numpy as np
import sympy
from scipy.optimize import minimize, nnls

from causalinv._support.arrays import Floats
from causalinv.core.risks import QuadraticRisks, Risks
from causalinv.sem import example
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact, shown, trials
from theory_checks.claims.random_instances import risks_with_optimum
from theory_checks.claims.symbolic import SymbolicRisk, gradient, symbols

_TOLERANCE = 1e-5


def minimax_predictor(risks: Risks, baselines: Floats) -> Floats:
    """Minimise a level M subject to R_e(v) − r_e ≤ M. No weights λ enter this formulation."""
    count, last = len(baselines), np.eye(risks.dimension + 1)[-1]
    constraint = {
        "type": "ineq",
        "fun": lambda z: z[-1] + baselines - risks.values(z[:-1]),
        "jac": lambda z: np.column_stack([-risks.gradients(z[:-1]), np.ones(count)]),
    }
    start = last * (risks.values(0 * last[:-1]) - baselines).max()
    return minimize(lambda z: z[-1], start, jac=lambda z: last, constraints=constraint, tol=1e-15).x[:-1]


@claim(
    "proposition-2.1",
    source="Section 2.4",
    statement="The predictor that minimises the worst of R_e − r_e is a stationary point of Σ λ_e R_e, for "
    "some weights λ_e ≥ 0. So robust learning never finds X1 in Example 2.1.",
    hypotheses="The differentiability and qualification conditions of Karush, Kuhn and Tucker.",
    reading="The printed statement allows λ = 0, which says nothing. The check asks for more: weights that "
    "sum to 1.",
)
def check(solve: Callable[[Risks, Floats], Floats] = minimax_predictor) -> Checks:
    rng = np.random.default_rng(0)

    def trial(loss: str) -> float:
        dimension, environments = int(rng.integers(2, 5)), int(rng.integers(2, 6))
        risks = risks_with_optimum(rng, rng.normal(size=(1, dimension)), np.ones(1), environments, loss)
        baselines = risks.values(np.zeros(dimension)) * rng.random()
        return _mixture(risks, baselines, solve(risks, baselines))[1]

    risks = QuadraticRisks.from_moments(example("example-2.1").population(), "Y")
    v = solve(risks, np.zeros(2))
    weights, residual = _mixture(risks, np.zeros(2), v)
    anywhere, weight = symbols("v", 2), sympy.Symbol("weight")
    first, second = (SymbolicRisk.of(sem)(anywhere) for sem in example("example-2.1").environments.values())
    mixture, at_cause = weight * first + (1 - weight) * second, dict(zip(anywhere, (1, 0), strict=True))
    yield trials(
        "For random squared and logistic risks, weights that sum to 1 and lie on the worst "
        "environments cancel the gradients at the minimiser.",
        [trial(loss) for loss in ("squared", "logistic") * 20],
        _TOLERANCE,
    )
    yield trials(
        f"In Example 2.1 the minimiser is about {shown(v.round(4))}, with λ about "
        f"{shown(weights.round(2))}. It leans on X2.",
        [residual],
        _TOLERANCE,
    )
    yield exact(
        "With weights λ and 1 − λ on β = 10 and 20, the mixture's gradient at X1 is "
        "(0, −2(20 − 10λ)), which is zero for no λ from 0 to 1.",
        (gradient(mixture, anywhere).subs(at_cause), sympy.Matrix([0, -2 * (20 - 10 * weight)])),
    )


def _mixture(risks: Risks, baselines: Floats, v: Floats) -> tuple[Floats, float]:
    """The weights on the worst environments that sum to 1 and best cancel the gradients, and what is left."""
    excess = risks.values(v) - baselines
    is_worst = excess >= excess.max() - _TOLERANCE
    return nnls(np.vstack([risks.gradients(v).T, np.ones(len(excess))]) * is_worst, np.eye(len(v) + 1)[-1])
