"""Appendix C: the bound of Ben-David and others (2007) that is used to justify domain adaptation."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from causalinv._support.arrays import Ints
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import enumeration, exact
from theory_checks.claims.small_laws import compositions

_TOTAL = 4


@claim(
    "adaptation-bound",
    source="Appendix C",
    statement="The test error is at most the training error, plus a distance between the laws of the "
    "features, plus λ*. That last term is the least sum of the two errors of any classifier on Φ. It depends "
    "on Φ, so it may not be disregarded as a constant.",
    hypotheses="Binary classification. The distance is not named.",
    reading="The distance is total variation, and every function of the features is a classifier.",
)
def check(distance_weight: int = 1) -> Checks:
    # X = Y in the source and 2 + Y in the target. Each Φ maps both onto a fair bit, and suits the source.
    source, aligned, crossed = [[2, 0], [0, 2]], [[2, 0], [0, 2]], [[0, 2], [2, 0]]
    yield enumeration(
        "The bound holds for every classifier, and every pair of laws of three features and a label "
        "with probabilities in quarters.",
        _bound_holds(distance_weight),
    )
    yield exact(
        "Let X = Y in training and X = 2 + Y in the test, for a fair Y. One Φ maps 2 and 3 to 0 and "
        "1, and another to 1 and 0. Both match the features' laws with no training error. Yet λ* is "
        "0 for the first and 1 for the second.",
        *((_distance(source, target), 0) for target in (aligned, crossed)),
        (_errors(source).min(), 0),
        ((_errors(source) + _errors(aligned)).min(), 0),
        ((_errors(source) + _errors(crossed)).min(), _TOTAL),
    )


def _bound_holds(distance_weight: int) -> Iterator[bool]:
    laws = np.reshape([*compositions(_TOTAL, 6)], (-1, 3, 2))
    errors = np.array([*map(_errors, laws)])
    for source, training in zip(laws, errors, strict=True):
        bounds = distance_weight * _distance(source, laws) + (training + errors).min(axis=1)
        yield from (errors <= training + bounds[:, None]).all(axis=1)


def _errors(counts: ArrayLike) -> Ints:
    """The mistakes of every classifier, given the counts of each feature and label."""
    table = np.asarray(counts)
    return table[range(len(table)), 1 - np.array([*product((0, 1), repeat=len(table))])].sum(axis=1)


def _distance(first: ArrayLike, second: ArrayLike) -> Ints:
    """The total variation between the features' laws, in counts."""
    return np.abs(np.sum(first, axis=-1) - np.sum(second, axis=-1)).sum(axis=-1) // 2
