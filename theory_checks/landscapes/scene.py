"""What a landscape is of: a model's or a data set's risks, and the predictors worth looking at."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError
from causalinv.core.moments import Moments
from causalinv.core.neighbours import with_neighbours
from causalinv.core.risks import QuadraticRisks, Risks
from causalinv.core.table import Table
from causalinv.sem import Model
from theory_checks.algebra.deadline import Deadline
from theory_checks.model_checks.optimum import solve_problem
from theory_checks.problems.of_data import risks_problem, table_problem
from theory_checks.problems.of_model import as_model, model_problem
from theory_checks.problems.problem import Problem
from theory_checks.problems.reference import best_on

Source = Model | Table | Moments | Risks | str | os.PathLike[str]
Span = tuple[float, float]

LARGEST_DIMENSION = 50
_SOLVING_SECONDS = 3.0


class Scene:
    """A problem's risks, and the predictors that a default view should hold."""

    def __init__(
        self, source: Source, target: str | None, loss: str | None, reference: Sequence[Any] | None
    ) -> None:
        self.problem = problem = _problem(source, target, loss, reference)
        self.risks, dimension = problem.risks, problem.risks.dimension
        if not 0 < dimension <= LARGEST_DIMENSION:
            raise InputError(f"A landscape needs 1 to {LARGEST_DIMENSION} predictors, not {dimension}.")
        count, rows = len(self.risks.values(problem.pooled)), self.risks.counts
        self.title = f"{problem.loss.capitalize()} loss, summed over {count} environments"
        if rows is not None:
            is_even = len(set(rows)) == 1
            self.title += f" of {rows[0]:,.0f} rows" if is_even else f", {rows.sum():,.0f} rows in all"
        self.pooled_name = "pooled least squares" if problem.loss == "squared" else "the pooled fit"
        self.landmarks = {"pooled fit": problem.pooled}
        if problem.causal is not None:
            self.landmarks = {problem.noun.split()[1]: problem.causal.astype(float)} | self.landmarks
        self.goal_name, self.goal = self._goal()

    @cached_property
    def solutions(self) -> list[Floats]:
        """Invariant predictors other than 0 and v*, the lowest summed risk first."""
        found = solve_problem(self.problem, Deadline(_SOLVING_SECONDS)).predictors
        return [np.array(p.v, dtype=float) for p in found if any(p.v) and not p.is_causal]

    def default_plane(self) -> tuple[Floats, tuple[str, str], list[Span]]:
        names, pooled = self.problem.predictors, self.problem.pooled
        if self.risks.dimension == 1:
            raise InputError("A plane needs at least two predictors.")
        if self.risks.dimension == 2:
            return np.eye(2), (f"weight of {names[0]}", f"weight of {names[1]}"), self._spans()
        others = {self.goal_name: self.goal}
        # A rival that beats v* is what the picture should show.
        if self.problem.causal is not None and self.solutions:
            is_better = self.risks.values(self.solutions[0]).sum() < self.risks.values(self.goal).sum()
            others |= {"the best rival": self.solutions[0]} if is_better else {}
        others |= {self.pooled_name: pooled}
        others |= {f"the weight of {names[i]}": np.eye(len(names))[i] for i in range(2)}
        chosen: dict[str, Floats] = {}
        for name, v in others.items():
            if len(chosen) < 2 and np.linalg.matrix_rank([*chosen.values(), v], rtol=1e-6) > len(chosen):
                chosen[name] = v
        first, second = (f"multiple of {name}" for name in chosen)
        return np.array([*chosen.values()]), (first, second), [(-0.5, 1.5)] * 2

    def _goal(self) -> tuple[str, Floats]:
        if self.problem.causal is not None and self.problem.causal.any():
            return self.problem.noun, self.problem.causal.astype(float)
        if self.solutions:
            safest = min(self.solutions, key=lambda v: self.risks.values(v).max())
            return "the best invariant predictor found", safest
        if self.problem.pooled.any():
            return "the zero predictor", 0 * self.problem.pooled
        return "the first predictor alone", np.eye(self.risks.dimension)[0]

    def _spans(self) -> list[Span]:
        """Each environment's solutions lie near an ellipse around half its own fit. All are in view."""
        origin = np.zeros(2)
        shares = np.eye(len(self.risks.values(origin)))
        centres = np.array([best_on(self.risks, np.eye(2), shares=own) for own in shares]) / 2
        curvatures = self.risks.hessians(origin)
        sizes = np.einsum("ei,eij,ej->e", centres, curvatures, centres)
        radii = np.sqrt(np.abs(np.diagonal(np.linalg.pinv(curvatures), axis1=1, axis2=2) * sizes[:, None]))
        corners = np.vstack([centres - 1.2 * radii, centres + 1.2 * radii, 1.1 * self.goal])
        return [(a, b) if a < b else (-1.0, 1.0) for a, b in zip(corners.min(0), corners.max(0), strict=True)]


def _problem(
    source: Source, target: str | None, loss: str | None, reference: Sequence[Any] | None
) -> Problem:
    if isinstance(source, Model | str | os.PathLike):
        return model_problem(as_model(source, target=target, loss=loss, reference=reference))
    if isinstance(source, Table):
        table = source if target in (None, source.target) else source.derive(target=target)
        return table_problem(with_neighbours(table), loss or "squared", reference)
    if isinstance(source, Moments):
        if target is None:
            raise InputError("A landscape needs a target, and Moments name none.")
        source = QuadraticRisks.from_moments(source, target)
    if not isinstance(source, Risks):
        kind = type(source).__name__
        raise InputError(f"A landscape needs a model, a Table, Moments or risks, not a {kind}.")
    return risks_problem(source, loss, reference)
