"""Appendix D: Jensen's lower bound on the likelihood of a distribution over environments."""

from typing import Any

import numpy as np
import sympy
from scipy.special import logsumexp

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact, trials

_COINS = sympy.Rational(1, 4), sympy.Rational(3, 4)


@claim(
    "meta-learning-bound",
    source="Appendix D",
    statement="The log of a data set's likelihood, averaged over environments, is at least the average of "
    "its log-likelihood (D.2). Per sample, the gap vanishes as the data set grows.",
    hypotheses="Environments are drawn independently from one distribution, and rows from each environment.",
    reading="'After normalizing' means dividing by the number of rows.",
    gist="The bound holds, but does not become tight",
    correction="The bound holds, but is not tight in the limit.",
)
def check(coins: tuple[Any, Any] = _COINS) -> Checks:
    n, (first, second) = sympy.Symbol("n", positive=True), sympy.symbols("first second", positive=True)
    # The log-likelihood per toss under each coin, when heads come up as often as the first coin expects.
    own, other = (coins[0] * sympy.log(coin) + (1 - coins[0]) * sympy.log(1 - coin) for coin in coins)
    lead = sympy.simplify(own - other)
    gap = own + sympy.log((1 + sympy.exp(-n * lead)) / 2) / n - (own + other) / 2
    limit, rng = sympy.limit(gap, n, sympy.oo), np.random.default_rng(0)
    yield exact(
        "Take two equally likely coins, with chances 1/4 and 3/4, and tosses that are heads a "
        "quarter of the time. The gap per toss tends to ln(3)/4.",
        (limit, sympy.log(3) / 4),
    ).graded("error")
    yield exact(
        "For two equally likely environments, the squared mean of the likelihoods exceeds their "
        "product by a square, which is the bound.",
        (((first + second) / 2) ** 2 - first * second, ((first - second) / 2) ** 2),
    )
    yield trials("It holds for random mixtures of five dice.", [_excess(rng) for _ in range(200)])


def _excess(rng: np.random.Generator) -> float:
    """By how much the bound exceeds the log-likelihood."""
    prior, dice = rng.dirichlet(np.ones(5)), rng.dirichlet(np.ones(6), size=5)
    log_likelihoods = np.log(dice) @ rng.multinomial(rng.integers(1, 100), dice[0])
    return prior @ log_likelihoods - logsumexp(log_likelihoods, b=prior)
