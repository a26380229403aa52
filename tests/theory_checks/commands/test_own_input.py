import json

import pytest

import causalinv as ci

COLUMNS = ("--target", "Y", "--environment", "environment")


@pytest.fixture
def data(tmp_path):
    ci.example("example-2.1").sample(2000, 0).to_csv(path := tmp_path / "study.csv", index=False)
    return path


def test_verify_tests_a_data_file(cli, data):
    report = json.loads(cli("verify", "--data", data, *COLUMNS, "--reference", "1", "0", "--json").out)
    assert [test["is_invariant"] for test in report["tests"]] == [False, True]
    [causal] = [found for found in report["solutions"]["squared"]["predictors"] if found["is_causal"]]
    assert causal["region"]["low"][0] < 1 < causal["region"]["high"][0]


def test_figures_draws_a_data_file(cli, data, tmp_path):
    assert cli("figures", "--data", data, *COLUMNS, "-o", tmp_path).status == 0
    assert "pvalue" in (tmp_path / "study-landscape-plane.csv").read_text().partition("\n")[0]


def test_verify_confirms_a_design(cli, tmp_path):
    run = cli("design", "example-2.1", "--goal", "irm", "--allow", "X2", "-o", tmp_path / "better.toml")
    assert "Add 1 environment" in run.out and "rows in each" in run.out
    assert "IRM's optimum is the causal predictor." in cli("verify", "--model", tmp_path / "better.toml").out


def test_no_design_writes_no_file(cli, tmp_path):
    run = cli("design", "example-2.1", "--allow", "X2", "-o", tmp_path / "better.toml", "--json")
    assert json.loads(run.out)["status"] == "impossible" and not (tmp_path / "better.toml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["verify", "--data", "a.csv"], "--data needs --target"),
        (["verify", "--data", "a.csv", "--model", "xor"], "not both"),
        (["verify", "--model", "xor", "--environment", "site"], "--environment needs --data"),
        (["verify", "--loss", "logistic"], "--loss needs --model or --data"),
        (["design", "xor", "-o", "data.csv"], "must end in .toml"),
    ],
)
def test_options_that_do_not_go_together(cli, arguments, message):
    run = cli(*arguments)
    assert run.status == 2 and message in run.err


def test_a_pooled_fit_that_is_accepted_heads_the_list(cli, tmp_path):
    sem = ci.SEM({**dict.fromkeys("ABC", "Normal(0, 1)"), "Y": "A + B + C + Normal(0, 1)"})
    ci.sample([sem, sem], 100, 0).to_csv(path := tmp_path / "alike.csv", index=False)
    report = json.loads(cli("verify", "--data", path, *COLUMNS, "--json").out)
    [pooled] = report["tests"]
    assert pooled["is_invariant"]
    assert report["solutions"]["squared"]["predictors"][0]["v"] == pytest.approx(pooled["v"])
