"""Section 3.2.2: the estimate of IRMv1's penalty from two minibatches."""

from fractions import Fraction
from itertools import product
from statistics import mean

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import enumeration

# Pairs (Φ(x), y), and the gradient of (w·Φ(x) − y)² at w = 1 for each.
_ROWS = ((1, 0), (2, 3), (3, 1))
_GRADIENTS = tuple(Fraction(2 * feature * (feature - y)) for feature, y in _ROWS)


@claim(
    "minibatch-penalty",
    source="Section 3.2.2",
    statement="Pair up the rows of two random minibatches of size b. The sum of the products of their "
    "gradients is an unbiased estimate of the squared gradient of the risk.",
    hypotheses="Both batches come from one environment.",
    reading="The batches are independent. The environment has three rows, and the loss is squared.",
    gist="The sum lacks a factor 1/b",
    correction="The sum divided by b is unbiased.",
)
def check(sizes: tuple[int, ...] = (2, 3)) -> Checks:
    penalty = mean(_GRADIENTS) ** 2
    expected = {size: _expected_sum(size, is_independent=True) for size in (1, *sizes)}
    yield enumeration(
        f"The penalty is {penalty}. Averaged over all pairs of batches, the sum is "
        + " and ".join(f"{expected[size]} at b = {size}" for size in sizes)
        + ".",
        (expected[size] != penalty for size in sizes),
    ).graded("slip")
    yield enumeration(
        "At each of these sizes and at b = 1, the average of the sum divided by b is the penalty.",
        (total / size == penalty for size, total in expected.items()),
    )
    yield enumeration(
        "With one batch used twice, it is too large even after dividing.",
        (_expected_sum(size, is_independent=False) / size > penalty for size in expected),
    ).as_limit()


def _expected_sum(size: int, *, is_independent: bool) -> Fraction:
    batches = [*product(_GRADIENTS, repeat=size)]
    pairs = product(batches, repeat=2) if is_independent else zip(batches, batches, strict=True)
    return mean(sum((a * b for a, b in zip(*pair, strict=True)), Fraction(0)) for pair in pairs)
