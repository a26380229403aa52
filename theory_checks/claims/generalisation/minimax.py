"""Section 3.3.1: whether the best worst-case risk implies invariance."""

from itertools import product

from causalinv.sem import SEM
from theory_checks.claims.claim import Findings, claim
from theory_checks.claims.evidence import enumeration, identity
from theory_checks.model_checks import causality_conditions

_CELLS = ("(1 - X1) * (1 - X2)", "(1 - X1) * X2", "X1 * (1 - X2)", "X1 * X2")


@claim(
    "minimax",
    source="Section 3.3.1",
    statement="A predictor is invariant under all valid interventions exactly when it has the least "
    "worst-case risk over them.",
    hypotheses="A structural equation model, and squared loss. Here X1 and X2 are binary, and N is ±1.",
    correction="It holds if the variance of the target's noise does not depend on its parents. Theorem A.1 "
    "is not affected: its condition C also asks that w be best in every environment.",
)
def check(steady_noise: str = "N") -> Findings:
    rival = causality_conditions(_model("X1 * N"), "Y", predictor="max(X1, X2)")
    steady = _model(steady_noise)

    def agrees(values: tuple[float, ...]) -> bool:
        predictor = " + ".join(f"{value} * {cell}" for value, cell in zip(values, _CELLS, strict=True))
        found = causality_conditions(steady, "Y", predictor=predictor)
        return found.invariant == found.minimax

    return Findings(
        counterexamples=[
            identity(
                "If Y = X1 + X1·N, then max(X1, X2) is not invariant, yet its worst risk of "
                f"{rival.worst_risk} is the least possible. Its error at X1 = 0 is hidden by the noise at "
                "X1 = 1.",
                given=rival.minimax and not rival.invariant,
            )
        ],
        support=[
            enumeration(
                "If Y = X1 + N, each predictor with values in {0, 1/2, 1} is minimax exactly when it is "
                "invariant.",
                map(agrees, product((0, 0.5, 1), repeat=len(_CELLS))),
            )
        ],
    )


def _model(noise: str) -> SEM:
    target = "X1 + " + noise.replace("N", "(2 * Bernoulli(0.5) - 1)")
    return SEM({"X1": "Bernoulli(0.5)", "X2": "Bernoulli(0.5)", "Y": target})
