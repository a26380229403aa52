"""NeuralIRM, beside the IRMv1 loop that one writes by hand, and beside plain training as a floor."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial

import torch

from benchmarks.bench_learners import shifted
from benchmarks.timing import Race
from causalinv.neural import NeuralIRM

_STEPS, _ENVIRONMENTS = 100, 3


def by_hand(network, X, y, sites, penalty):
    """Full-batch Adam, with the penalty from a second backward pass through a dummy scale."""
    network, scale = deepcopy(network), torch.ones((), requires_grad=True)
    inputs, targets = torch.tensor(X, dtype=torch.float32), torch.tensor(y, dtype=torch.float32)
    blocks = [(inputs[sites == e], targets[sites == e]) for e in range(_ENVIRONMENTS)]
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-3)
    for _ in range(_STEPS):
        risks = [torch.mean((scale * network(block)[:, 0] - target) ** 2) for block, target in blocks]
        loss = sum(risks)
        if penalty:
            loss += penalty * sum(torch.autograd.grad(r, scale, create_graph=True)[0] ** 2 for r in risks)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def races() -> Iterator[Race]:
    for rows, width in ((3000, 16), (30_000, 128)):
        X, y, sites = shifted(rows, 20, _ENVIRONMENTS)
        torch.manual_seed(0)
        network = torch.nn.Sequential(torch.nn.Linear(20, width), torch.nn.ReLU(), torch.nn.Linear(width, 1))
        ours = partial(NeuralIRM(network, steps=_STEPS).fit, X, y, environments=sites)
        size, loop = (
            f"{rows:,} × 20, {width} hidden units, {_STEPS} steps",
            partial(by_hand, network, X, y, sites),
        )
        yield Race("NeuralIRM", size, ours, "an IRMv1 loop by hand", partial(loop, 100))
        yield Race("NeuralIRM", size, ours, "floor: the loop without a penalty", partial(loop, 0), aim=0.5)
