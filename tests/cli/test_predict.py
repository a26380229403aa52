import io

import numpy as np
import pandas as pd
import pytest

import causalinv as ci


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=300), "kind": rng.choice(list("abc"), 300)})
    frame["y"] = frame["x"] + (frame["kind"] == "b") + rng.normal(size=300)
    return frame.assign(site=np.repeat(list("pqr"), 100))


@pytest.fixture
def predict(cli, tmp_path):
    def run(training, new, *options):
        training.to_csv(tmp_path / "data.csv", index=False)
        new.to_csv(tmp_path / "new.csv", index=False)
        roles = ["--target", "y", "--environment", "site", "--method", "erm", "robust"]
        assert "Saved erm" in cli("fit", tmp_path / "data.csv", *roles, "--save", tmp_path / "m.json").out
        return cli("predict", tmp_path / "m.json", tmp_path / "new.csv", *options)

    return run


def test_new_rows_are_matched_by_name_and_kept_as_they_are(predict, frame, tmp_path):
    new = frame[["kind", "x"]][:3].assign(id=["007", "=1+1", "-1e-3"])
    assert predict(frame, new, "--alpha", 0.2, "-o", tmp_path / "out.tsv").status == 0
    written = pd.read_csv(tmp_path / "out.tsv", sep="\t", dtype={"id": str})
    model = ci.ERM().fit(frame, "y", environments="site")
    assert written["id"].tolist() == ["007", "'=1+1", "-1e-3"]
    assert written["prediction"].to_numpy() == pytest.approx(model.predict(new))
    assert written.iloc[:, -2:].to_numpy() == pytest.approx(model.predict_interval(new, 0.2))


def test_a_classifier_gives_classes_and_probabilities(predict, frame):
    frame["y"] = (frame["y"] > 0).astype(int)
    written = pd.read_csv(io.StringIO(predict(frame, frame).out))
    model = ci.ERMClassifier().fit(frame, "y", environments="site")
    assert written["prediction"].tolist() == model.predict(frame).tolist()
    assert written[["probability_0", "probability_1"]].to_numpy() == pytest.approx(model.predict_proba(frame))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda new: new.drop(columns="x"), "'x'"),
        (lambda new: new.assign(kind="d"), "new label 'd'"),
        (lambda new: new.assign(x=new["x"].where(new.index != 7)), "row 9"),
        (lambda new: new.assign(prediction=1), "already have a column 'prediction'"),
        (lambda new: new[:0], "no rows"),
    ],
)
def test_bad_rows_get_a_message_and_no_file(predict, frame, tmp_path, spoil, cause):
    run = predict(frame, spoil(frame), "-o", tmp_path / "out.csv")
    assert run.status == 2 and cause in run.err and not (tmp_path / "out.csv").exists()


def test_the_data_are_never_overwritten(predict, frame, tmp_path):
    assert "overwrite the data" in predict(frame, frame, "-o", tmp_path / "new.csv").err


def test_a_predictor_without_causes_predicts_its_constant(cli, frame, tmp_path):
    sem = ci.SEM({"y": "Normal(3, 1)", "x": "y + Normal(0, 1)"})
    exact = ci.population([sem, sem.shift(x=2), sem.scale(x=3)])
    ci.CausalRegression().fit_moments(exact, "y").save(tmp_path / "m.json")
    frame[["kind"]].to_csv(tmp_path / "new.csv", index=False)
    written = pd.read_csv(io.StringIO(cli("predict", tmp_path / "m.json", tmp_path / "new.csv").out))
    assert written["prediction"].tolist() == pytest.approx([3] * len(frame))
