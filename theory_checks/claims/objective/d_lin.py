"""Section 3.2.1: the violation of the normal equations as a penalty."""

import numpy as np
import sympy

from causalinv.learners.penalties import QuadraticRisks, d_lin
from causalinv.sem import example
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact, trials
from theory_checks.claims.symbolic import BETA, C, SymbolicRisk, gradient, symbols


@claim(
    "d-lin",
    source="Section 3.2.1",
    statement="D_lin = ‖ΦΣΦ'w − ΦE[XY]‖² is a polynomial in Φ and w, and is 0 exactly when w is best on top "
    "of Φ. IRMv1's gradient penalty is the same penalty, for a scalar w = 1.",
    hypotheses="Squared loss and a linear w.",
    reading="The thesis gives its squared loss no constant. The two penalties are equal for half the "
    "squared error. Here there is no half, so they differ by a factor of 4, which λ absorbs.",
)
def check(factor: int = 4) -> Checks:
    risk, phi, w, step = SymbolicRisk.general(2), symbols("phi", 2, 2), symbols("w", 2), symbols("step", 2)
    violation, scalar = risk.violation(phi, w), sympy.Symbol("scalar")
    curvature = step.dot(phi * risk.second_moments * phi.T * step)
    slope = risk(scalar * phi[0, :].T).diff(scalar).subs(scalar, 1)
    on_example = SymbolicRisk.of(example("example-2.1").sem, beta=BETA).violation(sympy.diag(1, C), [1, 0])
    rng = np.random.default_rng(0)
    yield exact(
        "For any moments in two dimensions, D_lin is a polynomial, and a quarter of the squared "
        "gradient of the risk in w. So it is 0 at a best w.",
        (2 * violation, gradient(risk(phi.T * w), w)),
        given=violation.dot(violation).is_polynomial(*phi, *w),
    )
    yield exact(
        "A step s from w changes the risk by 2s'(ΦΣΦ'w − ΦE[XY]) + s'ΦΣΦ's, so a w with D_lin = 0 is best.",
        (risk(phi.T * (w + step)) - risk(phi.T * w), 2 * step.dot(violation) + curvature),
    )
    yield exact(
        f"IRMv1's penalty is {factor}·D_lin.", (slope**2, factor * risk.violation(phi[0, :], [1])[0] ** 2)
    )
    yield exact(
        "In Example 2.1, with Φ = diag(1, c) and w = (1, 0), D_lin = β²c².",
        (on_example.dot(on_example), BETA**2 * C**2),
    )
    yield trials(
        "On random rows and a Φ of any rank, the package's d_lin is 0 at the least-squares w, and "
        "equals the formula on the rows elsewhere.",
        [_trial(rng) for _ in range(100)],
    )


def _trial(rng: np.random.Generator, rows: int = 30) -> float:
    dimension, features = rng.integers(1, 7, size=2)
    x, y = rng.normal(size=(rows, dimension)), rng.normal(size=rows)
    phi = rng.normal(size=(features, dimension))
    risks = QuadraticRisks((x.T @ x)[None] / rows, (y @ x)[None] / rows, np.array([y @ y / rows]))
    best, other = np.linalg.lstsq(x @ phi.T, y, rcond=1e-10)[0], rng.normal(size=features)
    on_rows = np.square((x @ phi.T @ other - y) @ x @ phi.T / rows).sum()
    return max(d_lin(risks, phi, best)[0], abs(d_lin(risks, phi, other)[0] / on_rows - 1))
