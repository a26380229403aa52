import numpy as np
import pytest

import causalinv as ci
from causalinv.data import as_table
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


def named(landscape):
    return {(name, *landscape.predictors(point).round(3) + 0) for name, point in landscape.marks}


def test_the_two_bit_plane_names_its_four_solutions():
    marks = {mark for mark in named(plane_landscape("kamath", points=5)) if mark[0] != "pooled fit"}
    assert marks == {("0", 0, 0), ("reference", 0.8, 0), ("rival", 0.625, 0.331), ("rival", 0.625, -0.331)}


def test_a_model_without_exact_moments_still_shows_its_causal_predictor():
    sem = ci.SEM({"X1": "Normal()", "Y": "X1 + Normal()", "X2": "b * tanh(Y) + Normal()"}, {"b": 1})
    landscape = plane_landscape(Model(sem, [sem, sem.with_parameters(b=3), sem.scale(X1=2)], "Y"), points=5)
    assert "100,000 rows" in landscape.title and ("causal", 1, 0) in named(landscape)
    assert np.abs(landscape.solutions - [1, 0]).max(axis=1).min() < 0.1


def test_the_logistic_plane_passes_through_the_rival_that_wins():
    landscape = plane_landscape("rosenfeld", points=5)
    reference, rival = landscape.at(np.eye(2))["risk"]
    assert rival < reference and landscape.at(np.eye(2))["irmv1"] == pytest.approx(0, abs=1e-12)
    assert "d_dist" not in landscape.values


def test_a_pole_is_found_only_where_d_dist_blows_up():
    population = ci.example("example-2.1").population()
    fading = line_landscape(population, np.diag([1, 0]), np.eye(2), w=[1, 0], target="Y", span=(-1, 1))
    turning = line_landscape(population, [[1, 0], [1, 0]], [[1, 0], [0, 1]], w=[1, 0], target="Y")
    assert fading.poles.tolist() == [[0]] and turning.poles == pytest.approx(np.zeros((1, 1)), abs=1e-9)
    sem = ci.SEM({"X1": "Normal()", "X2": "Normal()", "Y": "X1 + Normal()"})
    assert not len(line_landscape(Model(sem, [sem], "Y"), [1, 1], [1, 0], span=(0, 2)).poles)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("view", [line_landscape, plane_landscape])
def test_no_label_leaves_the_picture(view):
    name = "a predictor whose name goes on and on, as a survey's question does, with a $ in it"
    frame = ci.example("example-2.1").sample(500, 0).rename(columns={"X1": name, "X2": name + "!"})
    figure = view(as_table(frame, "Y", "environment"), reference=[name], points=21).draw().figure
    figure.draw_without_rendering()
    for axes in figure.axes[:4]:
        assert "reference" in [text.get_text() for text in axes.texts]
        titles = (axes.xaxis.label, axes.yaxis.label, axes.title)
        for texts, frame in ((axes.texts, axes.bbox), (titles, figure.bbox)):
            assert all(
                frame.contains(*corner)
                for text in texts
                if text.get_text()
                for corner in text.get_window_extent().get_points()
            )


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


def test_an_unrelated_predictor_adds_nothing_to_d_dist():
    equations = {
        "X": "Normal(42.6, 24.9)",
        "Y": "138.2 * X + Normal(-2270, 1091)",
        "Z": "0.17 * Y + Normal(3, 251)",
    }
    curves = []
    for unrelated in ({}, {"U": "Normal(84.7, 49.3)"}):
        sem = ci.SEM(equations | unrelated)
        model = Model(sem, [sem, sem.shift(X=80).scale(Z=2)], "Y")
        curves.append(line_landscape(model, span=(0.1, 0.4), points=7).values["d_dist"])
    assert curves[1] == pytest.approx(curves[0], rel=1e-4)
