"""The `robust` test on huge tables, whose kurtosis comes from a sample, beside the same test on every row.

Run as ``python -m benchmarks.study_thinning [RUNS]``. Each table has 1,200,000 rows and 18 columns.
"""

import sys

import numpy as np

from causalinv.core.rows import Rows
from causalinv.core.table import MemoryTable
from causalinv.icp.linear import kernels
from causalinv.icp.linear.sums import LinearSums

ROWS, PREDICTORS, FIRST_SEED = 1_200_000, 17, 90_000
NOISES = {
    "Gaussian": lambda rng: rng.normal(size=ROWS),
    "t(5)": lambda rng: rng.standard_t(5, ROWS),
    "t(3)": lambda rng: rng.standard_t(3, ROWS),
    "5 rows at 100 sd": lambda rng: rng.normal(size=ROWS) + 100 * (rng.permutation(ROWS) < 5),
    "0.1% at 6 sd": lambda rng: rng.normal(size=ROWS) + 6 * (rng.random(ROWS) < 0.001),
}


def run(values, codes, noise):
    """The true parent's kurtosis and p-value: from the sample, and from every row."""
    values[:, -1] = values[:, 0] + noise
    names = [f"x{column}" for column in range(PREDICTORS)]
    variables = {name: (column,) for column, name in enumerate(names)}
    table = MemoryTable.from_rows(Rows(values, codes), [*names, "y"], range(3), variables=variables)
    sums = LinearSums(table, is_robust=True)
    subtests, rss, coef, _ = sums.regress(np.arange(PREDICTORS)[None] == 0)
    residuals = values[:, -1] - coef[0, 0] * sums.units[0] * values[:, 0]
    squares = (residuals - residuals.mean()) ** 2
    kurtoses = np.array([sums.kurtoses(rss, coef)[0], np.mean(squares**2) / np.mean(squares) ** 2])
    kernels.pvalues(np.repeat(subtests, 2, axis=0), kurtoses, pvalues := np.empty(2))
    return *kurtoses, *pvalues


def main(runs):
    found = {name: [] for name in NOISES}
    for seed in range(FIRST_SEED, FIRST_SEED + runs):
        rng = np.random.default_rng(seed)
        codes, values = rng.integers(3, size=ROWS), rng.normal(size=(ROWS, PREDICTORS + 1))
        values[:, 0] *= 1 + codes
        for name, noise in NOISES.items():
            found[name].append(run(values, codes, noise(rng)))
    for name, results in found.items():
        sampled, exact, *pvalues = np.array(results).T
        errors, rejections = sampled / exact - 1, np.sum(np.array(pvalues) < 0.05, axis=1)
        print(
            f"{name:18} error of the kurtosis: mean {errors.mean():+.2%}, sd {errors.std():.2%}, largest "
            f"{abs(errors).max():.2%}; rejected {rejections[0]} of {runs}, and {rejections[1]} on every row"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 40)
