import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate

import causalinv as ci
from causalinv._support.errors import NoEnvironmentsWarning

torch = pytest.importorskip("torch")
from torch import nn  # noqa: E402

from causalinv.neural import NeuralIRM, NeuralIRMClassifier  # noqa: E402


def linear(outputs=1):
    module = nn.Linear(2, outputs, dtype=torch.float64)
    nn.init.constant_(module.weight, 0.3)
    nn.init.zeros_(module.bias)
    return module


@pytest.fixture(scope="module")
def data():
    """A cause of y, and an effect whose noise changes, in environments of unequal size."""
    random = np.random.default_rng(0)
    environments = random.permutation(np.repeat(["a", "b"], [600, 400]))
    cause = random.normal(size=1000)
    y = cause + random.normal(size=1000)
    effect = y + random.normal(size=1000) * np.where(environments == "a", 0.3, 2)
    return np.column_stack([cause, effect]), 3 * y + 5, environments


@pytest.mark.parametrize("penalty", [1.0, 30.0])
def test_a_linear_module_agrees_with_linear_irmv1(data, penalty):
    X, y, environments = data
    neural = NeuralIRM(linear(), penalty=penalty, steps=800, warmup=0, learning_rate=0.03)
    predictions = neural.fit(X, y, environments=environments).predict(X)
    expected = ci.IRMv1(penalty=penalty).fit(X, y, environments=environments).predict(X)
    np.testing.assert_allclose(predictions, expected, atol=1e-3)
    assert np.abs(ci.ERM().fit(X, y, environments=environments).predict(X) - expected).max() > 0.1


def test_a_linear_classifier_agrees_with_linear_irmv1(data):
    X, y, environments = data
    neural = NeuralIRMClassifier(linear(), penalty=10, steps=600, warmup=0, learning_rate=0.05)
    neural.fit(X, y > 5, environments=environments)
    expected = ci.IRMv1Classifier(penalty=10).fit(X, y > 5, environments=environments)
    np.testing.assert_allclose(neural.predict_proba(X), expected.predict_proba(X), atol=1e-3)


def test_without_a_penalty_it_is_multinomial_regression(data):
    X, y, _ = data
    labels = np.array(["low", "middle", "high"])[np.digitize(y, [3, 7])]
    model = NeuralIRMClassifier(linear(3), penalty=0, steps=300, learning_rate=0.1).fit(X, labels)
    expected = LogisticRegression(C=np.inf, tol=1e-8).fit(X, labels)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-3)
    assert list(model.classes_) == ["high", "low", "middle"]
    assert np.mean(model.predict(X) == expected.predict(X)) > 0.995


def test_vrex_on_minibatches_drops_the_unstable_feature(data):
    X, y, environments = data

    def effect_weight(penalty):
        settings = {"steps": 300, "learning_rate": 0.02, "batch_size": 128, "random_state": 0}
        model = NeuralIRM(linear(), method="vrex", penalty=penalty, **settings)
        return model.fit(X, y, environments=environments).module_.weight[0, 1].item()

    assert abs(effect_weight(300)) < 0.4 * effect_weight(0)


