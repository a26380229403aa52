from fractions import Fraction

import numpy as np
import pytest

from causalinv import InputError
from theory_checks import check_predictor, invariant_predictors, search_predictors
from theory_checks.algebra.deadline import Deadline
from theory_checks.claims.random_instances import risks_with_optimum, scrambled_model
from theory_checks.model_checks import linear_problem
from theory_checks.moment_input import AffineMaps
from theory_checks.solutions.enumeration import solve_exactly, solve_numerically


def example_2_1(*betas):
    return np.array([[[1, b], [b, 2 * b**2 + 1]] for b in betas]), np.array([[1, 2 * b] for b in betas])


def has_point(points, point, tolerance=1e-6):
    return np.abs(points - point).max(axis=1).min() < tolerance


def test_example_2_1_exactly():
    solutions = invariant_predictors(*example_2_1(10, 20))
    assert solutions.exact == ((Fraction(-133, 167), Fraction(10, 167)), (0, 0), (1, 0))
    assert solutions.is_complete and not solutions.is_continuum
    assert "-133/167" in repr(solutions)
    assert invariant_predictors(*example_2_1(10, 20, 30)).exact == ((0, 0), (1, 0))


def test_example_2_1_in_floats_keeps_its_double_root_isolated():
    solutions = invariant_predictors(*(np.pi * part for part in example_2_1(10, 20)))
    assert solutions.points == pytest.approx(np.array([[-133 / 167, 10 / 167], [0, 0], [1, 0]]), abs=1e-6)
    assert not solutions.is_continuum


def test_the_homotopy_agrees_with_groebner_bases():
    rng = np.random.default_rng(0)
    for dimension in [2] * 12 + [3] * 6:
        factors = rng.integers(-1, 2, (dimension + rng.integers(2), dimension, dimension))
        moments = factors @ factors.mT + np.eye(dimension, dtype=int), rng.integers(-2, 3, factors.shape[:2])
        maps = AffineMaps.read(*moments, "c")
        exact, numerical = solve_exactly(maps, Deadline(10)), solve_numerically(maps, Deadline(10))
        assert len(exact.points) == len(numerical.points)
        assert all(has_point(numerical.points, point, 1e-3) for point in exact.points)


def test_all_two_to_the_d_solutions_of_a_problem_whose_roots_are_all_real():
    # Mixtures of the equations v_i(v_i − 1) = 0, in other coordinates.
    rng = np.random.default_rng(0)
    weights, basis = rng.uniform(1, 2, (6, 6)), rng.normal(size=(6, 6))
    solutions = invariant_predictors(basis.T * weights[:, None] @ basis, weights @ basis)
    assert solutions.is_complete
    assert len({tuple(corner) for corner in (solutions.points @ basis.T).round(6) + 0.0}) == 2**6


@pytest.mark.parametrize(
    "moments", [example_2_1(10), example_2_1(10, 10), ([np.ones((2, 2))] * 2, [[1, 1], [2, 2]])]
)
def test_a_continuum_is_recognised(moments):
    solutions = invariant_predictors(*moments)
    assert solutions.is_continuum and not solutions.is_complete
    v = solutions.samples[-1]
    assert (np.array(moments[0]) @ v - moments[1]) @ v == pytest.approx(0, abs=1e-9)


def test_round_off_in_collinear_moments_does_not_lose_the_causal_solution():
    problem = linear_problem(scrambled_model(np.random.default_rng(0), causes=3, effects=3, environments=8))
    solutions = invariant_predictors(
        np.pi * problem.risks.second_moments, np.pi * problem.risks.cross_moments
    )
    assert len(solutions.points) == 2
    assert has_point(solutions.points, problem.causal.astype(float))


def test_two_spheres_that_touch_are_no_continuum():
    solutions = invariant_predictors([np.eye(3)] * 2, [[1, 0, 0], [-1, 0, 0]])
    assert (solutions.points.tolist(), solutions.is_continuum) == ([[0, 0, 0]], False)


def test_an_exhausted_time_limit_is_admitted():
    assert not invariant_predictors(*example_2_1(10, 20), time_limit=0).is_complete
    with pytest.raises(InputError, match="up to 12 dimensions"):
        invariant_predictors(np.eye(13)[None], np.ones((1, 13)))


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_the_search_finds_a_planted_solution_and_nothing_false(loss):
    v = np.array([1.0, -2.0, 0.5])
    risks = risks_with_optimum(np.random.default_rng(0), v[None], np.ones(1), 4, loss)
    solutions = search_predictors(risks)
    assert has_point(solutions.points, v) and not solutions.is_complete
    assert all(check_predictor(risks, point) for point in solutions.points)
