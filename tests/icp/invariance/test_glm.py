import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import causalinv as ci
from benchmarks.study_glm_level import TARGETS, rejection_rate
from causalinv.data import as_table, frame_table
from causalinv.icp.discovery import discover
from causalinv.icp.invariance.choice import choose_test


def draw(target, rows=600, seed=0):
    """X0 → Y → X1, and the environments shift both X0 and X1."""
    rng, e = np.random.default_rng(seed), np.repeat([0, 1, 2], rows)
    x = rng.normal(size=len(e)) + e - 1
    y = TARGETS[target][1](rng, x, e)
    return np.column_stack([x, np.minimum(y, 3) + rng.normal(size=len(e)) + 2 * (e == 1)]), y, e


def test_classic_matches_r_on_the_binary_cases(shared):
    cases = [
        case for case in json.loads((shared / "reference/icp.json").read_text()) if case["binary_target"]
    ]
    assert len(cases) == 3
    for case in cases:
        predictors, expected = case["predictors"], case["classic"]
        table = frame_table(
            pd.read_csv(shared / case["file"]), case["target"], case["environment"], predictors
        )
        found = discover(table, alpha=case["alpha"], test="classic")
        assert (found.causes, found.n_accepted) == (expected["causes"] or [], expected["accepted_sets"])
        assert found.pvalues.to_dict() == pytest.approx(expected["pvalues"], abs=1e-8)
        for variables, pvalue in expected.get("set_pvalues", []):
            assert found.test([predictors.index(v) for v in variables]).pvalue == pytest.approx(
                pvalue, abs=1e-8
            )
        if expected["conf_int"]:
            np.testing.assert_allclose(
                found.conf_int, [expected["conf_int"][v] for v in predictors], atol=1e-8
            )


@pytest.mark.parametrize(
    ("target", "family"), [("binary", sm.families.Binomial), ("Poisson", sm.families.Poisson)]
)
def test_the_fit_is_that_of_statsmodels(target, family):
    X, y, e = draw(target)
    fit = choose_test(as_table(X, y, e))([0])
    expected = sm.GLM(y.astype(float), sm.add_constant(X[:, 0]), family=family()).fit()
    assert fit.coef == pytest.approx(expected.params[1:], rel=1e-5)
    assert fit.stderr == pytest.approx(expected.bse[1:], rel=2e-3 if target == "binary" else 0.1)
    assert fit.risk == pytest.approx(expected.deviance / len(y))


def test_the_multinomial_fit_is_that_of_statsmodels():
    X, y, e = draw("four classes")
    expected = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0)
    test = choose_test(as_table(X, y.astype(str), e))
    assert test([0, 1]).risk == pytest.approx(-2 * expected.llf / len(y))
    np.testing.assert_allclose(test.residuals([0, 1]).T, np.eye(4)[y] - expected.predict(), atol=1e-5)


def test_standard_errors_allow_for_overdispersion():
    X, y, e = draw("negative binomial, shape 0.5")
    expected = sm.GLM(y, sm.add_constant(X[:, 0]), family=sm.families.Poisson()).fit(cov_type="HC0")
    assert choose_test(as_table(X, y, e))([0]).stderr == pytest.approx(expected.bse[1:], rel=0.1)


@pytest.mark.parametrize("test", ["robust", "classic"])
@pytest.mark.parametrize("target", ["binary", "four classes", "Poisson"])
def test_the_cause_is_found(target, test):
    X, y, e = draw(target)
    labels = y.astype(str) if target == "four classes" else y
    assert ci.ICP(alpha=0.01, test=test).fit(X, labels, environments=e).causes_ == ["x0"]


@pytest.mark.parametrize("design", [(3, 150), (100, 5)])
@pytest.mark.parametrize("target", ["binary", "binary, rare", "four classes", "negative binomial, shape 0.5"])
def test_the_default_holds_its_level(target, design):
    assert rejection_rate(target, *design, runs=200) <= 0.08


def test_the_default_notices_intercepts_and_slopes():
    assert rejection_rate("binary", 3, 200, runs=50, intercept=1.0) > 0.8
    assert rejection_rate("binary", 3, 200, runs=50, slope=-1.0) > 0.8


@pytest.mark.parametrize("test", ["robust", "classic"])
@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_complete_separation_is_an_invariant_rule(test, cuts):
    X, _, e = draw("binary", rows=100)
    icp = ci.ICP(test=test).fit(X, np.digitize(X[:, 0], cuts).astype(str), environments=e)
    assert icp.causes_ == ["x0"]


def test_a_level_that_separates_leaves_the_other_coefficients_alone():
    X, y, e = draw("binary")
    flag = np.arange(len(y)) % 10 == 0
    fit = choose_test(as_table(np.column_stack([X[:, 0], flag]), y | flag, e))([0, 1])
    expected = sm.Logit(y[~flag], sm.add_constant(X[~flag, 0])).fit(disp=0)
    assert fit.pvalue > 0.05
    assert fit.coef[0] == pytest.approx(expected.params[1], rel=1e-4)
    assert fit.stderr[1] > 2 * abs(fit.coef[1])


def test_a_duplicate_column_has_no_coefficient_of_its_own():
    X, y, e = draw("binary")
    test = choose_test(as_table(X[:, [0, 0, 1]], y, e))
    assert test([0, 1]).pvalue == pytest.approx(test([0]).pvalue)
    assert np.isinf(test([0, 1, 2]).stderr).tolist() == [True, True, False]


def test_a_categorical_cause_is_one_variable():
    rng, e = np.random.default_rng(0), np.repeat([0, 1], 800)
    level = rng.binomial(2, 0.3 + 0.4 * e)
    X = pd.DataFrame({"dose": np.array(["low", "mid", "high"])[level], "other": rng.normal(size=len(e))})
    assert ci.ICP().fit(X, rng.random(len(e)) < expit(2 * level - 2), environments=e).causes_ == ["dose"]
