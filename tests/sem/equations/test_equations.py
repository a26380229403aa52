from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import causalinv as ci

X = np.array([-2.0, -0.5, 0.0, 1.0, 3.0])


def values_of(equation, **parameters):
    return ci.SEM({"X": lambda: X, "Y": equation}, parameters).sample_array(len(X), 0)[:, 1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 - X - 2 * X / 4", 1 - X - 2 * X / 4),
        ("-X**2", -(X**2)),
        ("2**-X", 2**-X),
        ("2**3**2 + X", 512 + X),
        ("X / 2 / 4", X / 8),
        ("1e-1 * (X + .5)", 0.1 * (X + 0.5)),
        ("(X > 0) + (X >= 0) + 4 * (X == 1)", 1.0 * (X > 0) + (X >= 0) + 4 * (X == 1)),
        ("log(X) if X > 0 else 1 if X < -1 else 7", [1, 7, 7, 0, np.log(3)]),
        ("(X > 0) xor (X < 2)", (X > 0) ^ (X < 2)),
        ("xor(X > 0, X < 2, 1)", ~((X > 0) ^ (X < 2))),
        ("max(X, 0, -X) - abs(X) + relu(X) * sign(X)", np.maximum(X, 0)),
        (
            "sigmoid(X) + mod(floor(X), 2) + sin(pi * X)",
            stats.logistic.cdf(X) + X // 1 % 2 + np.sin(np.pi * X),
        ),
        ("2 × X − 1", 2 * X - 1),
        ("Normal(sd=0, mean=X)", X),
    ],
)
def test_text_means_what_it_does_in_mathematics(text, expected):
    np.testing.assert_allclose(values_of(text), expected, atol=1e-12)


def test_python_keywords_and_odd_names_can_be_used():
    sem = ci.SEM({"=1+1": "lambda", "dose (µg)": "2 * `=1+1`", "β": "`dose (µg)`"}, {"lambda": "1/4"})
    assert sem.sample(1).iloc[0].to_dict() == {"=1+1": 0.25, "dose (µg)": 0.5, "β": 0.5}
    assert sem.parameters["lambda"] == Fraction(1, 4)


EQUATIONS = st.recursive(
    st.sampled_from(["X", "2", "0.3", "-1", "Normal(1, 2)", "Uniform(0, 1)"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "{} + {}",
                "{} - ({})",
                "({}) * ({})",
                "-({}) + {}",
                "({})**2 / (1 + abs({}))",
                "({} if X > 0 else {})",
                "(({}) < ({}))",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=8,
)


@given(EQUATIONS)
def test_printed_equations_read_back_as_the_same_model(text):
    printed = ci.SEM({"X": "0", "Y": text}).equations["Y"]
    np.testing.assert_allclose(values_of(printed), values_of(text), atol=1e-9)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('__import__("os")', "Unknown function or noise '__import__'"),
        ("X.__class__", "expected an operator"),
        ("9**9**9**9", "too large"),
        ("1e999999999", "too large"),
        ("1e300 * X * 1e300", "too large"),
        ("log(0)", "undefined"),
        ("X / (2 - 2)", "divides by zero"),
        ("Xx + 1", "Did you mean 'X'"),
        ("normal(0, 1)", "Did you mean 'Normal'"),
        ("Normal(0, -1)", "sd must not be negative, but is -1"),
        ("Normal(0, 1, 2)", r"Normal\(mean, sd\)"),
        ("Normal(var=2)", r"Normal\(mean, sd\)"),
        ("Uniform(1, 0)", "high − low"),
        ("Bernoulli(1.5)", "between 0 and 1"),
        ("Categorical(0.5, 0.4)", "must be 1, but is 0.9"),
        ("StudentT(0)", "positive"),
        ("X ^ 2", r"Write \*\*"),
        ("0,5 * X", "Decimals take a point"),
        ("2 X", "expected an operator after '2'"),
        ("0 < X < 1", "do not chain"),
        ("sin(X, X)", "takes 1"),
        ("(X + 1", r"expected '\)'"),
        ("", "empty"),
        pytest.param("(" * 5000 + "X" + ")" * 5000, "nested more than 100", id="brackets"),
        pytest.param("X" + " * X" * 5000, "nested more than 100", id="product"),
        pytest.param("X" + " + X" * 30000, "the limit is 100,000", id="length"),
        (None, "expected a number"),
        (float("nan"), "undefined"),
        (stats.gamma, "valid arguments"),
        (np.tanh, "name each parent"),
    ],
)
def test_a_bad_equation_gets_a_message_that_names_it(text, cause):
    with pytest.raises(ci.InputError, match=f"equation of 'Y'.*{cause}"):
        ci.SEM({"X": "Normal(0, 1)", "Y": text})