def test_a_seeded_fit_repeats_and_leaves_the_module_and_the_random_stream_alone(data):
    _, y, environments = data
    images = torch.from_numpy(np.random.default_rng(1).integers(256, size=(1000, 1, 4, 4), dtype=np.uint8))
    module = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Dropout(), nn.Linear(8, 1))
    weights, stream = module[0].weight.clone(), torch.get_rng_state()
    models = [NeuralIRM(module, steps=8, batch_size=16, random_state=seed) for seed in (0, 0, 1)]
    first, again, other = (
        model.fit(images, y, environments=environments).predict(images) for model in models
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert torch.equal(module[0].weight, weights)
    assert torch.equal(torch.get_rng_state(), stream)
    assert list(models[0].history_["penalty_weight"]) == [1] * 2 + [100] * 6


def test_whole_numbers_reach_an_embedding():
    tokens = np.arange(30).reshape(-1, 1) % 3
    module = nn.Sequential(nn.Embedding.from_pretrained(torch.zeros(3, 1), freeze=False), nn.Flatten())
    model = NeuralIRM(module, penalty=0, steps=150, learning_rate=0.1).fit(tokens, tokens[:, 0] ** 2)
    np.testing.assert_allclose(model.predict([[0], [1], [2]]), [0, 1, 4], atol=0.01)


def test_cross_validation_routes_the_environments(data):
    X, y, environments = data
    with config_context(enable_metadata_routing=True):
        scores = cross_validate(
            NeuralIRM(linear(), steps=2), X, y, params={"environments": environments}, return_estimator=True
        )
    assert scores["estimator"][0].environments_ == ["a", "b"]


def test_one_environment_warns_and_has_no_penalty(data):
    with pytest.warns(NoEnvironmentsWarning):
        model = NeuralIRM(linear(), steps=2).fit(*data[:2])
    assert not model.history_["penalty_weight"].any()


def test_reordered_columns_are_refused(data):
    frame = pd.DataFrame(data[0], columns=["cause", "effect"])
    model = NeuralIRM(linear(), steps=1).fit(frame, data[1], environments=data[2])
    with pytest.raises(ci.InputError, match="feature names"):
        model.predict(frame[["effect", "cause"]])


@pytest.mark.parametrize("steps", [1, 50])
def test_a_nan_stops_training(data, steps):
    class SquareRoot(nn.Linear):
        def forward(self, inputs):
            outputs = super().forward(inputs)
            # Finite at first, but with a gradient of NaN.
            return outputs + (0 * outputs).sqrt()

    with pytest.raises(ci.InputError, match=f"became NaN at step {min(steps, 2)}"):
        NeuralIRM(SquareRoot(2, 1), steps=steps).fit(data[0], data[1], environments=data[2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"module": nn.Linear}, "instance of torch.nn.Module"),
        ({"module": nn.Linear(3, 1)}, "cannot take X"),
        ({"module": nn.LSTM(2, 1)}, "to a tensor"),
        ({"module": nn.Linear(2, 2)}, "y has shape"),
        ({"method": "rex"}, "Did you mean 'vrex'"),
        ({"penalty": -1}, "penalty must be"),
        ({"steps": 0}, "steps must be"),
        ({"warmup": 100}, "share of the steps"),
        ({"batch_size": 1}, "batch_size must be"),
        ({"learning_rate": 0}, "learning_rate must be"),
        ({"device": "abacus"}, "device 'abacus'"),
        ({"device": "cuda:99"}, "device 'cuda:99'"),
    ],
)
def test_bad_options(data, options, message):
    with pytest.raises(ci.InputError, match=message):
        NeuralIRM(**{"module": linear(), **options}).fit(data[0], data[1], environments=data[2])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.full((4, 2), np.nan)}, "NaN"),
        ({"y": [0, 1, 1]}, "X has 4 and y has 3"),
        ({"y": [0, 1, 2, 2]}, "3 classes"),
        ({"y": [1, 1, 1, 1]}, "one class"),
        ({"environments": ["a", "a", None, "b"]}, "Row 2"),
        ({"environments": ["a", "a", "a", "b"]}, "'b' has 1 sample"),
        ({"X": pd.DataFrame(np.ones((4, 2))), "y": pd.Series([0, 1, 0, 1])[::-1]}, "indexes"),
    ],
)
def test_bad_data(change, message):
    good = {"X": np.ones((4, 2)), "y": [0, 1, 0, 1], "environments": ["a", "a", "b", "b"]}
    with pytest.raises(ci.InputError, match=message):
        NeuralIRMClassifier(linear()).fit(**good | change)


def test_without_torch_the_error_says_how_to_install_it():
    script = "import sys; sys.modules['torch'] = None; import causalinv.neural"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install torch" in run.stderr


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("rows", [1, 4097])
def test_a_module_may_squeeze_its_outputs(data, outputs, rows):
    X, y, environments = data
    module = linear(outputs)
    module.register_forward_hook(lambda _module, _inputs, result: result.squeeze())
    model = NeuralIRM(module, steps=2).fit(X, np.tile(y[:, None], outputs), environments=environments)
    predictions = model.predict(np.resize(X, (rows, 2)))
    assert len(predictions) == rows
    np.testing.assert_allclose(predictions[-1], model.predict(X)[(rows - 1) % len(X)])


def test_tensors_may_have_a_type_that_numpy_lacks(data):
    X, y, environments = data
    rounded = torch.tensor(X).bfloat16()
    model = NeuralIRM(linear(), steps=2).fit(rounded, y, environments=environments)
    np.testing.assert_array_equal(model.predict(rounded), model.predict(rounded.double()))


@pytest.mark.parametrize("mixes_rows", [False, True])
def test_training_in_blocks_changes_nothing(data, mixes_rows, monkeypatch):
    X, y, environments = data
    torch.manual_seed(0)
    middle = nn.BatchNorm1d(4) if mixes_rows else nn.Tanh()
    neural = NeuralIRM(nn.Sequential(nn.Linear(2, 4), middle, nn.Linear(4, 1)).double(), steps=20)
    whole = neural.fit(X, y, environments=environments).predict(X)
    monkeypatch.setattr("causalinv.neural.training._CACHED_ROWS", 333)
    assert neural.fit(X, y, environments=environments).predict(X) == pytest.approx(whole, abs=1e-6)


def test_seeds_hold_in_threads_and_may_be_generators(data):
    X, y, environments = data
    network = nn.Sequential(nn.Dropout(), linear())

    def predictions(_):
        model = NeuralIRM(network, steps=40, batch_size=32, random_state=np.random.default_rng(1))
        return model.fit(X, y, environments=environments).predict(X[:5]).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(predictions, range(4))) == [predictions(0)] * 4


def test_the_columns_units_do_not_matter(data):
    X, y, environments = data
    model, other = NeuralIRM(linear(), steps=30, learning_rate=0.05), (X + 3) * [1e4, 1e-3]
    expected = model.fit(X, y, environments=environments).predict(X)
    np.testing.assert_allclose(model.fit(other, y, environments=environments).predict(other), expected)
    np.testing.assert_allclose(model.set_params(standardise=False).predict(other), expected)
    with torch.no_grad():
        raw = model.fit(other, y, environments=environments)
    assert raw.score(other, y) < 0
