"""How often the linear tests reject the true parents at α = .05."""

import numpy as np

import causalinv as ci

RUNS = 4000
NOISES = {
    "Gaussian": lambda rng, n: rng.normal(size=n),
    "t(3)": lambda rng, n: rng.standard_t(3, n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
}
SHAPES = [(2, 30), (2, 1000), (3, 200), (10, 30), (10, 200)]


def rejection_rates(noise, environments, rows, rng):
    labels = np.repeat(np.arange(environments), rows)
    rejections = np.zeros(2)
    for _ in range(RUNS):
        shifts, scales = rng.normal(0, 2, (environments, 3)), rng.uniform(0.5, 3, (environments, 3))
        X = shifts[labels] + scales[labels] * rng.normal(size=(len(labels), 3))
        y = X @ [1, -0.5, 2] + noise(rng, len(labels))
        rejections += [
            ci.invariance_pvalue(X, y, labels, test=test) <= 0.05 for test in ("robust", "classic")
        ]
    return rejections / RUNS


if __name__ == "__main__":
    rng = np.random.default_rng(2027)
    print("| Noise | " + " | ".join(f"{environments} × {rows:,}" for environments, rows in SHAPES) + " |")
    print("|---" * (1 + len(SHAPES)) + "|")
    for name, noise in NOISES.items():
        cells = ["{:.1%} ({:.1%})".format(*rejection_rates(noise, *shape, rng)) for shape in SHAPES]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
