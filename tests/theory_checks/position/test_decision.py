import json
from fractions import Fraction

import numpy as np
import pytest
import sympy

from benchmarks.study_general_position import generic, planted, planted_in_fractions
from causalinv import InputError
from causalinv.output.files import to_json
from theory_checks import environments_needed, general_position
from theory_checks.algebra.deadline import Deadline
from theory_checks.claims.random_instances import integer_moments
from theory_checks.moment_input import AffineMaps
from theory_checks.position.confirmation import Confirmation
from theory_checks.position.minors import decide_by_minors
from theory_checks.position.power import with_failure


def example_2_1(*betas):
    return [[[1, beta], [beta, 2 * beta**2 + 1]] for beta in betas], [[0, beta] for beta in betas]


def assert_is_witness(result, second_moments, noise_moments):
    floor = result.dimension - result.degree
    assert result.witness.any()
    rows = np.array(second_moments, float) @ result.witness - np.array(noise_moments, float)
    assert np.linalg.matrix_rank(rows, tol=1e-9 * np.abs(second_moments).max()) <= floor
    if result.exact_witness:
        exact = np.array(second_moments, object) @ result.exact_witness - np.array(noise_moments, object)
        assert sympy.Matrix(exact).rank() <= floor


def test_the_reference_cases(shared):
    for case in json.loads((shared / "reference" / "general_position.json").read_text()):
        moments = case["second_moments"], case["noise_moments"]
        floats = [np.vectorize(lambda text: float(Fraction(text)))(part) for part in moments]
        for given in (moments, floats):
            assert general_position(*given, degree=case["degree"]).verdict == case["verdict"], case["name"]
        # Irrational factors change no verdict but end exact arithmetic, so a proof may be out of reach.
        inexact = general_position(np.pi * floats[0], np.e * floats[1], case["degree"], time_limit=2)
        assert inexact.verdict.removesuffix(" numerically") in (case["verdict"], "undecided"), case["name"]


def test_example_2_1_fails_at_degree_one_and_holds_at_two():
    result = general_position(*example_2_1(1, 2, 3, 4))
    assert (result.verdict, result.exact_witness) == ("fails", (1, 0))
    assert "at x = (1, 0)" in repr(result)
    assert json.loads(to_json(result.to_dict()))["exact_witness"] == ["1", "0"]
    assert general_position(*example_2_1(10, 20), degree=2).verdict == "holds"


def test_the_count_is_reported_apart_from_the_rank_condition():
    result = general_position([np.eye(2)], [[0, 0]], degree=2)
    assert (result.verdict, result.rank_condition, result.enough_environments) == ("fails", "holds", False)
    assert [environments_needed(6, degree) for degree in range(1, 7)] == [12, 8, 6, 4, 3, 2]


def test_exact_and_numerical_methods_never_contradict_each_other():
    rng, seen = np.random.default_rng(0), set()
    for dimension in [2] * 50 + [3] * 8:
        degree = int(rng.integers(dimension - 1, dimension + 1))
        count = environments_needed(dimension, degree) - int(rng.integers(2))
        factors = rng.integers(-1, 2, (count, dimension, dimension))
        moments = factors @ factors.mT + np.eye(dimension, dtype=int), rng.integers(-1, 2, (count, dimension))
        irrational = np.pi * moments[0], np.e * moments[1]
        results = general_position(*moments, degree), general_position(*irrational, degree, time_limit=0.1)
        by_minors = decide_by_minors(AffineMaps.read(*moments, "b"), degree, Deadline(10))
        verdicts = {result.rank_condition for result in results} | (
            {by_minors.verdict} if by_minors else set()
        )
        assert len({verdict.removesuffix(" numerically") for verdict in verdicts} - {"undecided"}) == 1
        seen |= verdicts
        for result, given in zip(results, (moments, irrational), strict=True):
            if result.rank_condition == "fails":
                assert_is_witness(result, *given)
    assert seen >= {"holds", "fails"}


@pytest.mark.parametrize(
    ("dimension", "environments", "degree"), [(3, 6, 1), (10, 20, 1), (20, 80, 1), (8, 10, 3)]
)
def test_planted_failures_are_found(dimension, environments, degree):
    for seed in range(3):
        moments = planted(np.random.default_rng(seed), dimension, environments, degree)
        assert_is_witness(general_position(*moments, degree), *moments)


def test_units_of_measurement_do_not_hide_a_failure():
    second_moments, noise_moments = planted(np.random.default_rng(0), 4, 8)
    units = np.array([1e-9, 1, 1e9, 1e3])
    result = general_position(second_moments * units * units[:, None], noise_moments * units)
    assert result.witness * units == pytest.approx(general_position(second_moments, noise_moments).witness)


@pytest.mark.parametrize(("dimension", "environments", "degree"), [(4, 8, 1), (6, 12, 2)])
def test_a_rational_witness_is_recovered_exactly(dimension, environments, degree):
    *moments, x = planted_in_fractions(np.random.default_rng(0), dimension, environments, degree)
    assert general_position(*moments, degree).exact_witness == x


