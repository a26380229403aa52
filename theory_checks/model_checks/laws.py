"""Exact joint laws of an input and a target, one for each environment."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from typing import Any

from causalinv._support.errors import InputError, quote
from causalinv.sem.equations.functions import as_rational

# The probability of each pair of an input and a target value.
Law = Mapping[tuple[Any, Any], Any]
Laws = Mapping[Any, Law]


def checked_laws(laws: Laws) -> dict[Hashable, dict[tuple[Any, Any], Fraction]]:
    """Laws in fractions, without their impossible outcomes."""
    if not isinstance(laws, Mapping) or not laws:
        raise InputError("Give the laws as {label: {(x, y): probability}}.")
    checked = {}
    for label, law in laws.items():
        masses = {pair: Fraction(as_rational(mass)) for pair, mass in law.items() if mass != 0}
        total = sum(masses.values(), Fraction(0))
        if abs(float(total) - 1) > 1e-9 or min(masses.values()) < 0:
            raise InputError(f"Environment {quote(label)}'s probabilities must be positive and sum to 1.")
        checked[label] = {pair: mass / total for pair, mass in masses.items()}
    return checked


def conditionals(law: Law) -> dict[Any, dict[Any, Fraction]]:
    """P(y | x) for each x that occurs."""
    grouped: dict[Any, dict[Any, Fraction]] = defaultdict(dict)
    for (x, y), mass in law.items():
        grouped[x][y] = mass
    totals = {x: sum(masses.values()) for x, masses in grouped.items()}
    return {x: {y: mass / totals[x] for y, mass in masses.items()} for x, masses in grouped.items()}


def merged(outcomes: Iterable[tuple[Any, Fraction]]) -> dict[Any, Fraction]:
    """Add up the probabilities of equal outcomes."""
    law: dict[Any, Fraction] = defaultdict(Fraction)
    for outcome, mass in outcomes:
        law[outcome] += mass
    return dict(law)


def mean_of(law: Mapping[Any, Fraction]) -> Fraction:
    return sum((value * mass for value, mass in law.items()), Fraction(0))


def conditional_means(laws: Iterable[Law]) -> dict[Any, Fraction]:
    """E[y | x] in an even mixture of these laws."""
    pooled = merged(item for law in laws for item in law.items())
    return {x: mean_of(law) for x, law in conditionals(pooled).items()}
