"""The accuracy figures of docs/irm.md: ``python -m benchmarks.study_irm [PART …]``.

The method was designed on other seeds than these. The part "tables" reads ../shared/data.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import causalinv as ci
from theory_checks.experiments import synthetic, unit_tests
from theory_checks.experiments.replication import Records, replicate

SEED = 2027
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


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
    options = {"methods": ("ERM", "IRM", "oracle"), "runs": 50, "random_state": SEED}
    runs = [
        unit_tests.shuffled_errors(**options),
        unit_tests.shuffled_errors(["3s"], environments=[7], **options),
    ]
    return pd.concat(runs).pivot_table("error", ["problem", "environments"], "method")


def sems() -> pd.DataFrame:
    """Random SEMs of 10 predictors, 40 runs: the worst unseen risk, over the causal predictor's."""
    grid = {"noise": ("normal", "student", "lognormal"), "environments": (3, 8)}
    runs = replicate(_sem_trial, grid, runs=40, random_state=SEED, n_jobs=-1)
    risks = runs.pivot_table("risk", ["noise", "environments", "run"], "method")
    groups = ["noise", "environments"]
    return (
        risks.groupby(groups)
        .median()
        .assign(
            wins=(risks["irm"] < 0.9 * risks["erm"]).groupby(groups).mean(),
            losses=(risks["erm"] < 0.9 * risks["irm"]).groupby(groups).mean(),
        )
    )


def _sem_trial(generator: np.random.Generator, noise: str, environments: int) -> Records:
    inner: list[str] = []
    while not inner:
        sem = ci.random_sem(11, 3, noise=noise, random_state=generator)
        inner = [node for node in sem.nodes if sem.parents(node) and sem.graph.out_degree(node)]
    target = str(generator.choice(inner))
    options = {"target": target, "kinds": ("shift", "scale", "do"), "random_state": generator}
    training = ci.random_environments(sem, environments, **options)
    unseen = ci.random_environments(sem, 20, shift=(3, 6), scale=(3, 6), **options)
    methods = ["erm", "irm", "irmv1", "anchor"]
    comparison = ci.compare_on_model(training, unseen, target, methods, n=1000, random_state=generator)
    # The target's noise has variance 1, which is the causal predictor's risk everywhere.
    return [{"method": method, "risk": risk} for method, risk in comparison.risks.max().items()]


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


def tables() -> pd.DataFrame:
    """Real tables: the mean and the worst risk in an environment left out, over ERM's."""
    bike, chamber = pd.read_csv(DATA / "bike_model.csv"), pd.read_csv(DATA / "chamber_lt.csv")
    weather, readings = ["temp", "atemp", "hum", "windspeed"], list(chamber.columns[1:])
    bike["month"] = bike["dteday"].str[5:7]
    problems = [(bike, "sqrt_cnt", weather, "season"), (bike, "sqrt_cnt", weather, "month")]
    for target in ("ir_1", "vis_3", "current", "red"):
        problems.append((chamber, target, [name for name in readings if name != target], "experiment"))
    rows = []
    for frame, target, predictors, environment in problems:
        comparison = ci.compare(frame[predictors], frame[target], frame[environment], ["erm", "irm"])
        risks, found = comparison.risks, comparison.fits["irm"].details
        ratios = [each["irm"] / each["erm"] for each in (risks.mean(), risks.max())]
        rows.append((target, environment, found["verdict"], f"{found['rank']} of {len(predictors)}", *ratios))
    return pd.DataFrame(rows, columns=["target", "environments", "verdict", "rank", "mean", "worst"])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (figure, examples, unit, sems, level, tables)}
    for name in sys.argv[1:] or parts:
        print(
            f"\n{name}: {parts[name].__doc__}\n{parts[name]().to_string(float_format='{:.4g}'.format)}",
            flush=True,
        )
