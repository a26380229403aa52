"""Level and power for survival and ordinal targets: of the test, and of the whole search for causes."""

import sys

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr

from causalinv.data import as_table
from causalinv.icp.discovery import discover, invariance_pvalue
from causalinv.output.summary import Grid

ALPHA = 0.05
DESIGNS = [(2, 30), (3, 200), (3, 2000), (30, 30)]


def _survival(follow_up=lambda rng, linear, e: 3.0, step=0.0):
    """Weibull times with proportional hazards, censored at random, and rounded up to a `step`."""

    def draw(rng, linear, e, noise):
        times = (-np.log(noise) / np.exp(linear)) ** (1 / 1.5)
        limits = follow_up(rng, linear, e) * rng.random(len(e))
        if step:
            times, limits = np.ceil(times / step), np.ceil(limits / step)
        return np.minimum(times, limits), times <= limits

    return draw


def _ordinal(*cuts):
    return lambda rng, linear, e, noise: (np.digitize(linear + logit(noise), cuts), None)


# Each draws a target and its events from the linear predictor, the environment and uniform noise.
TARGETS = {
    "Survival, a third censored": _survival(),
    "Survival, 90% censored": _survival(lambda rng, linear, e: 0.25),
    "Follow-up differs by site": _survival(lambda rng, linear, e: np.where(e % 2, 0.7, 6)),
    "The frail drop out sooner": _survival(lambda rng, linear, e: 3 * np.exp(-linear / 2)),
    "Times in 12 steps": _survival(step=0.25),
    "Five grades": _ordinal(-1.5, -0.5, 0.5, 1.5),
    "Three grades, the top rare": _ordinal(1, 4),
    "Twenty grades": _ordinal(*np.linspace(-3, 3, 19)),
}
CHANGES = {"Level + 0.5": (0.5, 0.0), "Slope − 0.5": (0.0, -0.5)}


def pvalue(rng, target, environments, rows, change=(0.0, 0.0), own_intercepts=False, design=None):
    """Of both parents, whose means and scales differ. Odd environments `change` the level and a slope."""
    codes = np.repeat(np.arange(environments), rows)
    shifts, scales = rng.normal(0, 0.7, (environments, 2)), rng.uniform(0.5, 1.5, (environments, 2))
    X = shifts[codes] + scales[codes] * rng.normal(size=(len(codes), 2))
    noise, side = rng.normal(size=len(codes)), {}
    if design == "clusters of 5":
        side["clusters"] = np.arange(len(codes)) // 5
        noise = (noise + rng.normal(size=len(codes))[side["clusters"]]) / np.sqrt(2)
    elif design == "survey weights":
        side["sample_weight"] = rng.lognormal(0, 0.7, len(codes))
    linear = X @ [1.0, -0.7] + codes % 2 * (change[0] + change[1] * X[:, 0])
    y, events = TARGETS[target](rng, linear, codes, ndtr(noise))
    if np.ptp(y) == 0 or (events is not None and not events.any()):
        return pvalue(rng, target, environments, rows, change, own_intercepts, design)
    family = "ordinal" if events is None else "survival"
    return invariance_pvalue(X, y, codes, family=family, events=events, own_intercepts=own_intercepts, **side)


def rejection_rate(target, design, runs, *options, seed=0):
    rng = np.random.default_rng(seed)
    return float(np.mean([pvalue(rng, target, *design, *options) <= ALPHA for _ in range(runs)]))


def study(rng, target, rows):
    """Two causes, a proxy of one, an effect of the target and noise. Each of three sites moves one."""
    codes = np.repeat(np.arange(4), rows)
    a, b, proxy, effect, noise = rng.normal(size=(5, len(codes))) + (codes == np.c_[[1, 2, -1, 3, -1]])
    y, events = TARGETS[target](rng, 0.7 * a - 0.5 * b, codes, rng.random(len(codes)))
    later = np.log(y) if events is not None else y
    frame = pd.DataFrame({"a": a, "b": b, "proxy": a + proxy, "effect": later / later.std() + effect})
    table = as_table(frame.assign(noise=noise), y, codes, events=events)
    return discover(table, family="ordinal" if events is None else "survival", n_jobs=1)


def outcomes(target, rows, runs, seed=0):
    rng, found = np.random.default_rng(seed), []
    for _ in range(runs):
        result = study(rng, target, rows)
        causes, probable, effects = set(result.causes), set(result.probable.causes), result.probable.frame
        covers = effects.loc["a", "low"] <= 0.7 <= effects.loc["a", "high"]
        found.append([causes >= {"a", "b"}, bool(causes - {"a", "b"}), probable == {"a", "b"}, covers])
    return np.mean(found, axis=0)


def main(runs=600, seed=1):
    sizes, usual = (
        [f"{count} × {rows}" for count, rows in DESIGNS],
        ["Survival, a third censored", "Five grades"],
    )

    def row(target, runs, *options):
        return [rejection_rate(target, design, runs, *options, seed=seed) for design in DESIGNS]

    print(f"Rejections of the true parents at α = {ALPHA}, {runs} runs (half with clusters or weights)")
    rows = [[name, *row(name, runs)] for name in TARGETS]
    rows += [[f"{name}, own intercepts", *row(name, runs, CHANGES["Level + 0.5"], True)] for name in usual]
    for design in ("clusters of 5", "survey weights"):
        rows += [[f"{name}, {design}", *row(name, runs // 2, (0.0, 0.0), False, design)] for name in usual]
    print(Grid(["target", *sizes], rows).text(), flush=True)
    print(f"\nRejections when every second environment changes the mechanism, {runs // 4} runs")
    rows = [[name, kind, *row(name, runs // 4, CHANGES[kind])] for name in usual for kind in CHANGES]
    rows += [[name, "The same, own intercepts", *row(name, runs // 4, (0.0, -0.5), True)] for name in usual]
    print(Grid(["target", "change", *sizes], rows).text(), flush=True)
    print(f"\nThe whole search, {runs // 10} runs")
    header = [
        "target",
        "rows a site",
        "both causes",
        "a false cause",
        "probable set right",
        "interval covers",
    ]
    names = [usual[0], "Follow-up differs by site", usual[1]]
    rows = [[name, n, *outcomes(name, n, runs // 10, seed)] for name in names for n in (200, 1000)]
    print(Grid(header, rows).text())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
