"""Theorem A.1: invariance, causality and the best worst-case risk are equivalent."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import enumeration, exact
from theory_checks.claims.generalisation.finite_environments import FiniteEnvironments, Mechanism, classifiers

# Binary targets, in quarters.
_FLIPPED = (0, 0, 0, 4), (0, 4, 4, 4)
_UNEVEN = (0, 0, 0, 0), (0, 0, 4, 4)
_NOISELESS = (0, 0, 0, 0), (4, 4, 4, 4)


@claim(
    "theorem-a.1",
    source="Appendix A",
    statement="These are equivalent. A: w is best on top of Φ in every environment. B: w∘Φ is "
    "E[Y | parents], the parents are the variables that change it, and E[Y | Φ] = E[Y | parents] in every "
    "environment. C: w∘Φ has the least worst-case risk, and w is best in every environment. The same goes "
    "for linear models, interventions, Φ and w.",
    hypotheses="Any equation but the target's may be replaced. Every parent affects the target's mean. The "
    "loss is the squared error or the cross-entropy, and w is compared with all functions of Φ.",
    reading="The check uses squared loss. For a binary variable, a derivative is a difference. A linear "
    "intervention may add a constant.",
)
def check(mechanisms: Sequence[Mechanism] = (_FLIPPED, _UNEVEN, _NOISELESS)) -> Checks:
    outcomes = [outcome for mechanism in mechanisms for outcome in _conditions(mechanism)]
    noiseless, apart = FiniteEnvironments([_NOISELESS]), [[cell] for cell in range(4)]
    yield enumeration(
        "Let X1 and X2 be binary, and Y be X1 with label noise 1/4, with noise only at X1 = 1, or "
        f"with none. Over {len(noiseless)} interventions each, the three conditions agree for every "
        f"Φ and every w in quarters. They hold in {sum(map(all, outcomes))} cases.",
        (all(outcome) == any(outcome) for outcome in outcomes),
    )
    yield enumeration(
        "In Example 2.1 under linear interventions, take any 2 × 2 matrix Φ and any w with entries "
        "−1, 0 and 1. Then w is best everywhere exactly when Φ'w = (1, 0) and Φ ignores X2.",
        _linear_agreements(),
    )
    yield exact(
        "B's formulas ask less than its words, that Φ throws away all but the parents. If Y = X1 "
        "with no noise, Φ = (X1, X2) meets A and those formulas.",
        given=noiseless.is_best(apart, noiseless.causal) and noiseless.predicts_as_the_cause(apart),
    ).as_limit()


def _conditions(mechanism: Mechanism) -> Iterator[tuple[bool, bool, bool]]:
    """A, B and C for each representation and classifier."""
    environments, pairs = FiniteEnvironments([mechanism]), [*classifiers(range(5))]
    risks = [environments.worst_risk(predictor) for _, predictor in pairs]
    least = min(risks)
    for (blocks, predictor), risk in zip(pairs, risks, strict=True):
        is_best = environments.is_best(blocks, predictor)
        changes_with = [np.diff(predictor.reshape(2, 2), axis=axis).any() for axis in (0, 1)]
        is_causal = (predictor == environments.causal).all() and changes_with == [True, False]
        yield is_best, is_causal and environments.predicts_as_the_cause(blocks), risk == least and is_best


def _linear_agreements() -> Iterator[bool]:
    # X1 = μ + s·N1, Y = X1 + N2 and X2 = c + βY + t·N3, as coefficients on (1, N1, N2, N3).
    settings = [*product((0, 1), repeat=5)]
    target = np.array([[mu, s, 1, 0] for mu, s, *_ in settings])
    x = np.array([[[mu, s, 0, 0], [c + beta * mu, beta * s, beta, t]] for mu, s, c, beta, t in settings])
    for entries in product((-1, 0, 1), repeat=6):
        phi, w = np.reshape(entries[:4], (2, 2)), np.array(entries[4:])
        # For normal variables, E[Y | Φ] = w'Φ exactly when the residual is centred and orthogonal to Φ.
        residual = target - w @ phi @ x
        is_best = not residual[:, 0].any() and not (phi @ x @ residual[:, :, None]).any()
        yield is_best == ((w @ phi).tolist() == [1, 0] and not phi[:, 1].any())
