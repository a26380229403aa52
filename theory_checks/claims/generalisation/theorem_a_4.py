"""Theorem A.4: the nonlinear counterpart of Theorem 3.8."""

from fractions import Fraction

import sympy

from causalinv.sem import Model, example
from theory_checks.claims.claim import Findings, claim
from theory_checks.claims.evidence import identity
from theory_checks.claims.symbolic import SymbolicRisk
from theory_checks.model_checks import jacobian_condition

_FEATURIZER = ["X1 + t * X2"], ["t"]
_RIVAL = Fraction(-1, 30)


@claim(
    "theorem-a.4",
    source="Appendix A",
    statement="In a q-dimensional family of featurizers with p outputs, let only Φ* be invariant in all "
    "environments. Then any Φ that is invariant with some linear w in more than q/p training environments "
    "is Φ*.",
    hypotheses="Assumption A.3: for a fixed w, the gaps between w and each environment's least squares have "
    "a Jacobian of full rank, and at most one isolated zero. The check uses Example 2.4 and Φ = X1 + t·X2.",
    correction="It holds with w fixed at Φ*'s own classifier. It then restates Assumption A.3, which already "
    "assumes that the solution is unique.",
)
def check(model: Model | None = None) -> Findings:
    model = model or example("example-2.4")
    rival = sympy.Matrix([[1, _RIVAL]])
    first, *others = (SymbolicRisk.of(sem).best(rival)[0] for sem in model.environments.values())
    own, rivals = (jacobian_condition(model, *_FEATURIZER, w=[w]) for w in (1, Fraction(first.p, first.q)))
    elsewhere = SymbolicRisk.of(model.sem, beta=0).best(rival)[0]
    return Findings(
        counterexamples=[
            identity(
                f"Φ* has t = 0 and w = 1. But t = −1/30 is invariant in training too, with w = {first}, and "
                "not at β = 0. Assumption A.3 holds for either w.",
                *((first, other) for other in others),
                given=elsewhere != first and own.verdict == rivals.verdict == "holds",
            )
        ],
        support=[identity("With w = 1, the only real solution is t = 0.", given=own.solutions == [(0,)])],
    )
