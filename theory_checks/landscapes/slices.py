"""Choose a line or a plane to look at, for any model."""

import os
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from causalinv._support.arrays import Floats, finite_array, weights_array
from causalinv._support.errors import InputError, check_choice, quote
from causalinv._support.parameters import check_number
from causalinv.data.frame_moments import Moments
from causalinv.learners.penalties import QuadraticRisks
from causalinv.sem import Model, load_model
from theory_checks.landscapes.landscape import Landscape
from theory_checks.solutions.search import search_predictors

Source = Model | Moments | QuadraticRisks | str | os.PathLike[str]
Representation = Literal["diagonal", "row"]
Span = tuple[float, float]

LARGEST_DIMENSION = 50
_SAMPLED_ROWS = 100_000
_MOST_POINTS = 1_000_000


def line_landscape(
    model: Source,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
    *,
    span: Span = (-0.5, 1.5),
    points: int = 401,
    target: str | None = None,
    representation: Representation = "diagonal",
    w: ArrayLike | None = None,
    penalty_weight: float = 10.0,
    ridge: float = 0.0,
) -> Landscape:
    """D_dist, D_lin, the IRMv1 penalty and the IRMv1 objective at start + s·(end − start).

    Parameters
    ----------
    model
        A model, its file or an example's name, `Moments`, or `QuadraticRisks`, with up to 50 predictors.
        A nonlinear model is summarised by 100,000 rows per environment.
    start, end
        Two predictors of shape (d,), or two representations of shape (p, d). By default the pooled least
        squares, and the causal predictor or else the best solution of Theorem 3.3.
    span
        The range of s.
    points
        How many values of s to take.
    target
        The variable to predict, if `model` does not say.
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
    problem = _Problem(model, target)
    goal = "" if end is not None else problem.goal_name
    label = f"s (0: {'pooled least squares' if start is None else 'start'}, 1: {goal or 'end'})"
    ends = [problem.pooled if start is None else start, problem.goal if end is None else end]
    (first, last), w, note = _as_representations(ends, problem.risks, representation, w)
    if np.allclose(first, last, rtol=1e-6, atol=1e-9 * np.abs(last).max()) and start is None:
        first, label = 0 * last, label.replace("pooled least squares", "the zero predictor")
    axes = _axes([span], points, penalty_weight)
    settings = penalty_weight, ridge, problem.title + note
    return Landscape(problem.risks, first, (last - first)[None], w, axes, (label,), *settings)


def plane_landscape(
    model: Source,
    origin: ArrayLike | None = None,
    directions: ArrayLike | None = None,
    *,
    spans: tuple[Span, Span] | None = None,
    points: int = 101,
    target: str | None = None,
    representation: Representation = "diagonal",
    w: ArrayLike | None = None,
    penalty_weight: float = 10.0,
    ridge: float = 0.0,
) -> Landscape:
    """The same as `line_landscape`, at origin + s₁·directions[0] + s₂·directions[1].

    By default `origin` is 0. The default `directions` are the two predictors' weights if there are only two,
    and otherwise the two ends of the default line. `spans` holds the ranges of s₁ and s₂.
    """
    problem = _Problem(model, target)
    labels, default_spans = ("s₁", "s₂"), [(-0.5, 1.5)] * 2
    if directions is None:
        directions, labels, default_spans = problem.default_plane()
    directions = finite_array("directions", directions)
    if directions.shape[:1] != (2,):
        raise InputError(f"A plane needs two directions, but they have shape {directions.shape}.")
    given = [0 * directions[0] if origin is None else origin, *directions]
    matrices, w, note = _as_representations(given, problem.risks, representation, w)
    axes = _axes(default_spans if spans is None else [*spans], points, penalty_weight)
    if len(axes) != 2:
        raise InputError("A plane needs two spans, such as ((-1, 1), (0, 2)).")
    settings = penalty_weight, ridge, problem.title + note
    return Landscape(problem.risks, matrices[0], matrices[1:], w, axes, labels, *settings)


class _Problem:
    """A model's risks, and the predictors that a default view should hold."""

    def __init__(self, source: Source, target: str | None) -> None:
        model = load_model(source) if isinstance(source, str | os.PathLike) else source
        self.risks = _risks(model, target)
        if not 0 < (dimension := self.risks.dimension) <= LARGEST_DIMENSION:
            raise InputError(f"A landscape needs 1 to {LARGEST_DIMENSION} predictors, not {dimension}.")
        self.title = f"Squared loss, summed over {len(self.risks.cross_moments)} environments"
        self.pooled = _least_squares(self.risks.second_moments.sum(0), self.risks.cross_moments.sum(0))
        self.goal, self.goal_name = np.zeros(dimension), "the causal predictor"
        if isinstance(model, Model) and model.sem.is_linear:
            nodes = model.sem.nodes
            weights = model.sem.weights[:, nodes.index(target or str(model.target))]
            self.goal = weights[[nodes.index(name) for name in self.risks.predictors]]
        if isinstance(model, Model) and not _is_linear(model):
            self.title += f" of {_SAMPLED_ROWS:,} rows"
        if not self.goal.any():
            found = search_predictors(self.risks)
            candidates = np.vstack([found.points, found.samples])
            self.goal = candidates[self.risks.values(candidates).max(axis=1).argmin()]
            self.goal_name = "the best invariant predictor found"
        if not self.goal.any() and not self.pooled.any():
            self.goal, self.goal_name = np.eye(dimension)[0], "the first predictor alone"

    def default_plane(self) -> tuple[Floats, tuple[str, str], list[Span]]:
        moments, products = self.risks.second_moments, self.risks.cross_moments
        if self.risks.dimension == 1:
            raise InputError("A plane needs at least two predictors.")
        if self.risks.dimension == 2:
            # Each environment's solutions form an ellipse around half its least squares. All hold the view.
            centres = np.array([*map(_least_squares, moments, products)]) / 2
            variances = np.diagonal(np.linalg.pinv(moments), axis1=1, axis2=2)
            radii = np.sqrt(variances * (centres * products).sum(axis=1, keepdims=True) / 2)
            low, high = (centres - 1.2 * radii).min(axis=0), (centres + 1.2 * radii).max(axis=0)
            spans = [(a, b) if a < b else (-1.0, 1.0) for a, b in zip(low, high, strict=True)]
            first, second = self.risks.predictors or ("the first predictor", "the second predictor")
            return np.eye(2), (f"weight of {first}", f"weight of {second}"), spans
        others = {self.goal_name: self.goal, "pooled least squares": self.pooled}
        others |= {f"the weight of predictor {i + 1}": np.eye(len(self.goal))[i] for i in range(2)}
        chosen: dict[str, Floats] = {}
        for name, v in others.items():
            if len(chosen) < 2 and np.linalg.matrix_rank([*chosen.values(), v], rtol=1e-6) > len(chosen):
                chosen[name] = v
        first, second = (f"multiple of {name}" for name in chosen)
        return np.array([*chosen.values()]), (first, second), [(-0.5, 1.5)] * 2


