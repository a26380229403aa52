"""Linear ICP beside causalicp."""

import tempfile
from functools import partial
from itertools import compress
from pathlib import Path

import causalicp
import numpy as np

import causalinv as ci
from benchmarks.problems import sparse_problem
from benchmarks.timing import Race, python

PEER_SCRIPT = """
import sys, causalicp, pandas
frame = pandas.read_csv(sys.argv[1])
data = [part.drop(columns="environment").to_numpy() for _, part in frame.groupby("environment")]
print(causalicp.fit(data, frame.shape[1] - 2).estimate)
"""
SAMPLED_SETS = 500


def fit(problem, test):
    return ci.ICP(test=test, search="exhaustive").fit(problem.X, problem.y, environments=problem.environments)


def peer(problem, sampled):
    """causalicp on all sets or, if that would take too long, on a uniform sample of them."""
    rows = np.column_stack([problem.X, problem.y])
    data = [rows[problem.environments == label] for label in problem.environments.unique()]
    predictors = problem.X.shape[1]
    members = np.random.default_rng(0).random((sampled, predictors)) < 0.5
    sets = [set(compress(range(predictors), row)) for row in members] or None
    return partial(causalicp.fit, data, predictors, sets=sets)


def races():
    # Predictors, environments, rows in each, sets that causalicp runs (0 for all), and the aims.
    for seed, (predictors, environments, rows, sampled, aims) in enumerate(
        [
            (4, 3, 200, 0, (2, 2)),
            (12, 3, 1000, 0, (200, 200)),
            (12, 3, 100_000, 20, (2, 2)),
            (12, 3, 1_000_000, 4, (2, 2)),
            (12, 30, 1000, 50, (2, 2)),
            (12, 300, 1000, 2, (2, 2)),
            (20, 3, 1000, SAMPLED_SETS, (2, 2)),
            (24, 3, 1000, SAMPLED_SETS, (10_000, 3000)),
        ],
        start=500,
    ):
        problem = sparse_problem(predictors, rows, seed, environments)
        size = f"{predictors} predictors, {environments} × {rows:,} rows"
        rival, scale = peer(problem, sampled), 2**predictors / sampled if sampled else 1
        for test, aim in zip(("classic", "robust"), aims, strict=True):
            yield Race(f"ICP, {test}", size, partial(fit, problem, test), "causalicp", rival, aim, scale)

    with tempfile.TemporaryDirectory() as folder:
        X, y, environments, _ = sparse_problem(10, 1000, 510)
        path = Path(folder, "data.csv")
        X.assign(y=y, environment=environments).to_csv(path, index=False)
        ours = python("-m", "causalinv", "discover", path, "--target", "y", "--environment", "environment")
        size = "10 predictors, 3 × 1,000 rows"
        yield Race(
            "`discover`, cold start", size, ours, "a causalicp script", python("-c", PEER_SCRIPT, path), 1
        )
