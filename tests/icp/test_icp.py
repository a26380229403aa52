import io
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import causalinv as ci
from causalinv._support.errors import InputError, NoEnvironmentsWarning

SEM = ci.SEM(
    {
        "A": "Normal(0, 1)",
        "B": "A + Normal(0, 1)",
        "Y": "A - 2 * B + Normal(0, 1)",
        "C": "Y + Normal(0, 1)",
        "D": "Normal(0, 1)",
    }
)
MODELS = {"a": SEM, "b": SEM.shift(A=3, C=2), "c": SEM.shift(B=-2).scale(A=3, C=2)}


def fit(frame, **options):
    X = frame.drop(columns=["Y", "environment"])
    return ci.ICP(**options).fit(X, frame["Y"], environments=frame["environment"])


def words(icp):
    return " ".join(str(icp.summary()).split())


@pytest.fixture
def frame():
    return ci.sample(MODELS, n=400, random_state=1)


def test_the_parents_are_found_and_their_weights_covered(frame):
    icp = fit(frame)
    assert (icp.causes_, icp.undecided_, icp.model_rejected_) == (["A", "B"], [], False)
    for name, weight in {"A": 1, "B": -2, "C": 0, "D": 0}.items():
        low, high = icp.conf_int_.loc[name]
        assert low <= weight <= high < low + 0.3
    assert "A and B are direct causes of Y, with 95% confidence" in words(icp)


@pytest.mark.parametrize(
    ("models", "outcome", "phrase"),
    [
        ([SEM, SEM.shift(D=2)], "empty set accepted", "The empty set is accepted"),
        ([SEM, SEM.shift(A=2).replace(Y="3 * Normal(A, 2)")], "model rejected", "The model is rejected"),
        (
            [SEM.replace(Y="B + Normal(0, 1)").shift(A=shift).replace(D="B") for shift in (0, 3)],
            "nothing shared",
            "The accepted sets share nothing",
        ),
    ],
)
def test_the_summary_says_why_no_cause_is_named(models, outcome, phrase):
    # One seed gives each model the same noise, so no true set is rejected by chance.
    icp = fit(pd.concat(m.sample(300, random_state=0).assign(environment=e) for e, m in enumerate(models)))
    assert (icp.causes_, icp.discovery_.outcome) == ([], outcome)
    assert icp.model_rejected_ == (outcome == "model rejected")
    assert phrase in words(icp)


@pytest.mark.parametrize("test", ["robust", "classic"])
def test_order_and_labels_do_not_matter(frame, test):
    expected = fit(frame, test=test)
    shuffled = frame.sample(frac=1, random_state=0).iloc[:, ::-1].copy()
    labels = {"a": pd.Timestamp("2020-01-01"), "b": 2.5, "c": ("site", 1)}
    shuffled["environment"] = [labels[label] for label in shuffled["environment"]]
    found = fit(shuffled, test=test)
    pd.testing.assert_series_equal(found.pvalues_.sort_index(), expected.pvalues_, rtol=1e-8)
    pd.testing.assert_frame_equal(found.conf_int_.sort_index(), expected.conf_int_, rtol=1e-8)


@pytest.mark.parametrize("test", ["robust", "classic"])
def test_constant_and_repeated_columns(frame, test):
    icp = fit(frame.assign(one=0.1, twin=2 * frame["A"]), test=test)
    assert icp.causes_ == ["A", "B"]
    assert "'twin' is left out" in str(icp.summary())
    assert icp.pvalues_["one"] > 0.05


@pytest.mark.parametrize("test", ["robust", "classic"])
def test_an_exact_function_of_the_parents_and_a_do_intervention(test):
    exact = SEM.replace(Y="A - 2 * B")
    frame = ci.sample([exact, exact.do(A=4).shift(C=3), exact.shift(B=3)], n=300, random_state=0)
    icp = fit(frame, test=test, confirm=False)
    assert icp.causes_ == ["A", "B"]
    np.testing.assert_allclose(icp.conf_int_, [[1, 1], [-2, -2], [0, 0], [0, 0]], atol=1e-6)


def test_moments_serve_classic_and_a_population(frame):
    moments = ci.Moments.from_frame(frame, "environment")
    from_moments = ci.ICP(test="classic").fit_moments(moments, "Y")
    pd.testing.assert_series_equal(from_moments.pvalues_, fit(frame, test="classic").pvalues_)
    with pytest.raises(InputError, match=r"needs the rows.*classic"):
        ci.ICP().fit_moments(moments, "Y")
    exact = ci.ICP().fit_moments(ci.population(MODELS), "Y")
    assert exact.accepted_sets_["set"].tolist() == [("A", "B"), ("A", "B", "D")]


