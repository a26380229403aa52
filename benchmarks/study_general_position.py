"""How often `general_position` is right: ``python -m benchmarks.study_general_position [PART …]``.

The parts are `first`, at rank 1 with few environments, and `every`, at every rank with m = 3d.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from theory_checks import general_position
from theory_checks.claims.random_instances import integer_moments

Instance = tuple[Any, Any]
_SEED = 90_000


def generic(rng: np.random.Generator, dimension: int, environments: int, degree: int = 1) -> Instance:
    """Random float moments, which are in general position with probability 1."""
    factors = rng.normal(size=(environments, dimension, dimension + 2))
    return factors @ factors.mT / dimension, rng.normal(size=factors.shape[:2])


def generic_integers(rng: np.random.Generator, dimension: int, environments: int, degree: int) -> Instance:
    """Random exact moments."""
    return integer_moments(rng, dimension, environments)


def planted(rng: np.random.Generator, dimension: int, environments: int, degree: int = 1) -> Instance:
    """Random float moments, whose b_e are then moved just enough that G(x)·U = 0 at a random x and U."""
    second_moments, noise_moments = generic(rng, dimension, environments)
    x, kernel = rng.normal(size=dimension), np.linalg.qr(rng.normal(size=(dimension, degree)))[0]
    return second_moments, noise_moments + (second_moments @ x - noise_moments) @ kernel @ kernel.T


def planted_in_fractions(
    rng: np.random.Generator, dimension: int, environments: int, degree: int
) -> tuple[Any, Any, tuple[Fraction, ...]]:
    """Exact moments that fail at a rational x, and that x."""
    second_moments, noise_moments = integer_moments(rng, dimension, environments)
    x = np.array([Fraction(int(a), int(b)) for a, b in rng.integers(1, 9, (dimension, 2))])
    kernel = np.vstack([np.eye(degree, dtype=int), rng.integers(-2, 3, (dimension - degree, degree))])
    noise_moments = noise_moments.astype(object)
    noise_moments[:, :degree] += (second_moments @ x - noise_moments) @ kernel
    return second_moments, noise_moments, tuple(x)


def report(make: Callable[..., Any], dimension: int, count: int, degrees: Iterable[int], runs: int) -> None:
    """Print one row of the table, over `runs` instances at each degree."""
    verdicts, times, fewest = Counter(), [], runs
    right = {"fails"} if make.__name__.startswith("planted") else {"holds", "holds numerically"}
    for degree in degrees:
        found = []
        for run in range(runs):
            rng = np.random.default_rng([_SEED, dimension, count, degree, run])
            moments, started = make(rng, dimension, count, degree)[:2], time.process_time()
            found.append(general_position(*moments, degree).verdict)
            times.append(time.process_time() - started)
        verdicts.update(found)
        fewest = min(fewest, sum(verdict in right for verdict in found))
    tally = ", ".join(f"{number} {verdict}" for verdict, number in verdicts.most_common())
    cells = make.__name__, dimension, count, tally, f"{fewest} of {runs}"
    print("|", *(f"{cell} |" for cell in cells), f"{np.median(times):.2f} | {max(times):.2f} |", flush=True)


def first() -> None:
    for d, m in (3, 6), (5, 10), (8, 16), (10, 20), (20, 80):
        report(planted, d, m, [1], 50)
    for d in 2, 3, 4, 5, 8:
        report(generic_integers, d, 2 * d, [1], 5)


def every() -> None:
    for d in 8, 15:
        for make, runs in (planted, 20), (planted_in_fractions, 4), (generic, 2), (generic_integers, 2):
            report(make, d, 3 * d, range(1, d + 1), runs)


if __name__ == "__main__":
    print("| Instances | d | m | Verdicts | Right at the worst rank | Median CPU s | Most CPU s |")
    print("|---" * 7 + "|")
    for part in sys.argv[1:] or ("first", "every"):
        {"first": first, "every": every}[part]()
