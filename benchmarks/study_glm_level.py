"""How often the GLM tests reject the true parents, and how often they notice a changed mechanism."""

import sys

import numpy as np
from scipy.special import expit, softmax

from causalinv.core.table import MemoryTable, Rows
from causalinv.icp.invariance.choice import choose_test
from causalinv.output.summary import Grid

ALPHA = 0.05
DESIGNS = [(2, 30), (3, 200), (3, 2000), (30, 30), (200, 5), (200, 20)]


def _classes(rng, linear):
    chances = softmax(np.column_stack([0 * linear, linear, -0.5 - linear, 0 * linear - 1]), axis=1)
    return (rng.random((len(linear), 1)) > chances.cumsum(axis=1)).sum(axis=1)


def _mixed_poisson(rng, linear, shape):
    return rng.poisson(np.exp(linear / 2) * rng.gamma(shape, 1 / shape, len(linear)))


# Each draws a target from its linear predictor and its environment.
TARGETS = {
    "binary": ("binary", lambda rng, linear, e: rng.random(len(e)) < expit(linear)),
    "binary, rare": ("binary", lambda rng, linear, e: rng.random(len(e)) < expit(linear - 3.5)),
    "binary, near separation": ("binary", lambda rng, linear, e: rng.random(len(e)) < expit(8 * linear)),
    "four classes": ("multiclass", lambda rng, linear, e: _classes(rng, linear)),
    "Poisson": ("count", lambda rng, linear, e: rng.poisson(np.exp(linear / 2))),
    "Poisson, rare": ("count", lambda rng, linear, e: rng.poisson(np.exp(linear / 2 - 2.5))),
    "negative binomial, shape 0.5": ("count", lambda rng, linear, e: _mixed_poisson(rng, linear + 2, 0.5)),
    "70% extra zeros": (
        "count",
        lambda rng, linear, e: rng.poisson(np.exp(linear / 2 + 2)) * (rng.random(len(e)) < 0.3),
    ),
    "dispersion by environment": (
        "count",
        lambda rng, linear, e: _mixed_poisson(rng, linear + 2, np.where(e % 2, 1, 20)),
    ),
}


def rejection_rate(target, environments, rows, runs, *, test="robust", intercept=0.0, slope=0.0, seed=0):
    """Test both parents, whose means and scales differ. Odd environments add `intercept` and `slope`."""
    family, draw = TARGETS[target]
    rng, codes = np.random.default_rng(seed), np.repeat(np.arange(environments), rows)
    pvalues = []
    while len(pvalues) < runs:
        shifts, scales = rng.normal(0, 0.7, (environments, 2)), rng.uniform(0.5, 1.5, (environments, 2))
        X = shifts[codes] + scales[codes] * rng.normal(size=(len(codes), 2))
        y = draw(rng, X @ [1.0, -0.7] + codes % 2 * (intercept + slope * X[:, 0]), codes).astype(float)
        if np.ptp(y):
            details = {"variables": {"a": (0,), "b": (1,)}, "target_levels": tuple(np.unique(y))}
            rows_drawn = Rows(np.column_stack([X, y]), codes)
            table = MemoryTable.from_rows(rows_drawn, ["a", "b", "y"], range(environments), **details)
            pvalues.append(choose_test(table, test, family)([0, 1]).pvalue)
    return float(np.mean(np.array(pvalues) <= ALPHA))


def main(runs=1000):
    header = ["target", *(f"{count} × {rows}" for count, rows in DESIGNS)]
    print(f"Level of the default test at α = {ALPHA}, {runs} runs, by environments × rows")
    print(
        Grid(
            header, [[name, *(rejection_rate(name, *size, runs) for size in DESIGNS)] for name in TARGETS]
        ).text()
    )
    print("\nBinary target: level and power of each test")
    changes = {"none": {}, "intercept +0.7": {"intercept": 0.7}, "slope −1": {"slope": -1.0}}
    rows = [
        [
            f"{test}, {name}",
            *(rejection_rate("binary", *size, runs // 4, test=test, **change) for size in DESIGNS),
        ]
        for name, change in changes.items()
        for test in ("robust", "classic")
    ]
    print(Grid(["test, change", *header[1:]], rows).text())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
