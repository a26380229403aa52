"""The mean and ks tests, a user's own test, and how a test is chosen."""

import json
import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import f_oneway, ks_2samp
from sklearn.neighbors import KNeighborsRegressor

import causalinv as ci
from causalinv.core.table import Rows, Table
from causalinv.data import as_table, frame_table
from causalinv.icp.discovery import discover
from causalinv.icp.invariance.choice import choose_test, recognise_family


def changing_noise(seed=0, rows=300):
    """X0 → Y → X1. The environments shift X0 and rescale Y's noise."""
    rng, e = np.random.default_rng(seed), np.repeat([0, 1, 2], rows)
    x = rng.normal(size=len(e)) + e
    y = 2 * x + (1 + e) * rng.normal(size=len(e))
    return np.column_stack([x, y + rng.normal(size=len(e))]), y, e


@pytest.mark.parametrize("name", ["mean", "ks"])
def test_every_reference_pvalue_matches(shared, name):
    cases = [case for case in json.loads((shared / "reference/icp.json").read_text()) if name in case]
    assert len(cases) >= 8
    for case in cases:
        frame, predictors = pd.read_csv(shared / case["file"]), case["predictors"]
        columns = case["target"], case["environment"], predictors
        table = frame_table(frame, *columns, keep_environments=case["keep_environments"])
        test, expected = choose_test(table, name), case[name]
        for variables, pvalue in expected["set_pvalues"]:
            assert test([predictors.index(v) for v in variables]).pvalue == pytest.approx(pvalue, abs=1e-8)
        if expected.get("conf_int"):
            found = discover(table, alpha=case["alpha"], test=name)
            assert found.causes == expected["causes"]
            np.testing.assert_allclose(
                found.conf_int, [expected["conf_int"][v] for v in predictors], atol=1e-8
            )


def test_mean_finds_the_cause_when_the_noise_changes():
    X, y, e = changing_noise()
    assert ci.ICP().fit(X, y, environments=e).model_rejected_
    assert ci.ICP(test="mean").fit(X, y, environments=e).causes_ == ["x0"]


def test_mean_holds_its_level_when_the_noise_changes():
    pvalues = [choose_test(as_table(*changing_noise(seed, 60)), "mean")([0]).pvalue for seed in range(300)]
    assert 0.01 < np.mean(np.array(pvalues) <= 0.05) < 0.08


def test_mean_has_whites_standard_errors():
    X, y, e = changing_noise()
    expected = sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC0")
    np.testing.assert_allclose(choose_test(as_table(X, y, e), "mean")([0, 1]).stderr, expected.bse[1:])


def test_mean_needs_only_passes_over_chunks():
    table = as_table(*changing_noise())

    @dataclass(frozen=True, kw_only=True, eq=False)
    class Chunked(Table):
        def sum_over_rows(self, summarise):
            values, codes = table.rows()
            return sum(summarise(Rows(values[i : i + 250], codes[i : i + 250])) for i in range(0, 900, 250))

    sets = [[], [0], [0, 1]]
    streamed = choose_test(Chunked(moments=table.moments, variables=table.variables), "mean").many(sets)
    assert [fit.pvalue for fit in streamed] == pytest.approx(
        [choose_test(table, "mean")(s).pvalue for s in sets]
    )


@pytest.mark.parametrize(
    ("sizes", "method"), [((9, 14), "exact"), ((40, 60), "exact"), ((3000, 3000), "asymp")]
)
def test_ks_agrees_with_scipy_on_tied_values(sizes, method):
    e = np.repeat([0, 1], sizes)
    y = np.round(np.random.default_rng(1).normal(size=len(e)) + 4 * e / np.sqrt(len(e)), 1)
    expected = ks_2samp(y[e == 0], y[e == 1], method=method).pvalue
    found = ci.invariance_pvalue(np.empty((len(y), 0)), y, e, test="ks")
    assert found == pytest.approx(expected, rel=1e-9 if method == "exact" else 0.05)


