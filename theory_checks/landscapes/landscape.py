"""The penalties on a grid of representations, and the places where they vanish."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.learners.penalties import QuadraticRisks, d_dist, d_lin, irmv1_penalty
from theory_checks.solutions.search import classify, descend

if TYPE_CHECKING:
    import pandas as pd

    from theory_checks.drawing import Drawing

_CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True, eq=False, repr=False)
class Landscape:
    """Penalties at Φ = origin + Σ_k s_k·directions[k] with w fixed, summed over the environments.

    Attributes
    ----------
    risks
        The environments.
    origin, directions
        The slice: shapes (p, d) and (1 or 2, p, d).
    w
        The classifier, shape (p,). The predictor is v = Φ'w.
    axes
        The values of each coordinate s_k.
    labels
        What each coordinate means.
    penalty_weight
        The λ of the objective Σ_e R_e(v) + λ·(v'∇R_e(v))².
    ridge
        The regularisation inside D_dist.
    title
        What is shown.
    """

    risks: QuadraticRisks
    origin: Floats
    directions: Floats
    w: Floats
    axes: tuple[Floats, ...]
    labels: tuple[str, ...]
    penalty_weight: float
    ridge: float
    title: str

    @cached_property
    def coordinates(self) -> Floats:
        """Every point of the grid, shape (n, 1 or 2). The last coordinate varies fastest."""
        return np.stack(np.meshgrid(*self.axes, indexing="ij"), axis=-1).reshape(-1, len(self.axes))

    @cached_property
    def values(self) -> dict[str, Floats]:
        """ "d_dist", "d_lin", "irmv1", "risk" and "objective" at each of `coordinates`."""
        cells = len(self.coordinates) * len(self.risks.cross_moments) * self.origin.size
        chunks = [self.at(part) for part in np.array_split(self.coordinates, cells // _CELLS_AT_ONCE + 1)]
        return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}

    @cached_property
    def solutions(self) -> Floats:
        """The coordinates in view at which the IRMv1 penalty is zero: Theorem 3.3's predictors."""
        return self._zeros((self.w @ self.origin)[None], (self.w @ self.directions)[:, None], np.ones(1))

    @cached_property
    def invariant_representations(self) -> Floats:
        """The coordinates in view at which D_lin is zero, so that w is best on top of Φ itself."""
        return self._zeros(self.origin, self.directions, self.w)

    def predictors(self, coordinates: Floats) -> Floats:
        """v = Φ'w at each row of `coordinates`."""
        return self.w @ self.origin + coordinates @ (self.w @ self.directions)

    def at(self, coordinates: Floats) -> dict[str, Floats]:
        """The same quantities as `values`, at each row of `coordinates`."""
        phi, v = self.origin + np.tensordot(coordinates, self.directions, 1), self.predictors(coordinates)
        penalty, risk = irmv1_penalty(self.risks, v).sum(axis=1), self.risks.values(v).sum(axis=1)
        return {
            "d_dist": d_dist(self.risks, phi, self.w, ridge=self.ridge).sum(axis=1),
            "d_lin": d_lin(self.risks, phi, self.w).sum(axis=1),
            "irmv1": penalty,
            "risk": risk,
            "objective": risk + self.penalty_weight * penalty,
        }

    def to_frame(self) -> "pd.DataFrame":
        """The grid as a table, with its coordinates in the columns s1 and s2."""
        import pandas as pd

        return pd.DataFrame(
            {f"s{k + 1}": column for k, column in enumerate(self.coordinates.T)} | self.values
        )

    def draw(self) -> "Drawing":
        """Four panels, with the solutions marked, and the numbers that they plot."""
        from theory_checks.drawing import Drawing
        from theory_checks.landscapes.panels import draw_panels

        return Drawing(draw_panels(self), self.to_frame())

    def _zeros(self, origin: Floats, directions: Floats, w: Floats) -> Floats:
        """Solve Φ∇R_e(Φ'w) = 0 on a slice, whose view is mapped onto [−1, 1] in each coordinate."""
        centre = np.array([(axis[0] + axis[-1]) / 2 for axis in self.axes])
        reach = np.array([(axis[-1] - axis[0]) / 2 for axis in self.axes])
        origin, directions = origin + np.tensordot(centre, directions, 1), reach[:, None, None] * directions
        largest = np.abs(origin) + np.abs(directions).sum(axis=0)
        terms = np.abs(self.risks.second_moments) @ (np.abs(w) @ largest) + np.abs(self.risks.cross_moments)
        sizes = (terms @ largest.T)[:, :, None] + 1e-300
        turns = 2 * self.risks.second_moments @ (w @ directions).T

        def system(points: Floats) -> tuple[Floats, Floats]:
            phi = origin + np.tensordot(points, directions, 1)
            gradients = self.risks.gradients(w @ phi)
            jacobians = np.tensordot(gradients, directions.T, 1) + phi[:, None] @ turns
            values = (gradients @ phi.mT)[..., None] / sizes
            return values.reshape(len(points), -1), (jacobians / sizes).reshape(len(points), -1, len(reach))

        ticks = np.linspace(-1, 1, 41 if len(reach) == 1 else 13)
        found = descend(system, np.array([*itertools.product(ticks, repeat=len(reach))]))
        in_view = found[(np.abs(found) <= 1 + 1e-6).all(axis=1)]
        zeros = centre + reach * np.vstack(classify(system, in_view, np.random.default_rng(0)))
        return zeros[np.lexsort(zeros.T[::-1])]
