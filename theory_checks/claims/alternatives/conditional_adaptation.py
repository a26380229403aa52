"""Appendix C: matching the distribution of features within each class."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import sympy
from sympy.utilities.iterables import multiset_partitions

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import are_equal, enumeration, exact, shown
from theory_checks.claims.symbolic import symbols

Blocks = Sequence[Sequence[int]]

_QUARTER = sympy.Rational(1, 4)


@claim(
    "conditional-adaptation",
    source="Appendix C",
    statement="For a discrete X with law p, π = P(Φ(X) | Y = 1) is proportional to A(v ⊙ p) ⊙ Ap, where A "
    "is Φ's matrix of zeros and ones. For almost all pairs of laws no Φ has the same π in both, so "
    "conditional domain adaptation discards every non-zero representation.",
    hypotheses="Y = F(X) ⊕ label noise, and v = P(Y = 1 | X) is the same in all environments.",
    reading="The noise has a chance strictly between 0 and 1, and 'non-zero' means not constant.",
    gist="The formula for π has a factor too many",
    correction="π = A(v ⊙ p)/⟨v, p⟩, and the conclusion stands.",
)
def check(noise: Any = _QUARTER) -> Checks:
    example = sympy.Matrix([_QUARTER, 1 - _QUARTER])
    printed = _normalised(example.multiply_elementwise(example).multiply_elementwise(example))
    true = _given_positive([[0], [1]], example, example)
    p, other, v = symbols("p", 3), symbols("q", 3), symbols("v", 3)
    partitions = [*multiset_partitions(3)]

    def differs(blocks: Blocks, labels: Sequence[int], flip: Any) -> bool:
        chances = [1 - flip if label else flip for label in labels]
        return not are_equal(*(_given_positive(blocks, chances, law) for law in (p, other)))

    def corrected(blocks: Blocks) -> sympy.Matrix:
        indicators = sympy.Matrix([[int(x in block) for x in range(3)] for block in blocks])
        return indicators * v.multiply_elementwise(p) / v.dot(p)

    labelings = [labels for labels in product((0, 1), repeat=3) if any(labels)]
    yield exact(
        f"With A = I and v = p = {shown(example)}, the formula gives {shown(printed)}, but π = "
        f"{shown(true)}.",
        given=printed != true,
    ).graded("slip")
    yield exact(
        "The corrected formula is Bayes's rule, for every Φ on three inputs.",
        *((corrected(blocks), _given_positive(blocks, v, p)) for blocks in partitions),
    )
    yield enumeration(
        "With noise 1/4, for every F that is not always 0 and every non-constant Φ on three inputs, the "
        "difference of the two π is a non-zero rational function of the laws. Its zeros have measure zero.",
        (differs(blocks, labels, noise) for blocks in partitions if len(blocks) > 1 for labels in labelings),
    )
    yield exact(
        "A constant Φ has the same π under all laws. Without noise, so has Φ = F, which predicts perfectly.",
        given=not differs([[0, 1, 2]], (0, 1, 1), _QUARTER) and not differs([[0], [1, 2]], (0, 1, 1), 0),
    ).as_limit()


def _given_positive(blocks: Blocks, chances: Sequence[Any], law: Sequence[Any]) -> sympy.Matrix:
    """P(Φ(X) | Y = 1) from the joint law, where Φ maps the inputs in each block to one value."""
    return _normalised(sympy.Matrix([sum(law[x] * chances[x] for x in block) for block in blocks]))


def _normalised(masses: sympy.Matrix) -> sympy.Matrix:
    return masses / sum(masses)
