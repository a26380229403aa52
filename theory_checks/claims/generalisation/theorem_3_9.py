"""Theorem 3.9: two environments suffice for a binary target with a binary effect."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
import sympy

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact, trials
from theory_checks.claims.random_instances import random_law
from theory_checks.model_checks import invariant_representations

Law = dict[tuple[tuple[int, int], int], Any]

_QUARTER = Fraction(1, 4)


@claim(
    "theorem-3.9",
    source="Section 3.3.4",
    statement="For any laws of H in two environments, and almost all pairs of p_Z, every invariant "
    "representation is a function G(H) of the cause. For the one with the least error, G is invertible, so "
    "that it recovers the cause exactly.",
    hypotheses="H is discrete, Y = Ψ(H) ⊕ noise, Z = Y ⊕ Bernoulli(p_Z), and the input determines (H, Z).",
    reading="Nothing is printed about the label noise, so any is allowed. 'The one with the least error' is "
    "read as every one.",
    gist="The best Φ recovers Ψ(H), and need not recover H",
    correction="If the label noise is strictly between 0 and 1, and the laws of H are generic and have full "
    "support, every invariant representation is a function of H, which is the theorem's main point. The "
    "best determines E[Y | H].",
)
def check(least_noise: Fraction = Fraction(1, 20), most_noise: Fraction = Fraction(19, 20)) -> Checks:
    rng, flip, half = np.random.default_rng(0), sympy.Symbol("p"), Fraction(1, 2)

    def trial(is_shifted: bool) -> bool:
        labels = rng.integers(2, size=rng.integers(2, 5)).tolist()
        causes = [[*random_law(rng, len(labels)).values()] for _ in range(2)]
        noise = least_noise + (most_noise - least_noise) * random_law(rng, 2)[0,]
        flips = [random_law(rng, 2)[0,] for _ in range(2)]
        found = _enumerate([_law(causes[e * is_shifted], labels, noise, flips[e]) for e in range(2)])
        return not (found.discards_effects and found.best_keeps_prediction)

    uniform = _law([half, half], [0, 1], _QUARTER, flip)
    noiseless = _law([_QUARTER, 1 - _QUARTER], [0, 1], 0, flip)
    thirds = [Fraction(1, 7), Fraction(2, 7), Fraction(4, 7)]
    merged = _enumerate([_law(thirds, [0, 0, 1], _QUARTER, Fraction(tenths, 10)) for tenths in (1, 2)])
    yield exact(
        "Let Ψ(H) = H be a fair coin, with label noise 1/4. Then H ⊕ Z uses the effect, and is "
        "invariant: Y = 1 has chance 1/2 given either value, for every p_Z.",
        *((_chance(uniform, lambda h, z: h ^ z, value), half) for value in (0, 1)),
    ).graded("missing condition")
    yield exact(
        "With no label noise, (H, Z) itself is invariant: given it, Y = H for every p_Z.",
        *((_chance(noiseless, lambda h, z: (h, z), x), x[0]) for x in product((0, 1), repeat=2)),
    ).graded("missing condition")
    yield exact(
        f"If H has three values and Ψ = (0, 0, 1), then {len(merged.best)} representations tie for "
        "the least error. One is Ψ(H), which is not invertible. It is binary, so this happens "
        "whenever H has more than two values. The proof does not treat this part.",
        given=merged.discards_effects and merged.best_recovers_cause is False,
    ).graded("error")
    yield trials(
        "For random Ψ, probabilities and laws of H with up to four values, the same in both "
        "environments or not, all representations were enumerated exactly and both conclusions hold.",
        [trial(is_shifted) for is_shifted in (False, True) * 20],
        tolerance=0,
    )


def _law(causes: Sequence[Any], labels: Sequence[int], noise: Any, flip: Any) -> Law:
    """The probability of each ((h, z), y)."""
    return {
        ((h, z), y): mass * (noise if y != labels[h] else 1 - noise) * (flip if z != y else 1 - flip)
        for (h, mass), z, y in product(enumerate(causes), (0, 1), (0, 1))
    }


def _chance(law: Law, representation: Callable[[int, int], Any], value: Any) -> Any:
    """P(Y = 1 | Φ = value)."""
    cells = [(y, mass) for (x, y), mass in law.items() if representation(*x) == value]
    return sum(y * mass for y, mass in cells) / sum(mass for _, mass in cells)


def _enumerate(laws: Sequence[Law]) -> Any:
    return invariant_representations(dict(enumerate(laws)), cause=lambda x: x[0])
