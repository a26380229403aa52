import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest

import causalinv as ci
from causalinv.sem import sampling

SEM = ci.example("example-2.1").sem


def test_interventions_return_new_models_and_the_graph_follows():
    before = SEM.sample(5, 0)
    assert set(SEM.graph.edges) == {("X1", "Y"), ("Y", "X2")}
    assert set(SEM.do(X2=0).graph.edges) == set(SEM.with_parameters(beta=0).graph.edges) == {("X1", "Y")}
    assert set(SEM.replace(X2="Y**2 + X1").graph.edges) == {("X1", "Y"), ("Y", "X2"), ("X1", "X2")}
    assert SEM.replace(X2="Normal()", X1="X2").order == ("X2", "X1", "Y")
    SEM.graph.clear()
    assert len(SEM.graph) == 3 and SEM.sample(5, 0).equals(before)
    with pytest.raises(AttributeError):
        SEM.hidden = ("Y",)
    with pytest.raises(TypeError):
        SEM.parameters["beta"] = 1
    assert pickle.loads(pickle.dumps(SEM)) == SEM != SEM.shift(X1=1)


def test_one_seed_gives_counterfactuals():
    x1, y, x2 = SEM.sample_array(100, 7).T
    noise_y, noise_2 = y - x1, x2 - 10 * y
    expected = {
        SEM.shift(X1=2): [x1 + 2, y + 2, x2 + 20],
        SEM.do(X1=0.5): [0.5 + 0 * y, 0.5 + noise_y, 5 + 10 * noise_y + noise_2],
        SEM.scale(X2=3): [x1, y, 10 * y + 3 * noise_2],
        SEM.with_parameters(beta=20): [x1, y, 20 * y + noise_2],
        SEM.replace(X2="Y**2 + Normal(0, 1)"): [x1, y, y**2 + noise_2],
    }
    for model, columns in expected.items():
        np.testing.assert_allclose(model.sample_array(100, 7).T, columns, atol=1e-12)
    reordered = ci.SEM(dict(reversed(SEM.equations.items())), SEM.parameters, hidden=["Y"])
    np.testing.assert_array_equal(reordered.sample_array(100, 7).T, [x2, x1])


def test_environments_and_variables_are_drawn_independently():
    frame = ci.sample(
        {"a": ci.SEM.from_weights(np.zeros((20, 20))), 2: ci.SEM.from_weights(np.zeros((20, 20)))}, 5000, 0
    )
    assert frame["environment"].tolist() == ["a"] * 5000 + [2] * 5000
    columns = np.hstack(np.split(frame.drop(columns="environment").to_numpy(), 2))
    assert np.abs(np.corrcoef(columns.T) - np.eye(40)).max() < 4.5 / 5000**0.5


def test_environments_may_have_their_own_sizes_and_column_orders():
    reordered = ci.SEM(dict(reversed(SEM.do(X2=5).equations.items())))
    frame = ci.sample({"a": SEM, "b": reordered}, {"b": 2, "a": 1}, 0)
    assert frame["environment"].tolist() == ["a", "b", "b"] and frame["X2"].tolist()[1:] == [5, 5]


def test_global_random_state_is_neither_used_nor_changed():
    np.random.seed(0)  # noqa: NPY002
    first = SEM.sample(3)
    assert np.random.random() == np.random.RandomState(0).random()  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    assert not SEM.sample(3).equals(first)
    rng = np.random.default_rng(0)
    assert not SEM.sample(3, rng).equals(SEM.sample(3, rng))


def test_the_number_of_threads_changes_nothing(monkeypatch):
    sem = ci.random_sem(12, 3, random_state=0)
    samples = []
    for cores, cells in [(1, 10**9), (1, 1), (5, 1)]:
        monkeypatch.setattr(sampling, "_pool", lambda _, cores=cores: ThreadPoolExecutor(cores))
        monkeypatch.setattr(sampling, "_TASK_CELLS", cells)
        samples.append(sem.sample_array(40_000, 3))
    assert np.array_equal(samples[0], samples[1]) and np.array_equal(samples[0], samples[2])


@pytest.mark.parametrize(("nodes", "mean_degree", "rows"), [(8, 3, 70_000), (150, 80, 50)])
def test_sparse_and_dense_samples_solve_the_equations(nodes, mean_degree, rows):
    sem = ci.random_sem(nodes, mean_degree, weights=(0.05, 0.2), random_state=1)
    noise = ci.SEM.from_weights(np.zeros((nodes, nodes))).sample_array(rows, 4)
    values = sem.sample_array(rows, 4)
    np.testing.assert_allclose(values - values @ sem.weights, noise, atol=1e-10)


