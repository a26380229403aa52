"""Each environment's risk as a quadratic around a predictor, which is all that the search reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv.core.risks import QuadraticRisks, Risks

# A do-intervention makes an environment flat along a column. The risk of its own best fit then jumps as Φ
# turns, so curvature is kept above this share of the environment's mean. No invariant predictor changes.
_LEAST_CURVATURE = 1e-4
# A squared risk below this share of the target's variance is round-off.
_LEAST_RISK = 1e-12
# Exact moments count as this many rows wherever what is compared is not itself exact.
MOST_ROWS = 1e6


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


class Loss:
    """A loss on the whitened design. Weights are flat: `outputs` for the intercept, then for each column.

    Parameters
    ----------
    risks
        Squared errors, or else cross-entropies, which are doubled so that differences are on χ²'s scale.
    mixtures, counts
        Row e says how the search's environment e is made from those of `risks`, and how many rows it has.

    Attributes
    ----------
    is_scale_free
        Whether an environment's deviance is n·log R, as its noise level is unknown, or else n·R.
    is_quadratic
        Whether `around` gives the same functions wherever it is called.
    """

    def __init__(self, risks: Risks, mixtures: Floats, counts: Floats, outputs: int = 1) -> None:
        self.risks, self.counts, self.outputs = risks, counts, outputs
        self.size, self.columns = risks.dimension, risks.dimension // outputs - 1
        self.is_scale_free, self.is_quadratic = isinstance(risks, QuadraticRisks), False
        self.mixtures = mixtures if self.is_scale_free else 2 * mixtures
        if isinstance(risks, QuadraticRisks):
            grams = np.tensordot(mixtures, risks.second_moments, 1)[None]
            self._curved = _curve(grams, outputs)
            self._inverses, self.is_quadratic = invert(self._curved), np.array_equal(self._curved, grams)

    def rein_in(self, predictors: Floats) -> Floats:
        """Shrink each predictor for as long as halving it lowers the risk. Newton's steps can overshoot."""
        reined = predictors.copy()
        for predictor in () if self.is_scale_free else reined:
            rows = self.counts @ self.mixtures
            risk = rows @ self.risks.values(predictor)
            while (halved := rows @ self.risks.values(predictor / 2)) < risk:
                predictor /= 2
                risk = halved
        return reined

    def around(self, predictors: Floats) -> Quadratics:
        """The quadratics that have the risks' values and gradients at each of `predictors`."""
        if self.is_scale_free:
            values, gradients = self.risks.evaluate(predictors)
            grams, inverses = self._curved, self._inverses
        else:
            # One predictor at a time keeps the work on the rows in cache.
            values, gradients = map(np.array, zip(*map(self.risks.evaluate, predictors), strict=True))
            hessians = [[self.risks.hessian(v, mixture / 2) for mixture in self.mixtures] for v in predictors]
            grams = _curve(np.array(hessians), self.outputs)
            inverses = invert(grams)
        slopes = self.mixtures @ gradients / 2
        steps = times(inverses, slopes)
        least = values @ self.mixtures.T - np.vecdot(slopes, steps)
        if self.is_scale_free:
            least = np.maximum(least, _LEAST_RISK)
        return Quadratics(grams, inverses, predictors[:, None] - steps, least)

    @cached_property
    def at_zero(self) -> Quadratics:
        return self.around(np.zeros((1, self.size)))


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
    explained = links.mT @ np.linalg.solve(grams[..., :outputs, :outputs], links)
    curvatures, axes = np.linalg.eigh(grams[..., outputs:, outputs:] - explained)
    typical = curvatures.sum(axis=-1, keepdims=True) / max(curvatures.shape[-1], 1)
    lacking = np.maximum(_LEAST_CURVATURE * np.maximum(typical, _LEAST_CURVATURE) - curvatures, 0)
    curved = grams.copy()
    curved[..., outputs:, outputs:] += (axes * lacking[..., None, :]) @ axes.mT
    return curved
