"""Appendix C: what matching the marginals of features costs when the labels' proportions differ."""

from fractions import Fraction
from itertools import product

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import enumeration, exact

_CHANCES = [Fraction(step, 20) for step in range(21)]
_MOSTLY_NINES = [Fraction(1, 90)] * 9 + [Fraction(9, 10)]


@claim(
    "domain-adaptation",
    source="Appendix C",
    statement="If Y = 1 has chance 1/2 in the source and 9/10 in the target, a classifier on features with "
    "the same distribution in both has an accuracy of at most 20%, worse than guessing.",
    hypotheses="The features' marginals match, so the classifier predicts 1 equally often in both domains.",
    reading="The classifier is perfect on the source, which is the best case of the method's second aim.",
    gist="20% is the figure for section 4.2's ten classes",
    correction="The errors in the source and the target add up to at least 40%, so a classifier that is "
    "perfect on the source is at most 60% accurate on the target. That is worse than always predicting 1. "
    "The 20% is right for the example of section 4.2.",
)
def check(source: Fraction = Fraction(1, 2), target: Fraction = Fraction(9, 10)) -> Checks:
    errors = _errors(target, predicted=source)
    sums = [sum(pair) for rate in _CHANCES for pair in product(_errors(source, rate), _errors(target, rate))]
    yield enumeration(
        f"A classifier that is perfect on the source has a target accuracy from {float(1 - max(errors)):.0%} "
        f"to {float(1 - min(errors)):.0%}, over all joint laws in twentieths.",
        (1 - error > Fraction(1, 5) for error in errors),
    ).graded("slip")
    yield enumeration(
        "The sum is at least 40% for all joint laws of prediction and label in twentieths.",
        (total >= Fraction(2, 5) for total in sums),
    )
    yield exact(
        "In section 4.2 the source has ten equal classes, and the target is 90% nines. Predictions "
        "that are spread equally can be right for at most 20% of the target.",
        (sum(min(Fraction(1, 10), share) for share in _MOSTLY_NINES), Fraction(1, 5)),
    )
    yield exact("Some classifier attains 40%.", (min(sums), Fraction(2, 5))).as_limit()


def _errors(actual: Fraction, predicted: Fraction) -> list[Fraction]:
    """The error of each joint law of a label and a prediction that are 1 with these chances."""
    overlaps = [both for both in _CHANCES if actual + predicted - 1 <= both <= min(actual, predicted)]
    return [actual + predicted - 2 * both for both in overlaps]
