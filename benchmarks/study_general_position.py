"""How often `general_position` finds a planted failure, and proves a generic instance."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from theory_checks import general_position
from theory_checks.claims.random_instances import integer_moments

Instance = tuple[Any, Any]


def planted(rng: np.random.Generator, dimension: int, environments: int, degree: int = 1) -> Instance:
    """Random float moments, whose b_e are then moved just enough that G(x)·U = 0 at a random x and U."""
    factors = rng.normal(size=(environments, dimension, dimension + 2))
    second_moments, noise_moments = factors @ factors.mT / dimension, rng.normal(size=factors.shape[:2])
    x, kernel = rng.normal(size=dimension), np.linalg.qr(rng.normal(size=(dimension, degree)))[0]
    return second_moments, noise_moments + (second_moments @ x - noise_moments) @ kernel @ kernel.T


def report(make: Callable[..., Instance], dimension: int, environments: int, wanted: str, runs: int) -> None:
    """Print one row of the table."""
    right, times = 0, []
    for seed in range(runs):
        instance = make(np.random.default_rng([dimension, environments, seed]), dimension, environments)
        started = time.process_time()
        right += general_position(*instance).verdict == wanted
        times.append(time.process_time() - started)
    cells = make.__name__, dimension, environments, f"{right} of {runs} {wanted}"
    print("|", *(f"{cell} |" for cell in cells), f"{np.median(times):.2f} | {max(times):.2f} |", flush=True)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    print("| Instances | d | m | Verdicts | Median CPU s | Most CPU s |\n|---|---|---|---|---|---|")
    for d, m in [(3, 6), (5, 10), (8, 16), (10, 20), (20, 80)]:
        report(planted, d, m, "fails", runs)
    for d in range(2, 6):
        report(integer_moments, d, 2 * d, "holds", max(runs // 5, 1))
