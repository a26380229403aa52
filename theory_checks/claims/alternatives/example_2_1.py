"""Example 2.1: which linear predictors generalise, and whether two environments single one out."""

import sympy

from causalinv.sem import Model, example
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import enumeration, exact, shown
from theory_checks.claims.symbolic import BETA, SymbolicRisk
from theory_checks.model_checks import linear_predictors


@claim(
    "example-2.1",
    source="Section 2.2",
    statement="The only linear predictor whose risk stays finite over all β is X1 itself. From two training "
    "environments, IRM yields a predictor that works for all β (section 3.3.2).",
    hypotheses="X1 = N(0, 1), Y = X1 + N(0, 1), X2 = βY + N(0, 1); squared loss; training at β = 10 and 20.",
    reading="Φ and w are linear, as in section 3.3.2. The variables are centred and normal, so the best "
    "linear w is also the best of all, as Definition 3.1 asks.",
    gist="IRM needs a third β to break a tie",
    correction="X1 alone minimises the worst risk over all β. IRM singles it out given a third β. With two, "
    "the penalised form (3.5) does break the tie in its favour, as the check of penalty-limit shows.",
)
def check(betas: tuple[int, ...] = (10, 20)) -> Checks:
    sem, (a, b) = example("example-2.1").sem, sympy.symbols("a b", real=True)
    risk = SymbolicRisk.of(sem, beta=BETA)

    def training(*values: int) -> Model:
        return Model(sem, {beta: sem.with_parameters(beta=beta) for beta in values}, "Y")

    def singles_out_the_cause(third: int) -> bool:
        solved = linear_predictors(training(*betas, third))
        return solved.is_complete and {found.v for found in solved.predictors} == {(0, 0), (1, 0)}

    solved = linear_predictors(training(*betas))
    ordered = sorted(solved.predictors, key=lambda found: found.v)
    risks = "; ".join(f"{shown(found.v)} has {sum(found.risks)}" for found in ordered)
    yield exact(
        "Every a·X1 has the finite risk 1 + (1 − a)², whatever β.", (risk([a, 0]), 1 + (1 - a) ** 2)
    ).graded("slip")
    yield exact(
        f"Among the solutions of IRM's constraint, a rival ties with (1, 0) on summed risk: {risks}.",
        given=solved.optimum == "tied",
    ).graded("missing condition")
    yield exact(
        "The risk of a·X1 + b·X2 grows like 2b²β², so the worst risk is finite only at b = 0, where "
        "it is least at a = 1.",
        (risk([a, b]).coeff(BETA, 2), 2 * b**2),
        (risk([a, 0]) - risk([1, 0]), (1 - a) ** 2),
    )
    yield enumeration(
        "With any third whole β from −5 to 9, the only solutions are 0 and (1, 0).",
        map(singles_out_the_cause, range(-5, 10)),
    )
