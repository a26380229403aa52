import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import causalinv as ci
from theory_checks.model_checks import causality_conditions

LINEAR = ci.SEM(
    {"A": "Normal()", "B": "A**2", "Y": "1 + 2 * A - B + Normal(0, 3)", "Z": "tanh(Y) + Normal()"}
)
XOR = ci.example("xor").sem


def conditions(*arguments, **named):
    found = causality_conditions(*arguments, **named)
    return found.invariant, found.causal, found.minimax


@pytest.mark.parametrize(
    ("sem", "features", "holds"),
    [
        (LINEAR, None, True),
        (LINEAR, ["4 * A - 2 * B"], True),
        (LINEAR, ["A + B", "A - B", "A"], True),
        (LINEAR, [], False),
        (LINEAR, ["A"], False),
        (LINEAR, ["A", "B", "Z"], False),
        (LINEAR, ["A + Z / 1000", "B"], False),
        (XOR, ["1 - H"], True),
        (XOR, [], False),
        (XOR, ["Z"], False),
        (XOR, ["H", "Z"], False),
        (XOR, ["H xor Z"], False),
    ],
)
def test_the_three_conditions_agree(sem, features, holds):
    assert conditions(sem, "Y", features) == (holds,) * 3


@given(st.lists(st.integers(0, 3), min_size=8, max_size=8), st.booleans())
def test_the_conditions_agree_for_any_table_of_features(table, ignores_z):
    sem = ci.SEM({"A": "Bernoulli(0.5)", "B": "Bernoulli(0.5)", "Y": "A + B + Bernoulli(0.3)", "Z": "Y > 1"})
    index = "A + 2 * B" if ignores_z else "A + 2 * B + 4 * Z"
    feature = " + ".join(f"{value} * ({index} == {place})" for place, value in enumerate(table))
    separates = table[0] not in table[1:4] and table[3] not in table[:3]
    expected = separates and (ignores_z or table[:4] == table[4:])
    assert conditions(sem, "Y", [feature]) == (expected,) * 3
    assert conditions(sem, "Y", [feature, "A + B"]) == (ignores_z or table[:4] == table[4:],) * 3


def test_worst_risks_match_their_closed_forms():
    assert causality_conditions(LINEAR, "Y", predictor="1 + 2 * A - B").worst_risk == 9
    assert causality_conditions(LINEAR, "Y", predictor="3 + 2 * A - B").worst_risk == 9 + 2**2
    assert causality_conditions(LINEAR, "Y", predictor="1 + A - B").worst_risk == math.inf
    assert causality_conditions(XOR, "Y").best_worst_risk == Fraction(3, 16)
    # An intervention can make Z the opposite of Y.
    assert causality_conditions(XOR, "Y", predictor="Z").worst_risk == 1


def test_uneven_noise_lets_a_non_causal_predictor_have_the_lowest_worst_risk():
    sem = ci.SEM({"X1": "Bernoulli(0.5)", "X2": "Bernoulli(0.5)", "Y": "X1 + X1 * (2 * Bernoulli(0.5) - 1)"})
    found = causality_conditions(sem, "Y", predictor="max(X1, X2)")
    assert found.worst_risk == found.best_worst_risk == 1
    # C also asks that it be best under every intervention.
    assert (found.invariant, found.causal, found.minimax) == (False, False, False)


def test_without_noise_a_useless_feature_does_no_harm():
    assert conditions(LINEAR.scale(Y=0), "Y", ["A", "B", "Z"]) == (True, True, True)


@pytest.mark.parametrize("target", ["A**2 + Normal()", "Bernoulli(sigmoid(A))", "A + Normal() > 0"])
def test_a_target_that_is_nonlinear_in_a_continuous_cause(target):
    sem = ci.SEM({"A": "Normal()", "Y": target, "Z": "Y + Normal()"})
    assert conditions(sem, "Y", ["A"]) == (True,) * 3
    assert conditions(sem, "Y", ["A", "Z"]) == conditions(sem, "Y", ["Z"]) == (False,) * 3


def test_bounded_variables_have_a_finite_worst_risk():
    # Y is ±1, and an intervention can make X1 its opposite.
    assert causality_conditions(ci.example("kamath").sem, "Y", predictor="X1").worst_risk == 4


@pytest.mark.parametrize(
    ("sem", "features", "cause"),
    [
        (LINEAR, ["A**2"], "plain variables"),
        (LINEAR, ["Y"], "only predictors"),
        (LINEAR, ["A + Normal()"], "no noise"),
        (LINEAR.extend({}, hide=["A"]), ["B"], "'A' is hidden"),
    ],
)
def test_what_is_not_covered_says_why(sem, features, cause):
    with pytest.raises(ci.InputError, match=cause):
        causality_conditions(sem, "Y", features)
