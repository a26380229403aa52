import numpy as np
import pytest

import causalinv as ci
from theory_checks import LogisticRisks, QuadraticRisks, check_predictor, check_representation, decompose
from theory_checks.claims.random_instances import risks_with_optimum


@pytest.fixture(scope="module")
def risks():
    return QuadraticRisks.from_moments(ci.example("example-2.1").population(), "Y")


@pytest.mark.parametrize(("v", "ranks"), [((1, 0), [1]), ((-133 / 167, 10 / 167), [1]), ((0, 0), [0])])
def test_example_2_1s_solutions_and_their_ranks(risks, v, ranks):
    assert list(check_predictor(risks, v).ranks) == ranks
    phi, w = decompose(risks, v, ranks[0])
    assert w @ phi == pytest.approx(v)
    assert check_representation(risks, phi, v)


def test_a_predictor_that_is_not_invariant_is_refused(risks):
    check = check_predictor(risks, [1, 1e-3])
    assert not check
    assert check.residuals == pytest.approx([2 * 201e-6, 2 * 801e-6])
    with pytest.raises(ci.InputError, match="in environment 'b'"):
        decompose(risks, [1, 1e-3])
    with pytest.raises(ci.InputError, match="rank 1 to 1 here"):
        decompose(risks, [1, 0], rank=2)


@pytest.mark.parametrize(
    ("phi", "v", "reason"),
    [
        (np.eye(2), None, "lacks the gradient"),
        (np.eye(2), (1, 0), "lacks the gradient"),
        ([[0, 1]], (1, 0), "not orthogonal to v"),
        ([[3, 0], [-1, 0], [0, 0]], None, "contains every gradient"),
    ],
)
def test_the_nullspace_condition(risks, phi, v, reason):
    check = check_representation(risks, phi, v)
    assert reason in check.reason
    assert check.is_invariant == ("every" in reason)
    if check:
        assert (check.rank, check.w @ phi) == (1, pytest.approx([1, 0]))


def test_units_of_measurement_change_no_verdict():
    rng, units = np.random.default_rng(0), np.array([1e-9, 1, 1e9, 1e3, 1e-4])
    phi = rng.normal(size=(2, 5))
    plain = risks_with_optimum(rng, phi, np.ones(2), environments=2)
    second_moments = plain.second_moments * units * units[:, None]
    scaled, v = (
        QuadraticRisks(second_moments, plain.cross_moments * units, plain.target_moments),
        phi.sum(axis=0),
    )
    assert check_predictor(scaled, v / units).ranks == range(1, 4)
    assert check_representation(scaled, phi / units).v * units == pytest.approx(v)
    assert check_representation(scaled, decompose(scaled, v / units, 3).phi)
    assert not check_predictor(scaled, v * [1.001, 1, 1, 1, 1] / units)


def test_logistic_risks_match_the_likelihood_and_their_own_differences():
    rng = np.random.default_rng(0)
    x, y, weights, v = rng.normal(size=(30, 2)), rng.integers(2, size=30), rng.random(30), np.array([1, -2.0])
    risks, steps = LogisticRisks([x], [y], [weights]), 1e-6 * np.eye(2)
    likelihoods = 1 / (1 + np.exp((1 - 2 * y) * (x @ v)))
    assert risks.values(v) == pytest.approx(np.average(-np.log(likelihoods), weights=weights))
    for function, derivative in ((risks.values, risks.gradients), (risks.gradients, risks.hessians)):
        differences = (function(v + steps) - function(v - steps))[:, 0] / 2e-6
        assert differences == pytest.approx(derivative(v)[0], abs=1e-8)


def test_separable_classes_have_no_best_classifier():
    risks = LogisticRisks([[[1], [-1]], [[2], [-3]]], [[1, 0], [1, 0]])
    assert "falls without end" in check_representation(risks, [[1]]).reason


@pytest.mark.parametrize(
    ("labels", "message"), [([[0, 2]], "label outside"), ([[0]], "of shape"), ([], "one array")]
)
def test_bad_logistic_input_is_named(labels, message):
    with pytest.raises(ci.InputError, match=message):
        LogisticRisks([[[1], [2]]], labels)
