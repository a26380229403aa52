"""So's slides: invariant predictors and stable conditional means, and their least-squares example."""

import sympy

from causalinv.sem import example
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import enumeration, exact
from theory_checks.claims.small_laws import Optima, equivalences, mean, squared_optima
from theory_checks.claims.symbolic import C, SymbolicRisk


@claim(
    "stable-correlation",
    source="So's slides",
    statement="A representation admits an invariant predictor exactly when E[Y | features] agrees between "
    "environments, wherever both have those features. In the example X2 = Y + c, a predictor that uses X2 "
    "has unbounded risk.",
    hypotheses="In each environment, the conditional mean is the essentially unique best predictor, as under "
    "squared loss. In the example, X1 and the noise of Y = X1 + noise have variance σ², and c is any number.",
    reading="This proposition is the slides', and not the thesis's. The check uses squared loss.",
)
def check(optima: Optima = squared_optima) -> Checks:
    sigma, (w1, w2) = sympy.Symbol("sigma", positive=True), sympy.symbols("w1 w2", real=True)
    risk = SymbolicRisk.of(example("slides").sem, sigma=sigma, c=C)
    yield enumeration(
        "The equivalence holds for every pair of laws of a binary feature and three labels, with "
        "probabilities in quarters, including those that lack a value of the feature.",
        equivalences(optima, mean, labels=3, total=4),
    )
    yield exact(
        "The example's risk is σ²((w1 + w2 − 1)² + (w2 − 1)²) + c²w2², which is at least c²w2².",
        (risk([w1, w2]), sigma**2 * ((w1 + w2 - 1) ** 2 + (w2 - 1) ** 2) + C**2 * w2**2),
    )
