"""Each learner against a peer, a closed form, or its stated objective minimised over the rows."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn import clone, config_context
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import causalinv as ci

INF = float("inf")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(3)
    sites = np.repeat([0, 1, 2, 3], [60, 90, 120, 80])
    X = rng.normal(size=(len(sites), 2)) * (1 + sites[:, None] / 3) + rng.normal(0, 0.5, (4, 2))[sites]
    y = X @ [1, 0.5] + rng.normal(size=len(sites)) * (1.5 - sites / 4)
    X[:, 1] += (sites - 1) * y / 2
    return X, y, sites


def terms(learner):
    return np.append(learner.intercept_, learner.coef_)


def minimiser(objective, X, y):
    """Minimise a function of the predictions, without derivatives, from least squares."""
    design = sm.add_constant(X)
    options = {"xatol": 1e-7, "fatol": 1e-12}
    return minimize(
        lambda v: objective(design @ v), sm.OLS(y, design).fit().params, method="Nelder-Mead", options=options
    ).x


def by_site(values, sites):
    """Each row's environment's mean."""
    return (np.bincount(sites, values) / np.bincount(sites))[sites]


def test_erm_is_least_squares(data):
    X, y, sites = data
    erm, peer = ci.ERM().fit(X, y, environments=sites), sm.OLS(y, sm.add_constant(X)).fit()
    assert terms(erm) == pytest.approx(peer.params)
    assert erm.risks_[sites] == pytest.approx(by_site(peer.resid**2, sites))


@pytest.mark.parametrize("cuts", [[0], [-1, 0, 1]])
def test_the_erm_classifier_is_logistic_regression(data, cuts):
    X, y, _ = data
    classes = np.digitize(y, cuts)
    ours = ci.ERMClassifier().fit(X, np.array(list("abcd"))[classes])
    peer = sm.MNLogit(classes, sm.add_constant(X)).fit(disp=0)
    assert ours.predict_proba(X) == pytest.approx(peer.predict(), abs=1e-6)


def test_robust_regression_keeps_the_spurious_variable_of_example_2_1():
    robust = ci.RobustRegression().fit_moments(ci.example("example-2.1").population(), "Y")
    assert robust.coef_ == pytest.approx([0.2036, 0.0599], abs=1e-4)
    assert robust.weights_ == pytest.approx([0.67, 0.33], abs=0.01)


@pytest.mark.parametrize("baselines", [None, "variance", "regret", {0: 1.5, 1: 0, 2: -0.2, 3: 0}])
def test_robust_weights_certify_the_minimax(data, baselines):
    X, y, sites = data
    robust, design = ci.RobustRegression(baselines).fit(X, y, environments=sites), sm.add_constant(X)
    weighted = sm.WLS(y, design, (robust.weights_ / np.bincount(sites))[sites]).fit()
    assert terms(robust) == pytest.approx(weighted.params, abs=1e-4)
    excess = robust.risks_ - robust.baselines_
    assert robust.weights_ @ excess == pytest.approx(excess.max(), abs=1e-6)
    first = sm.OLS(y[:60], design[:60]).fit()
    expected = {"None": 0, "variance": y[:60].var(), "regret": first.ssr / 60}.get(str(baselines), 1.5)
    assert robust.baselines_[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("baselines", "cause"), [({0: 1}, "lacks"), ("varience", "variance"), ([1, 2], "mapping")]
)
def test_bad_baselines_are_refused(data, baselines, cause):
    with pytest.raises(ci.InputError, match=cause):
        ci.RobustRegression(baselines).fit(*data[:2], environments=data[2])


@pytest.mark.parametrize("baselines", [None, "variance", "regret"])
def test_the_robust_classifier_is_weighted_logistic_regression(data, baselines):
    X, y, sites = data
    robust = ci.RobustClassifier(baselines).fit(X, y > 0, environments=sites)
    weights = (robust.weights_ / np.bincount(sites))[sites]
    peer = sm.GLM(1.0 * (y > 0), sm.add_constant(X), sm.families.Binomial(), var_weights=weights).fit()
    assert terms(robust) == pytest.approx(peer.params, abs=1e-3)
    assert robust.risks_[0] == pytest.approx(log_loss(y[:60] > 0, robust.predict_proba(X[:60])))
    excess = robust.risks_ - robust.baselines_
    assert robust.weights_ @ excess == pytest.approx(excess.max(), abs=1e-6)


def test_vrex_minimises_its_objective(data):
    X, y, sites = data

    def objective(predicted):
        risks = by_site((y - predicted) ** 2, sites) / y.var()
        return risks.mean() + 30 * risks.var()

    assert terms(ci.VREx(30).fit(X, y, environments=sites)) == pytest.approx(
        minimiser(objective, X, y), abs=1e-5
    )


def test_anchor_regression_matches_the_reference_answers(shared):
    cases = [case for case in json.loads((shared / "reference/icp.json").read_text()) if case.get("anchor")]
    assert cases
    for case in cases:
        frame = pd.read_csv(shared / case["file"])
        if case["keep_environments"]:
            frame = frame[frame[case["environment"]].isin(case["keep_environments"])]
        X, y, sites = frame[case["predictors"]], frame[case["target"]], frame[case["environment"]]
        for answer in case["anchor"]:
            anchor = ci.AnchorRegression(answer["gamma"]).fit(X, y, environments=sites)
            assert dict(zip(anchor.columns_, anchor.coef_, strict=True)) == pytest.approx(
                answer["coef"], abs=1e-8
            )


@pytest.mark.parametrize(("gamma", "nearly"), [(0, 1e-9), (3, 3), (INF, 1e9)])
@pytest.mark.parametrize("with_sites", [False, True])
def test_numeric_anchors_are_projected_on(data, gamma, nearly, with_sites):
    X, y, sites = data
    anchor = X[:, 0] + np.random.default_rng(0).normal(size=len(y))
    anchors = np.column_stack([anchor, np.eye(4)[sites] if with_sites else np.ones(len(y))])
    centred = np.column_stack([X, y]) - np.append(X.mean(axis=0), y.mean())
    stretched = centred + (np.sqrt(nearly) - 1) * anchors @ np.linalg.lstsq(anchors, centred)[0]
    expected = np.linalg.lstsq(stretched[:, :2], stretched[:, 2])[0]
    ours = ci.AnchorRegression(gamma).fit(X, y, environments=sites if with_sites else None, anchors=anchor)
    assert ours.coef_ == pytest.approx(expected, abs=1e-6)


def test_an_instrument_undoes_hidden_confounding():
    equations = {"A": "Normal(0, 1)", "H": "Normal(0, 1)", "X": "A + H + Normal(0, 1)", "Y": "2 * X + 3 * H"}
    moments = ci.population(ci.SEM(equations, hidden=["H"]))
    assert ci.AnchorRegression(INF).fit_moments(moments, "Y", anchors=["A"]).coef_ == pytest.approx([2])


def test_anchors_must_match_the_rows(data):
    X, y, _ = data
    with pytest.raises(ci.InputError, match="350 rows"):
        ci.AnchorRegression().fit(X, y, anchors=y[1:])


@pytest.mark.parametrize("radius", [0, 0.3])
def test_the_wasserstein_fit_is_best_against_its_adversary(data, radius):
    X, y, _ = data
    design = sm.add_constant(X)

    def attacked_risk(predicted):
        # The worst move is along the coefficients, in proportion to each residual.
        residuals, slopes = y - predicted, np.linalg.lstsq(design, predicted)[0][1:] * X.std(axis=0)
        moves = -radius * np.outer(
            residuals / np.sqrt(np.mean(residuals**2)), slopes / np.linalg.norm(slopes)
        )
        return np.mean((residuals - moves @ slopes) ** 2)

    ours = ci.WassersteinRegression(radius).fit(X, y)
    assert terms(ours) == pytest.approx(minimiser(attacked_risk, X, y), abs=1e-5)
    assert ours.worst_risk_ == pytest.approx(attacked_risk(ours.predict(X)))


def test_a_large_wasserstein_ball_leaves_the_constant(data):
    X, y, _ = data
    assert terms(ci.WassersteinRegression(5).fit(X, y)) == pytest.approx([y.mean(), 0, 0])


def test_the_kl_fit_minimises_the_dual(data):
    X, y, _ = data

    def dual(point):
        losses, t = (y - point[0] - X @ point[1:3]) ** 2, np.exp(point[3])
        return (logsumexp(t * losses, b=1 / len(y)) + 0.3) / t

    peer, ours = minimize(dual, [0, 1, 0, -2], tol=1e-8), ci.KLRegression(0.3).fit(X, y)
    assert terms(ours) == pytest.approx(peer.x[:3], abs=1e-4)
    assert ours.worst_risk_ == pytest.approx(peer.fun)


def test_the_kl_fit_to_moments_is_that_of_many_gaussian_rows():
    sem = ci.SEM({"X": "Normal(0, 1)", "Y": "X + Normal(0, 1)", "Z": "Y + Normal(0, 1)"})
    environments = {"a": sem, "b": sem.shift(Z=2, X=1), "c": sem.scale(Z=2)}
    exact = ci.KLRegression(0.1).fit_moments(ci.population(environments), "Y")
    sampled = ci.KLRegression(0.1).fit(ci.sample(environments, 30_000, 0), "Y", environments="environment")
    assert terms(exact) == pytest.approx(terms(sampled), abs=0.015)
    assert exact.worst_risk_ == pytest.approx(sampled.worst_risk_, rel=0.02)


def test_marginal_adaptation_minimises_its_objective(data):
    X, y, sites = data

    def objective(predicted):
        means = by_site(predicted, sites)
        sds = np.sqrt(by_site((predicted - means) ** 2, sites))
        return np.mean((y - predicted) ** 2) + 2 * (means.var() + sds.var())

    ours = ci.DomainAdaptation(2).fit(X, y, environments=sites)
    assert terms(ours) == pytest.approx(minimiser(objective, X, y), abs=1e-5)


@pytest.mark.parametrize("conditional", [False, True])
def test_the_adapting_classifier_minimises_its_objective(data, conditional):
    X, y, sites = data
    classes = (y > 0).astype(int)
    strata = classes * conditional

    def objective(logits):
        means = by_site(logits, sites + 4 * strata)
        sds = np.sqrt(by_site((logits - means) ** 2, sites + 4 * strata))
        mismatch = np.mean((means - by_site(means, strata)) ** 2 + (sds - by_site(sds, strata)) ** 2)
        return np.mean(np.logaddexp(0, logits) - classes * logits) + mismatch / 2

    ours = ci.DomainAdaptationClassifier(0.5, conditional).fit(X, classes, environments=sites)
    assert terms(ours) == pytest.approx(minimiser(objective, X, y), abs=1e-5)


def test_adaptation_finds_the_cause_only_while_its_distribution_is_fixed():
    sem = ci.example("example-2.1").sem
    fixed = {beta: sem.with_parameters(beta=beta) for beta in (10, 20, 40)}
    shifted = {beta: each.shift(X1=(beta / 10) ** 2) for beta, each in fixed.items()}
    learner = ci.DomainAdaptation(1e5)
    assert learner.fit_moments(ci.population(fixed), "Y").coef_ == pytest.approx([1, 0], abs=1e-3)
    assert learner.fit_moments(ci.population(shifted), "Y").coef_ == pytest.approx([0, 0], abs=1e-2)


def test_conditional_adaptation_keeps_a_stable_effect_when_the_target_shifts():
    sem = ci.SEM({"Y": "Normal(0, 1)", "Stable": "Y + Normal(0, 1)", "Moving": "Y + Normal(0, 1)"})
    moments = ci.population([sem, sem.shift(Y=2, Moving=3)])
    # Y's pooled variance is 2, so Stable's least-squares weight is 2/3.
    assert ci.DomainAdaptation(1e6, conditional=True).fit_moments(moments, "Y").coef_ == pytest.approx(
        [2 / 3, 0], abs=1e-3
    )


def test_unlabelled_rows_rule_out_a_predictor_that_moves():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    adapted = ci.DomainAdaptation(1e4).fit(X, X.sum(axis=1), unlabelled=X + np.array([0, 5]))
    assert adapted.coef_ == pytest.approx([1, 0], abs=0.1)


def test_a_few_pairs_with_one_id_remove_a_spurious_predictor():
    rng = np.random.default_rng(0)
    ids = np.append(np.arange(300), [0, 1, 2])
    core = rng.normal(size=300)[ids]
    y = core + rng.normal(size=300)[ids]
    X = np.column_stack([core, y + rng.normal(0, 0.3, 303)])
    expected = [np.polyfit(core, y, 1)[0], 0]
    assert ci.WithinIDRegression(INF).fit(X, y, ids=ids).coef_ == pytest.approx(expected, abs=1e-9)
    assert ci.WithinIDRegression(INF).fit(X, y, ids=np.where(ids < 3, ids, np.nan)).coef_ == pytest.approx(
        expected, abs=1e-9
    )

    def objective(predicted):
        return np.mean((y - predicted) ** 2) + 2 * np.sum((predicted - by_site(predicted, ids)) ** 2) / 3

    assert terms(ci.WithinIDRegression(2).fit(X, y, ids=ids)) == pytest.approx(
        minimiser(objective, X, y), abs=1e-5
    )


def test_environments_serve_as_ids(data):
    X, y, sites = data
    as_ids = ci.WithinIDRegression(2).fit(X, y, ids=sites)
    assert terms(ci.WithinIDRegression(2).fit(X, y, environments=sites)) == pytest.approx(terms(as_ids))


def test_separable_classes_are_told_apart_with_a_caveat(data):
    X, y, _ = data
    separated = ci.ERMClassifier().fit(X, X[:, 0] > 0)
    assert separated.score(X, X[:, 0] > 0) == 1
    assert "separate the classes" in str(separated.summary())
    assert not ci.ERMClassifier().fit(X, y > 0).result_.notes


def test_a_rare_column_does_not_mislead_a_large_logistic_fit():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=15_000), np.arange(15_000) < 12])
    y = 1.0 * (X[:, 0] + rng.logistic(size=len(X)) > 0)
    assert terms(ci.ERMClassifier().fit(X, y)) == pytest.approx(
        sm.Logit(y, sm.add_constant(X)).fit(disp=0).params, abs=1e-5
    )


def test_the_wasserstein_fit_does_not_depend_on_which_level_comes_first():
    rng = np.random.default_rng(0)
    dose, drug = rng.normal(size=90), rng.integers(3, size=90)
    y = dose + drug**2 + rng.normal(size=90)
    frames = [{"dose": dose, "drug": np.array(list(names))[drug]} for names in ("abc", "cab")]
    first, second = (ci.WassersteinRegression().fit(X, y).predict(X) for X in frames)
    np.testing.assert_allclose(first, second, atol=1e-9)


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler(), RobustScaler()], ids=repr)
@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_unlabelled_rows_must_go_through_the_scaler_too(scaler, output, container):
    rng = np.random.default_rng(0)
    X, new = (container(rng.normal([50, 900], [10, 200], (300, 2))) for _ in range(2))
    y = np.array(X) @ [0.1, 0.005]
    steps = clone(scaler).set_output(transform=output), ci.DomainAdaptation()
    with pytest.raises(ci.InputError, match="transform_input"):
        make_pipeline(*steps).fit(X, y, domainadaptation__unlabelled=new)
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(*steps, transform_input=["unlabelled"]).fit(X, y, unlabelled=new)
    assert routed.score(X, y) > 0.7


def test_anchors_may_be_categories_or_lie_on_dask():
    dd = pytest.importorskip("dask.dataframe")
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=300)
    frame = pd.DataFrame({"x": (codes == 1) + rng.normal(size=300), "y": rng.normal(size=300), "a": codes})
    expected = ci.AnchorRegression().fit(frame[["x"]], frame["y"], environments=codes).coef_
    by_category = ci.AnchorRegression().fit(frame[["x"]], frame["y"], anchors=pd.Categorical(codes))
    spread = dd.from_pandas(frame.assign(a=np.array(list("pqr"))[codes]), npartitions=3)
    on_dask = ci.AnchorRegression().fit(spread[["x", "y"]], "y", anchors=spread["a"])
    assert [*by_category.coef_, *on_dask.coef_] == pytest.approx([*expected] * 2)
