"""The accuracy figures of docs/irm.md: ``python -m benchmarks.study_irm [PART …]``.

The method was designed on other seeds than these.
"""

import warnings

import numpy as np
import pandas as pd

import causalinv as ci
from benchmarks.parts import run_parts
from theory_checks.experiments import synthetic, unit_tests
from theory_checks.experiments.replication import Records, random_rotation, replicate

SEED = 90_016


def figure() -> pd.DataFrame:
    """Figure 3.4 in the authors' model, 50 runs: the errors, and their ratios to the published ones."""
    runs = synthetic.weight_errors(methods=("ERM", "IRM"), runs=50, random_state=SEED)
    means = runs.groupby(["method", "setup"], sort=False)[["causal", "non_causal"]].mean().sort_index()
    return means.join(means / synthetic.PUBLISHED.set_index(["method", "setup"]), rsuffix=" / published")


def examples() -> pd.DataFrame:
    """The largest distance of a coefficient from (1, 0): on exact moments, and over 50 samples."""
    rows = []
    for name in ("example-2.1", "example-2.4"):
        model = ci.example(name)
        samples = [
            ci.Moments.from_frame(model.sample(20_000, SEED + run), "environment") for run in range(50)
        ]
        for learner in (ci.IRM(), ci.ERM(), ci.RobustRegression()):
            exact, *sampled = (
                np.abs(learner.fit_moments(moments, "Y").coef_ - [1, 0]).max()
                for moments in (model.population(), *samples)
            )
            rows.append((name, type(learner).__name__, exact, np.median(sampled), max(sampled)))
    return pd.DataFrame(rows, columns=["example", "method", "exact", "median sample", "worst sample"])


def unit() -> pd.DataFrame:
    """The linear unit tests, 50 runs."""
    options = {"methods": ("ERM", "IRMv1", "IRM", "oracle"), "runs": 50, "random_state": SEED}
    runs = [
        unit_tests.shuffled_errors(**options),
        unit_tests.shuffled_errors(["3s"], environments=[7], **options),
    ]
    return pd.concat(runs).pivot_table("error", ["problem", "environments"], "method")


def level() -> pd.DataFrame:
    """How often an invariant Φ is rejected at α = 0.05, with 5 predictors in 4 environments; 400 runs."""
    grid = {"noise": ("normal", "t(3)", "lognormal", "grows with x"), "rows": (30, 1000)}
    runs = replicate(_level_trial, grid, runs=400, random_state=SEED, n_jobs=-1)
    return runs.pivot_table(["from rows", "from Moments"], "noise", "rows")


def _level_trial(generator: np.random.Generator, noise: str, rows: int) -> Records:
    sites = np.repeat(np.arange(4), rows)
    x = generator.normal(size=(len(sites), 5)) * (1 + sites[:, None])
    errors = {
        "normal": generator.normal(size=len(x)),
        "t(3)": generator.standard_t(3, len(x)),
        "lognormal": generator.lognormal(size=len(x)) - np.exp(0.5),
        "grows with x": generator.normal(size=len(x)) * x[:, 0],
    }
    y = 10 * x.sum(axis=1) + errors[noise] * (4 - sites)
    moments = ci.Moments.from_frame(pd.DataFrame(x).add_prefix("x").assign(y=y, site=sites), "site")
    with warnings.catch_warnings(action="ignore", category=ci.NoInvarianceWarning):
        from_rows = ci.IRM(rank=5, alpha=0.05).fit(x, y, environments=sites).verdict_
        from_moments = ci.IRM(rank=5, alpha=0.05).fit_moments(moments, "y").verdict_
    return [{"from rows": from_rows == "rejected", "from Moments": from_moments == "rejected"}]


def binary() -> pd.DataFrame:
    """X → Y → Z, with Z's slope 0.8, 1 and 1.2 in 3 × 1,000 rows; 60 runs. Wrong: Z weighs more than 0.2."""
    runs = replicate(_binary_trial, {}, runs=60, random_state=SEED, n_jobs=-1)
    return runs.drop(columns="run").mean().to_frame("share")


def _binary_trial(generator: np.random.Generator) -> Records:
    sites = np.repeat(np.arange(3), 1000)
    x = generator.normal(size=3000) + np.array([0, 1, -1])[sites]
    y = x + generator.logistic(size=3000) > 0
    z = np.array([0.8, 1, 1.2])[sites] * y + generator.normal(size=3000)
    irm = ci.IRMClassifier().fit(np.column_stack([x, z]), y, environments=sites)
    is_wrong = abs(irm.coef_[0, 1]) > 0.2
    return [{"wrong": is_wrong, "wrong and identified": is_wrong and irm.identified_}]


def mixtures() -> pd.DataFrame:
    """Classes with 3 causes and 2 changing effects, all mixed, in 4 × 3,000 rows; 30 runs a row."""
    grid = {"slopes": ("normal", "0.3 to 2")}
    runs = replicate(_mixture_trial, grid, runs=30, random_state=SEED, n_jobs=-1)
    return runs.pivot_table(["right", "wrong and identified"], "slopes")


def _mixture_trial(generator: np.random.Generator, slopes: str) -> Records:
    sites, weights = np.repeat(np.arange(4), 3000), np.array([1, -1, 0.7, 0, 0])
    columns = generator.normal(size=(len(sites), 5))
    columns[:, :3] *= generator.uniform(0.7, 1.5, (4, 3))[sites]
    columns[:, :3] += generator.normal(0, 0.7, (4, 3))[sites]
    y = columns @ weights + generator.logistic(size=len(sites)) > 0
    sizes = generator.normal(size=(4, 2)) if slopes == "normal" else generator.uniform(0.3, 2, (4, 2))
    columns[:, 3:] += sizes[sites] * (2 * y - 1)[:, None]
    mixing = random_rotation(generator, 5)
    irm = ci.IRMClassifier().fit(columns @ mixing, y, environments=sites)
    is_right = np.abs(mixing @ irm.coef_[0] - weights).max() < 0.3
    return [{"right": is_right, "wrong and identified": irm.identified_ and not is_right}]


def identified() -> pd.DataFrame:
    """Figure 3.4, 50 runs: the share of fits that are identified, and the intervals' coverage."""
    grid = {"setup": ("FOU", "FOS", "FEU", "FES", "PEU", "PES")}
    runs = replicate(_identified_trial, grid, runs=50, random_state=SEED, n_jobs=-1)
    return runs.pivot_table(["identified", "covered"], "setup")


def _identified_trial(generator: np.random.Generator, setup: str) -> Records:
    chain = synthetic.draw_chain(generator, setup)
    irm = ci.IRM().fit_table(chain.sample(1000, generator))
    truth, (low, high) = np.pad(chain.causal_weights, (0, 5)) @ chain.scramble, irm.conf_int_.to_numpy().T
    return [{"identified": irm.identified_, "covered": np.mean((low <= truth) & (truth <= high))}]


if __name__ == "__main__":
    run_parts(figure, identified, examples, unit, level, binary, mixtures)
