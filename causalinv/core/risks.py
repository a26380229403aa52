"""Each environment's risk as a function of a linear predictor: the interface, and the squared loss."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from causalinv._support.arrays import Floats, finite_array, weights_array
from causalinv._support.errors import InputError, quote
from causalinv.core.moments import Moments
from causalinv.core.newton import newton


class Risks(ABC):
    """Smooth convex risks R_e(v) of m environments. Predictors `v` have shape (..., d).

    Attributes
    ----------
    dimension
        The number of weights, d.
    environments
        Names for the environments, where they have any.
    counts
        Rows per environment if the risks are a sample's, and None if they are exact.
    design_effect
        How many of those rows are worth one independent row.
    """

    dimension: int
    counts: Floats | None = None
    design_effect: float = 1.0
    environments: tuple[Hashable, ...] = ()

    @abstractmethod
    def evaluate(self, v: Floats) -> tuple[Floats, Floats]:
        """`values` and `gradients` in one pass, with no check of `v`."""

    def hessians(self, v: ArrayLike) -> Floats:
        """∇²R_e(v), shape (..., m, d, d). Only the losses of the theory checks have it."""
        raise NotImplementedError

    @abstractmethod
    def hessian(self, v: Floats, mixture: Floats) -> Floats:
        """The Hessian of Σ mixture_e·R_e at one predictor, shape (d, d)."""

    def values(self, v: ArrayLike) -> Floats:
        """R_e(v), shape (..., m)."""
        return self.evaluate(weights_array("v", v, self.dimension))[0]

    def gradients(self, v: ArrayLike) -> Floats:
        """∇R_e(v), shape (..., m, d)."""
        return self.evaluate(weights_array("v", v, self.dimension))[1]

    def descend(self, mixture: Floats, start: Floats, basis: Floats | None = None) -> tuple[Floats, bool]:
        """Minimise Σ mixture_e·R_e from `start` along the columns of `basis`, and say if that converged."""
        axes = np.eye(self.dimension) if basis is None else basis

        def objective(step: Floats) -> tuple[float, Floats]:
            values, gradients = self.evaluate(start + axes @ step)
            return float(mixture @ values), mixture @ gradients @ axes

        def hessian(step: Floats) -> Floats:
            full = self.hessian(start + axes @ step, mixture)
            return full if basis is None else axes.T @ full @ axes

        step, converged = newton(objective, hessian, np.zeros(axes.shape[1]))
        return start + axes @ step, converged


class QuadraticRisks(Risks):
    """The risks R_e(v) = E[(v'X − Y)²] = v'Σ_e v − 2v'c_e + E[Y²] of m environments.

    Parameters
    ----------
    second_moments
        Σ_e = E[XX'], shape (m, d, d).
    cross_moments
        c_e = E[XY], shape (m, d).
    target_moments
        E[Y²], shape (m,).
    predictors, environments
        Names for the d predictors and the m environments, where they have any.
    """

    def __init__(
        self,
        second_moments: ArrayLike,
        cross_moments: ArrayLike,
        target_moments: ArrayLike,
        predictors: tuple[str, ...] = (),
        environments: tuple[Hashable, ...] = (),
    ) -> None:
        self.second_moments = np.ascontiguousarray(finite_array("second_moments", second_moments))
        self.cross_moments = finite_array("cross_moments", cross_moments)
        self.target_moments = finite_array("target_moments", target_moments)
        self.predictors, self.environments = predictors, environments
        shapes = self.second_moments.shape, self.cross_moments.shape, self.target_moments.shape
        if len(shapes[1]) != 2 or (shapes[0], shapes[2]) != (shapes[1] + shapes[1][1:], shapes[1][:1]):
            raise InputError(f"The moments need shapes (m, d, d), (m, d) and (m,), but have {shapes}.")
        self.dimension = shapes[1][1]
        self.expand_about(np.zeros(self.dimension))

    @staticmethod
    def from_moments(
        moments: Moments, target: str, predictors: Sequence[str] | None = None, *, intercept: bool = False
    ) -> "QuadraticRisks":
        """The risks of predicting `target` from `predictors`, by default all the other columns.

        As in the thesis there is no intercept, unless `intercept` appends a constant predictor "1".
        """
        names = [name for name in moments.columns if name != target] if predictors is None else [*predictors]
        if target in names:
            raise InputError(f"The target {quote(target)} cannot be one of its own predictors.")
        chosen = moments.select([*names, target])
        products = chosen.second_moments
        if intercept:
            products = np.insert(products, -1, chosen.means, axis=1)
            products = np.insert(products, -1, np.insert(chosen.means, -1, 1.0, axis=1), axis=2)
            names.append("1")
        blocks = products[:, :-1, :-1], products[:, :-1, -1], products[:, -1, -1]
        risks = QuadraticRisks(*blocks, tuple(names), moments.environments)
        risks.counts = None if moments.is_population else moments.counts
        return risks

    def expand_about(self, origin: Floats) -> None:
        """Compute from `origin` on. Near it the risks are then smooth to the last digit, however tiny."""
        self._origin, self._slopes = origin, self.second_moments @ origin - self.cross_moments
        self._levels = (self._slopes - self.cross_moments) @ origin + self.target_moments

    def evaluate(self, v: Floats) -> tuple[Floats, Floats]:
        step, shape = v - self._origin, self.cross_moments.shape
        bends = step @ self.second_moments.reshape(shape[0] * shape[1], shape[1]).T
        slopes = bends.reshape(*step.shape[:-1], *shape) + self._slopes
        return ((slopes + self._slopes) @ step[..., None])[..., 0] + self._levels, 2 * slopes

    def hessians(self, v: ArrayLike) -> Floats:
        return np.broadcast_to(2 * self.second_moments, np.shape(v)[:-1] + self.second_moments.shape)

    def hessian(self, v: Floats, mixture: Floats) -> Floats:
        return np.tensordot(2 * mixture, self.second_moments, 1)
