import numpy as np
import pytest

import causalinv as ci
from causalinv.sem import Model
from theory_checks import line_landscape, plane_landscape


def test_the_plane_of_example_2_1_marks_every_solution():
    landscape = plane_landscape("example-2.1", points=11)
    assert landscape.solutions == pytest.approx(np.array([[-133 / 167, 10 / 167], [0, 0], [1, 0]]), abs=1e-6)
    assert landscape.invariant_representations == pytest.approx(np.array([[0, 0], [1, 0]]), abs=1e-6)


def test_a_line_of_representations_has_the_closed_forms():
    population = ci.example("example-2.1").population()
    landscape = line_landscape(
        population, np.diag([1, 0]), np.eye(2), w=[1, 0], target="Y", span=(-1, 1), points=20
    )
    c, values = landscape.axes[0], landscape.values
    assert values["d_lin"] == pytest.approx(500 * c**2)
    assert values["d_dist"] == pytest.approx(sum((b**4 + b**2 / c**2) / (b**2 + 1) ** 2 for b in (10, 20)))
    assert values["objective"] == pytest.approx(2)
    assert landscape.invariant_representations == pytest.approx(np.zeros((1, 1)), abs=1e-9)


def test_the_default_line_runs_from_least_squares_to_the_cause():
    landscape = line_landscape("chain", representation="row", penalty_weight=3)
    values = landscape.values
    assert landscape.axes[0][values["risk"].argmin()] == 0
    assert landscape.predictors(landscape.solutions)[-1] == pytest.approx([1, 0], abs=1e-6)
    assert values["irmv1"] == pytest.approx(4 * values["d_lin"])
    assert values["objective"] == pytest.approx(values["risk"] + 3 * values["irmv1"])


def test_a_larger_model_gets_a_plane_through_its_causal_predictor():
    sem = ci.SEM(
        {"A": "Normal(0, 1)", "B": "Normal(1, 1)", "Y": "A - B + Normal(0, 1)", "Z": "Y + Normal(0, 1)"}
    )
    landscape = plane_landscape(Model(sem, {0: sem, 1: sem.scale(Z=3), 2: sem.shift(A=2)}, "Y"), points=5)
    predictors = landscape.predictors(landscape.solutions)
    assert np.abs(predictors - [1, -1, 0]).max(axis=1).min() < 1e-6


def test_a_nonlinear_model_is_sampled_and_says_so():
    assert "100,000 rows" in line_landscape("xor", points=5).title


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": [1, 2, 3], "end": [1, 2, 3]}, "needs 2 entries"),
        ({"start": np.eye(2), "end": np.eye(2)}, "with w"),
        ({"start": np.eye(2)}, "rectangular"),
        ({"span": (1, 0)}, "lower to a higher"),
        ({"points": 10**9}, "points must be"),
        ({"representation": "rows"}, "Did you mean 'row'"),
        ({"target": "y"}, "Did you mean 'Y'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ci.InputError, match=message):
        line_landscape("example-2.1", **options)
