import json
import subprocess
import sys

import pytest

import causalinv as ci


@pytest.fixture
def frame():
    sem = ci.example("example-2.1").sem
    return ci.sample({f"site {beta}": sem.with_parameters(beta=beta) for beta in (1, 2, -1)}, 200, 0)


@pytest.fixture
def command(frame, tmp_path):
    frame.to_csv(tmp_path / "data.csv", index=False)
    return ["fit", str(tmp_path / "data.csv"), "--target", "Y", "--environment", "environment"]


def test_json_holds_each_methods_coefficients_and_risks(cli, command, frame):
    run = cli(*command, "--method", "erm", "--method", "anchor:gamma=inf", "dantzig", "--json")
    methods, expected = json.loads(run.out)["methods"], ci.compare(frame, "Y", "environment", "erm")
    assert list(methods) == ["erm", "anchor:gamma=inf", "dantzig"]
    assert methods["erm"]["coef"]["X2"] == pytest.approx(expected.coefficients.loc["X2", "erm"])
    assert methods["erm"]["risks"] == pytest.approx(expected.risks["erm"].to_dict())


def test_every_method_runs_without_scikit_learn(command):
    command += ["--method", "all"]
    code = f"import sys, causalinv.cli as c; c.main({command!r}); assert 'sklearn' not in sys.modules"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "lowest worst-case risk" in run.stdout


def test_a_report_is_written(cli, command, tmp_path):
    assert cli(*command, "--method", "robust", "--report", tmp_path / "report.html").status == 0
    assert "Equivalent mixture" in (tmp_path / "report.html").read_text()


def test_an_unknown_method_is_one_message(cli, command):
    assert cli(*command, "--method", "robsut") == (
        2,
        "",
        "causalinv: Unknown method 'robsut'. Did you mean 'robust'?\n",
    )


def test_anchors_need_no_environments(cli, command, frame):
    options = ["--predictors", "X2", "--anchors", "X1", "--method", "anchor:gamma=inf", "--json"]
    found = json.loads(cli(*command[:4], *options).out)["methods"]["anchor:gamma=inf"]
    covariances = frame[["X2", "Y", "X1"]].cov()["X1"]
    assert found["coef"] == {"X2": pytest.approx(covariances["Y"] / covariances["X2"])}
    assert found["details"]["stderr"][0] > 0


def test_least_squares_alone_starts_without_the_slow_imports(command):
    arguments = [*command[:6], "--method", "erm"]
    code = f"import sys, causalinv.cli as c; assert not c.main({arguments!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert {"scipy.special", "pandas", "numba"}.isdisjoint(loaded.split())
