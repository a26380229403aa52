"""The intervals of slopes, and the test that they are equal, when each site is one persistent time series."""

import numpy as np
import pytest
import statsmodels.api as sm

import causalinv as ci
from benchmarks.study_series_intervals import draw
from causalinv.core.neighbours import share_shocks, with_neighbours
from causalinv.data import as_table
from causalinv.graph.effects.site_effects import SiteRegression


def regression(X, y, sites, side):
    return SiteRegression.of(with_neighbours(as_table(X, y, sites, **side)), [0], "continuous")


@pytest.mark.parametrize(
    ("sites", "rows", "shared", "is_declared"),
    [(48, 7, 0.0, True), (30, 20, 0.0, False), (3, 20, 0.0, True), (30, 20, 0.3, True)],
)
def test_intervals_cover_and_equal_slopes_are_seldom_told_apart(sites, rows, shared, is_declared):
    covered = rejected = 0
    for seed in range(150):
        X, y, codes, side = draw(np.random.default_rng(seed), sites, rows, shared)
        fit = regression(X, y, codes, side if is_declared else {})
        _, low, high = fit.common(0, 0.05)
        covered += low < 1 < high
        rejected += fit.heterogeneity(0) < 0.05
    assert 136 <= covered <= 149
    assert rejected <= 18


def test_many_short_series_are_much_like_clusters():
    X, y, sites, side = draw(np.random.default_rng(0), 200, 7)
    fit = sm.OLS(y, sm.add_constant(X["x"])).fit(cov_type="cluster", cov_kwds={"groups": sites})
    edges = ci.CausalGraph(tiers=[["x"], ["y"]]).fit({**X, "y": y}, environments=sites, **side).edges_
    learner = ci.CausalRegression(before="x").fit(X, y, environments=sites, **side)
    widths = [np.ptp(ends) for ends in (edges.loc[0, ["low", "high"]], learner.conf_int_.iloc[0])]
    assert widths == pytest.approx([np.ptp(fit.conf_int()[1])] * 2, rel=0.1)


def test_slopes_that_differ_among_short_series_are_seen():
    found = 0
    for seed in range(20):
        X, y, sites, side = draw(np.random.default_rng(seed), 48, 7)
        found += regression(X, y + X["x"] * (sites % 2), sites, side).heterogeneity(0) < 0.05
    assert found >= 14


@pytest.mark.parametrize("shared", [0.0, 0.3])
def test_shared_shocks_are_noticed(shared):
    drawn = (draw(np.random.default_rng(seed), 30, 20, shared) for seed in range(20))
    found = [share_shocks(as_table(X, y, sites, **side).rows(), True) for X, y, sites, side in drawn]
    assert np.mean(found) == pytest.approx(float(shared > 0), abs=0.11)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_irm_takes_series_that_are_worth_one_row_each():
    X, y, sites, side = draw(np.random.default_rng(0), 48, 7)
    assert ci.IRM().fit(X, y, environments=sites, **side).coef_ == pytest.approx([1], abs=0.15)
