import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t

import causalinv as ci

STORED = Path(__file__).with_name("predictor_version_1.json")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=300), "kind": rng.choice(list("abc"), 300)})
    return frame.assign(y=frame["x"] + (frame["kind"] == "b") + rng.normal(size=300))


def test_version_1_still_opens():
    predictor, new = ci.load_predictor(STORED), pd.DataFrame({"soil": ["sand", "clay"], "dose": [1, 2]})
    reach = np.hypot(2 * t.ppf(0.95, 1000), t.ppf(0.95, 4))
    assert predictor.predict(new).tolist() == [9, 14]
    assert predictor.predict_interval(new, 0.1)[0] == pytest.approx([9 - reach, 9 + reach])
    assert "soil=loam" in str(predictor)


@pytest.mark.parametrize("cuts", [None, [0], [-0.5, 1]])
def test_a_saved_predictor_keeps_every_digit(frame, tmp_path, cuts):
    X, y = frame[["x", "kind"]], frame["y"]
    labels = y if cuts is None else np.array(["low", "mid", "high"])[np.digitize(y, cuts)]
    model = (ci.ERM() if cuts is None else ci.ERMClassifier()).fit(X, labels)
    model.save(tmp_path / "model.json")
    loaded, spread = (
        ci.load_predictor(tmp_path / "model.json"),
        "predict_proba" if cuts else "predict_interval",
    )
    assert loaded.predict(frame[["y", "kind", "x"]]).tolist() == model.predict(X).tolist()
    assert getattr(loaded, spread)(X).tolist() == getattr(model, spread)(X).tolist()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "Upgrade causalinv"),
        ({"format": "causalinv moments"}, "not a saved predictor"),
        ({"intercept": [1, 2]}, "do not fit"),
        ({"intercept": [float("nan")]}, "missing or infinite"),
        ({"classes": ["a"]}, "classes"),
        ({"error": {}}, "lacks 'noise_variance'"),
        ({"variables": [{"name": "x", "levels": ["b", "a"], "coef": [[1]]}]}, "out of order"),
        ({"variables": 3}, "damaged"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, change, cause):
    (tmp_path / "model.json").write_text(json.dumps(json.loads(STORED.read_text()) | change))
    with pytest.raises(ci.InputError, match=cause):
        ci.load_predictor(tmp_path / "model.json")


@pytest.mark.parametrize(("count", "baseline_sd"), [(3, 0), (3, 2), (10, 2)])
def test_intervals_cover_a_new_site_with_its_own_baseline(count, baseline_sd):
    rng, covered = np.random.default_rng(0), []
    for _ in range(250):
        sites = np.repeat(np.arange(count + 1), 100)
        X = rng.normal(size=(len(sites), 2)) + rng.normal(size=(count + 1, 2))[sites]
        y = X.sum(axis=1) + baseline_sd * rng.normal(size=count + 1)[sites] + rng.normal(size=len(sites))
        model = ci.ERM().fit(X[100:], y[100:], environments=sites[100:])
        low, high = model.predict_interval(X[:100], alpha=0.1).T
        covered.append(np.mean((low < y[:100]) & (y[:100] < high)))
    assert 0.87 < np.mean(covered) < 0.96
