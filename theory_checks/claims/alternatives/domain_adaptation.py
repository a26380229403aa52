"""Appendix C: what matching the marginals of features costs when the labels' proportions differ."""

from fractions import Fraction

from theory_checks.claims.claim import Findings, claim
from theory_checks.claims.evidence import enumeration, identity

_STEPS = 20


@claim(
    "domain-adaptation",
    source="Appendix C",
    statement="If Y = 1 has chance 1/2 in the source and 9/10 in the target, a classifier on features with "
    "the same distribution in both has an accuracy of at most 20%, worse than guessing.",
    hypotheses="The features' marginals match, so the classifier predicts 1 equally often in both domains.",
    correction="The errors in the source and the target add up to at least 40%, so one of them is at least "
    "20%.",
)
def check(source: Fraction = Fraction(1, 2), target: Fraction = Fraction(9, 10)) -> Findings:
    errors = _errors(target, predicted=source)
    sums = [
        first + second
        for rate in (Fraction(step, _STEPS) for step in range(_STEPS + 1))
        for first in _errors(source, rate)
        for second in _errors(target, rate)
    ]
    return Findings(
        counterexamples=[
            enumeration(
                "A classifier that is perfect on the source has a target accuracy from "
                f"{float(1 - max(errors)):.0%} to {float(1 - min(errors)):.0%}, over all joint laws in "
                "twentieths.",
                (1 - error > Fraction(1, 5) for error in errors),
            )
        ],
        support=[
            enumeration(
                "The sum is at least 40% for all joint laws of prediction and label in twentieths.",
                (total >= Fraction(2, 5) for total in sums),
            )
        ],
        limits=[identity("Some classifier attains 40%.", (min(sums), Fraction(2, 5)))],
    )


def _errors(actual: Fraction, predicted: Fraction) -> list[Fraction]:
    """The error of each joint law of a label and a prediction that are 1 with these chances."""
    overlaps = (Fraction(step, _STEPS) for step in range(_STEPS + 1))
    return [
        actual + predicted - 2 * both
        for both in overlaps
        if actual + predicted - 1 <= both <= min(actual, predicted)
    ]
