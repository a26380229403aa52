"""The invariant linear predictors, where the environments' ellipsoids v'∇R_e(v) = 0 meet."""

from typing import Any

import numpy as np
import pandas as pd
from contourpy import contour_generator

from causalinv._support.arrays import Floats
from causalinv.learners.penalties import QuadraticRisks
from causalinv.output.plots import COLOURS, new_figure
from causalinv.sem import SEM, example, population
from theory_checks.drawing import Drawing
from theory_checks.solutions.enumeration import invariant_predictors

_STYLES = ("-", "--", "-.")
_LABEL_OFFSETS = {"causal": (7, -3), "zero": (-30, -14), "rival": (8, 6)}

# The thesis gives no numbers for its picture. This model's two ellipsoids meet in two separate loops.
_SPATIAL = SEM(
    {"X1": "Normal(0, 1)", "X2": "Normal(0, 1)", "Y": "X1 + X2 + Normal(0, 1)", "X3": "Y + Normal(0, 1)"}
)


def draw() -> Drawing:
    """Example 2.1 with two environments and with three, and a model with three predictors."""
    figure, (left, middle, right) = new_figure(1, 3, size=(13, 4.6))
    place = right.get_subplotspec()
    right.remove()
    parts = [
        *_plane(left, (10, 20), "Example 2.1: two environments leave a rival"),
        *_plane(middle, (10, 20, 5), "A third removes it"),
        *_space(figure.add_subplot(place, projection="3d", computed_zorder=False)),
    ]
    return Drawing(figure, pd.concat(parts, ignore_index=True))


def ellipsoid(risks: QuadraticRisks, environment: int, directions: Floats) -> Floats:
    """The solutions of one environment's equation, as the image of the unit vectors `directions`."""
    second_moments, cross_moments = risks.second_moments[environment], risks.cross_moments[environment]
    centre = np.linalg.solve(second_moments, cross_moments) / 2
    radius = np.sqrt(centre @ second_moments @ centre)
    return centre + radius * directions @ np.linalg.inv(np.linalg.cholesky(second_moments))


def _plane(axes: Any, betas: tuple[int, ...], title: str) -> list[pd.DataFrame]:
    sem = example("example-2.1").sem
    risks = QuadraticRisks.from_moments(population([sem.with_parameters(beta=beta) for beta in betas]), "Y")
    panel, angles, parts = f"{len(betas)} environments", np.linspace(0, 2 * np.pi, 241), []
    for e, beta in enumerate(betas):
        curve = ellipsoid(risks, e, np.column_stack([np.cos(angles), np.sin(angles)]))
        axes.plot(*curve.T, _STYLES[e], color=COLOURS[e], lw=1.8, label=f"β = {beta}")
        parts.append(_table(panel, f"beta {beta}", curve))
    points = invariant_predictors(risks).points
    axes.plot(*points.T, "o", color="black", label="solutions")
    for point in points:
        name = "causal" if np.allclose(point, (1, 0)) else "rival" if point.any() else "zero"
        axes.annotate(name, point, xytext=_LABEL_OFFSETS[name], textcoords="offset points")
    axes.set(xlabel="weight of X₁", ylabel="weight of X₂", xlim=(-1.1, 1.4), ylim=(-0.06, 0.27))
    axes.set_title(title, fontsize=11)
    axes.legend(frameon=False, loc="upper right")
    return [*parts, _table(panel, "solutions", points)]


def _space(axes: Any) -> list[pd.DataFrame]:
    risks = QuadraticRisks.from_moments(population([_SPATIAL, _SPATIAL.scale(X1=2)]), "Y")
    for e in range(2):
        surface = ellipsoid(risks, e, _sphere(*np.meshgrid(*_angles(25))))
        axes.plot_wireframe(*np.moveaxis(surface, -1, 0), color=COLOURS[e], lw=0.5, alpha=0.55)
    # The second environment's equation, as a function on the first's ellipsoid, is zero along the loops.
    surface = ellipsoid(risks, 0, _sphere(*np.meshgrid(*_angles(101))))
    residuals = (risks.gradients(surface)[..., 1, :] * surface).sum(axis=-1)
    lines = contour_generator(*_angles(101), residuals).lines(0)
    arcs = [ellipsoid(risks, 0, _sphere(*np.asarray(line).T)) for line in lines]
    for arc in arcs:
        axes.plot(*arc.T, color="black", lw=2)
    names = ["X₁ of sd 1", "X₁ of sd 2"]
    axes.legend([*axes.collections, axes.lines[0]], [*names, "solutions"], frameon=False, loc="upper left")
    axes.plot([0, 1], [0, 1], [0, 0], "o", color="black")
    axes.text(-0.3, 0, -0.35, "zero")
    axes.text(0.93, 1, 0.22, "causal")
    axes.set(xlabel="weight of X₁", ylabel="weight of X₂", zlabel="weight of X₃")
    axes.set_title("Three predictors: two separate loops", fontsize=11)
    axes.locator_params(nbins=4)
    axes.view_init(elev=18, azim=-75)
    axes.set_box_aspect(None, zoom=0.88)
    return [_table("3 predictors", f"arc {number}", arc) for number, arc in enumerate(arcs, 1)]


def _angles(count: int) -> tuple[Floats, Floats]:
    return np.linspace(0, 2 * np.pi, count), np.linspace(0, np.pi, count)


def _sphere(around: Floats, down: Floats) -> Floats:
    return np.stack([np.cos(around) * np.sin(down), np.sin(around) * np.sin(down), np.cos(down)], axis=-1)


def _table(panel: str, curve: str, points: Floats) -> pd.DataFrame:
    return pd.DataFrame({"panel": panel, "curve": curve} | {f"v{i}": v for i, v in enumerate(points.T, 1)})
