import numpy as np
import pytest
from sklearn.metrics import log_loss

import causalinv as ci

SEM = ci.example("example-2.1").sem


def environments(*betas):
    return {beta: SEM.with_parameters(beta=beta) for beta in betas}


@pytest.fixture(scope="module")
def data():
    frame = ci.sample(environments(-1, 1, 2), 150, 0)
    return frame[["X1", "X2"]], frame["Y"], frame["environment"]


def test_each_risk_comes_from_a_fit_that_never_saw_the_environment(data):
    X, y, sites = data
    comparison = ci.compare(*data, methods={"named": "anchor:gamma=9", "rows": ci.KLRegression()})
    for name, learner in {"named": ci.AnchorRegression(9), "rows": ci.KLRegression()}.items():
        assert comparison.coefficients[name].iloc[:2].tolist() == pytest.approx(
            learner.fit(X, y, environments=sites).coef_
        )
        for site in (-1, 1, 2):
            seen = sites != site
            errors = y[~seen] - learner.fit(X[seen], y[seen], environments=sites[seen]).predict(X[~seen])
            assert comparison.risks.loc[site, name] == pytest.approx(np.mean(errors**2))
    assert comparison.to_dict()["methods"]["rows"]["worst_risk"] == comparison.worst_risks["rows"]


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_labels_are_classified(data, cuts):
    X, y, sites = data
    labels, seen = np.array(["low", "mid", "high"])[np.digitize(y, cuts)], (sites != -1).to_numpy()
    comparison, erm = (
        ci.compare(X, labels, sites, ["erm", "robust"]),
        ci.ERMClassifier().fit(X[seen], labels[seen]),
    )
    assert comparison.risks.loc[-1, "erm"] == pytest.approx(
        log_loss(labels[~seen], erm.predict_proba(X[~seen]))
    )
    assert comparison.error_rates[0, 0] == pytest.approx(1 - erm.score(X[~seen], labels[~seen]))
    assert "Error rate" in str(comparison)


def test_any_two_codes_are_classified_alike(data):
    X, y, sites = data
    zero_one, one_two = (ci.compare(X, (y > 0) + first, sites, ["erm"]) for first in (0, 1))
    assert one_two.loss == "cross-entropy"
    assert one_two.losses == pytest.approx(zero_one.losses)


def test_a_models_risks_are_exact():
    comparison = ci.compare_on_model(
        environments(10, 20), environments(-200, 0), "Y", ["erm", "robust", "irm"]
    )
    a, b, _ = comparison.coefficients["erm"]
    assert comparison.risks.loc[-200, "erm"] == pytest.approx(
        (1 - a + 200 * b) ** 2 + (1 + 200 * b) ** 2 + b**2
    )
    assert comparison.worst_risks["irm"] == pytest.approx(1, abs=0.01)
    assert comparison.worst_risks["robust"] > 100


def test_few_environments_are_explained(data):
    X, y, sites = data
    assert "do not rank" in ci.compare(X, y, sites > 0, "erm").protocol
    alone = ci.compare(X, y, methods=["erm", "anchor"])
    assert "only one environment" in str(alone)
    assert alone.to_dict()["methods"]["erm"]["worst_risk"] is None


def test_many_environments_are_held_out_in_groups(data):
    X, y, _ = data
    sites = np.arange(len(y)) % 45
    comparison, seen = ci.compare(X, y, sites, "erm"), sites % 20 != 3
    errors = y[sites == 23] - ci.ERM().fit(X[seen], y[seen]).predict(X[sites == 23])
    assert comparison.risks.loc[23, "erm"] == pytest.approx(np.mean(errors**2))
    assert "worst 20 of 45" in str(comparison)


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ("ancor", "Did you mean 'anchor'"),
        ("anchor:gama=2", "anchor takes 'gamma'"),
        ("anchor:gamma=-2", "gamma must be"),
        ([], "no method"),
        ([ci.ERM], "linear learners"),
    ],
)
def test_bad_methods_are_named(data, methods, cause):
    with pytest.raises(ci.InputError, match=cause):
        ci.compare(*data, methods=methods)


