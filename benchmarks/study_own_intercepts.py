"""With own intercepts: how often the true parents are rejected at α = .05, and a changed slope is."""

import numpy as np
from scipy.special import expit

import causalinv as ci

RUNS = 400
SHAPES = [(3, 200), (10, 30), (60, 10)]
TARGETS = {
    "Linear, Gaussian": lambda rng, score: score + rng.normal(size=len(score)),
    "Linear, t(3)": lambda rng, score: score + rng.standard_t(3, len(score)) / np.sqrt(3),
    "Binary": lambda rng, score: rng.binomial(1, expit(score)),
    "Count, negative binomial": lambda rng, score: rng.negative_binomial(3, 3 / (3 + np.exp(score))),
}


def rejection_rate(name, environments, rows, change, rng):
    labels, rejections = np.repeat(np.arange(environments), rows), 0
    family = {"L": "continuous", "B": "binary", "C": "count"}[name[0]]
    for _ in range(runs := RUNS // 4 if change else RUNS):
        shifts, scales = rng.normal(0, 0.5, (environments, 2)), rng.uniform(0.7, 1.5, (environments, 2))
        X = shifts[labels] + scales[labels] * rng.normal(size=(len(labels), 2))
        score = rng.normal(size=environments)[labels] + X @ [0.5, -0.3] - change * (labels % 2) * X[:, 0]
        y = TARGETS[name](rng, score)
        rejections += ci.invariance_pvalue(X, y, labels, family=family, own_intercepts=True) <= 0.05
    return rejections / runs


if __name__ == "__main__":
    rng = np.random.default_rng(2027)
    print("| Target | " + " | ".join(f"{environments} × {rows}" for environments, rows in SHAPES) + " |")
    print("|---" * (1 + len(SHAPES)) + "|")
    for name in TARGETS:
        rates = [[rejection_rate(name, *shape, change, rng) for change in (0, 1)] for shape in SHAPES]
        print(
            f"| {name} | {' | '.join(f'{level:.1%} ({power:.0%})' for level, power in rates)} |", flush=True
        )
