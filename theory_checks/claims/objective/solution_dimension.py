"""Section 3.2.1: the dimension of the set of invariant linear predictors."""

import numpy as np
import sympy

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact, trials
from theory_checks.claims.random_instances import risks_with_optimum
from theory_checks.claims.symbolic import SymbolicRisk, gradient, symbols
from theory_checks.solutions.descent import conditions, descend

_RADIUS = 1e-5


@claim(
    "solution-dimension",
    source="Section 3.2.1",
    statement="The solutions of v'∇R_e(v) = 0 in all m environments form a manifold of dimension greater "
    "than d − m.",
    hypotheses="None is stated.",
    gist="Exactly d − m, given independent gradients",
    correction="Around a solution where the m equations have independent gradients, the dimension is "
    "exactly d − m.",
)
def check(excess: int = 0) -> Checks:
    v, rng = symbols("v", 3), np.random.default_rng(0)
    risks = [SymbolicRisk(sympy.eye(3), sympy.Matrix([sign, 0, 0]), 2) for sign in (1, -1)]
    centre = risks[0].cross_moments / 2
    shapes = [(d, m) for d in range(2, 8) for m in range(1, d + 1)]
    yield exact(
        "With d = 3 and one environment, where Σ = I and E[XY] = (1, 0, 0), the solutions are a "
        "sphere. Its dimension is d − m, and not greater.",
        (v.dot(gradient(risks[0](v), v)), 2 * (v - centre).dot(v - centre) - 2 * centre.dot(centre)),
    ).graded("slip")
    yield exact(
        "With d = 3, Σ = I and E[XY] = ±(1, 0, 0), the two equations add up to 4|v|² = 0. The only "
        "solution is the point 0, although d − m = 1.",
        (sum(v.dot(gradient(risk(v), v)) for risk in risks), 4 * v.dot(v)),
    ).graded("missing condition")
    yield trials(
        "For random environments with m ≤ d ≤ 7, the solutions near a non-zero one spread in d − m "
        "directions.",
        [abs(_local_dimension(rng, d, m) - (d - m + excess)) for d, m in shapes],
        tolerance=0,
    )


def _local_dimension(rng: np.random.Generator, dimension: int, environments: int) -> int:
    """Let a small cloud around a solution settle on the solution set, and count the directions it keeps."""
    solution = rng.normal(size=dimension)
    risks = risks_with_optimum(rng, solution[None], np.ones(1), environments)
    near = solution + _RADIUS * rng.normal(size=(10 * dimension, dimension))
    cloud = descend(lambda v: conditions(risks, v), near)
    return int(np.linalg.matrix_rank(cloud - solution, tol=_RADIUS / 10))
