import pytest
from scipy import stats

import causalinv as ci
from causalinv.sem import exact_moments, joint_distribution
from causalinv.sem.polynomial import PolynomialMoments


@pytest.mark.parametrize(
    ("noise", "law"),
    [
        ("Normal(1, 2)", stats.norm(1, 2)),
        ("Laplace(-1, 0.5)", stats.laplace(-1, 0.5)),
        ("Uniform(-1, 3)", stats.uniform(-1, 4)),
        ("Uniform(0, 3)", stats.uniform(0, 3)),
        ("Exponential(2)", stats.expon(scale=2)),
        ("Categorical(0.25, 0.5, 0.25)", stats.binom(2, 0.5)),
    ],
)
def test_each_noise_has_scipys_moments(noise, law):
    moment = PolynomialMoments(ci.SEM({"X": noise}))
    assert [moment({"X": k}) for k in range(1, 7)] == pytest.approx([law.moment(k) for k in range(1, 7)])


def test_a_cubic_effect_and_noise_that_depends_on_a_parent():
    sem = ci.SEM({"X": "Normal()", "Y": "X + Normal()", "Z": "Y**3 + Normal(0, X)"})
    moment = PolynomialMoments(sem)
    # Y is N(0, 2), whose fourth and sixth moments are 3·2² and 15·2³.
    assert (moment({"Y": 1, "Z": 1}), moment({"Z": 2}), moment({"X": 1, "Z": 1})) == (12, 121, 6)


def test_nested_draws_match_enumeration():
    sem = ci.SEM({"A": "Bernoulli(0.3)", "B": "(1 + A) * Bernoulli(0.2 + A * Bernoulli(0.4) / 2) - A"})
    expected = sum(mass * a * b**3 for (a, b), mass in joint_distribution(sem).items())
    assert PolynomialMoments(sem)({"A": 1, "B": 3}) == expected


def test_other_equations_are_refused():
    with pytest.raises(ci.InputError, match="is no polynomial"):
        PolynomialMoments(ci.SEM({"X": "Normal()", "Y": "tanh(X)"}))({"Y": 1})


def test_a_decimal_power_of_a_constant_is_rounded():
    sem = ci.SEM({"X": "120 ** (-0.3333333) * Normal()"})
    assert float(exact_moments(sem).covariance[0]) == pytest.approx(120**-0.6666666)
