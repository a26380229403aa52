import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import causalinv as ci
from causalinv._support.errors import NoEnvironmentsWarning


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"site": np.repeat(["a", "b", "c"], 40), "soil": rng.choice(["clay", "peat", "sand"], 120)}
    )
    frame["dose"] = rng.normal(size=120) + 2 * (frame["site"] == "b")
    frame["crop"] = (
        2 * frame["dose"] + 3 * (frame["soil"] == "sand") + (frame["site"] == "c") + rng.normal(size=120)
    )
    return frame


def test_categories_are_encoded_alike_in_fit_and_predict(frame):
    erm = ci.ERM().fit(frame[["soil", "dose"]], frame["crop"])
    assert erm.columns_ == ["soil=peat", "soil=sand", "dose"]
    assert list(erm.feature_names_in_) == ["soil", "dose"]
    new = {"dose": [1.0], "other": [9], "soil": ["sand"]}
    expected = erm.intercept_ + erm.coef_[1] + erm.coef_[2]
    assert erm.predict(pd.DataFrame(new)) == pytest.approx([expected])
    assert pickle.loads(pickle.dumps(erm)).predict(pl.DataFrame(new)) == pytest.approx([expected])
    with pytest.raises(ci.InputError, match="loam"):
        erm.predict(pd.DataFrame(new | {"soil": ["loam"]}))


def test_a_refit_to_an_array_forgets_the_names(frame):
    erm = ci.ERM().fit(frame[["dose"]], frame["crop"]).fit(frame[["dose"]].to_numpy(), frame["crop"])
    assert not hasattr(erm, "feature_names_in_")


def test_a_fit_without_environments_warns_and_is_erm(frame):
    with pytest.warns(NoEnvironmentsWarning, match="same as ERM") as caught:
        anchor = ci.AnchorRegression().fit(frame[["dose"]], frame["crop"])
    assert caught[0].filename == __file__
    assert anchor.coef_ == pytest.approx(np.polyfit(frame["dose"], frame["crop"], 1)[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("routing", [False, True])
def test_environments_reach_an_estimator_in_a_searched_pipeline(frame, routing):
    X, y, sites = frame[["dose"]], frame["crop"], frame["site"].to_numpy()
    pipeline = make_pipeline(StandardScaler(), ci.AnchorRegression())
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(pipeline, {"anchorregression__gamma": [0, 30]}, cv=LeaveOneGroupOut())
        search.fit(
            X, y, groups=sites, **{"environments" if routing else "anchorregression__environments": sites}
        )
    direct = ci.AnchorRegression(*search.best_params_.values()).fit(X, y, environments=sites)
    assert search.predict(X) == pytest.approx(direct.predict(X))


def test_rows_are_not_taken_for_moments(frame):
    with pytest.raises(ci.InputError, match="For rows, use fit"):
        ci.ERM().fit_moments(frame, "crop")
