"""Observation 3.1: what a classifier that is best in every environment says about Y given the features."""

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import enumeration, exact
from theory_checks.claims.small_laws import cross_entropy_optima, equivalences, law, mean, squared_optima


@claim(
    "observation-3.1",
    source="Section 3.1",
    statement="One classifier on the features is best in every environment exactly when E[Y | features] is "
    "the same in all. For a discrete Y, the same goes for P(Y | features).",
    hypotheses="The loss is either the squared error or the cross-entropy. Features are compared where both "
    "environments have them.",
    gist="Means go with squared error, laws with log loss",
    correction="Equal means go with the squared error, and equal laws with the cross-entropy. For a binary "
    "Y the two coincide.",
)
def check(counts: tuple[tuple[int, ...], ...] = ((1, 0, 1), (0, 2, 0))) -> Checks:
    first, second = counts
    yield exact(
        "Let Y be 0 or 2 equally often in one environment, and 1 in another. The two laws differ, "
        "yet one prediction is best in both under squared error.",
        given=law(first) != law(second) and squared_optima(first) & squared_optima(second),
    ).graded("missing condition")
    yield exact(
        "Their means agree, yet no prediction is best in both under cross-entropy.",
        given=mean(first) == mean(second) and not cross_entropy_optima(first) & cross_entropy_optima(second),
    ).graded("missing condition")
    yield enumeration(
        "For a binary feature, three labels and probabilities in thirds, two laws share a best "
        "classifier under squared error exactly when their conditional means agree.",
        equivalences(squared_optima, mean, labels=3, total=3),
    )
    yield enumeration(
        "They share one under cross-entropy exactly when their conditional laws agree.",
        equivalences(cross_entropy_optima, law, labels=3, total=3),
    )
    yield enumeration(
        "With two labels and probabilities in quarters, equal means suffice under cross-entropy too.",
        equivalences(cross_entropy_optima, mean, labels=2, total=4),
    )
