import numpy as np
import pytest
from scipy import integrate, stats

import causalinv as ci
from causalinv.sem import joint_distribution
from theory_checks import LogisticRisks
from theory_checks.problems.of_model import model_problem

ROSENFELD = model_problem(ci.example("rosenfeld")).risks


@pytest.mark.parametrize("size", [0.01, 1, 30])
def test_gaussian_classes_match_adaptive_quadrature(size):
    v = size * np.array([1, -0.5, 0.2])
    law = stats.norm(v @ [1, 1, 2], np.linalg.norm(v))
    expected = integrate.quad(
        lambda s: np.logaddexp(0, -s) * law.pdf(s),
        *law.ppf([1e-16, 1 - 1e-16]),
        points=[0],
        epsabs=1e-13,
        epsrel=1e-13,
    )[0]
    assert ROSENFELD.values(v)[0] == pytest.approx(expected, abs=1e-12, rel=1e-12)


def test_the_derivatives_match_differences():
    v, steps = np.array([1, -0.5, 0.2]), 1e-6 * np.eye(3)
    for function, derivative in (
        (ROSENFELD.values, ROSENFELD.gradients),
        (ROSENFELD.gradients, ROSENFELD.hessians),
    ):
        differences = (function(v + steps) - function(v - steps))[:, 1] / 2e-6
        assert differences == pytest.approx(derivative(v)[1], abs=1e-8)


def test_a_discrete_model_matches_its_weighted_rows():
    model, v = ci.example("kamath"), [2.0, -1.0]
    joint = joint_distribution(model.sem, ["X1", "X2", "Y"])
    rows = np.array(list(joint), dtype=float)
    expected = LogisticRisks([rows[:, :2]], [rows[:, 2] > 0], [[*map(float, joint.values())]])
    assert model_problem(model, "logistic").risks.values(v)[0] == pytest.approx(
        expected.values(v)[0], abs=1e-12
    )
