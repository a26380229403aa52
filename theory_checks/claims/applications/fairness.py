"""Section 4.4: the criteria of Hardt, Price and Srebro (2016), and what they cannot see."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import sympy

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import enumeration, exact
from theory_checks.claims.small_laws import compositions

_BITS = (0, 1)
# The probability of each (a, x, y): the protected group, the feature and the target.
Law = dict[Any, Any]


@claim(
    "fairness",
    source="Section 4.4",
    statement="Equality of odds is stronger than equality of opportunity. Both are oblivious: they depend "
    "only on the joint law. So they cannot tell A → X → Y from a model with the same law in which A causes Y "
    "and both cause X. Invariance is not oblivious, since it depends on the environments that are chosen.",
    hypotheses="A binary target Y and prediction, and a discrete protected group A.",
    reading="A and X are binary. Unresolved discrimination, and fairness as the worst risk over groups, are "
    "definitions, with nothing to check.",
)
def check(odds_labels: Sequence[int] = _BITS) -> Checks:
    group, feature, target = sympy.Symbol("group"), sympy.symbols("x:2"), sympy.symbols("y:2")
    cells = [*product(_BITS, _BITS, _BITS)]
    chain = {(a, x, y): _coin(group, a) * _coin(feature[a], x) * _coin(target[x], y) for a, x, y in cells}
    # The second model's equations: Y's chance given A, and X's given both.
    y_at = {a: _chance(chain, lambda _, x, y: y, a=a) for a in _BITS}
    x_at = {(a, y): _chance(chain, lambda _, x, y: x, a=a, y=y) for a, y in product(_BITS, _BITS)}
    reverse = {(a, x, y): _coin(group, a) * _coin(y_at[a], y) * _coin(x_at[a, y], x) for a, x, y in cells}
    untouched = sum(_coin(group, a) * y_at[a] for a in _BITS)
    verdicts = [*_verdicts(odds_labels)]
    # X agrees with Y three times in four where A = 0, and once in four where A = 1.
    mixed = {(a, x, y): Fraction(3 if (x == y) != a else 1, 16) for a, x, y in cells}
    halved = {(e, x, y): (mixed[0, x, y] + mixed[1, x, y]) / 2 for e, x, y in cells}
    yield enumeration(
        "For every predictor f(X, A), and every law in sixths with both labels in both groups, equal "
        "odds imply equal opportunity.",
        (has_opportunity or not has_odds for has_odds, has_opportunity in verdicts),
    )
    yield exact(
        "The converse fails in some of those cases.",
        given=any(has_opportunity and not has_odds for has_odds, has_opportunity in verdicts),
    )
    yield exact(
        "For any chances in A → X → Y, a model of the second kind has the same joint law, so no "
        "oblivious criterion tells them apart. Under do(X = 1) their chances of Y = 1 differ.",
        *((chain[cell], reverse[cell]) for cell in cells),
        given=sympy.cancel(untouched - target[1]) != 0,
    )
    yield exact(
        "In one joint law, X agrees with Y three times in four in one group, and once in four in the "
        "other. E[Y | X] is invariant if a coin assigns the environments, and not if the groups do.",
        given=_is_invariant(halved) and not _is_invariant(mixed),
    )


def _coin(chance: Any, outcome: int) -> Any:
    return chance if outcome else 1 - chance


def _chance(law: Law, event: Callable[[int, int, int], Any], **given: int) -> Any:
    """The probability of an event, given the values of some of a, x and y."""
    fixed = {"axy".index(name): value for name, value in given.items()}
    kept = {cell: mass for cell, mass in law.items() if all(cell[i] == fixed[i] for i in fixed)}
    return sum(mass for cell, mass in kept.items() if event(*cell)) / sum(kept.values())


def _is_invariant(law: Law) -> bool:
    """Whether E[Y | X] is the same at both values of the first variable."""
    return all(len({_chance(law, lambda _, x, y: y, a=a, x=x) for a in _BITS}) == 1 for x in _BITS)


def _verdicts(odds_labels: Sequence[int]) -> Iterator[tuple[bool, bool]]:
    """Whether each predictor has equal odds, and equal opportunity, under each law."""
    for counts in compositions(6, 8):
        law = dict(zip(product(_BITS, repeat=3), map(Fraction, counts), strict=True))
        if all(law[a, 0, y] + law[a, 1, y] for a, y in product(_BITS, _BITS)):
            for outputs in product(_BITS, repeat=4):
                is_even = [_treats_groups_alike(law, outputs, label) for label in _BITS]
                yield all(is_even[label] for label in odds_labels), is_even[1]


def _treats_groups_alike(law: Law, outputs: Sequence[int], label: int) -> bool:
    """Whether P(f = 1 | Y = label, A) is the same in both groups, where f(x, a) is outputs[2a + x]."""
    return len({_chance(law, lambda a, x, _: outputs[2 * a + x], a=a, y=label) for a in _BITS}) == 1
