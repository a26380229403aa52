from dataclasses import replace

import numpy as np
import pytest

import causalinv as ci
from theory_checks import check_model
from theory_checks.model_checks import linear_predictors


def weights(found):
    return np.array(sorted(tuple(map(float, predictor.v)) for predictor in found.predictors))


def test_kamaths_two_bit_problem_has_four_solutions_and_a_rival_wins():
    # With a = E[X1·Y], the rivals are (1/(2a), ±√(1/2 − 1/(4a²))).
    rival = (0.5 - 1 / (4 * 0.8**2)) ** 0.5
    found = linear_predictors(ci.example("kamath"))
    assert weights(found) == pytest.approx(np.array([[0, 0], [0.625, -rival], [0.625, rival], [0.8, 0]]))
    assert found.is_complete and found.optimum == "not causal"


def test_under_logistic_loss_it_takes_a_stronger_first_bit():
    model = replace(ci.example("kamath"), loss="logistic")
    found = linear_predictors(model)
    assert found.optimum == "causal numerically" and found.causal == pytest.approx([np.log(9), 0])
    sem = model.sem.replace(X1="Y * (1 - 2 * Bernoulli(0.05))")
    environments = [sem.with_parameters(beta=beta) for beta in (0.1, 0.2)]
    assert linear_predictors(replace(model, sem=sem, environments=environments)).optimum == "not causal"


def test_rosenfelds_model_needs_more_environments_than_environmental_features():
    model = ci.example("rosenfeld")
    found = linear_predictors(model)
    # The best rival is the Bayes rule on Zc and on the direction (3, 1), whose mean is 5 in both.
    assert found.optimum == "not causal" and found.predictors[0].v == pytest.approx([2, 3, 1], abs=1e-5)
    third = model.sem.with_parameters(mu1=-1, mu2=0.3)
    found = linear_predictors(replace(model, environments={**model.environments, "c": third}))
    assert found.optimum == "causal" and found.is_complete
    assert weights(found) == pytest.approx(np.array([[0, 0, 0], [2, 0, 0]]))


def test_a_target_without_causes_is_compared_with_what_no_environment_disturbs():
    squared, logistic = check_model(replace(ci.example("rosenfeld"), loss=None, reference=None)).findings[
        "theorem-3.3"
    ]
    assert squared.causal == (0.5, 0, 0) and logistic.causal == pytest.approx([2, 0, 0])


def test_in_ahujas_problem_keeping_the_spurious_feature_costs_nothing():
    [found] = check_model("ahuja").findings["theorem-3.9"]
    assert {len(best.blocks) for best in found.best} == {2, 3, 4} and found.best[0].risk == 0
    assert found.discards_effects is False and found.best_recovers_cause is False


def test_a_cubic_effect_leaves_the_causal_predictor_invariant():
    sem = ci.SEM({"X1": "Normal()", "Y": "X1 + Normal()", "X2": "b * Y**3 + Normal()"}, {"b": 1})
    found = linear_predictors(ci.Model(sem, [sem.with_parameters(b=b) for b in (1, 2, -1)], "Y"))
    assert [predictor.v for predictor in found.predictors] == [(1, 0), (0, 0)] and found.is_complete
