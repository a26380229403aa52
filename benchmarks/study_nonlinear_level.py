"""How often nonlinear ICP rejects the true parents, and how often it rejects a set that lacks one."""

import sys

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from causalinv.data import as_table
from causalinv.icp.invariance.choice import choose_test
from causalinv.output.summary import Grid

ALPHA = 0.05
# Parents, environments, rows in each.
DESIGNS = [(1, 2, 100), (2, 3, 300), (4, 3, 300), (2, 3, 1000), (2, 40, 20)]
NOISES = {
    "Gaussian": lambda rng, X: rng.normal(0, 0.5, len(X)),
    "t(3)": lambda rng, X: 0.3 * rng.standard_t(3, len(X)),
    "skewed, grows with x": lambda rng, X: 0.4 * (1 + np.abs(X[:, 0])) * (rng.exponential(size=len(X)) - 1),
}
CASES = [
    (KNeighborsRegressor(10), "Gaussian", "robust"),
    (KNeighborsRegressor(10), "t(3)", "robust"),
    (KNeighborsRegressor(10), "skewed, grows with x", "robust"),
    (KNeighborsRegressor(10), "skewed, grows with x", "mean"),
    (RandomForestRegressor(10, min_samples_leaf=5), "Gaussian", "robust"),
    (LinearRegression(), "Gaussian", "robust"),
    (KNeighborsClassifier(15), "binary", "robust"),
]


def draw_table(rng, noise, parents, environments, rows):
    """Y is a sum of curved effects. Environments shift the first parent by ±0.7, and the others at random."""
    codes = np.repeat(np.arange(environments), rows)
    shifts = rng.normal(0, 0.7, (environments, parents))
    shifts[:, 0] = np.where(np.arange(environments) % 2, 0.7, -0.7)
    X = shifts[codes] + rng.normal(size=(len(codes), parents))
    signal = X[:, 0] + np.sin(2 * X[:, 0]) + np.sum(np.abs(X[:, 1:]) - 1, axis=1)
    y = rng.random(len(X)) < expit(signal) if noise == "binary" else signal + NOISES[noise](rng, X)
    return as_table(X, y, codes)


def rejection_rate(model, noise, test, design, runs, *, omitted=0, seed=0):
    """Test the parents, less the first `omitted` of them."""
    rng, columns = np.random.default_rng(seed), range(omitted, design[0])
    tests = (choose_test(draw_table(rng, noise, *design), test, model=model) for _ in range(runs))
    return float(np.mean([bound(columns).pvalue <= ALPHA for bound in tests]))


def main(runs=200):
    header = ["model, noise, test", *("{}; {} × {}".format(*design) for design in DESIGNS)]
    for title, omitted, count in [("Level", 0, runs), ("Power", 1, runs // 5)]:
        rows = [
            [f"{type(model).__name__}, {noise}, {test}"]
            + [
                rejection_rate(model, noise, test, design, count, omitted=omitted, seed=seed)
                for design in DESIGNS
            ]
            for seed, (model, noise, test) in enumerate(CASES)
        ]
        print(f"\n{title} at α = {ALPHA}, {count} runs, by parents; environments × rows")
        print(Grid(header, rows).text())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
