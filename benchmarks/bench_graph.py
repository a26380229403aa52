"""`CausalGraph` beside UT-IGSP and GnIES, and on wide tables beside a limit."""

from functools import partial

import numpy as np

import causalinv as ci
from benchmarks.graph_peers import PEERS
from benchmarks.graph_problems import problem
from benchmarks.study_graph import probabilities
from benchmarks.timing import Race, within


def each(fit, problems):
    return lambda: [fit(samples) for samples in problems]


def races():
    probabilities(problem(0, 25).samples), probabilities(problem(0).samples)  # compiles
    for size, environments, aims in [(11, 3, (2, 100)), (11, 6, (2, 100)), (20, 3, (2,)), (50, 3, (2,))]:
        problems = [problem(seed, size, environments=environments).samples for seed in range(8000, 8004)]
        shape = f"4 graphs of {size} variables, {environments} × 1,000 rows"
        for (name, peer), aim in zip(PEERS.items(), aims, strict=False):
            yield Race("`CausalGraph`", shape, each(probabilities, problems), name, each(peer, problems), aim)
    samples = problem(8000, 100).samples
    yield within(30, "`CausalGraph`", "100 variables, 3 × 1,000 rows", partial(probabilities, samples))
    rows, sites = np.vstack(problem(8000, 500).samples), np.repeat(np.arange(3), 1000)
    job = partial(ci.probable_causes, rows[:, 1:], rows[:, 0], sites)
    yield within(2, "`probable_causes`", "499 predictors, 3 × 1,000 rows", job)
