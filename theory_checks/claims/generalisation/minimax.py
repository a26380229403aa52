"""Section 3.3.1: invariance, the best worst-case risk and the causal predictor, under valid interventions."""

from collections.abc import Iterator, Sequence

import numpy as np
import sympy

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import enumeration, exact
from theory_checks.claims.generalisation.finite_environments import FiniteEnvironments, Mechanism, classifiers

_SIGNS = np.array([-4, -4, 4, 4])


@claim(
    "minimax",
    source="Section 3.3.1",
    statement="A predictor is invariant under all valid interventions exactly when it has the least "
    "worst-case risk over them, and exactly when it is E[Y | parents].",
    hypotheses="A structural equation model. By Definition 3.6 a valid intervention may change any equation "
    "that keeps the graph acyclic, E[Y | parents] the same, and Y's variance given them in a finite range.",
    reading="The loss is squared, and the range of the variance is the same at every value of the parents.",
)
def check(spreads: Sequence[tuple[int, int]] = ((0, 0), (0, 1), (1, 0), (1, 1))) -> Checks:
    prediction, mean, sd = sympy.symbols("prediction mean sd", real=True)
    risk = sum((mean + sign * sd - prediction) ** 2 for sign in (-1, 1)) / 2
    valid, fixed = FiniteEnvironments([*map(_mechanism, spreads)]), FiniteEnvironments([_mechanism((0, 1))])
    rival = np.array([0, 4, 4, 4])
    yield exact(
        "Under do(X = x), with noise ±σ, the risk is σ² plus the squared distance of the prediction from E[Y "
        "| parents]. The greatest σ is valid at every x, so any distance shows in the worst case.",
        (risk, sd**2 + (prediction - mean) ** 2),
    )
    yield enumeration(
        f"Let X1 and X2 be binary, and Y = X1 ± σ(X1), with σ 0 or 1. Over {len(valid):,} valid "
        "environments, the three properties agree for every predictor with values in {0, 1/2, 1}.",
        _agreements(valid),
    )
    yield exact(
        "If Y's noise may not change, the worst case alone is too weak. With Y = X1 ± X1, the "
        "predictor max(X1, X2) ties with X1, and is not invariant. Theorem A.1 fixes the noise, and "
        "rightly asks for more.",
        (fixed.worst_risk(rival), fixed.worst_risk(fixed.causal)),
        given=not any(fixed.is_best(*pair) for pair in classifiers((0, 4)) if (pair[1] == rival).all()),
    ).as_limit()


def _mechanism(spreads: tuple[int, int]) -> Mechanism:
    """Y = X1 ± σ(X1), in quarters."""
    return (spreads[0] * _SIGNS).tolist(), (4 + spreads[1] * _SIGNS).tolist()


def _agreements(environments: FiniteEnvironments) -> Iterator[bool]:
    pairs = [*classifiers((0, 2, 4))]
    invariant = {tuple(predictor) for blocks, predictor in pairs if environments.is_best(blocks, predictor)}
    risks = {tuple(predictor): environments.worst_risk(predictor) for _, predictor in pairs}
    for predictor, risk in risks.items():
        is_causal = predictor == tuple(environments.causal)
        yield (predictor in invariant) == (risk == min(risks.values())) == is_causal