def test_long_and_deep_equations_within_the_limits_work():
    np.testing.assert_allclose(values_of("X" + " + X" * 9999), 10_000 * X)
    np.testing.assert_allclose(values_of("abs(" * 99 + "X" + ")" * 99), np.abs(X))
    assert values_of("0.5**9**9 + X")[3] == 1


@pytest.mark.parametrize(
    ("equation", "cause"),
    [
        ("log(X)", "infinite or undefined"),
        ("sqrt(X) > 1", "infinite or undefined"),
        ("Normal(0, X)", "sd must not be negative, but is -2"),
        ("X xor 1", "only the values 0 and 1"),
        (lambda X: X[:2], "must return 5 numbers"),
        (lambda X, rng: rng.normal(), "must return 5 numbers"),
    ],
)
def test_values_that_go_wrong_only_in_a_sample_are_refused(equation, cause):
    with pytest.raises(ci.InputError, match=f"equation of 'Y'.*{cause}"):
        values_of(equation)


@pytest.mark.parametrize(
    ("equation", "law"),
    [
        ("Normal(1, 2)", stats.norm(1, 2)),
        ("Uniform(-1, 3)", stats.uniform(-1, 4)),
        ("Laplace(1, 2)", stats.laplace(1, 2)),
        ("StudentT(7, 1, 2)", stats.t(7, 1, 2)),
        ("Exponential(2)", stats.expon(scale=2)),
        ("LogNormal(1, 0.5)", stats.lognorm(0.5, scale=np.e)),
        ("Bernoulli(0.3)", stats.bernoulli(0.3)),
        ("Categorical(0.25, 0.5, 0.25)", stats.binom(2, 0.5)),
        ("Normal(0, 3) + Normal(0, 4)", stats.norm(0, 5)),
        (stats.gamma(2), stats.gamma(2)),
        ("1 + counts", stats.poisson(3, loc=1)),
    ],
)
def test_noise_has_the_law_and_the_moments_that_scipy_gives(equation, law):
    sem = ci.SEM({"X": equation}, {"counts": stats.poisson(3)})
    draws = sem.sample_array(20_000, 0)
    points = law.ppf(np.linspace(0.05, 0.95, 10))
    np.testing.assert_allclose((draws <= points).mean(axis=0), law.cdf(points), atol=0.014)
    moments, wider = ci.population(sem), ci.population(sem.scale(X=3))
    assert (moments.means.item(), moments.covariances.item()) == pytest.approx((law.mean(), law.var()))
    assert (wider.means.item(), wider.covariances.item()) == pytest.approx((law.mean(), 9 * law.var()))


def test_a_callable_gets_its_parents_parameters_and_noise_and_cannot_change_them():
    def in_place(X, beta, noise):
        X *= beta
        return X + noise

    text = ci.SEM({"X": "Normal(0, 1)", "Y": "beta * X + Normal(0, 1)"}, {"beta": 3})
    python = text.replace(Y=in_place)
    assert python.parents("Y") == ("X",)
    np.testing.assert_allclose(python.scale(Y=2).sample_array(9, 1), text.scale(Y=2).sample_array(9, 1))
    own = text.replace(Y=lambda X, rng, n: X + rng.gamma(2, size=n))
    assert own.sample(9, 1).equals(own.sample(9, 1))
    with pytest.raises(ci.InputError, match="cannot be scaled"):
        own.scale(Y=2)