@pytest.mark.parametrize("name", ["mean", "ks"])
def test_an_exact_fit_is_accepted_and_useless_columns_change_nothing(name):
    X, y, e = changing_noise()
    assert ci.invariance_pvalue(X, X @ [1, 2] + 5, e, test=name) == 1
    padded = np.column_stack([1e-9 * X[:, 0], np.full(len(y), 0.1), X[:, 0] + 1e4])
    expected = ci.invariance_pvalue(X[:, :1], y, e, test=name)
    assert ci.invariance_pvalue(padded, y, e, test=name) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("options", "transform"),
    [
        ({"test": "mean"}, np.asarray),
        ({"test": "ks"}, np.asarray),
        ({}, lambda y: y > 2),
        ({"family": "count"}, lambda y: np.round(np.abs(y))),
        ({"family": "multiclass"}, lambda y: np.digitize(y, [0, 3])),
        ({"model": KNeighborsRegressor()}, np.round),
    ],
)
def test_order_and_pickling_change_nothing(options, transform):
    X, y, e = changing_noise(rows=40)
    frame = pd.DataFrame({"a": X[:, 0].round(), "b": X[:, 1].round(), "y": transform(y), "e": e})
    frame = frame.drop_duplicates(["a", "b", "y"])
    shuffled = frame.sample(frac=1, random_state=0)[["b", "y", "e", "a"]].assign(e=lambda f: -f["e"])
    first, second = (choose_test(frame_table(data, "y", "e"), **options) for data in (frame, shuffled))
    second = pickle.loads(pickle.dumps(second))
    for own, other in [([], []), ([0], [1]), ([0, 1], [0, 1])]:
        assert first(own)[:2] == pytest.approx(second(other)[:2], rel=1e-7)


def test_own_test_gets_names_and_labels():
    X, y, e = changing_noise()

    def equal_means(X, y, environments):
        assert set(X.columns) <= {"x0", "x1"}
        residuals = sm.OLS(y, X.assign(one=1.0)).fit().resid
        return f_oneway(*(residuals[environments == label] for label in "abc")).pvalue

    icp = ci.ICP(test=equal_means).fit(X, y, environments=np.array(list("abc"))[e])
    assert icp.causes_ == ["x0"]
    assert "equal_means" in repr(icp.summary())


@pytest.mark.parametrize("result", [1.5, np.nan, None, True, (0.1, 0.2)])
def test_own_test_must_return_a_pvalue(result):
    with pytest.raises(ci.InputError, match="must return a p-value"):
        ci.invariance_pvalue(*changing_noise(), test=lambda X, y, environments: result)


@pytest.mark.parametrize(
    ("draw", "family"),
    [
        (lambda rng: rng.choice([3.5, 7], 500), "binary"),
        (lambda rng: rng.choice(["no", "yes"], 500), "binary"),
        (lambda rng: rng.choice(list("abc"), 500), "multiclass"),
        (lambda rng: rng.poisson(2, 500), "count"),
        (lambda rng: rng.negative_binomial(1, 0.1, 500), "count"),
        (lambda rng: rng.binomial(3, 0.3, 500), "continuous"),
        (lambda rng: rng.integers(0, 11, 500), "continuous"),
        (lambda rng: rng.integers(12, 19, 500), "continuous"),
        (lambda rng: rng.poisson(2, 500) / 2, "continuous"),
    ],
)
def test_the_family_is_recognised(draw, family):
    rng = np.random.default_rng(0)
    assert recognise_family(as_table(rng.normal(size=(500, 1)), draw(rng))) == family


def test_an_exact_sum_of_counts_is_linear():
    e = np.arange(600) % 2
    X = np.random.default_rng(0).poisson(1 + e[:, None], (600, 3))
    assert ci.ICP(confirm=False).fit(X, X[:, 0] + X[:, 1], environments=e).causes_ == ["x0", "x1"]


def test_sensor_readings_are_continuous(shared):
    frame = pd.read_csv(shared / "data/chamber_lt.csv")
    for part in (frame, frame[frame["experiment"] == "reference"]):
        table = frame_table(part, "red", "experiment")
        assert {recognise_family(table.derive(target=name)) for name in frame.columns[1:]} == {"continuous"}


@pytest.mark.parametrize(
    ("transform", "options", "message"),
    [
        (np.asarray, {"family": "poisson"}, "Unknown family"),
        (np.asarray, {"family": "binary"}, "too many distinct values"),
        (np.round, {"family": "binary"}, "has 2 distinct values"),
        (np.round, {"family": "count"}, "not negative"),
        (np.zeros_like, {"family": "count"}, "always 0"),
        (lambda y: np.round(4 * y), {"family": "multiclass"}, "limit is 30"),
        (lambda y: np.digitize(y, [0, 3]).astype(str), {"family": "continuous"}, "holds labels"),
        (lambda y: y > 0, {"test": "ks"}, "needs a continuous target"),
        (np.asarray, {"test": max, "model": KNeighborsRegressor()}, "fits its own model"),
    ],
)
def test_options_that_do_not_fit_the_target_are_refused(transform, options, message):
    X, y, e = changing_noise()
    with pytest.raises(ci.InputError, match=message):
        ci.invariance_pvalue(X, transform(y), e, **options)
