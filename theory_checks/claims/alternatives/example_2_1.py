"""Example 2.1: which linear predictors generalise, and whether two environments single one out."""

import sympy

from causalinv.sem import Model, example
from theory_checks.claims.claim import Findings, claim
from theory_checks.claims.evidence import enumeration, identity, shown
from theory_checks.claims.symbolic import BETA, SymbolicRisk
from theory_checks.model_checks import linear_predictors


@claim(
    "example-2.1",
    source="Sections 2.2 and 3.3.2",
    statement="The only linear predictor whose risk stays finite over all β is X1 itself, and IRM finds it "
    "from two training environments.",
    hypotheses="X1 = N(0, 1), Y = X1 + N(0, 1), X2 = βY + N(0, 1); squared loss; training at β = 10 and 20.",
    correction="X1 alone minimises the worst risk over all β. IRM singles it out given a third β.",
)
def check(betas: tuple[int, ...] = (10, 20)) -> Findings:
    sem, (a, b) = example("example-2.1").sem, sympy.symbols("a b", real=True)
    risk = SymbolicRisk.of(sem, beta=BETA)

    def training(*values: int) -> Model:
        return Model(sem, {beta: sem.with_parameters(beta=beta) for beta in values}, "Y")

    def singles_out_the_cause(third: int) -> bool:
        solved = linear_predictors(training(*betas, third))
        return solved.is_complete and {found.v for found in solved.predictors} == {(0, 0), (1, 0)}

    solved = linear_predictors(training(*betas))
    risks = "; ".join(
        f"{shown(p.v)} has {sum(p.risks)}" for p in sorted(solved.predictors, key=lambda p: p.v)
    )
    return Findings(
        counterexamples=[
            identity(
                "Every a·X1 has the finite risk 1 + (1 − a)², whatever β.", (risk([a, 0]), 1 + (1 - a) ** 2)
            ),
            identity(
                f"Among the solutions of IRM's constraint, a rival ties with (1, 0) on summed risk: {risks}.",
                given=solved.optimum == "tied",
            ),
        ],
        support=[
            identity(
                "The risk of a·X1 + b·X2 grows like 2b²β², so the worst risk is finite only at b = 0, where "
                "it is least at a = 1.",
                (risk([a, b]).coeff(BETA, 2), 2 * b**2),
                (risk([a, 0]) - risk([1, 0]), (1 - a) ** 2),
            ),
            enumeration(
                "With any third whole β from −5 to 9, the only solutions are 0 and (1, 0).",
                map(singles_out_the_cause, range(-5, 10)),
            ),
        ],
    )
