"""Theorem 3.2: near invariance and low training error bound the test error."""

from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import enumeration, exact, trials
from theory_checks.claims.random_instances import random_law
from theory_checks.model_checks import error_bound


@claim(
    "theorem-3.2",
    source="Section 3.1",
    statement="If P(Y | Φ = h) differs between environments by at most δ_INV, and the training loss given "
    "any h is at most δ_ERR, then the risk in every environment is at most δ_ERR + C·δ_INV.",
    hypotheses="The loss is at most C, and by section 1.2 no loss is negative. Distance is total variation, "
    "which by section 4.2 is half the L1 distance.",
)
def check(least_loss: int = 0) -> Checks:
    rng, sixths = np.random.default_rng(0), [Fraction(step, 6) for step in range(7)]

    def trial() -> Fraction:
        codes, labels, environments = rng.integers(2, 5, size=3).tolist()
        losses = rng.integers(least_loss, 10, size=(codes, labels)).tolist()
        laws = {e: random_law(rng, codes, labels) for e in range(environments)}
        found = error_bound(laws, classifier={h: h for h in range(codes)}, loss=lambda h, y: losses[h][y])
        return max(found.risks.values()) - found.bound

    tight, unbounded = _coins(sixths[1], sixths[4], 0), _coins(sixths[1], sixths[4], -1)
    yield enumeration(
        "The bound holds for the 0-1 loss, whenever a binary Y has chances in sixths in training and test.",
        (_coins(train, test, least_loss).holds for train, test in product(sixths, repeat=2)),
    )
    yield trials(
        "It holds for random laws, classifiers and losses, with up to four features, labels and "
        "environments.",
        [trial() for _ in range(200)],
        tolerance=0,
    )
    yield exact(
        "It cannot be improved: if Y = 1 has chance 1/6 in training and 2/3 in test, predicting 0 "
        f"attains the bound of {tight.bound}.",
        (tight.risks["test"], tight.bound),
    ).as_limit()
    yield exact(
        "The loss must not be negative. If a right answer scores −1 there, the risk is "
        f"{unbounded.risks['test']} and the bound only {unbounded.bound}.",
        given=not unbounded.holds,
    ).as_limit()


def _coins(train: Fraction, test: Fraction, least_loss: int) -> Any:
    laws = {name: {(0, 0): 1 - chance, (0, 1): chance} for name, chance in (("train", train), ("test", test))}
    losses = [least_loss, 1]
    return error_bound(laws, classifier={0: 0}, loss=lambda guess, y: losses[guess != y], loss_bound=1)
