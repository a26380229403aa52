"""What Theorem 3.3 needs of a loss, and the logistic loss as a second instance."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from causalinv._support.arrays import Floats, finite_array, weights_array
from causalinv._support.errors import InputError
from causalinv.learners.penalties import QuadraticRisks

__all__ = ["LogisticRisks", "QuadraticRisks", "Risks"]


class Risks(Protocol):
    """Smooth convex risks R_e(v) of m environments, for predictors `v` of shape (..., d)."""

    @property
    def dimension(self) -> int:
        """The number of predictors, d."""

    def values(self, v: ArrayLike) -> Floats:
        """R_e(v), shape (..., m)."""

    def gradients(self, v: ArrayLike) -> Floats:
        """∇R_e(v), shape (..., m, d)."""

    def hessians(self, v: ArrayLike) -> Floats:
        """∇²R_e(v), shape (..., m, d, d)."""


class LogisticRisks:
    """The risks R_e(v) = E[log(1 + exp(v'X)) − Y·v'X] of samples or of discrete distributions.

    Parameters
    ----------
    rows
        Each environment's values of X, shape (n_e, d).
    labels
        Each environment's values of Y, or its probabilities of Y = 1, shape (n_e,).
    weights
        Each row's probability, up to a factor. By default the rows of an environment weigh the same.
    """

    def __init__(
        self,
        rows: Sequence[ArrayLike],
        labels: Sequence[ArrayLike],
        weights: Sequence[ArrayLike] | None = None,
    ) -> None:
        self._rows = [finite_array("rows", part) for part in rows]
        self._labels = [finite_array("labels", part) for part in labels]
        masses = [np.ones(part.shape) for part in self._labels] if weights is None else weights
        self._weights = [finite_array("weights", part) for part in masses]
        self._check()
        self._weights = [part / part.sum() for part in self._weights]

    @property
    def dimension(self) -> int:
        """The number of predictors, d."""
        return self._rows[0].shape[1]

    def values(self, v: ArrayLike) -> Floats:
        """R_e(v), shape (..., m)."""
        return np.stack([(np.logaddexp(0, z) - y * z) @ mass for _, y, mass, z in self._logits(v)], axis=-1)

    def gradients(self, v: ArrayLike) -> Floats:
        """∇R_e(v), shape (..., m, d)."""
        return np.stack([(expit(z) - y) * mass @ x for x, y, mass, z in self._logits(v)], axis=-2)

    def hessians(self, v: ArrayLike) -> Floats:
        """∇²R_e(v), shape (..., m, d, d)."""
        parts = [x.T * (expit(z) * expit(-z) * mass)[..., None, :] @ x for x, _, mass, z in self._logits(v)]
        return np.stack(parts, axis=-3)

    def _logits(self, v: ArrayLike) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
        v = weights_array("v", v, self.dimension)
        for rows, labels, weights in zip(self._rows, self._labels, self._weights, strict=True):
            yield rows, labels, weights, v @ rows.T

    def _check(self) -> None:
        if not 0 < len(self._rows) == len(self._labels) == len(self._weights):
            raise InputError("rows, labels and weights each need one array per environment.")
        for e, (x, y, mass) in enumerate(zip(self._rows, self._labels, self._weights, strict=True)):
            if x.ndim != 2 or x.shape[1] != self.dimension or not y.shape == mass.shape == x.shape[:1]:
                raise InputError(
                    f"Environment {e} needs rows of shape (n, d), and labels and weights of shape (n,); "
                    f"it has {x.shape}, {y.shape} and {mass.shape}."
                )
            if ((y < 0) | (y > 1)).any():
                raise InputError(f"Environment {e} has a label outside [0, 1].")
            if (mass < 0).any() or not mass.any():
                raise InputError(f"Environment {e} needs weights of at least 0, and some row with more.")
