"""Theorem A.2: almost all second moments lie in linear general position."""

import numpy as np
import sympy

from causalinv.sem import example
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import enumeration, exact, trials
from theory_checks.claims.random_instances import integer_moments
from theory_checks.claims.symbolic import BETA, SymbolicRisk, symbols
from theory_checks.position.decision import general_position
from theory_checks.position.result import environments_needed

_CAUSAL = sympy.Matrix([1, 0])


@claim(
    "theorem-a.2",
    source="Appendix A",
    statement="Whatever the b_e, the second moments Σ_e that are not in linear general position have "
    "measure zero.",
    hypotheses="None. The number of environments m is free, and general position includes m > d − r + d/r.",
    reading="The degree r is given, and at most d, as in the proof and in Theorem 3.8. The measure is on "
    "all tuples of positive semi-definite matrices, so nothing follows for a family of models with few "
    "parameters.",
    gist="Only the proof assumes m > d − r + d/r",
    correction="It holds if m > d − r + d/r, which the proof assumes.",
)
def check(shortfall: int = 0, too_few: int = 2) -> Checks:
    rng = np.random.default_rng(0)

    def count(dimension: int, degree: int) -> int:
        return environments_needed(dimension, degree) - shortfall

    def is_unproved(dimension: int, degree: int, scale: int) -> bool:
        second_moments, noise_moments = integer_moments(rng, dimension, count(dimension, degree))
        return general_position(second_moments, scale * noise_moments, degree).rank_condition != "holds"

    sigma, x = sympy.Symbol("sigma", positive=True), symbols("x", 2)
    chain = [_row("chain", x, sigma=value) for value in (sigma, 1, 2)]
    yield trials(
        "With d = 3, m = 2 and r = 2, the count fails whatever the moments. So does the condition on the "
        "span, since the first vector is zero at x = Σ_1⁻¹b_1. Each random instance has such a witness.",
        [general_position(*integer_moments(rng, 3, too_few), 2).witness is None for _ in range(50)],
        tolerance=0,
    ).graded("missing condition")
    yield enumeration(
        "The proof's count: for d ≤ 20, the m × d matrices of rank k ≤ d − r have codimension (m − "
        "k)(d − k) > d, so the d-dimensional family Σ_e x − b_e generically misses them. The proof "
        "writes k < d − r, but needs k = d − r too.",
        ((count(d, r) - k) * (d - k) > d for d, r in _sizes(range(1, 21)) for k in range(d - r + 1)),
    )
    yield trials(
        "For d from 2 to 4, every r and the fewest environments allowed, random integer Σ_e were "
        "each proved to be in general position, with random b_e and with b_e = 0.",
        [is_unproved(d, r, scale) for d, r in _sizes(range(2, 5)) for scale in (0, 1, 1, 1)],
        tolerance=0,
    )
    yield exact(
        "Example 2.1 is never in general position of degree 1: at x = (1, 0), Σx − b = (1, 0) for every β.",
        (_row("example-2.1", _CAUSAL, beta=BETA), _CAUSAL),
    ).as_limit()
    yield exact(
        "Nor is the chain of section 3.5.1. Its moments are affine in σ², so any number of "
        "environments span no more than two do, and at x = (1, 0) they span one dimension.",
        (3 * chain[0], (4 - sigma**2) * chain[1] + (sigma**2 - 1) * chain[2]),
        (_row("chain", _CAUSAL, sigma=sigma), sigma**2 * _CAUSAL),
    ).as_limit()


def _sizes(dimensions: range) -> list[tuple[int, int]]:
    return [(d, r) for d in dimensions for r in range(1, d + 1)]


def _row(name: str, x: sympy.Matrix, **parameters: object) -> sympy.Matrix:
    """Σx − b in an example whose causal predictor is (1, 0)."""
    return SymbolicRisk.of(example(name).sem, **parameters).violation(sympy.eye(2), _CAUSAL + x)
