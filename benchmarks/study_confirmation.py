"""How often ICP names a false cause under ordinary misfit, with and without the graph's confirmation.

Run ``python -m benchmarks.study_confirmation [RUNS [FIRST SEED]]``.
"""

import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import causalinv as ci
from benchmarks.graph_problems import problem

ROWS = 300
MISFITS = (
    "Noise grows with X",
    "X's codes as numbers",
    "Y's codes as numbers",
    "AR(0.8) noise",
    "10 rows a subject",
)


def chain(misfit, rng):
    """X → Y → Z in three environments, the second of which shifts and widens X."""
    site = np.repeat(np.arange(3), ROWS)

    def noise():
        fresh = rng.normal(size=len(site))
        if misfit == "AR(0.8) noise":
            return lfilter([0.6], [1, -0.8], fresh)
        if misfit == "10 rows a subject":
            return (fresh + np.repeat(rng.normal(size=len(site) // 10), 10)) / np.sqrt(2)
        return fresh

    x = np.array([0, 1, -0.5])[site] + np.array([1, 1.5, 1])[site] * noise()
    if misfit == "X's codes as numbers":
        x = np.digitize(x, [-0.5, 0.7]) + 1.0
        y = np.array([0, 1.5, 2])[x.astype(int) - 1] + noise()
    elif misfit == "Y's codes as numbers":
        y = np.digitize(x + noise(), [-0.7, 0.7]) + 1.0
    else:
        y = x + noise() * (np.sqrt(0.5 + 0.35 * x**2) if misfit == "Noise grows with X" else 1)
    return pd.DataFrame({"X": x, "Z": 2 * y + rng.normal(size=len(site))}), y, site, {"X"}


def random_graph(seed, family="continuous", **options):
    """Eleven variables, of which the target has a parent and is never changed."""
    target = int(problem(seed, options.get("size", 11), rows=5).truth.sum(axis=0).astype(bool).argmax())
    found = problem(seed, spare=target, family=family, **options)
    frame = pd.DataFrame(np.vstack(found.samples), columns=found.names)
    site = np.repeat(np.arange(len(found.samples)), len(found.samples[0]))
    parents = {name for name, is_parent in zip(found.names, found.truth[:, target], strict=True) if is_parent}
    return frame.drop(columns=found.names[target]), frame[found.names[target]], site, parents


CASES = {
    **{misfit: lambda seed, misfit=misfit: chain(misfit, np.random.default_rng(seed)) for misfit in MISFITS},
    "Drift of 0.05 sd": lambda seed: random_graph(seed, drift=0.05),
    "None: the chain": lambda seed: chain(None, np.random.default_rng(seed)),
    "None: 3 × 1,000 rows": random_graph,
    "None: 6 × 100 rows": lambda seed: random_graph(seed, environments=6, rows=100),
    "None: t(3) noise": lambda seed: random_graph(seed, heavy=True),
    "None: a binary target": lambda seed: random_graph(seed, "binary", size=7),
    "None: a count target": lambda seed: random_graph(seed, "count", size=7),
}


def tally(case, seeds):
    """Runs with a false cause, and true causes named: first by the textbook method, then when confirmed."""
    counts = np.zeros(4, dtype=int)
    for seed in seeds:
        X, y, site, parents = CASES[case](seed)
        icp = ci.ICP(n_jobs=1).fit(X, y, environments=site)
        named = {*icp.causes_, *icp.disputed_}, set(icp.causes_)
        counts += [*(bool(own - parents) for own in named), *(len(own & parents) for own in named)]
    return counts


if __name__ == "__main__":
    runs, first = map(int, [*sys.argv[1:], *["200", "5000"][len(sys.argv) - 1 :]])
    print("| Misfit | Runs with a false cause: textbook | confirmed | True causes: textbook | confirmed |")
    print("|---|--:|--:|--:|--:|")
    for case in CASES:
        before, after, named, kept = tally(case, range(first, first + runs))
        print(f"| {case} | {before / runs:.1%} | {after / runs:.1%} | {named} | {kept} |", flush=True)
