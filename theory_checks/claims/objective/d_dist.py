"""Section 3.2.1: how the distance between classifiers behaves as a penalty."""

import numpy as np
import sympy

from causalinv.learners.penalties import QuadraticRisks, d_dist
from causalinv.sem import SEM, example, population
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact, trials
from theory_checks.claims.symbolic import BETA, C, SymbolicRisk

_RIDGE = sympy.Rational(1, 100)


@claim(
    "d-dist",
    source="Section 3.2.1",
    statement="D_dist is a poor penalty. It is discontinuous at c = 0, even with a ridge according to the "
    "caption of Figure 3.1, and it tends to 0 as |c| grows.",
    hypotheses="Example 2.1, with Φ = diag(1, c) and w = (1, 0).",
    reading="Numbers are for β = 10 and a ridge of 1/100.",
    gist="It levels off above 0; a ridge makes it continuous",
    correction="It is a poor penalty. It is 0 at c = 0, has a pole there, and levels off far from it. With "
    "a ridge the pole becomes two spikes, so the text is right that a ridge does not mend it.",
)
def check(sem: SEM | None = None) -> Checks:
    sem = sem or example("example-2.1").sem
    risk, w, phi = SymbolicRisk.of(sem, beta=BETA), sympy.Matrix([1, 0]), sympy.diag(1, C)
    plain, ridged = (sympy.factor((gap := w - risk.best(phi, ridge)).dot(gap)) for ridge in (0, _RIDGE))
    plain_at_ten, ridged_at_ten = plain.subs(BETA, 10), sympy.cancel(ridged.subs(BETA, 10))
    far_away = sympy.limit(plain_at_ten, C, sympy.oo)
    at_zero, spike, at_one = (ridged_at_ten.subs(C, c) for c in (0, _RIDGE, 1))

    rng, formulas = np.random.default_rng(0), sympy.lambdify((BETA, C), (plain, ridged), "math")

    def trial() -> float:
        beta, c = rng.uniform(1, 20), 10 ** rng.uniform(-6, 3)
        risks = QuadraticRisks.from_moments(population(sem.with_parameters(beta=beta)), "Y")
        computed = [d_dist(risks, np.diag([1, c]), [1, 0], ridge=ridge)[0] for ridge in (0, float(_RIDGE))]
        expected = np.array(formulas(beta, c))
        return (np.abs(computed - expected) / (1 + expected)).max()

    yield exact(
        f"D_dist = (β⁴ + β²/c²)/(β² + 1)², which tends to {far_away} as c grows, and not to 0.",
        (plain, (BETA**4 + BETA**2 / C**2) / (BETA**2 + 1) ** 2),
        given=far_away > 0,
    ).graded("slip")
    yield exact(
        "With a ridge it is a rational function of c whose denominator has no real root, so it is "
        "continuous.",
        (sympy.Poly(sympy.denom(ridged_at_ten), C).count_roots(), 0),
    ).graded("slip")
    yield exact(
        "At c = 0 the classifier w is best, so the penalty is 0. As c tends to 0 it tends to infinity.",
        (risk.violation(phi.subs(C, 0), w), sympy.zeros(2, 1)),
        given=sympy.limit(plain_at_ten, C, 0) == sympy.oo,
    )
    yield exact(
        f"With the ridge it is {float(at_zero):.4f} at c = 0, {float(spike):.1f} at c = 1/100 and "
        f"{float(at_one):.2f} at c = 1.",
        given=at_zero < at_one < spike,
    )
    yield trials(
        "The package's d_dist matches both formulas at random β and c.", [trial() for _ in range(50)]
    )
