import json
from dataclasses import replace

import pytest

import causalinv as ci
from causalinv.output.files import to_json
from causalinv.sem import Featurizer
from theory_checks import check_model

EXAMPLE = ci.example("example-2.1")


@pytest.mark.parametrize(
    ("name", "not_covered"),
    [
        ("example-2.4", {"theorem-3.2", "theorem-3.9"}),
        ("chain", {"theorem-3.2", "theorem-3.9", "assumption-a.3"}),
        ("slides", {"theorem-3.2", "theorem-3.9", "assumption-a.3"}),
        ("xor", {"theorem-3.3", "theorem-3.8", "assumption-a.3"}),
    ],
)
def test_every_check_has_a_result_or_a_reason(name, not_covered):
    report = check_model(name)
    checks = json.loads(to_json(report.to_dict()))["checks"]
    assert len(checks) == 8 and {c["id"] for c in checks if c["status"] != "checked"} == not_covered
    assert all(bool(check["results"]) != bool(check["reason"]) for check in checks)
    assert "Not covered" in str(report.summary())


def test_a_nonlinear_model_still_gets_the_checks_that_cover_it():
    sem = EXAMPLE.sem.replace(X2="Y**2 + Normal()")
    report = check_model(ci.Model(sem, [sem, sem.shift(X1=1)], "Y"))
    assert report.findings["icp"][0].from_graph.causes == ("X1",)
    assert "needs a linear model" in report.not_covered["theorem-3.8"]


def test_a_large_model_is_checked_from_its_graph():
    sem = ci.random_sem(200, random_state=0)
    target = max(sem.nodes, key=lambda node: len(sem.parents(node)))
    shifted = sem.shift(dict.fromkeys(sem.parents(target), 1))
    report = check_model(ci.Model(sem, [sem, shifted], target))
    assert set(report.findings["icp"][0].from_graph.causes) == set(sem.parents(target))
    assert "limited to 40 variables" in report.not_covered["theorem-3.3"]


def test_an_empty_budget_ends_in_undecided():
    report = check_model("example-2.4", budget=0)
    assert {"theorem-3.3", "theorem-3.8", "theorem-a.1", "assumption-a.3"} <= report.undecided.keys()
    assert "Undecided" in str(report.summary())


def test_the_models_own_featurizer_is_the_one_checked():
    [found] = check_model(replace(EXAMPLE, featurizer=Featurizer(["X1 + X2"]))).findings["theorem-a.1"]
    assert found.features == ("X1 + X2",) and not found.invariant
    with pytest.raises(ci.InputError, match="Unknown name 'X3'"):
        check_model(replace(EXAMPLE, featurizer=Featurizer(["X3"])))


def test_a_target_is_needed():
    with pytest.raises(ci.InputError, match="no target"):
        check_model(replace(EXAMPLE, target=None))
    assert check_model(replace(EXAMPLE, target=None), target="X2").to_dict()["target"] == "X2"
