"""ICP through a GLM, the mean and ks tests, and the diagnosis, beside a loop over statsmodels or SciPy."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import ks_2samp, ttest_ind
from statsmodels.stats.oneway import anova_oneway

from benchmarks.timing import Race
from causalinv.data import as_table
from causalinv.icp.diagnosis import diagnose
from causalinv.icp.discovery import discover

COLLEGE = Path(__file__).resolve().parents[2] / "shared" / "data" / "college_distance.csv"
# A rival is timed on this many sets, spread evenly over the sizes.
_RIVAL_SETS = 16
_FITS = {
    "binary": lambda y, X: sm.GLM(y, X, family=sm.families.Binomial()).fit(),
    "count": lambda y, X: sm.GLM(y, X, family=sm.families.Poisson()).fit(),
    "multiclass": lambda y, X: sm.MNLogit(y, X).fit(disp=0),
    "mean": lambda y, X: sm.OLS(y, X).fit(cov_type="HC0"),
}


def races():
    if COLLEGE.exists():
        yield from _college()
    for size in [(1000, 8, 3), (10_000, 8, 3), (100_000, 8, 3), (1000, 12, 3), (10_000, 8, 100)]:
        yield _search("binary", *size)
    for kind in ("count", "multiclass", "mean", "ks"):
        for size in [(3000, 8, 3), (30_000, 8, 3)]:
            yield _search(kind, *size)
    for size in [(3000, 10, 3), (30_000, 10, 300)]:
        yield from _diagnosis(*size)


def _college():
    frame = pd.read_csv(COLLEGE)
    X, y, is_near = frame.iloc[:, 2:15], frame["ba"], (frame["env"] == "near").to_numpy()

    def ours():
        assert discover(as_table(X, y, frame["env"]), alpha=0.1, test="classic").causes == [
            "score",
            "fcollege_no",
        ]

    def with_test(y, X):
        residuals = y - sm.Logit(y, X).fit(disp=0).predict()
        return ttest_ind(residuals[is_near], residuals[~is_near], equal_var=False)

    for name, fit in [
        ("statsmodels GLM, fits alone", _FITS["binary"]),
        ("statsmodels Logit and Welch", with_test),
    ]:
        rival, scale = _on_some_sets(fit, X.to_numpy(float), y.to_numpy(float), 64)
        yield Race(
            "ICP, binary, classic", "college_distance.csv", ours, name, rival, aim=20, rival_scale=scale
        )


def _search(kind, rows, columns, environments):
    X, y, codes = _draw(kind, rows, columns, environments)
    options = {"test": kind} if kind in ("mean", "ks") else {"family": kind}

    def ks(y, X):
        residuals = y - X @ np.linalg.lstsq(X, y)[0]
        return [
            ks_2samp(residuals[codes == e], residuals[codes != e], method="asymp")
            for e in range(environments)
        ]

    name, fit = ("NumPy and SciPy", ks) if kind == "ks" else ("statsmodels, fits alone", _FITS[kind])
    rival, scale = _on_some_sets(fit, X, y, _RIVAL_SETS)
    size = f"{rows:,} rows, {columns} predictors, {environments} environments"
    return Race(
        f"ICP, {kind}",
        size,
        lambda: discover(as_table(X, y, codes), **options),
        name,
        rival,
        rival_scale=scale,
    )


def _diagnosis(rows, columns, environments):
    X, y, codes = _draw("mean", rows, columns, environments)
    table = as_table(X, y + codes % 2, codes)

    def by_environment(y, X):
        return anova_oneway(sm.OLS(y, X).fit().resid, codes, use_var="equal")

    rival, scale = _on_some_sets(by_environment, X, y, _RIVAL_SETS)
    size = f"{rows:,} rows, {columns} predictors, {environments} environments"
    yield Race(
        "Search and diagnosis",
        size,
        lambda: diagnose(discover(table)).summary(),
        "statsmodels, each set",
        rival,
        rival_scale=scale,
    )


def _draw(kind, rows, columns, environments):
    rng, codes = np.random.default_rng(0), np.arange(rows) % environments
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(environments, columns))[codes] / 2
    linear = X[:, 0] - X[:, 1] / 2
    if kind == "binary":
        return X, (rng.random(rows) < expit(linear)).astype(float), codes
    if kind == "count":
        return X, rng.poisson(np.exp(linear / 2)).astype(float), codes
    if kind == "multiclass":
        return X, np.argmax(np.outer(linear, [-1, 0, 1]) + rng.gumbel(size=(rows, 3)), axis=1), codes
    return X, linear + rng.normal(size=rows), codes


def _on_some_sets(fit, X, y, count):
    """A job that fits `count` of the subsets, and how many times more there are."""
    columns = range(1, X.shape[1] + 1)
    sets = [[0, *chosen] for size in range(len(columns) + 1) for chosen in combinations(columns, size)]
    step, design = len(sets) // count, sm.add_constant(X)
    return lambda: [fit(y, design[:, chosen]) for chosen in sets[step // 2 :: step]], step
