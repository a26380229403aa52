"""Each environment's risk as a quadratic around a predictor, which is all that the search reads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv.learners.cross_entropy import CrossEntropyRisks

# A do-intervention makes an environment flat along a column. The risk of its own best fit then jumps as Φ
# turns, so curvature is kept above this share of the environment's mean. No invariant predictor changes.
_LEAST_CURVATURE = 1e-4
# A squared risk below this share of the target's variance is round-off.
_LEAST_RISK = 1e-12


@dataclass(frozen=True)
class Quadratics:
    """R_e(v) = least_e + (v − optimum_e)'·gram_e·(v − optimum_e). Axes: start, environment, weights."""

    grams: Floats
    inverses: Floats
    optima: Floats
    least: Floats

    def __getitem__(self, starts: Ints) -> "Quadratics":
        is_shared = len(self.grams) == 1
        matrices = (self.grams, self.inverses) if is_shared else (self.grams[starts], self.inverses[starts])
        return Quadratics(*matrices, self.optima[starts], self.least[starts])


class Loss(ABC):
    """A loss on the whitened design. Weights are flat: `outputs` for the intercept, then for each column.

    Attributes
    ----------
    counts
        Each environment's rows.
    is_scale_free
        Whether an environment's deviance is n·log R, as its noise level is unknown, or else n·R.
    is_quadratic
        Whether `around` gives the same functions wherever it is called.
    """

    counts: Floats
    columns: int
    outputs: int
    is_quadratic: bool
    is_scale_free: ClassVar[bool]

    @abstractmethod
    def expand(self, predictors: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """At each predictor: the risks, half their gradients, and half their Hessians with the inverses."""

    def rein_in(self, predictors: Floats) -> Floats:
        """Predictors at which it is safe to expand the risks."""
        return predictors

    def around(self, predictors: Floats) -> Quadratics:
        """The quadratics that have the risks' values and gradients at each of `predictors`."""
        risks, slopes, grams, inverses = self.expand(predictors)
        steps = times(inverses, slopes)
        least = risks - np.vecdot(slopes, steps)
        if self.is_scale_free:
            least = np.maximum(least, _LEAST_RISK)
        return Quadratics(grams, inverses, predictors[:, None] - steps, least)

    @property
    def size(self) -> int:
        return (1 + self.columns) * self.outputs

    @cached_property
    def at_zero(self) -> Quadratics:
        return self.around(np.zeros((1, self.size)))


class SquaredLoss(Loss):
    """Squared error summed over outputs, from E[(1, z, y)(1, z, y)'] in each environment."""

    is_scale_free = True

    def __init__(self, second_moments: Floats, counts: Floats, outputs: int = 1) -> None:
        self.counts, self.outputs = counts, outputs
        self.columns = second_moments.shape[1] - outputs - 1
        grams = second_moments[:, :-outputs, :-outputs]
        self.grams = for_outputs(grams, outputs)
        self.crosses = second_moments[:, :-outputs, -outputs:].reshape(len(counts), -1)
        self.squares = np.trace(second_moments[:, -outputs:, -outputs:], axis1=1, axis2=2)
        self._curved = _curve(self.grams, outputs)[None]
        self._inverses = invert(self._curved)
        self.is_quadratic = np.array_equal(self._curved[0], self.grams)

    def expand(self, predictors: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        slopes = times(self.grams, predictors[:, None]) - self.crosses
        risks = times(slopes - self.crosses, predictors) + self.squares
        return risks, slopes, self._curved, self._inverses


class Deviance(Loss):
    """Twice the cross-entropy, whose differences are on the scale of χ²."""

    is_scale_free = False
    is_quadratic = False

    def __init__(self, risks: CrossEntropyRisks, mixtures: Floats) -> None:
        """Row e of `mixtures` says how environment e is made from those of `risks`."""
        self.risks, self.mixtures = risks, mixtures
        self.counts = (mixtures > 0) @ risks.counts
        self.columns, self.outputs = risks.shape[0] - 1, risks.shape[1]

    def rein_in(self, predictors: Floats) -> Floats:
        """Shrink each predictor for as long as halving it lowers the risk. Newton's steps can overshoot."""
        reined = predictors.copy()
        for predictor in reined:
            risk = self.risks.shares @ self.risks.values(predictor)
            while (halved := self.risks.shares @ self.risks.values(predictor / 2)) < risk:
                predictor /= 2
                risk = halved
        return reined

    def expand(self, predictors: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        values, slopes = map(np.array, zip(*map(self.risks.evaluate, predictors), strict=True))
        hessians = [[self.risks.hessian(v, mixture) for mixture in self.mixtures] for v in predictors]
        grams = _curve(np.array(hessians), self.outputs)
        return 2 * values @ self.mixtures.T, self.mixtures @ slopes, grams, invert(grams)


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its vector."""
    if matrices.ndim == 4 and len(matrices) == 1 and vectors.ndim == 3:
        # The starts share their matrices, and NumPy pays more for each product than for its size.
        return (vectors.swapaxes(0, 1) @ matrices[0].mT).swapaxes(0, 1)
    return (matrices @ vectors[..., None])[..., 0]


def invert(matrices: Floats) -> Floats:
    return np.asarray(np.linalg.inv(matrices), dtype=float)


def for_outputs(matrices: Floats, outputs: int) -> Floats:
    """Matrices over the design's columns, made to act on flat weights."""
    return matrices if outputs == 1 else np.kron(matrices, np.eye(outputs)).astype(float)


def _curve(grams: Floats, outputs: int) -> Floats:
    """Raise the curvature that is left once the intercepts are fitted to `_LEAST_CURVATURE` of its mean."""
    links = grams[..., :outputs, outputs:]
    centred = grams[..., outputs:, outputs:] - links.mT @ np.linalg.solve(
        grams[..., :outputs, :outputs], links
    )
    curvatures, axes = np.linalg.eigh(centred)
    typical = curvatures.sum(axis=-1, keepdims=True) / max(curvatures.shape[-1], 1)
    lacking = np.maximum(_LEAST_CURVATURE * np.maximum(typical, _LEAST_CURVATURE) - curvatures, 0)
    curved = grams.copy()
    curved[..., outputs:, outputs:] += (axes * lacking[..., None, :]) @ axes.mT
    return curved
