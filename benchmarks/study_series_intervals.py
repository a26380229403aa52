"""How often 95% intervals cover a slope: ``python -m benchmarks.study_series_intervals [RUNS]``.

Each site has one time series of X → Y, with AR(0.8) noise. The last column is the level of `p (same)`.
"""

import sys

import numpy as np
from sklearn.base import clone

import causalinv as ci
from benchmarks.study_dependent_rows import series

SHAPES = [(48, 7), (30, 20), (10, 20), (3, 20), (3, 100)]
LEARNERS = [ci.CausalRegression(before="x"), ci.AnchorRegression(), ci.CausalDantzig(), ci.IRM()]


def draw(rng, sites, rows, shared=0.0):
    """X, Y, the sites and the time. The sites rescale X, and have this share of all noise in common."""
    codes, own, side = series(rng, 0.8, rows, sites)

    def noise():
        return np.sqrt(1 - shared) * own() + np.sqrt(shared) * own()[side["time"]]

    x = noise() * (1 + codes % 3)
    return {"x": x}, x + noise(), codes, side


def outcomes(X, y, sites, side):
    """Whether each interval covers 1, or NaN if there is none, and whether the slopes seem to differ."""
    plain = ci.probable_causes(X, y, sites, **side).loc["x"]
    icp = ci.ICP(before="x", own_intercepts=True, confirm=False).fit(X, y, environments=sites, **side)
    edges = ci.CausalGraph(tiers=[["x"], ["y"]]).fit({**X, "y": y}, environments=sites, **side).edges_
    ends = [(row["low"], row["high"]) for row in (plain, icp.effects_.loc["x"], edges.reindex([0]).iloc[0])]
    for learner in LEARNERS:
        found = getattr(clone(learner).fit(X, y, environments=sites, **side), "conf_int_", None)
        ends.append((np.nan, np.nan) if found is None else found.iloc[0])
    covered = [low <= 1 <= high if low < high else np.nan for low, high in ends]
    return [*covered, icp.effects_.loc["x", "pvalue"] < 0.05]


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 400
    print(
        "Probable causes, own intercepts, graph,", *(f"{type(own).__name__}," for own in LEARNERS), "p (same)"
    )
    for sites, rows in SHAPES:
        for case, shared in [("time", 0.0), ("adjacent", 0.0), ("time, shared shocks", 0.3)]:
            drawn = (draw(np.random.default_rng([90_000, run]), sites, rows, shared) for run in range(runs))
            found = [outcomes(*own[:3], own[3] if "time" in case else {}) for own in drawn]
            shares = (f"{share:6.1%}" for share in np.nanmean(found, axis=0))
            print(f"{sites:2} × {rows:3}, {case:20}", *shares, flush=True)
