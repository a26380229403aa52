"""Random causal discovery problems, for the benchmarks and the studies."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import causalinv as ci


class Problem(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    environments: pd.Series
    parents: set[str]


def sparse_problem(predictors: int, rows: int, seed: int, environments: int = 3, **intervention) -> Problem:
    """A linear SEM of mean degree 3. Each later environment shifts and rescales half the non-targets."""
    rng = np.random.default_rng(seed)
    sem = ci.random_sem(predictors + 1, mean_degree=min(3, predictors), random_state=rng)
    target = str(rng.choice([node for node in sem.nodes if sem.parents(node)]))
    intervention = {"share": 0.5, **intervention}
    models = ci.random_environments(sem, environments, target=target, random_state=rng, **intervention)
    frame = ci.sample(models, n=rows, random_state=rng)
    X = frame.drop(columns=[target, "environment"])
    return Problem(X, frame[target], frame["environment"], set(sem.parents(target)))
