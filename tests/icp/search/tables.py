import numpy as np

from benchmarks.problems import sparse_problem
from causalinv.data import as_table


def varied_table(seed, predictors=9):
    """Some have heavy tails, constant or dependent columns, a category, uneven sizes or a wrong model."""
    rng, kinds = np.random.default_rng(seed), ["shift+scale", "do", "scale"][seed % 3]
    environments = 7 if seed % 13 == 0 else 2 + seed % 3
    X, y, e, _ = sparse_problem(predictors, [100, 2000][seed % 2], seed, environments, kinds=kinds, share=0.3)
    if seed % 4 == 0:
        y = y + rng.standard_t(3, len(y))
    if seed % 5 == 0:
        X["twin"] = X.iloc[:, 0]
    if seed % 6 == 0:
        X["sum"] = X.iloc[:, 1] + X.iloc[:, 2] + (e == 1)
    if seed % 7 == 0:
        y = y * (1 + (e == 1))
    if seed % 9 == 0:
        X["kind"] = np.array(["a", "b", "c"])[np.digitize(X.iloc[:, 3] + rng.normal(size=len(y)), [-1, 1])]
    first = len(y) // environments * 2 // 3 if seed % 11 == 0 else 11
    return as_table(X[first:], y[first:], e[first:])
