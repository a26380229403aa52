"""The accuracy figures of docs/learners.md: ``python -m benchmarks.study_predictors [PART …]``.

The methods were designed on other seeds than these. The real tables are read from ../shared/data.
"""

import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

import causalinv as ci
from benchmarks.learner_peers import chosen_eills, drig, eills
from benchmarks.parts import run_parts
from causalinv.core.risks import QuadraticRisks
from theory_checks.experiments.replication import Records, replicate

SEED = 90_016
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SENSORS = ("ir_3", "ir_1", "ir_2", "vis_1", "vis_2", "vis_3")
GAMMAS = (1.0, 2.0, 5.0, 10.0, 30.0, 100.0, 1000.0)


def sems() -> pd.DataFrame:
    """Random SEMs of 10 predictors, 40 runs: the median worst unseen risk, over the true causal predictor's.

    "chosen" is the γ with the lowest worst risk in a training environment left out, as a user could find it.
    "oracle" is, in each run, the γ that turns out best in the unseen environments.
    """
    grid = {"noise": ("normal", "student", "lognormal"), "environments": (3, 8)}
    runs = replicate(_sem_trial, grid, runs=40, random_state=SEED, n_jobs=-1)
    # A run's risk is either near 1 or many times that, so a median jumps. The share near 1 is steadier.
    groups = runs.assign(near=runs["risk"] < 1.2).groupby(["environments", "noise", "method"])
    return pd.concat({"median": groups["risk"].median(), "under 1.2": groups["near"].mean()}).unstack()


def _sem_trial(generator: np.random.Generator, noise: str, environments: int) -> Records:
    inner: list[str] = []
    while not inner:
        sem = ci.random_sem(11, 3, noise=noise, random_state=generator)
        inner = [node for node in sem.nodes if sem.parents(node) and sem.graph.out_degree(node)]
    target = str(generator.choice(inner))
    options = {"target": target, "kinds": ("shift", "scale", "do"), "random_state": generator}
    training = ci.random_environments(sem, environments, **options)
    unseen = ci.random_environments(sem, 20, shift=(3, 6), scale=(3, 6), **options)
    seed = int(generator.integers(2**31))
    # The target's noise has variance 1, which is the causal predictor's risk everywhere.
    worst = ci.compare_on_model(training, unseen, target, n=1000, random_state=seed).worst_risks
    sample = ci.Moments.from_frame(ci.sample(training, 1000, seed), "environment")
    seen = QuadraticRisks.from_moments(sample, target, intercept=True)
    new = QuadraticRisks.from_moments(ci.population(unseen), target, seen.predictors[:-1], intercept=True)
    by_gamma = new.values(eills(seen, GAMMAS)).max(axis=1)
    worst["eills, chosen"] = new.values(chosen_eills(seen, GAMMAS)).max()
    worst["eills, 1000"], worst["eills, oracle"] = by_gamma[-1], by_gamma.min()
    worst["drig, oracle"] = new.values(drig(seen, GAMMAS)).max(axis=1).min()
    return [{"method": method, "risk": risk} for method, risk in worst.items()]


def _real_problems() -> list[tuple[pd.DataFrame, str, str]]:
    """Each frame holds the predictors, the target and the environment."""
    bike, chamber = pd.read_csv(DATA / "bike_model.csv"), pd.read_csv(DATA / "chamber_lt.csv")
    bike["month"] = bike["dteday"].str[5:7]
    columns = ["temp", "atemp", "hum", "windspeed", "sqrt_cnt"]
    rentals = [(bike[[*columns, by]], "sqrt_cnt", by) for by in ("season", "month")]
    return rentals + [(chamber, target, "experiment") for target in ("ir_1", "vis_3", "current", "red")]


def tables() -> pd.DataFrame:
    """Real tables: the mean and the worst risk in an environment left out, over ERM's."""
    rows = {}
    for frame, target, environment in _real_problems():
        risks = ci.compare(frame, target, environment, ["erm", "causal", "stable", "irm"]).risks
        both = risks.agg(["mean", "max"])
        rows[target, environment] = both.div(both.pop("erm"), axis=0).T.stack()
    return pd.DataFrame(rows).T


def tunnel() -> pd.DataFrame:
    """A sensor of the light tunnel: the mean squared error in the worse of two sensor experiments left out.

    The training rows are the reference and each choice of three of the experiments on the other five sensors.
    """
    frame = pd.concat(pd.read_csv(DATA / f"chamber_lt{part}.csv") for part in ("", "_sensors"))
    experiments = dict(list(frame.groupby("experiment")))
    return pd.concat({target: _tunnel_splits(experiments, target) for target in SENSORS})


def _tunnel_splits(experiments: dict[str, pd.DataFrame], target: str) -> pd.DataFrame:
    sensors, parents = (
        [name for name in SENSORS if name != target],
        ["red", "green", "blue", "pol_1", "pol_2"],
    )
    # Only the third pair of sensors lies behind the polarisers.
    causes = parents if target.endswith("3") else parents[:3]
    boosting, columns, rows = (
        HistGradientBoostingRegressor(random_state=0),
        [*parents, "current", *sensors],
        {},
    )
    for changed in combinations(sensors, 3):
        train = pd.concat([experiments["reference"], *(experiments[f"{name}_strong"] for name in changed)])
        tests = [experiments[f"{name}_strong"] for name in sensors if name not in changed]
        learners = {"ERM": ci.ERM(), "IRM": ci.IRM(), "causal": ci.CausalRegression(boosting)}
        fits = {
            name: (learner.fit(train[columns], train[target], environments=train["experiment"]), columns)
            for name, learner in learners.items()
        }
        fits["true parents"] = boosting.fit(train[causes], train[target]), causes
        rows[" ".join(changed)] = {
            name: max(np.mean((fit.predict(test[used]) - test[target]) ** 2) for test in tests)
            for name, (fit, used) in fits.items()
        } | {"chosen": " ".join(learners["causal"].sets_[0][0])}
    return pd.DataFrame(rows).T.infer_objects()


def coverage() -> pd.DataFrame:
    """The share of a new site's rows inside ERM's 95% intervals, by the sd of the baselines; 1,000 runs."""
    grid = {"sites": (2, 3, 5, 20), "baseline": (0, 0.5, 2)}
    runs = replicate(_coverage_trial, grid, runs=1000, random_state=SEED, n_jobs=1)
    return runs.pivot_table("covered", "baseline", "sites")


def _coverage_trial(generator: np.random.Generator, sites: int, baseline: float) -> Records:
    codes = np.repeat(np.arange(sites + 1), 200)
    x = generator.normal(size=(len(codes), 3)) + generator.normal(size=(sites + 1, 3))[codes]
    y = x.sum(axis=1) + baseline * generator.normal(size=sites + 1)[codes] + generator.normal(size=len(x))
    low, high = ci.ERM().fit(x[200:], y[200:], environments=codes[200:]).predict_interval(x[:200]).T
    return [{"covered": np.mean((low < y[:200]) & (y[:200] < high))}]


def real_coverage() -> pd.DataFrame:
    """The same on real tables, for each environment when it is left out."""
    rows = {}
    for frame, target, environment in _real_problems():
        covered = []
        for _, new in frame.groupby(environment):
            model = ci.ERM().fit(frame.drop(index=new.index), target, environments=environment)
            covered.append(new[target].between(*model.predict_interval(new).T).mean())
        rows[target, environment] = {"mean": np.mean(covered), "lowest": min(covered)}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    warnings.simplefilter("ignore", ci.NoInvarianceWarning)
    run_parts(sems, tables, tunnel, coverage, real_coverage)
