import json
from dataclasses import replace

import numpy as np
import pytest

import causalinv as ci
from causalinv.output.files import to_json
from causalinv.sem import Featurizer
from theory_checks import check_model

EXAMPLE = ci.example("example-2.1")


@pytest.mark.parametrize(
    ("name", "not_covered"),
    [
        ("example-2.4", set()),
        ("chain", {"assumption-a.3"}),
        ("slides", {"assumption-a.3"}),
        ("xor", {"assumption-a.3"}),
    ],
)
def test_every_check_has_a_result_or_a_reason(name, not_covered):
    report = check_model(name)
    checks = json.loads(to_json(report.to_dict()))["checks"]
    assert len(checks) == 8 and {c["id"] for c in checks if c["status"] != "checked"} == not_covered
    assert all(bool(check["results"]) != bool(check["reason"]) for check in checks)
    assert ("Not covered" in repr(report)) == bool(not_covered)


def test_a_model_without_exact_moments_is_sampled():
    sem = EXAMPLE.sem.replace(X2="beta * tanh(Y) + Normal()").with_parameters(beta=1)
    report = check_model(ci.Model(sem, [sem, sem.shift(X1=1), sem.with_parameters(beta=-2)], "Y"))
    assert report.findings["icp"][0].from_graph.causes == ("X1",) and report.not_covered.keys() == {
        "assumption-a.3"
    }
    [solved], [ranks] = report.findings["theorem-3.3"], report.findings["theorem-3.8"]
    assert solved.optimum == "causal numerically" and "sampled" in solved.grounds
    assert solved.predictors[0].region.holds(np.array([1, 0]))
    assert ranks.hypotheses_hold and ranks.ranks[1].general_position == "undecided"
    json.loads(to_json(report.to_dict()))


def test_the_bound_of_a_continuous_model_tells_causes_from_effects():
    parents, everything = check_model("example-2.1").findings["theorem-3.2"]
    assert parents.delta_inv < 0.02 and 0.05 <= parents.bound < 0.08 and parents.holds
    assert everything.delta_inv > 0.5 and everything.holds


def test_outside_theorem_3_9_the_graph_can_refute_its_conclusion():
    [found] = check_model("rosenfeld").findings["theorem-3.9"]
    assert not found.hypotheses_hold and found.discards_effects is False and "Φ = (Zc)" in repr(found)
    assert check_model("example-2.1").findings["theorem-3.9"][0].discards_effects is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": ["X3"]}, "Unknown predictor 'X3'"),
        ({"reference": [1]}, "2 weights"),
        ({"loss": "logistic"}, "two values"),
    ],
)
def test_a_bad_reference_or_loss_is_bad_input(options, message):
    with pytest.raises(ci.InputError, match=message):
        check_model(EXAMPLE, **options)


def test_a_large_model_is_checked_from_its_graph():
    sem = ci.random_sem(200, random_state=0)
    target = max(sem.nodes, key=lambda node: len(sem.parents(node)))
    shifted = sem.shift(dict.fromkeys(sem.parents(target), 1))
    report = check_model(ci.Model(sem, [sem, shifted], target))
    assert set(report.findings["icp"][0].from_graph.causes) == set(sem.parents(target))
    assert "limited to 40 variables" in report.not_covered["theorem-3.3"]


def test_an_empty_time_limit_ends_in_undecided():
    report = check_model("example-2.4", time_limit=0)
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
