"""Every small joint law of a feature h and a label y, and the best classifiers on it by brute force."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

# counts[h][y], in proportion to the probability of (h, y).
Counts = tuple[tuple[int, ...], ...]
# The best predictions at one value of h, given the counts of y there.
Optima = Callable[[Sequence[int]], set[Any]]

# Every conditional mean and probability of the laws here is a multiple of 1/12.
_GRID = 12


def compositions(total: int, parts: int) -> Iterator[tuple[int, ...]]:
    """All ways to write `total` as an ordered sum of `parts` whole numbers."""
    for cuts in itertools.combinations_with_replacement(range(total + 1), parts - 1):
        yield tuple(high - low for low, high in itertools.pairwise((0, *cuts, total)))


def squared_optima(counts: Sequence[int]) -> set[Any]:
    """The predictions on a grid with the least squared error."""
    return best_of(label_grid(counts), lambda guess: sum(n * (guess - y) ** 2 for y, n in enumerate(counts)))


def cross_entropy_optima(counts: Sequence[int]) -> set[Any]:
    """The predicted laws on a grid with the least cross-entropy, which is the greatest likelihood."""
    return best_of([*compositions(_GRID, len(counts))], lambda law: -math.prod(map(pow, law, counts)))


def label_grid(counts: Sequence[int]) -> list[Fraction]:
    """Predictions from the least label to the greatest."""
    return [Fraction(step, _GRID) for step in range(_GRID * (len(counts) - 1) + 1)]


def best_of(guesses: Sequence[Any], cost: Callable[[Any], Any]) -> set[Any]:
    """The guesses that tie for the least cost."""
    costs = [*map(cost, guesses)]
    least = min(costs)
    return {guess for guess, value in zip(guesses, costs, strict=True) if value == least}


def mean(counts: Sequence[int]) -> Fraction:
    """E[Y | h]."""
    return Fraction(sum(y * n for y, n in enumerate(counts)), sum(counts))


def law(counts: Sequence[int]) -> tuple[Fraction, ...]:
    """P(Y | h)."""
    return tuple(Fraction(n, sum(counts)) for n in counts)


def equivalences(
    optima: Optima, summary: Callable[[Sequence[int]], Any], labels: int, total: int
) -> Iterator[bool]:
    """For each pair of laws of a binary h and `labels` labels, with probabilities in steps of 1/`total`:
    whether sharing a best classifier is the same as agreeing on `summary` wherever both laws have h.
    """
    laws: list[Counts] = [(cells[:labels], cells[labels:]) for cells in compositions(total, 2 * labels)]
    best = {counts: optima(counts) for counts in set(itertools.chain(*laws))}
    for pair in itertools.combinations(laws, 2):
        by_feature = [*zip(*pair, strict=True)]
        share_a_classifier = all(best[first] & best[second] for first, second in by_feature)
        agree = all(summary(a) == summary(b) for a, b in by_feature if any(a) and any(b))
        yield share_a_classifier == agree
