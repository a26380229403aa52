from dataclasses import replace

import pytest
from scipy import stats

import causalinv as ci
from causalinv.sem import EXAMPLES

AWKWARD = ci.SEM({'dose "mg"': "Normal(0, s)", "Y": '`dose "mg"` / 3 + Laplace()'}, {"s": "1/3"})
RANDOM = ci.random_sem(6, noise="uniform", random_state=0).scramble([[1, 2], [3, 4]], ["x1", "x2"])


@pytest.mark.parametrize(
    "model",
    [
        *map(ci.example, EXAMPLES),
        ci.Model(AWKWARD, {"dose 0.5": AWKWARD.do(Y=1), "z": AWKWARD.with_parameters(s=0.1)}, "Y"),
        ci.Model(RANDOM, {"a": RANDOM, "b": RANDOM.scale(x3=1.7).shift(x4=-0.3)}, "x0"),
    ],
)
def test_a_saved_model_reads_back_with_the_same_rows(model, tmp_path):
    model.save(tmp_path / "model.toml")
    again = ci.load_model(tmp_path / "model.toml")
    assert again.to_toml() == model.to_toml()
    assert replace(again, sem=model.sem, environments=model.environments) == model
    first, second = (one.sample(5, 0).drop(columns="environment").to_numpy() for one in (model, again))
    assert first == pytest.approx(second)


@pytest.mark.parametrize("equation", [stats.gamma(2), lambda noise: noise])
def test_python_objects_are_refused(equation):
    sem = ci.SEM({"X": equation})
    with pytest.raises(ci.InputError, match="only text"):
        ci.Model(sem, [sem]).to_toml()
