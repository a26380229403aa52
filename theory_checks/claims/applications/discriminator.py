"""Section 4.2: how well a discriminator can name the data set that a picture comes from."""

from fractions import Fraction
from itertools import combinations_with_replacement, compress, product

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import enumeration
from theory_checks.claims.small_laws import compositions

_TOTAL, _INPUTS = 5, 4

Counts = tuple[int, ...]


@claim(
    "discriminator",
    source="Section 4.2",
    statement="The best accuracy of a discriminator f between two environments, which the thesis defines as "
    "the greatest E₁[f] − E₂[f], is their total variation distance. It is 1 only if their supports are "
    "disjoint.",
    hypotheses="f takes the values 0 and 1.",
    reading="Total variation is half the L1 distance. The inputs are finitely many.",
)
def check(share_of_l1: Fraction = Fraction(1, 2)) -> Checks:
    pairs = [*combinations_with_replacement(compositions(_TOTAL, _INPUTS), 2)]
    distances = [share_of_l1 * sum(abs(p - q) for p, q in zip(*pair, strict=True)) / _TOTAL for pair in pairs]
    cases = [(*pair, distance) for pair, distance in zip(pairs, distances, strict=True)]
    yield enumeration(
        "For every two laws on four inputs with probabilities in fifths, the best of all 16 "
        "discriminators attains the distance.",
        (max(a - b for a, b in _rates(p, q)) == distance for p, q, distance in cases),
    )
    yield enumeration(
        "The distance is 1 exactly when no input occurs under both.",
        ((distance == 1) != any(map(min, p, q)) for p, q, distance in cases),
    )
    yield enumeration(
        "Accuracy in its usual sense, the share of right answers when both environments are equally "
        "likely, is at best (1 + distance)/2.",
        (max(a + 1 - b for a, b in _rates(p, q)) == 1 + distance for p, q, distance in cases[::10]),
    ).as_limit()


def _rates(first: Counts, second: Counts) -> list[tuple[Fraction, ...]]:
    """E₁[f] and E₂[f] for every discriminator f."""
    return [
        (Fraction(sum(compress(first, f)), _TOTAL), Fraction(sum(compress(second, f)), _TOTAL))
        for f in product((0, 1), repeat=_INPUTS)
    ]