def test_zero_noise_is_exact_and_integer_weights_truncate_nothing():
    sem = ci.SEM.from_weights(np.array([[0, 2], [0, 0]]), sd=[1, 0])
    assert (sem.do(x0=0.25).sample_array(3, 0) == [0.25, 0.5]).all()
    x0, x1 = sem.shift(x0=0.5).sample_array(50, 0).T
    assert (x1 == 2 * x0).all()


def test_scrambling_hides_variables_behind_their_mixtures():
    matrix = np.array([[1, 2], [-3, 0.5]])
    frame = SEM.scramble(matrix, ["X1", "X2"]).sample(10, 0)
    assert list(frame) == ["Y", "s0", "s1"]
    np.testing.assert_allclose(frame[["s0", "s1"]], SEM.sample(10, 0)[["X1", "X2"]] @ matrix.T)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda: SEM.replace(X1="X2"), "cycle: X1 → Y → X2 → X1"),
        (lambda: SEM.replace(Y="Y"), "cycle: Y → Y"),
        (lambda: SEM.do(x1=0), "Unknown variable 'x1'. Did you mean 'X1'"),
        (lambda: SEM.with_parameters(bta=1), "Did you mean 'beta'"),
        (lambda: SEM.shift(X1=np.inf), "too large or undefined"),
        (lambda: SEM.scale(X1=-1), "must not be negative"),
        (lambda: SEM.do(X1=1).scale(X1=2), "no noise to scale"),
        (lambda: ci.example("chain").sem.with_parameters(sigma=-1), "sd must not be negative"),
        (lambda: SEM.sample(0), "number of rows"),
        (lambda: SEM.sample(10**12), "the limit is"),
        (lambda: SEM.sample(1, -1), "seed"),
        (lambda: SEM.scramble(np.eye(3), ["X1", "X2"]), "a column for each of 2"),
        (lambda: ci.SEM({"X": 1}, hidden=["H"]), "Unknown hidden variable"),
        (lambda: ci.SEM({"X": 1}, {"X": 2}), "both a variable and a parameter"),
        (lambda: ci.SEM({f"x{i}": 0 for i in range(10_001)}), "the limit is 10,000"),
        (lambda: ci.SEM.from_weights(np.ones((2, 3))), "square"),
        (lambda: ci.SEM.from_weights([[0]], sd=-1), "must not be negative"),
        (lambda: ci.sample([SEM, ci.SEM({"X1": 0})], 1), "observes 'X2', 'Y'"),
        (lambda: ci.sample([ci.SEM({"environment": 0})], 1), "holds the labels"),
        (lambda: ci.sample({"a": SEM}, {"b": 1}), "one for each of 'a'"),
    ],
)
def test_bad_input_names_its_cause(action, cause):
    with pytest.raises(ci.InputError, match=cause):
        action()


def test_a_random_model_has_the_degree_and_weights_asked_for():
    sem = ci.random_sem(2000, 4, weights=(0.5, 1), random_state=0)
    weights = sem.weights[sem.weights != 0]
    assert nx.is_directed_acyclic_graph(sem.graph)
    assert 2 * len(weights) / 2000 == pytest.approx(4, abs=0.25)
    assert 0.5 <= np.abs(weights).min() < np.abs(weights).max() <= 1 and abs(np.sign(weights).mean()) < 0.06
    assert (
        ci.random_sem(9, random_state=1)
        == ci.random_sem(9, random_state=1)
        != ci.random_sem(9, random_state=2)
    )


@pytest.mark.parametrize("noise", ["normal", "uniform", "laplace", "student", "exponential", "lognormal"])
def test_random_interventions_touch_their_share_and_never_the_target(noise):
    sem = ci.random_sem(11, 0, noise=noise, random_state=0)
    environments = ci.random_environments(
        sem, 8, target="x0", kinds="shift+scale", shift=2, scale=3, random_state=0
    )
    moments = ci.population(environments)
    is_touched = np.abs(moments.means) > 1e-9
    assert is_touched.sum(axis=1).tolist() == [0] + [3] * 7 and not is_touched[:, 0].any()
    np.testing.assert_allclose(np.abs(moments.means), 2 * is_touched, atol=1e-9)
    np.testing.assert_allclose(np.diagonal(moments.covariances, axis1=1, axis2=2), 1 + 8 * is_touched)
    assert all(sem.validity(model, "x0") for model in environments.values())


def test_sampling_imports_no_heavy_library():
    script = (
        "import sys, causalinv as ci; model = ci.example('chain'); model.sample(5, 0); model.population(); "
        "print([name for name in ('sympy', 'scipy.stats', 'networkx', 'numba') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
