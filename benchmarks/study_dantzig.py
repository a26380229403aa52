"""How often the causal Dantzig's 95% intervals cover, under a hidden confounder and additive shifts."""

from itertools import product

import numpy as np

from causalinv.core.table import Table
from causalinv.data import as_table
from causalinv.learners.solvers.dantzig import solve_dantzig
from causalinv.learners.table_risks import SquaredRisks
from causalinv.output.summary import Grid

CAUSAL = np.array([1.0, -0.5, 0.0])
RUNS = 300
NOISES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "exponential": lambda rng, size: rng.exponential(size=size) - 1,
}


def confounded(rng: np.random.Generator, environments: int, rows: int, noise: str, strength: float) -> Table:
    """Two causes and an effect of the target, all confounded. Every environment but the first shifts them."""
    codes = np.repeat(np.arange(environments), rows)
    hidden, target_noise, *own = NOISES[noise](rng, (5, len(codes)))
    sds, means = rng.uniform(1, 2, (3, environments)), rng.normal(0, 0.5, (3, environments))
    shifts = strength * (codes > 0) * (means[:, codes] + sds[:, codes] * rng.normal(size=(3, len(codes))))
    x = hidden + np.array(own) + shifts
    y = CAUSAL @ x + 2 * hidden + target_noise
    x[2] += 0.5 * y
    return as_table(x.T, y, codes)


def study(environments: int, rows: int, noise: str, strength: float) -> list[object]:
    rng = np.random.default_rng(2024)
    tables = (confounded(rng, environments, rows, noise, strength) for _ in range(RUNS))
    found = [solve_dantzig(SquaredRisks(table)).details for table in tables]
    low, high = np.array([details["conf_int"] for details in found]).T
    coverage = ((low.T <= CAUSAL) & (high.T >= CAUSAL)).mean()
    shares = [np.mean([details[name] for details in found]) for name in ("identified", "model_rejected")]
    return [environments, rows, noise, strength, coverage, *shares]


if __name__ == "__main__":
    header = ["environments", "rows each", "noise", "shift", "coverage", "identified", "rejected"]
    cases = [*product((2, 5, 20), (200, 2000), NOISES, [1]), *product((2, 20), [200], NOISES, [0])]
    print(Grid(header, [study(*case) for case in cases]).text())
