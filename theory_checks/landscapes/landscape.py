"""The landscape of any model or data set, along a line or over a plane."""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from causalinv._support.arrays import Floats, finite_array, weights_array
from causalinv._support.errors import InputError, check_choice, quote
from causalinv._support.parameters import check_number
from causalinv.core.risks import Risks
from causalinv.output.drawing import Drawing
from causalinv.output.summary import Section, Summarised, Summary
from theory_checks.findings import first_rows, show_vector
from theory_checks.landscapes.scene import Scene, Source, Span
from theory_checks.landscapes.slice import Slice

if TYPE_CHECKING:
    import pandas as pd

Representation = Literal["diagonal", "row"]

_MOST_POINTS = 1_000_000


class Landscape(Slice, Summarised):
    def summary(self) -> Summary:
        """The named points in view."""
        rows = []
        for name, point in self.marks:
            found, vectors = self.at(point[None]), (point.tolist(), self.predictors(point).tolist())
            rows.append([name, *map(show_vector, vectors), found["risk"][0], found["irmv1"][0]])
        header = ["Point", "Coordinates", "v", "Summed risk", "IRMv1 penalty"]
        return Summary([Section("Landscape", [f"{self.title}.", *first_rows(header, rows)])])

    def to_frame(self) -> "pd.DataFrame":
        """The grid as a table, with its coordinates in the columns s1 and s2."""
        import pandas as pd

        return pd.DataFrame({f"s{k}": column for k, column in enumerate(self.coordinates.T, 1)} | self.values)

    def draw(self) -> Drawing:
        """Four panels, with the solutions marked, and the numbers that they plot."""
        from theory_checks.landscapes.panels import draw_panels

        return Drawing(draw_panels(self), self.to_frame())


def line_landscape(
    model: Source,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
    *,
    span: Span = (-0.5, 1.5),
    points: int = 401,
    target: str | None = None,
    loss: str | None = None,
    reference: Sequence[Any] | None = None,
    representation: Representation = "diagonal",
    w: ArrayLike | None = None,
    penalty_weight: float = 10.0,
    ridge: float = 0.0,
) -> Landscape:
    """D_dist, D_lin, the IRMv1 penalty and the IRMv1 objective at start + s·(end − start).

    Parameters
    ----------
    model
        A model, its file or an example's name, a Table, `Moments`, or risks, with up to 50 predictors.
        A model without exact risks is sampled.
    start, end
        Two predictors of shape (d,), or two representations of shape (p, d). By default the pooled least
        squares, and the causal predictor or else the best solution of Theorem 3.3.
    span
        The range of s.
    points
        How many values of s to take.
    target
        The variable to predict, if `model` does not say.
    loss, reference
        As for `check_model`. D_dist is for the squared loss only.
    representation
        How a predictor v becomes Φ and w. "diagonal" is Φ = diag(v) and w = (1, …, 1). "row" is Φ = v' and
        w = 1 as in equation (3.6), which makes D_lin a quarter of the IRMv1 penalty.
    w
        The classifier, where `start` and `end` are representations.
    penalty_weight
        The λ of the objective Σ_e R_e(v) + λ·(v'∇R_e(v))².
    ridge
        The regularisation inside D_dist.
    """
    scene = Scene(model, target, loss, reference)
    goal = "" if end is not None else scene.goal_name
    label = f"s (0: {scene.pooled_name if start is None else 'start'}, 1: {goal or 'end'})"
    ends = [scene.problem.pooled if start is None else start, scene.goal if end is None else end]
    (first, last), w, note = _as_representations(ends, scene.risks, representation, w)
    if np.allclose(first, last, rtol=1e-6, atol=1e-9 * np.abs(last).max()) and start is None:
        first, label = 0 * last, label.replace(scene.pooled_name, "the zero predictor")
    axes = _axes([span], points, penalty_weight)
    settings = penalty_weight, ridge, scene.title + note, scene.landmarks, scene.problem.alpha
    return Landscape(scene.risks, first, (last - first)[None], w, axes, (label,), *settings)


def plane_landscape(
    model: Source,
    origin: ArrayLike | None = None,
    directions: ArrayLike | None = None,
    *,
    spans: tuple[Span, Span] | None = None,
    points: int = 101,
    target: str | None = None,
    loss: str | None = None,
    reference: Sequence[Any] | None = None,
    representation: Representation = "diagonal",
    w: ArrayLike | None = None,
    penalty_weight: float = 10.0,
    ridge: float = 0.0,
) -> Landscape:
    """The same as `line_landscape`, at origin + s₁·directions[0] + s₂·directions[1].

    By default `origin` is 0. The default `directions` are the two predictors' weights if there are only two,
    and otherwise the causal predictor, and the rival that beats it or else the pooled fit. `spans` holds
    the ranges of s₁ and s₂.
    """
    scene = Scene(model, target, loss, reference)
    labels, default_spans = ("s₁", "s₂"), [(-0.5, 1.5)] * 2
    if directions is None:
        directions, labels, default_spans = scene.default_plane()
    directions = finite_array("directions", directions)
    if directions.shape[:1] != (2,):
        raise InputError(f"A plane needs two directions, but they have shape {directions.shape}.")
    given = [0 * directions[0] if origin is None else origin, *directions]
    matrices, w, note = _as_representations(given, scene.risks, representation, w)
    axes = _axes(default_spans if spans is None else [*spans], points, penalty_weight)
    if len(axes) != 2:
        raise InputError("A plane needs two spans, such as ((-1, 1), (0, 2)).")
    settings = penalty_weight, ridge, scene.title + note, scene.landmarks, scene.problem.alpha
    return Landscape(scene.risks, matrices[0], matrices[1:], w, axes, labels, *settings)


def _as_representations(
    given: list[Any], risks: Risks, representation: Representation, w: ArrayLike | None
) -> tuple[Floats, Floats, str]:
    """The points as matrices Φ, their classifier, and a few words on how they were read."""
    check_choice("representation", representation, ("diagonal", "row"))
    points = weights_array("The list of points that define the slice", given, risks.dimension)
    if points.ndim == 3 and w is not None:
        return points, weights_array("w", np.ravel(w), points.shape[1]), ""
    if points.ndim != 2 or w is not None:
        raise InputError("Give predictors of shape (d,) without w, or representations (p, d) with w.")
    if representation == "row":
        return points[:, None], np.ones(1), "; Φ = v′ and w = 1"
    return points[:, None] * np.eye(risks.dimension), np.ones(risks.dimension), "; Φ = diag(v) and w = 1"


def _axes(spans: list[Span], points: int, penalty_weight: float) -> tuple[Floats, ...]:
    limits = weights_array("A span", spans, 2)
    if limits.ndim != 2 or (limits[:, 0] >= limits[:, 1]).any():
        raise InputError(f"A span runs from a lower to a higher number, unlike {quote(limits.tolist())}.")
    most = round(_MOST_POINTS ** (1 / len(spans)))
    if not isinstance(points, Integral) or not 2 <= points <= most:
        raise InputError(f"points must be a whole number from 2 to {most:,}, not {quote(points)}.")
    check_number("penalty_weight", penalty_weight)
    # Written this way, a grid that should pass through 0 or 1 does so exactly.
    steps = np.arange(points)
    return tuple((low * steps[::-1] + high * steps) / (points - 1) for low, high in limits)