def test_fractions_are_exact_far_beyond_floats():
    second_moments, noise_moments, _ = planted_in_fractions(np.random.default_rng(0), 4, 8, 1)
    noise_moments[0, 0] += Fraction(1, 10**40)
    assert general_position(second_moments, noise_moments).verdict == "holds"


@pytest.mark.parametrize(("dimension", "causes"), [(2, 0), (3, 0), (4, 0), (5, 0), (3, 2), (4, 2), (4, 4)])
def test_generic_instances_are_proved_even_with_causes_whose_b_is_zero(dimension, causes):
    second_moments, noise_moments = integer_moments(np.random.default_rng(0), dimension, 2 * dimension)
    noise_moments[:, :causes] = 0
    assert general_position(second_moments, noise_moments).verdict == "holds"


@pytest.mark.parametrize(("dimension", "degree"), [(2, 1), (3, 1), (3, 2), (4, 4)])
def test_no_point_falls_below_the_proved_margin(dimension, degree):
    rng = np.random.default_rng(1)
    second_moments, noise_moments = integer_moments(
        rng, dimension, environments_needed(dimension, degree) + 1
    )
    x = rng.normal(size=(2000, dimension)) * 10 ** rng.uniform(-2, 2, (2000, 1))
    values = np.linalg.svd(np.tensordot(x, second_moments, (1, 2)) - noise_moments, compute_uv=False)
    result = general_position(second_moments, noise_moments, degree)
    sampled = (values[:, dimension - degree] / np.linalg.norm(x, axis=1)).min()
    assert 0 < result.margin <= min(sampled, result.smallest_margin_seen)


def test_finding_no_witness_is_evidence_only_once_the_search_has_shown_its_power():
    moments = integer_moments(np.random.default_rng(0), 8, 24)
    hurried, result = general_position(*moments, 4, time_limit=0.01), general_position(*moments, 4)
    assert (hurried.verdict, hurried.witness, hurried.margin) == ("undecided", None, None)
    assert (result.verdict, result.planted, result.planted_found) == ("holds numerically", 100, 100)
    assert result.margin is None
    assert result.smallest_margin_seen > 0
    assert "no proof" in repr(result)


def test_a_search_that_misses_planted_failures_leaves_it_undecided():
    result = general_position(*generic(np.random.default_rng(0), 20, 40), time_limit=0.7)
    assert result.verdict == "undecided"
    assert result.planted_found < 30


def test_an_instance_within_round_off_of_failing_does_not_hold_numerically():
    second_moments, noise_moments = planted(np.random.default_rng(0), 8, 24, 4)
    noise_moments[0] += 1e-8
    result = general_position(second_moments, noise_moments, 4, time_limit=0.7)
    assert (result.verdict, result.planted) == ("undecided", 0)
    assert "close to losing rank" in result.method


@pytest.mark.parametrize("length", [0.02, 1, 50])
def test_failures_are_found_at_any_scale(length):
    rng = np.random.default_rng(0)
    second_moments, noise_moments = generic(rng, 8, 24)
    blocks = np.concatenate([second_moments, -noise_moments[:, :, None]], axis=2)
    x = length * rng.normal(size=8)
    moved = with_failure(blocks, x, np.linalg.qr(rng.normal(size=(8, 2)))[0])
    assert general_position(second_moments, -moved[:, :, -1], 2).witness == pytest.approx(x)


def test_refining_does_not_take_the_excluded_origin_for_a_witness():
    second_moments, noise_moments = integer_moments(np.random.default_rng(0), 4, 8)
    noise_moments[:, 0] = 0  # So G(0) loses rank, as it does wherever the target has a cause.
    confirmation = Confirmation(AffineMaps.read(second_moments, noise_moments, "b"), 1, np.abs, Deadline(10))
    assert confirmation.by_refining(np.full(4, 1e-7)) is None


def test_moments_that_are_all_zero_fail():
    assert general_position(np.zeros((4, 2, 2)), np.zeros((4, 2))).exact_witness == (1, 0)


@pytest.mark.parametrize(
    ("second_moments", "noise_moments", "options", "message"),
    [
        (np.eye(2), [0, 0], {}, "one d × d matrix per environment"),
        ([np.eye(2)], [[0, 0, 0]], {}, "one vector per environment"),
        ([np.eye(2), np.eye(3)], [[0, 0], [0, 0]], {}, "rectangular"),
        ([[[1, 2], [0, 1]]], [[0, 0]], {}, "not symmetric"),
        ([[[1, 2], [2, 1]]], [[0, 0]], {}, "negative eigenvalue"),
        ([np.eye(2)], [[0, np.nan]], {}, "missing or infinite"),
        ([np.eye(2)], [[0, sympy.Symbol("beta")]], {}, "'beta'"),
        ([np.eye(2)], [[0, "1/0"]], {}, "'1/0'"),
        ([np.eye(2)], [[0, 0]], {"degree": 3}, "from 1 to d = 2"),
        ([np.eye(2)], [[0, 0]], {"time_limit": -1}, "time limit"),
        (np.eye(65)[None], np.zeros((1, 65)), {}, "up to 64 dimensions"),
    ],
)
def test_bad_input_is_named(second_moments, noise_moments, options, message):
    with pytest.raises(InputError, match=message):
        general_position(second_moments, noise_moments, **options)
