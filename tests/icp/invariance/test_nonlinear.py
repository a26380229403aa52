import pickle

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeRegressor

import causalinv as ci
from benchmarks.study_nonlinear_level import rejection_rate


def curved(rows=300):
    rng, e = np.random.default_rng(0), np.repeat([0, 1], rows)
    x = rng.normal(size=len(e)) + 1.5 * e
    y = x**2 + rng.normal(0, 0.5, len(e))
    return np.column_stack([x, y + rng.normal(size=len(e)) + 2 * e]), y, e


def test_a_curved_cause_is_found_where_the_linear_model_is_rejected():
    X, y, e = curved()
    assert ci.ICP().fit(X, y, environments=e).model_rejected_
    assert ci.ICP(model=KNeighborsRegressor(), n_jobs=1).fit(X, y, environments=e).causes_ == ["x0"]


@pytest.mark.parametrize("model", [KNeighborsClassifier(15), RidgeClassifier()])
def test_classifiers_work_with_a_class_of_one_row(model):
    X, y, e = curved()
    labels = np.array(list("bcd"))[np.digitize(y, [0.5, 2])]
    labels[0] = "a"
    assert ci.invariance_pvalue(X[:, :1], labels, e, model=model) > 0.05
    assert ci.invariance_pvalue(X[:, :0], labels, e, model=model) < 1e-6


def test_the_level_holds_even_for_a_model_that_cannot_fit():
    assert rejection_rate(LinearRegression(), "t(3)", "robust", (1, 2, 100), runs=100) <= 0.09


def test_only_robust_minds_a_change_of_noise():
    X, y, e = curved(600)
    noisier = y + 1.5 * e * np.random.default_rng(1).normal(size=len(y))
    model = KNeighborsRegressor(20)
    assert ci.invariance_pvalue(X[:, :1], noisier, e, model=model) < 1e-6
    assert ci.invariance_pvalue(X[:, :1], noisier, e, model=model, test="mean") > 0.05


def test_a_random_model_gives_one_answer_and_is_left_untouched():
    model = make_pipeline(ExtraTreeRegressor())
    assert ci.invariance_pvalue(*curved(50), model=model) == ci.invariance_pvalue(*curved(50), model=model)
    assert model[0].random_state is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "forest"}, "must be a scikit-learn"),
        ({"model": LinearRegression}, "must be a scikit-learn"),
        ({"model": RidgeClassifier()}, "is a classifier"),
        ({"model": LinearRegression(), "test": "ks"}, "goes with"),
    ],
)
def test_an_unsuitable_model_is_refused(options, message):
    with pytest.raises(ci.InputError, match=message):
        ci.invariance_pvalue(*curved(), **options)


def test_a_pickled_result_diagnoses_no_other_model_than_its_own():
    rng, e = np.random.default_rng(0), np.arange(300) % 2
    X = rng.normal(size=(300, 1))
    icp = ci.ICP(model=KNeighborsRegressor(), n_jobs=1).fit(X, X[:, 0] ** 2 + 3 * e, environments=e)
    saved = pickle.loads(pickle.dumps(icp))
    assert "How the likeliest causes fail" in str(icp.summary())
    assert str(saved.summary()) == str(icp.discovery_.summary())
    with pytest.raises(ci.InputError, match="holds no rows"):
        saved.diagnose().summary()