def test_a_path_is_a_fit_at_each_value(data):
    X, y, sites = data
    path = ci.coefficient_path(ci.VREx(), "penalty", [0, 50], *data)
    assert path.loc[0].tolist() == pytest.approx(ci.ERM().fit(X, y).coef_)
    assert path.loc[50].tolist() == pytest.approx(ci.VREx(50).fit(X, y, environments=sites).coef_)


def test_standard_errors_are_those_of_the_held_out_rows(data):
    X, y, sites = data
    seen = sites != 2
    losses = (y[~seen] - ci.ERM().fit(X[seen], y[seen]).predict(X[~seen])) ** 2
    assert ci.compare(*data, "erm").standard_errors.loc[2, "erm"] == pytest.approx(losses.sem())
    moments = ci.Moments.from_frame(X.assign(Y=y, site=sites), "site")
    gaussian = ci.compare(moments, "Y", methods="erm").standard_errors.loc[2, "erm"]
    assert gaussian == pytest.approx(losses.sem(), rel=0.25)


def test_only_a_clear_winner_is_named(data):
    close = ci.compare(*data, methods=["erm", "anchor:gamma=1.1"])
    assert (
        len(close.contenders) == 2 and "no clear winner" in str(close) and "not causal effects" in str(close)
    )
    clear = ci.compare(ci.sample(environments(-3, 1, 2, 3), 500, 0), "Y", "environment", ["erm", "irm"])
    assert clear.contenders == ["irm"] and "from irm." in str(clear)


def test_anchors_serve_anchor_regression_and_predict_nothing(data):
    X, y, sites = data
    comparison = ci.compare(*data, methods=["erm", "anchor"], anchors=["X2"])
    seen = sites != 2
    fit = ci.AnchorRegression().fit(X[seen][["X1"]], y[seen], environments=sites[seen], anchors=X[seen]["X2"])
    assert comparison.risks.loc[2, "anchor"] == pytest.approx(np.mean((y - fit.predict(X))[~seen] ** 2))
    assert list(comparison.coefficients.index) == ["X1", "(intercept)"]
    with pytest.raises(ci.InputError, match="Only anchor regression"):
        ci.compare(*data, methods="erm", anchors=["X2"])


def test_a_path_is_drawn_in_standard_units(data):
    X, y, sites = data
    paths = (ci.coefficient_path(ci.VREx(), "penalty", [0, 50], x, y, sites) for x in (X, X * [1e4, 1]))
    plain, scaled = (ci.plot_coefficient_path(path).axes[0].lines[1].get_ydata() for path in paths)
    assert scaled == pytest.approx(plain)


def test_the_default_on_a_wide_table_keeps_to_the_quick_methods():
    X = np.random.default_rng(0).normal(size=(800, 302))
    comparison = ci.compare(X[:, 1:], X[:, 0] + X[:, 1])
    assert list(comparison.fits) == ["erm", "causal", "stable", "anchor"]
    assert "only if they are named" in comparison.notes[0]


@pytest.mark.parametrize("from_moments", [False, True])
def test_risks_on_the_same_rows_are_compared_in_pairs(from_moments):
    rng, sites = np.random.default_rng(0), np.repeat(range(3), 1000)
    X = rng.normal(size=(3000, 1))
    y = X[:, 0] + rng.normal(size=3000) * (1 + (sites == 2))
    moments = ci.Moments.from_rows(np.column_stack([X, y]), sites, ["x", "y"], range(3))
    methods = {"erm": ci.ERM(), "shrunk": ci.WassersteinRegression(0.4)}
    comparison = ci.compare(*((moments, "y", None) if from_moments else (X, y, sites)), methods)
    erm, shrunk = ((m.fit(X[:2000], y[:2000]).predict(X[2000:]) - y[2000:]) ** 2 for m in methods.values())
    paired = np.std(shrunk - erm, ddof=1) / np.sqrt(1000)
    assert comparison.gap_errors[2] == pytest.approx([0, paired], rel=0.1 if from_moments else 1e-6)
    assert np.ptp(comparison.losses[2]) < 2 * np.hypot(*comparison.loss_errors[2])
    assert comparison.contenders == ["erm"]
