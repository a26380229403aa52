"""Theorem A.1: invariance, causality and the best worst-case risk are equivalent."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np
import sympy

from causalinv.sem import SEM, example
from theory_checks.claims.claim import Findings, claim
from theory_checks.claims.evidence import enumeration, identity, trials
from theory_checks.claims.random_instances import integer_sem
from theory_checks.claims.symbolic import SymbolicRisk, symbols
from theory_checks.model_checks import causality_conditions

_BINARY_FUNCTIONS = ("0", "H", "Z", "H xor Z", "H * Z", "H * (1 - Z)", "(1 - H) * Z", "max(H, Z)")


@claim(
    "theorem-a.1",
    source="Appendix A",
    statement="These are equivalent. A: Φ leads to a predictor that is invariant under all interventions. "
    "B: that predictor is E[Y | parents], and Φ keeps nothing else about Y. C: it has the least worst-case "
    "risk, and its classifier is best in every environment.",
    hypotheses="Any equation but the target's may be replaced. Every parent affects the target's mean. The "
    "classifier is compared with all functions of Φ, not only linear ones. The check uses squared loss.",
)
def check(conditions: Callable[..., Any] = causality_conditions) -> Findings:
    rng, xor = np.random.default_rng(0), example("xor").sem
    pairs = [conditions(xor, "Y", features) for features in combinations(_BINARY_FUNCTIONS, 2)]
    general, linear = SymbolicRisk.general(2), example("example-2.1").sem
    return Findings(
        support=[
            enumeration(
                "In Theorem 3.9's model with a binary H, the three conditions agree for every pair of binary "
                f"features of (H, Z). They hold for {sum(found.causal for found in pairs)} of the pairs.",
                (found.agree for found in pairs),
            ),
            trials(
                "In random linear models of four variables, they agree for every subset of the predictors "
                "as Φ, and hold for the parents.",
                [
                    sum(disagreements(integer_sem(rng, 4), f"x{rng.integers(1, 4)}", conditions))
                    for _ in range(12)
                ],
                tolerance=0,
            ),
        ],
        limits=[
            identity(
                "If only linear classifiers compete, Φ = 0 meets A, since every w then solves the normal "
                "equations in any environment. In Example 2.1 it does not meet B.",
                (general.violation(sympy.zeros(2), symbols("w", 2)), sympy.zeros(2, 1)),
                given=not conditions(linear, "Y", ["0"]).causal,
            )
        ],
    )


def disagreements(
    sem: SEM, target: str, conditions: Callable[..., Any] = causality_conditions
) -> Iterator[bool]:
    """For each subset of the predictors, whether the conditions differ, or fail for the target's parents."""
    predictors = [node for node in sem.observed if node != target]
    for size in range(len(predictors) + 1):
        for features in combinations(predictors, size):
            found = conditions(sem, target, features)
            yield not found.agree or (set(features) == set(sem.parents(target)) and not found.causal)
