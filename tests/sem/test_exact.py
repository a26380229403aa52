from fractions import Fraction
from math import comb

import numpy as np
import pytest
import sympy
from scipy import stats

import causalinv as ci
from causalinv.sem import exact_moments, joint_distribution

SEM = ci.example("example-2.4").sem


def test_population_equals_the_matrix_formula_and_the_exact_moments():
    weights = ci.random_sem(9, 4, random_state=0).weights
    sd, mean = np.linspace(0, 2, 9), np.arange(9) - 3
    sem = ci.SEM.from_weights(weights, sd=sd, mean=mean, noise="laplace", hidden=["x0"])
    effects = np.linalg.inv(np.eye(9) - weights.T)[1:]
    moments, exact = ci.population({"only": sem}), exact_moments(sem)
    assert moments.is_population and moments.counts.tolist() == [1] and moments.columns == sem.observed
    for found in (moments.means[0], np.array(exact.mean, float).ravel()):
        np.testing.assert_allclose(found, effects @ mean, atol=1e-10)
    for found in (moments.covariances[0], np.array(exact.covariance, float)):
        np.testing.assert_allclose(found, effects * sd**2 @ effects.T, atol=1e-10)


def test_symbolic_moments_of_example_2_4():
    mu, beta = sympy.symbols("mu beta")
    symbolic = SEM.with_parameters(mu=mu, beta=beta)
    cross = beta * (mu**2 + 1)
    expected = sympy.Matrix([[mu**2 + 1, cross], [cross, beta**2 * (mu**2 + 2) + 1]])
    assert exact_moments(symbolic, ["X1", "X2"]).second_moments == expected.expand()
    with pytest.raises(ci.InputError, match="symbols"):
        symbolic.sample(1)


def test_decimals_and_roots_are_not_rounded():
    sem = ci.SEM({"X": "Normal(0.1, sqrt(2))", "Y": "a * X / 3", "Z": "sqrt(2) * X"}, {"a": 0.3})
    exact = exact_moments(sem)
    assert exact.mean[1] == sympy.Rational(1, 100)
    assert list(exact.covariance[0, :]) == [2, sympy.Rational(1, 5), 2 * sympy.sqrt(2)]
    assert all(entry.is_Rational for entry in exact_moments(sem, rational=True).covariance)


@pytest.mark.parametrize(
    ("equation", "cause"), [("Y**2", r"the term 'Y\*\*2'"), ("StudentT(2)", "no finite variance")]
)
def test_moments_that_cannot_be_given_are_refused(equation, cause):
    for moments in (ci.population, exact_moments):
        with pytest.raises(ci.InputError, match=cause):
            moments(SEM.replace(X2=equation))


def test_the_xor_model_has_its_closed_form_law_and_samples_follow_it():
    sem = ci.example("xor").sem
    law, draws = joint_distribution(sem), sem.sample_array(40_000, 0)
    assert len(law) == 8
    for (h, y, z), mass in law.items():
        assert mass == Fraction(2 if h else 3, 5) * Fraction(3 if y == h else 1, 4) * Fraction(
            9 if z == y else 1, 10
        )
        assert (draws == [h, y, z]).all(axis=1).mean() == pytest.approx(float(mass), abs=0.01)


def test_many_coins_and_long_hidden_chains_stay_small():
    binomial = {(k,): Fraction(comb(30, k), 2**30) for k in range(31)}
    assert joint_distribution(ci.SEM({"X": " + ".join(["Bernoulli(0.5)"] * 30)})) == binomial
    chain = {"x0": 0} | {f"x{i + 1}": f"x{i} + Bernoulli(0.5)" for i in range(30)}
    assert joint_distribution(ci.SEM(chain), ["x30"]) == binomial


def test_nested_and_scipy_draws_are_enumerated():
    sem = ci.SEM({"X": stats.randint(1, 3), "Y": "Bernoulli(Bernoulli(1/2) / X)"})
    assert joint_distribution(sem, ["Y"]) == {(0,): Fraction(5, 8), (1,): Fraction(3, 8)}
    with pytest.raises(ci.InputError, match="not discrete"):
        joint_distribution(SEM)


@pytest.mark.parametrize(
    ("intervened", "valid", "reason"),
    [
        (SEM.do(X1=3, X2=0), True, ""),
        (SEM.scale(Y=5), True, ""),
        (SEM.replace(Y="X1 + Exponential(2) - 2"), True, ""),
        (SEM.replace(Y="Normal(X1, abs(X1))"), True, ""),
        (SEM.replace(Y="X1 * Uniform(0, 2)"), True, ""),
        (SEM.shift(Y=1), False, "from 'X1' to 'X1 + 1' (condition ii)"),
        (SEM.do(Y=0), False, "condition ii"),
        (SEM.replace(Y="X1 + Exponential(1)"), False, "condition ii"),
        (SEM.replace(Y="tanh(X1) + Normal()"), False, "condition ii"),
        (SEM.replace(X2="Normal()", Y="X1 + X2"), False, "condition ii"),
        (SEM.replace(Y="X1 + StudentT(2)"), False, "infinite"),
        (SEM.replace(Y="X1 + sin(Normal())"), None, "could not be compared"),
        (SEM.replace(Y=lambda X1, noise: X1 + noise), None, "could not be compared"),
        (ci.SEM({"Y": 0}), False, "lacks 'X1', 'X2'"),
    ],
)
def test_validity_under_definition_3_6(intervened, valid, reason):
    found = SEM.validity(intervened, "Y")
    assert found.valid is valid and bool(found) == bool(valid) and reason in str(found)


def test_validity_of_discrete_targets():
    sem = ci.example("xor").sem
    assert sem.validity(sem.replace(Y="Bernoulli(0.75 if H else 0.25)"), "Y").valid is True
    assert sem.validity(sem.with_parameters(p_y=0.3), "Y").valid is False
    assert sem.validity(sem.replace(Y="max(H, Bernoulli(0.25))"), "Y").valid is False


def test_a_sympy_float_of_zero_is_false():
    model = ci.SEM({"X": "1 if a else 2", "Y": "a * X"}, {"a": sympy.Float(0)})
    assert model.sample(1, 0)["X"].item() == 2
    assert not model.mechanism("Y").simplified.names()
