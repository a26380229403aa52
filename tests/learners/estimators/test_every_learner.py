"""What all learners promise, whatever their objective."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import causalinv as ci

REGRESSIONS = [
    ci.ERM(),
    ci.RobustRegression(),
    ci.VREx(),
    ci.AnchorRegression(),
    ci.CausalDantzig(),
    ci.WassersteinRegression(),
    ci.KLRegression(),
    ci.DomainAdaptation(),
    ci.DomainAdaptation(conditional=True),
    ci.WithinIDRegression(),
]
CLASSIFIERS = [
    ci.ERMClassifier(),
    ci.RobustClassifier(),
    ci.VRExClassifier(),
    ci.DomainAdaptationClassifier(),
    ci.DomainAdaptationClassifier(conditional=True),
]
every_learner = pytest.mark.parametrize("learner", REGRESSIONS + CLASSIFIERS, ids=repr)
pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::causalinv._support.errors.NoEnvironmentsWarning"
)


def draw(learner, rows=240, columns=3):
    rng = np.random.default_rng(1)
    sites = np.arange(rows) % 3
    X = rng.normal(size=(rows, columns)) * (1 + sites[:, None]) + rng.normal(size=(3, columns))[sites]
    y = X[:, 0] - X[:, 1] + 3 * rng.normal(size=rows)
    X[:, -1] += 0.2 * sites * y
    return X, np.digitize(y, np.quantile(y, [0.3, 0.7])) if learner in CLASSIFIERS else y, sites


def fit(learner, X, y, sites):
    return clone(learner).fit(X, y, environments=sites)


@pytest.mark.parametrize(
    "learner", [each for each in REGRESSIONS + CLASSIFIERS if "cond" not in repr(each)], ids=repr
)
def test_scikit_learn_accepts_it(learner):
    assert {check["status"] for check in check_estimator(learner, on_skip=None)} <= {"passed", "skipped"}


@every_learner
def test_units_and_order_do_not_matter(learner):
    X, y, sites = draw(learner)
    units, target_unit = np.array([1e-6, 1e7, 3]), 1 if learner in CLASSIFIERS else 1000
    changed = fit(
        learner, ((X + 50) * units)[::-1], y[::-1] * target_unit, np.array(["z", "a", "m"])[sites[::-1]]
    )
    assert changed.coef_ * units / target_unit == pytest.approx(fit(learner, X, y, sites).coef_, abs=1e-5)


@pytest.mark.parametrize("learner", [each for each in REGRESSIONS if "KL" not in repr(each)], ids=repr)
def test_moments_give_what_rows_give(learner):
    X, y, sites = draw(learner)
    moments = ci.Moments.from_frame(pd.DataFrame(X).assign(y=y, site=sites), environment="site")
    assert clone(learner).fit_moments(moments, "y").predict(X) == pytest.approx(
        fit(learner, X, y, sites).predict(X)
    )


@pytest.mark.parametrize(
    "learner", [each for each in REGRESSIONS + CLASSIFIERS if "Wass" not in repr(each)], ids=repr
)
def test_collinear_and_constant_columns_change_no_prediction(learner):
    X, y, sites = draw(learner)
    wider = np.column_stack([X, X[:, 0] - 2 * X[:, 1], np.full(len(X), 0.1)])
    redundant = fit(learner, wider, y, sites)
    assert redundant.result_.scores(wider) == pytest.approx(
        fit(learner, X, y, sites).result_.scores(X), abs=1e-4
    )
    assert "5 columns have rank 3" in str(redundant.summary())


@every_learner
def test_more_columns_than_rows_give_finite_coefficients_and_a_note(learner):
    wide = fit(learner, *draw(learner, rows=9, columns=14))
    assert np.isfinite(wide.coef_).all()
    assert "too few rows" in str(wide.summary())


@pytest.mark.parametrize("learner", REGRESSIONS, ids=repr)
def test_constant_data_are_predicted_by_the_mean(learner):
    X, y, sites = draw(learner)
    assert fit(learner, X, 0 * y + 7, sites).predict(X) == pytest.approx(7)
    assert not fit(learner, 0 * X, y, sites).coef_.any()


@every_learner
def test_a_missing_value_is_refused(learner):
    X, y, sites = draw(learner)
    X[5, 1] = np.nan
    with pytest.raises(ci.InputError, match="x1"):
        fit(learner, X, y, sites)


@pytest.mark.parametrize("value", [-1, np.nan, "much", None])
@pytest.mark.parametrize("learner", REGRESSIONS[2:], ids=repr)
def test_a_bad_parameter_is_named(learner, value):
    name = next(name for name in learner.get_params() if name != "conditional")
    with pytest.raises(ci.InputError, match=name):
        fit(clone(learner).set_params(**{name: value}), *draw(learner))


def test_the_kind_of_target_must_suit_the_learner():
    X, y, _ = draw(ci.ERM())
    with pytest.raises(ci.InputError, match="Use a classifier"):
        ci.ERM().fit(X, np.where(y > 0, "ill", "well"))
    with pytest.raises(ci.InputError, match="continuous"):
        ci.ERMClassifier().fit(X, y)
