"""Sampling and exact moments beside sempler, and nonlinear sampling beside hand-written NumPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import sempler

import causalinv as ci
from benchmarks.timing import Race

# Variables, mean degree, rows, and the aim.
SAMPLES = [
    (20, 3, 1_000, 2),
    (20, 3, 100_000, 2),
    (20, 3, 1_000_000, 2),
    (100, 3, 10_000, 2),
    (1_000, 3, 10_000, 5),
    (1_000, 300, 10_000, 2),
]


def _models(nodes: int, mean_degree: int) -> tuple[ci.SEM, sempler.LGANM]:
    largest = min(1.5, mean_degree**-0.5 * 2)
    sem = ci.random_sem(nodes, mean_degree, weights=(largest / 3, largest), random_state=0)
    return sem, sempler.LGANM(sem.weights, np.zeros(nodes), np.ones(nodes))


def _by_hand(rows: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    y = np.tanh(2 * x) + rng.normal(size=rows)
    return np.column_stack([x, y, y**2 + rng.laplace(size=rows)])


def races() -> Iterator[Race]:
    for nodes, mean_degree, rows, aim in SAMPLES:
        sem, peer = _models(nodes, mean_degree)
        size = f"{nodes:,} variables of degree {mean_degree} × {rows:,} rows"
        ours, theirs = partial(sem.sample, rows, 0), partial(peer.sample, rows, random_state=0)
        yield Race("SEM sample", size, ours, "sempler", theirs, aim)

    sem, peer = _models(20, 3)
    for count in (3, 30):
        environments = [sem.shift(x0=amount) for amount in range(count)]
        shifts = [{0: (amount, 0)} for amount in range(count)]
        yield Race(
            "SEM sample",
            f"20 variables × {count} environments of 10,000 rows",
            partial(ci.sample, environments, 10_000, 0),
            "sempler",
            lambda shifts=shifts, peer=peer: np.vstack(
                [peer.sample(10_000, shift_interventions=s) for s in shifts]
            ),
        )

    for nodes in (100, 1_000):
        sem, peer = _models(nodes, 3)
        ours, theirs = partial(ci.population, sem), partial(peer.sample, population=True)
        yield Race("SEM population", f"{nodes:,} variables", ours, "sempler", theirs)

    curved = ci.SEM({"X": "Normal(0, 1)", "Y": "tanh(2 * X) + Normal(0, 1)", "Z": "Y**2 + Laplace(0, 1)"})
    ours, theirs = partial(curved.sample, 1_000_000, 0), partial(_by_hand, 1_000_000)
    yield Race("Nonlinear SEM sample", "3 variables × 1,000,000 rows", ours, "NumPy by hand", theirs, 0.5)
