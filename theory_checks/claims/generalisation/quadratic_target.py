"""Section 3.6.1: what is linearly invariant when the target is quadratic."""

from typing import Any

import sympy

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact
from theory_checks.claims.symbolic import symbols


@claim(
    "quadratic-target",
    source="Section 3.6.1",
    statement="If Y = Q(H) + ε with Q quadratic, and the model is linear, the only linearly invariant "
    "solution is to discard everything.",
    hypotheses="None is stated on how the law of H varies between environments.",
    reading="'Linearly invariant' is as in section 3.2.3: one w is best among the linear classifiers.",
    gist="H must vary in more than its spread",
    correction="It holds if the law of H may be any, as under all the interventions of section 3.3.1.",
)
def check(centre: int = 0) -> Checks:
    sd, (a, b) = sympy.Symbol("sd", positive=True), sympy.symbols("a b", real=True)
    mu, h, v = sympy.Symbol("mu", real=True), symbols("h", 2), symbols("v", 2)
    linear, square, scale = symbols("b", 2), symbols("a", 2, 2), sympy.Symbol("scale")
    target = h.dot(square * h) + linear.dot(h) + sympy.Symbol("constant")
    # Theorem 3.3's condition v'∇R(v), halved, where H is held at h.
    condition = v.dot(h) * (v.dot(h) - target)
    cubic = sympy.expand(condition.subs({entry: scale * entry for entry in h})).coeff(scale, 3)
    yield exact(
        "Let Y = H + H² + ε, with H centred and normal. Whatever its sd, the least-squares slope on "
        "H is 1, so Φ = H is linearly invariant, and predicts.",
        (_slope(centre, sd, 1, 1), 1),
    ).graded("missing condition")
    yield exact(
        "For Y = aH² + bH + ε with H = N(μ, 1), the slope is b + aμ(μ² + 3)/(μ² + 1). It varies with "
        "μ unless a = 0.",
        (_slope(mu, 1, a, b), b + a * mu * (mu**2 + 3) / (mu**2 + 1)),
    )
    yield exact(
        "In two dimensions under do(H = h), Theorem 3.3's condition is a polynomial in h. Its cubic "
        "part is −v'h times the quadratic part of Q, so it vanishes for all h only at v = 0.",
        (cubic, -v.dot(h) * h.dot(square * h)),
    )


def _slope(mu: Any, sd: Any, a: Any, b: Any) -> Any:
    """The least-squares coefficient of Y = aH² + bH + ε on a normal H."""
    noise = sympy.Symbol("noise")
    h = mu + sd * noise

    def mean(polynomial: Any) -> Any:
        terms = sympy.Poly(polynomial, noise).terms()
        return sum(factor * sympy.factorial2(power - 1) for (power,), factor in terms if power % 2 == 0)

    return mean(h * (a * h**2 + b * h)) / mean(h**2)
