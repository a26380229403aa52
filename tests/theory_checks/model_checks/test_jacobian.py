from fractions import Fraction

import pytest

import causalinv as ci
from theory_checks.model_checks import jacobian_condition

EXAMPLE = ci.example("example-2.4")


def test_example_2_4_meets_the_assumption_and_has_an_invariant_rival():
    found = jacobian_condition(EXAMPLE, ["X1 + t * X2"], ["t"], [1])
    assert (found.verdict, found.solutions, found.is_overdetermined) == ("holds", [(0,)], True)
    assert (Fraction(-1, 30),) in found.invariant_points
    assert jacobian_condition(EXAMPLE, ["X1 + t * X2"], ["t"], ["900/901"]).solutions == [(Fraction(-1, 30),)]


def test_identical_environments_break_the_rank_condition_at_a_stationary_point():
    found = jacobian_condition(ci.Model(EXAMPLE.sem, [EXAMPLE.sem] * 2, "Y"), ["X1 + t * X2"], ["t"])
    assert found.verdict == found.rank_condition == "fails" and found.invariant_points is None
    moments = ci.population(EXAMPLE.sem).select(["X1", "X2", "Y"]).second_moments[0]

    def best_w(t):
        return moments[2, :2] @ [1, t] / ([1, t] @ moments[:2, :2] @ [1, t])

    [t] = found.witness
    assert best_w(t + 1e-6) == pytest.approx(best_w(t - 1e-6), abs=1e-11)


def test_redundant_parameters_break_the_rank_condition():
    found = jacobian_condition(EXAMPLE, ["X1 + (s + t) * X2"], ["s", "t"])
    assert found.rank_condition == "fails" and not found.is_overdetermined


def test_a_point_where_the_features_vanish_is_no_solution():
    found = jacobian_condition(EXAMPLE, ["t * X1"], ["t"], [2])
    assert found.solutions == [(Fraction(1, 2),)] and found.rank_condition == "holds"
    assert found.features_have_full_rank == "fails"


def test_higher_moments_of_gaussian_and_discrete_models_are_exact():
    # E[X³·Y] / E[X⁶] = 3/15 for a standard normal X.
    assert jacobian_condition(ci.example("example-2.1"), ["t * X1**3"], ["t"]).solutions == [
        (Fraction(1, 5),)
    ]
    # E[Y | H = 1] = 3/4.
    assert jacobian_condition(ci.example("xor"), ["t * H**2"], ["t"]).solutions == [(Fraction(3, 4),)]


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        (["tanh(t * X1)"], "is no polynomial"),
        (["(X1 + t)**1000"], "powers up to 12"),
        (["t * X1", "X1"], "linearly dependent"),
        (["t * X2**2"], "a polynomial or a discrete model"),
    ],
)
def test_what_is_not_covered_says_why(features, cause):
    sem = EXAMPLE.sem.replace(X2="Y + StudentT(9)")
    with pytest.raises(ci.InputError, match=cause):
        jacobian_condition(ci.Model(sem, [sem], "Y"), features, ["t"])