def _is_linear(model: Model) -> bool:
    return all(environment.is_linear for environment in model.environments.values())


def _risks(model: Model | Moments | QuadraticRisks, target: str | None) -> QuadraticRisks:
    if isinstance(model, QuadraticRisks):
        return model
    if not isinstance(model, Model | Moments):
        raise InputError(
            f"A landscape needs a model, Moments or QuadraticRisks, not a {type(model).__name__}."
        )
    if (target := target or getattr(model, "target", None)) is None:
        raise InputError("A landscape needs a target, and the model names none.")
    if isinstance(model, Moments):
        return QuadraticRisks.from_moments(model, target)
    if _is_linear(model):
        return QuadraticRisks.from_moments(model.population(), target)
    return QuadraticRisks.from_moments(
        Moments.from_frame(model.sample(_SAMPLED_ROWS, 0), "environment"), target
    )


def _least_squares(second_moments: Floats, cross_moments: Floats) -> Floats:
    units = np.sqrt(np.where(np.diagonal(second_moments) > 0, np.diagonal(second_moments), 1))
    return np.linalg.lstsq(second_moments / units / units[:, None], cross_moments / units)[0] / units


def _as_representations(
    given: list[Any], risks: QuadraticRisks, representation: Representation, w: ArrayLike | None
) -> tuple[Floats, Floats, str]:
    """The points as matrices Φ, their classifier, and a few words on how they were read."""
    check_choice("representation", representation, ("diagonal", "row"))
    points = weights_array("The list of points that define the slice", given, risks.dimension)
    if points.ndim == 3 and w is not None:
        return points, weights_array("w", np.ravel(w), points.shape[1]), ""
    if points.ndim != 2 or w is not None:
        raise InputError(
            "Give predictors of shape (d,) without w, or representations of shape (p, d) with w."
        )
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