@pytest.mark.parametrize(
    ("options", "sets", "phrase"),
    [
        ({"max_size": 2}, 11, "sets of size 2 or less"),
        ({"preselect": 3}, 8, "forward selection chose ('A', 'B', 'C')"),
        ({"candidates": [["A"], ["B"], ["B", "A"], ["A", "B"]]}, 3, "candidate sets"),
    ],
)
def test_a_restricted_search_says_so(frame, options, sets, phrase):
    icp = fit(frame, **options)
    assert (icp.causes_, icp.discovery_.n_sets) == (["A", "B"], sets)
    assert icp.pvalues_.index.tolist() == icp.conf_int_.index.tolist() == list("ABCD")
    assert phrase in words(icp)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": "clasic"}, "Did you mean 'classic'"),
        ({"search": "fast"}, "Unknown search 'fast'"),
        ({"alpha": 5}, "alpha must be"),
        ({"alpha": np.nan}, "alpha must be"),
        ({"max_size": -1}, "max_size must be"),
        ({"candidates": [["A", "Z"]]}, "Unknown predictor 'Z'"),
        ({"candidates": ["A"]}, "list of predictors' names"),
        ({"search": "pruned", "test": "ks"}, "does not combine"),
    ],
)
def test_a_bad_option_is_named(frame, options, message):
    with pytest.raises(InputError, match=message):
        fit(frame, **options)


def test_bad_data_are_named(frame):
    with pytest.raises(InputError, match="one environment, 'a'"):
        fit(frame[:400])
    with pytest.raises(InputError, match="Environment 'c' has too few rows: 2"):
        fit(frame[:802])
    frame.loc[17, "C"] = np.inf
    with pytest.raises(InputError, match=r"'C'.*17|17.*'C'"):
        fit(frame)


def test_too_many_sets_are_refused_at_once():
    X, e = np.random.default_rng(0).normal(size=(90, 40)), np.arange(90) % 3
    with pytest.raises(InputError, match="at most 36 predictors"):
        ci.ICP(search="exhaustive").fit(X[:, 1:], X[:, 0], environments=e)
    with pytest.raises(InputError, match="too many sets"):
        ci.ICP(test="ks").fit(X[:, 1:], X[:, 0], environments=e)


def test_a_tiny_environment_among_many_is_left_out_with_a_note(shared):
    bike = pd.read_csv(shared / "data/bike_model.csv")
    roles = {"target": "sqrt_cnt", "environment": "dteday", "predictors": ["temp", "hum"]}
    icp = ci.ICP().fit_table(ci.read_table(bike, **roles, independent=True))
    assert icp.model_rejected_
    assert "left out: '2012-10-29'" in words(icp)


@pytest.mark.parametrize("is_binary", [False, True])
def test_a_pickle_keeps_the_result_and_not_the_rows(frame, is_binary):
    frame["Y"] += 3 * (frame["environment"] == "b")
    frame = frame.assign(Y=frame["Y"] > 0) if is_binary else frame
    icp = fit(frame)
    saved = pickle.dumps(icp)
    assert frame["A"].iloc[5].tobytes() not in saved
    assert len(saved) < len(pickle.dumps(fit(frame.iloc[::3]))) + 2000
    assert pickle.loads(saved).probable_causes_.equals(icp.probable_causes_)
    assert "The model is rejected" in words(pickle.loads(saved))


def test_without_environments_no_cause_is_named(frame):
    with pytest.warns(NoEnvironmentsWarning):
        icp = ci.ICP().fit(frame[["A", "B"]].to_numpy(), frame["Y"])
    assert (icp.causes_, icp.pvalues_.to_dict()) == ([], {"x0": 1, "x1": 1})


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_accepts_it():
    assert all(result["status"] != "failed" for result in check_estimator(ci.ICP(), on_fail=None))


def test_a_summary_prints_on_a_stream_without_greek(monkeypatch):
    rng, e = np.random.default_rng(0), np.arange(200) % 2
    X = pd.DataFrame({"größe β": rng.normal(size=200) + 2 * e})
    icp = ci.ICP().fit(X, X.iloc[:, 0].to_numpy() + rng.normal(size=200), environments=e)
    monkeypatch.setattr("sys.stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    print(icp.summary())
    assert "größe \\u03b2" in stream.buffer.getvalue().decode("cp1252")
