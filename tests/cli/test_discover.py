import json

import pytest


@pytest.fixture
def data(cli, tmp_path):
    assert cli("simulate", "example-2.4", "-n", 1000, "--seed", 0, "-o", tmp_path / "data.csv").status == 0
    return tmp_path / "data.csv", "--target", "Y", "--environment", "environment"


def test_help_explains_the_method(cli):
    assert "all accepted sets share" in " ".join(cli("discover", "--help").out.split())


def test_simulated_data_give_the_true_cause(cli, data):
    assert "X1 is a direct cause of Y" in cli("discover", *data).out
    result = json.loads(cli("discover", *data, "--json", "--predictors", "X2", "X1").out)
    assert (result["causes"], result["undecided"], result["model_rejected"]) == (["X1"], [], False)
    assert result["pvalues"]["X1"] < 0.05 < result["pvalues"]["X2"]
    assert result["conf_int"]["X1"][0] < 1 < result["conf_int"]["X1"][1]


@pytest.mark.parametrize(
    ("options", "cause"), [(["--alpha", "2"], "alpha"), (["--test", "t"], "--test"), (["--fast"], "--fast")]
)
def test_a_bad_option_gets_one_line_and_status_2(cli, data, options, cause):
    status, out, err = cli("discover", *data, *options)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("name", "target", "environment", "sets"),
    [("sachs_log.csv", "akt", "condition", "1,024"), ("chamber_lt.csv", "ir_1", "experiment", "524,288")],
)
def test_real_tables_are_rejected_in_plain_words(cli, shared, name, target, environment, sets):
    status, out, _ = cli("discover", shared / "data" / name, "--target", target, "--environment", environment)
    assert status == 0
    assert "The model is rejected" in out
    assert f"Sets tested: {sets}; accepted: 0" in " ".join(out.split())


def test_knowledge_and_definitions_reach_the_search(cli, data):
    options = "--define", "square = X1 ** 2", "--adjust", "square", "--after", "X2", "--before", "X1"
    result = json.loads(cli("discover", *data, *options, "--own-intercepts", "--json").out)
    assert result["verdicts"]["square"] == "adjusted for"
    assert all("square" in own["set"] and "X2" not in own["set"] for own in result["accepted_sets"])
    assert result["probable_causes"]["X1"]["effect"] == pytest.approx(1, abs=0.1)


def test_an_export_replaces_an_earlier_one_and_never_data(cli, data, tmp_path):
    for _ in range(2):
        assert cli("discover", *data, "--export", tmp_path / "out.csv").status == 0
    assert "\nX1,cause," in (tmp_path / "out.csv").read_text(encoding="utf-8")
    (other := tmp_path / "other.csv").write_bytes(data[0].read_bytes())
    for path in (data[0], other):
        assert cli("discover", *data, "--export", path).status == 2
    assert other.read_bytes() == data[0].read_bytes()
