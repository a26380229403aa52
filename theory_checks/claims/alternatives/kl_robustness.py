"""Section 2.6: whether robustness to a Kullback–Leibler ball ranks classifiers as training error does."""

import numpy as np
import sympy
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from causalinv._support.arrays import Floats
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact, trials

_TENTH, _HALF, _THREE_QUARTERS = sympy.Rational(1, 10), sympy.Rational(1, 2), sympy.Rational(3, 4)


@claim(
    "kl-robustness",
    source="Section 2.6",
    statement="Over a ball of distributions around the training one, in any f-divergence, one classifier "
    "has a lower worst-case risk than another exactly when it has a lower training risk.",
    hypotheses="A classification loss, and a ball of any positive radius.",
    reading="The classification loss is the 0-1 loss. The ball is KL(P‖training) < 1.",
    gist="Worst-case risks must be below 1",
    correction="It holds among classifiers whose worst-case risk is below 1.",
)
def check(radius: float = 1) -> Checks:
    p, q = sympy.symbols("p q", positive=True)
    divergence = q * sympy.log(q / p) + (1 - q) * sympy.log((1 - q) / (1 - p))

    def can_reach_one(error: sympy.Rational) -> bool:
        return bool(sympy.limit(divergence.subs(p, error), q, 1, "-") < radius)

    def cross_entropy(prediction: sympy.Rational, chance: sympy.Expr) -> sympy.Expr:
        return -chance * sympy.log(prediction) - (1 - chance) * sympy.log(1 - prediction)

    rng = np.random.default_rng(0)
    yield exact(
        "Training errors of 1/2 and 3/4 both have worst-case risk 1: moving all mass onto the "
        "mistakes costs a divergence of only ln 2 or ln(4/3).",
        given=can_reach_one(_HALF) and can_reach_one(_THREE_QUARTERS),
    ).graded("missing condition")
    yield exact(
        "Raising the error from p to q > p costs a divergence whose derivative in p is "
        "(p − q)/(p(1 − p)) < 0, so a higher training error reaches a higher worst case.",
        (divergence.diff(p), (p - q) / (p * (1 - p))),
    )
    yield trials(
        "Two random classifiers on twelve points, with worst cases below 1, are ranked alike by both risks.",
        [residual for _ in range(100) if (residual := _disagreement(rng, radius)) is not None],
    )
    yield exact(
        "Under cross-entropy the order can swap. If Y = 1 has chance 1/10 in training, predicting "
        "1/10 beats predicting 1/2. But the ball holds a fair Y, where it loses more than predicting "
        "1/2 does under any law.",
        (cross_entropy(_HALF, q), sympy.log(2)),
        given=cross_entropy(_TENTH, _TENTH) < sympy.log(2) < cross_entropy(_TENTH, _HALF)
        and divergence.subs({p: _TENTH, q: _HALF}) < radius,
    ).as_limit()


def _disagreement(rng: np.random.Generator, radius: float) -> float | None:
    training, mistakes = rng.dirichlet(np.ones(12)), rng.random((2, 12)) < 0.2
    errors = mistakes @ training
    if errors.min() == 0 or errors.max() >= np.exp(-radius):
        return None
    first, second = (_worst_risk(training, losses, radius) for losses in mistakes)
    return (second - first) * np.sign(errors[0] - errors[1])


def _worst_risk(training: Floats, losses: Floats, radius: float) -> float:
    """By duality, the least over t > 0 of t·(radius + log E[exp(loss/t)])."""

    def dual(t: float) -> float:
        return t * (radius + logsumexp(losses / t, b=training))

    return minimize_scalar(dual, bounds=(1e-6, 100), options={"xatol": 1e-9}).fun
