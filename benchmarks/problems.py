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


def glm_problem(
    family: str,
    predictors: int,
    rows: int,
    seed: int,
    environments: int = 3,
    *,
    strength=1.0,
    rarity=0.0,
    shape=2.0,
) -> Problem:
    """As `sparse_problem`, with a binary or an overdispersed count target, whose parents change the most.

    `strength` multiplies their effects, and `rarity` lowers the log odds or the log rate. Half the counts
    have gamma noise of this `shape`, which is the wilder the smaller it is.
    """
    rng, size = np.random.default_rng(seed), predictors + 1
    edges = np.triu(rng.random((size, size)) < 3 / predictors, 1)
    target = int(rng.integers(1, size))
    edges[rng.integers(target), target] = True
    weights = edges * rng.uniform(0.5, 1.5, edges.shape) * rng.choice([-1, 1], edges.shape)
    codes = np.repeat(np.arange(environments), rows)
    values, first = np.zeros((len(codes), size)), slice(rows)
    for node in range(size):
        drive = values @ weights[:, node]
        if node == target:
            drive = strength * (drive - drive.mean()) / drive.std()
            if family == "binary":
                y = (rng.logistic(size=len(codes)) < 2 * drive - rng.uniform(0, 2) - rarity).astype(float)
            else:
                shape = rng.choice([shape, 1000])
                y = rng.poisson(np.exp(0.6 * drive + 0.5 - rarity) * rng.gamma(shape, 1 / shape, len(codes)))
            drive = y
        else:
            is_changed = (rng.random(environments) < (0.9 if edges[node, target] else 0.3)) & (
                np.arange(environments) > 0
            )
            shifts = is_changed * rng.normal(0, 1.5, environments)
            scales = np.where(is_changed, rng.uniform(1.5, 3, environments), 1)
            drive = drive + shifts[codes] + scales[codes] * rng.normal(size=len(codes))
        values[:, node] = drive / (drive[first].std() or 1)
    X = pd.DataFrame(values).add_prefix("x")
    parents = set(X.columns[edges[:, target]])
    return Problem(X.drop(columns=f"x{target}"), pd.Series(y, name="y"), pd.Series(codes), parents)
