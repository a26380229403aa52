"""Section 3.1: the three least-squares regressions of Example 2.4."""

import sympy

from causalinv.sem import SEM, exact_moments, example
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact
from theory_checks.claims.symbolic import BETA, MU, SymbolicRisk


@claim(
    "regressions-3.1",
    source="Section 3.1",
    statement="Of the regressions of Y on X1, on X2 and on both, only the first has coefficients that do "
    "not depend on the environment.",
    hypotheses="Example 2.4, for any μ and β. The printed regressions have no intercept.",
)
def check(sem: SEM | None = None) -> Checks:
    sem = sem or example("example-2.4").sem
    risk, axes, power = SymbolicRisk.of(sem, mu=MU, beta=BETA), sympy.eye(2), MU**2 + 2
    covariance = exact_moments(sem.with_parameters(mu=MU, beta=BETA), ["X2", "Y"]).covariance
    yield exact("On X1 the coefficient is 1.", (risk.best(axes[0, :]), 1))
    yield exact(
        "On X2 it is (μ² + 2)β / ((μ² + 2)β² + 1).",
        (risk.best(axes[1, :]), power * BETA / (power * BETA**2 + 1)),
    )
    yield exact(
        "On both they are 1/(β² + 1) and β/(β² + 1).",
        (risk.best(axes), sympy.Matrix([1, BETA]) / (BETA**2 + 1)),
    )
    yield exact(
        "With an intercept μ drops out, and the coefficient on X2 is 2β/(2β² + 1).",
        (covariance[0, 1] / covariance[0, 0], 2 * BETA / (2 * BETA**2 + 1)),
    ).as_limit()
