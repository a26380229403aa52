from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from theory_checks.commands.figures import figure_modules
from theory_checks.drawing import figure_3_1, figure_3_2, figure_3_4
from theory_checks.experiments.synthetic import METHODS, MODELS, SETUPS

FIGURES = Path(__file__).parents[3] / "figures"


def squared_distance(c, variance, covariance, last, products, ridge):
    """‖(1, 0) − w‖² by Cramer's rule, where Σ = [[variance, covariance], [covariance, last]]."""
    top, side, bottom = variance + ridge, c * covariance, c**2 * last + ridge
    first, second = bottom * products[0] - side * c * products[1], top * c * products[1] - side * products[0]
    determinant = top * bottom - side**2
    return (1 - first / determinant) ** 2 + (second / determinant) ** 2


def test_figure_3_1_as_drawn_equals_its_closed_forms():
    curves = figure_3_1.as_drawn()
    c = curves["c"].to_numpy()
    assert (c.min(), c.max()) == (-1, 1)
    assert np.abs(curves["d_lin"] - 17 * c**2).max() < 1e-9
    for name, ridge in (("d_dist", 1e-6), ("d_dist_ridge", 1e-2)):
        norms = [squared_distance(c, s, s, 2 * s + 1, (s, 2 * s), ridge) ** 0.5 for s in (1, 4)]
        assert np.abs(curves[name] - np.mean(norms, axis=0)).max() < 1e-9


def test_figure_3_1_as_captioned_equals_its_closed_forms():
    curves = figure_3_1.as_captioned()
    assert curves.loc[curves["c"] == 0, "d_dist"].item() == 0
    curves = curves[curves["c"] != 0]
    c = curves["c"].to_numpy()
    expected = {
        "d_lin": 500 * c**2,
        "d_dist": sum((b**4 + b**2 / c**2) / (b**2 + 1) ** 2 for b in (10, 20)),
        "d_dist_ridge": sum(squared_distance(c, 1, b, 2 * b**2 + 1, (1, 2 * b), 1e-2) for b in (10, 20)),
    }
    for name, values in expected.items():
        assert np.abs(curves[name] - values).max() < 1e-9, name


def test_figure_3_2_draws_ellipses_and_their_common_points():
    numbers = figure_3_2.draw().numbers
    first, second = numbers.loc[numbers["curve"] == "beta 10", ["v1", "v2"]].to_numpy().T
    assert first**2 + 20 * first * second + 201 * second**2 == pytest.approx(first + 20 * second, abs=1e-9)
    assert numbers[numbers["curve"] == "solutions"].groupby("panel").size().tolist() == [3, 2]


def test_figure_3_4_marks_the_published_irm_over_irmv1(monkeypatch):
    runs = pd.DataFrame(product(MODELS, SETUPS, METHODS), columns=["model", "setup", "method"])
    monkeypatch.setattr(figure_3_4, "weight_errors", lambda **_: runs.assign(causal=0.1, non_causal=0.1))
    drawing = figure_3_4.draw()
    axes = drawing.figure.axes[0]
    [bars] = [container for container in axes.containers if container.get_label() == "IRMv1"]
    [marks] = [line for line in axes.lines if 0.257 in np.asarray(line.get_ydata())]
    assert np.sort(marks.get_xdata()) == pytest.approx([bar.get_center()[0] for bar in bars])
    assert "10 of 64 rows" in repr(drawing)


def test_a_figure_is_the_same_on_every_run_and_as_committed(cli, tmp_path):
    for folder, name in (("first", "figure-3.1"), ("second", "Figure_3-1")):
        assert cli("figures", name, "-o", tmp_path / folder, "--format", "png", "svg").status == 0
    for suffix in ("png", "svg", "csv"):
        first, second = (tmp_path / folder / f"figure-3.1.{suffix}" for folder in ("first", "second"))
        assert first.read_bytes() == second.read_bytes()
    pd.testing.assert_frame_equal(pd.read_csv(first), pd.read_csv(FIGURES / first.name))


def test_every_figure_is_listed_and_committed(cli):
    listing = cli("figures", "--list").out
    for name in figure_modules():
        assert name in listing
        assert (FIGURES / f"{name}.png").is_file()


def test_the_landscapes_of_a_model_file(cli, tmp_path):
    model = tmp_path / "mine.toml"
    model.write_text(
        'target = "y"\n[equations]\n"$a$" = "Normal(0, 1)"\ny = "`$a$` + Normal(0, 1)"\n'
        'z = "y + Normal(0, 1)"\n[environments.one]\n[environments.two]\nz = "3 * y + Normal(0, 1)"\n'
    )
    run = cli("figures", "--model", model, "-o", tmp_path)
    written = [Path(line).name for line in run.out.splitlines()]
    assert written == [
        f"mine-landscape-{view}.{kind}" for view in ("line", "plane") for kind in ("png", "csv")
    ]
    assert pd.read_csv(tmp_path / written[1]).set_index("s1").loc[1.0, "irmv1"] == pytest.approx(0, abs=1e-20)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["figure-3.1", "landscape-lin"], "Did you mean 'landscape-line'"),
        (["figure-3.1", "--format", "gif"], "gif"),
        (["figure-3.1", "--model", "chain"], "not both"),
    ],
)
def test_bad_arguments_draw_nothing(cli, tmp_path, arguments, message):
    run = cli("figures", "-o", tmp_path, *arguments)
    assert (run.status, [*tmp_path.iterdir()]) == (2, [])
    assert message in run.err
