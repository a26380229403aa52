"""IRM and IRMv1, beside the Adam loop with which the thesis's authors fitted a linear IRM."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

import causalinv as ci
from benchmarks.timing import Race
from causalinv._support.arrays import Floats, Ints

# The authors run 100,000 steps at each of six penalty weights. Only a few are timed, and scaled up.
_PUBLISHED_STEPS = 6 * 100_000
_TIMED_STEPS = 100


def races() -> Iterator[Race]:
    for rows, columns, environments, directions in (
        (1000, 10, 3, 1),
        (100_000, 10, 3, 1),
        (1000, 10, 30, 1),
        (1000, 100, 10, 1),
        (1000, 100, 10, 8),
    ):
        x, y, sites = _problem(rows, columns, environments, directions)
        size = f"{environments} × {rows:,} rows, d = {columns}, {directions} to discard"
        steps = _TIMED_STEPS if rows == 1000 else _TIMED_STEPS // 10
        adam = partial(_adam, x, y, sites, steps)
        for learner in (ci.IRM(), ci.IRMv1())[: 2 if directions == 1 else 1]:
            ours, aim = partial(learner.fit, x, y, environments=sites), 1000 if columns == 10 else 2
            name = type(learner).__name__
            yield Race(name, size, ours, "PyTorch Adam", adam, aim, _PUBLISHED_STEPS / steps)

    x, y, sites = _problem(3000, 10, 4, 1)
    labels = (y > 0).astype(float)
    ours, adam = (
        partial(ci.IRMClassifier().fit, x, labels, environments=sites),
        partial(_adam, x, labels, sites, 50),
    )
    yield Race(
        "IRMClassifier",
        "4 × 3,000 rows, d = 10",
        ours,
        "PyTorch Adam",
        adam,
        2,
        _PUBLISHED_STEPS / 50,
    )


def _problem(rows: int, columns: int, environments: int, directions: int) -> tuple[Floats, Floats, Ints]:
    """Scrambled causes, and `directions` effects whose weights change with the environment."""
    generator = np.random.default_rng(0)
    sites = np.repeat(np.arange(environments), rows)
    x = (
        generator.normal(size=(len(sites), columns))
        * generator.uniform(0.5, 3, (environments, columns))[sites]
    )
    y = x[:, directions:].sum(axis=1) / np.sqrt(columns) + generator.normal(size=len(x))
    x[:, :directions] += y[:, None] * generator.normal(2, 1, (environments, directions))[sites]
    return x @ np.linalg.qr(generator.normal(size=(columns, columns)))[0], y, sites


def _adam(x: Floats, y: Floats, sites: Ints, steps: int) -> None:
    """Full-batch steps on a square Φ from the identity, with w all ones, at the published rate of 1e-3."""
    inputs, targets = torch.tensor(x, dtype=torch.float32), torch.tensor(y, dtype=torch.float32)
    sizes = np.bincount(sites).tolist()
    blocks = list(zip(inputs.split(sizes), targets.split(sizes), strict=True))
    phi, dummy = torch.eye(x.shape[1], requires_grad=True), torch.ones(x.shape[1], requires_grad=True)
    optimiser = torch.optim.Adam([phi], lr=1e-3)
    for _ in range(steps):
        risks = [torch.mean((block @ phi @ dummy - target) ** 2) for block, target in blocks]
        penalty = sum(
            torch.autograd.grad(risk, dummy, create_graph=True)[0].square().mean() for risk in risks
        )
        optimiser.zero_grad()
        (1e-3 * sum(risks) + (1 - 1e-3) * penalty).backward()
        optimiser.step()
