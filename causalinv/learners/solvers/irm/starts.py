"""Where the search begins. No start depends on units, or on the order of columns or environments."""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.learners.solvers.irm.descent import Objective, Points
from causalinv.learners.solvers.irm.expansion import Loss, times

# The path from the pooled fit begins at λ = 1. The others begin higher, or they would all slide back to it.
_FIRST_PENALTIES = (256.0, 16.0)
_CONTRASTS = 24
_MOST_STARTS, _FEWEST_STARTS = 12, 2
# Starts are added while their count times the cost of one Newton step, in rough units, stays below this.
_WORK = 2e6


class Starts:
    """Kernels to begin from: those that span some predictor's gradients, and those that drop columns."""

    def __init__(self, loss: Loss, axes: Floats, changing: Floats | None = None) -> None:
        self.objective, self.loss, self.changing = Objective(loss, loss.counts), loss, changing
        self.bases = _directions_to_discard(self.loss, _first_guesses(self.loss))
        lengths = np.linalg.norm(axes, axis=1)
        self.axes = axes[lengths > 0] / lengths[lengths > 0, None]
        self.dropped: list[list[tuple[int, ...]]] = [[()]]

    def choose(self, discarded: int) -> tuple[Floats, Floats]:
        """Kernels and their first λ: the pooled fit's, sets of columns, the promising and the unusual."""
        count = self._affordable(discarded)
        subsets = self._without(self._best_to_drop(discarded)[:count])
        kernels = np.concatenate([self.bases[:1, :, :discarded], subsets, self.bases[1:, :, :discarded]])
        promise = _promise(self.objective.fit_on(kernels)[1])
        overlaps = np.sum((kernels.mT[:, None] @ kernels) ** 2, axis=(2, 3))
        best_subsets = 1 + np.argsort(promise[1 : 1 + len(subsets)])[: (count + 1) // 4]
        chosen = [0, *best_subsets.tolist()]
        while len(chosen) < count and (novelty := discarded - overlaps[chosen].max(axis=0)).max() > 1e-6:
            likeliest = np.where(novelty > 1e-6, promise, np.inf).argmin()
            chosen.append(int(likeliest if len(chosen) % 3 else novelty.argmax()))
        others = np.resize(_FIRST_PENALTIES, len(chosen) - 1 - len(best_subsets))
        penalties = np.hstack([1.0, np.full(len(best_subsets), _FIRST_PENALTIES[0]), others])
        if self.changing is None:
            return kernels[chosen], penalties
        # Cross-entropy's expansion at zero misleads the other starts when the classes are well separated.
        last = self.changing[None, :, :discarded]
        return np.concatenate([kernels[chosen], last]), np.append(penalties, _FIRST_PENALTIES[0])

    def _affordable(self, discarded: int) -> int:
        step_cost = self.loss.size**2 * (self.loss.size + len(self.loss.counts) + discarded**2)
        return int(np.clip(_WORK / step_cost, _FEWEST_STARTS, _MOST_STARTS))

    def _best_to_drop(self, count: int) -> list[tuple[int, ...]]:
        """The most promising sets of `count` columns, by a beam search."""
        while len(self.dropped) <= count:
            columns = range(len(self.axes))
            sets = sorted({tuple(sorted({*s, j})) for s in self.dropped[-1] for j in columns if j not in s})
            order = np.argsort(self._rough_promise(self._without(sets)), kind="stable")
            self.dropped.append([sets[i] for i in order[: max(80 // len(columns), 1)]])
        return self.dropped[count]

    def _without(self, sets: list[tuple[int, ...]]) -> Floats:
        kernels = np.zeros((len(sets), 1 + self.loss.columns, len(sets[0])))
        kernels[:, 1:] = np.linalg.qr(self.axes[np.array(sets)].mT)[0]
        return kernels

    def _rough_promise(self, kernels: Floats) -> Floats:
        """The promise by the risks' expansion at zero, for a few kernels at a time to bound the memory."""
        scores = []
        for batch in np.array_split(kernels, -(-len(kernels) // 32)):
            quadratics = self.loss.at_zero[np.zeros(len(batch), dtype=int)]
            scores.append(_promise(self.objective.at(quadratics, batch)))
        return np.concatenate(scores)


def _promise(points: Points) -> Floats:
    return points.deviance + _FIRST_PENALTIES[0] * points.statistic


def _first_guesses(loss: Loss) -> Floats:
    """Predictors that may lie near an invariant one. The pooled fit comes first.

    If the K gradients G_e·v − b_e span fewer than K dimensions, some mixture of them vanishes, and v solves
    (Σc_e·G_e)·v = Σc_e·b_e. Mixtures whose weights sum to zero give the causal Dantzig estimate.
    """
    quadratics = loss.at_zero
    # Sorting by a property of the data keeps the labels from deciding who gets which random weight.
    order = np.argsort(quadratics.least[0], kind="stable")
    grams, optima, shares = quadratics.grams[0, order], quadratics.optima[0, order], loss.counts[order]
    contrasts = np.random.default_rng(0).normal(size=(_CONTRASTS, len(order)))
    contrasts[::2] -= contrasts[::2].mean(axis=1, keepdims=True)
    contrasts[1::4] /= np.trace(grams, axis1=1, axis2=2)
    mixtures = np.vstack([shares / shares.sum(), contrasts])
    mixed = np.tensordot(mixtures, grams, 1) + 1e-9 * np.eye(loss.size)
    solved = np.linalg.solve(mixed, (mixtures @ times(grams, optima))[..., None])[..., 0]
    return np.vstack([solved, optima[[0, -1]], np.zeros(loss.size)])


def _directions_to_discard(loss: Loss, predictors: Floats) -> Floats:
    """For each predictor, an orthonormal basis whose first k vectors best span its gradients.

    By Theorem 3.3, a kernel must hold every environment's gradient and be orthogonal to the predictor.
    """
    quadratics = loss.at_zero
    offsets = predictors[:, None] - quadratics.optima
    slopes = times(quadratics.grams, offsets)
    risks = quadratics.least + np.vecdot(offsets, slopes) if loss.is_scale_free else 1.0
    slopes *= np.sqrt(loss.counts / risks)[..., None]
    shape = (len(predictors), -1, loss.columns, loss.outputs)
    gradients = np.concatenate(slopes[..., loss.outputs :].reshape(shape).swapaxes(0, 1), axis=2)
    used = predictors[:, loss.outputs :].reshape(shape)[:, 0]
    used = used / (np.linalg.norm(used, axis=(1, 2), keepdims=True) + 1e-300)
    scatter = gradients @ gradients.mT
    scatter /= np.trace(scatter, axis1=1, axis2=2)[:, None, None] + 1e-300
    bases = np.zeros((len(predictors), 1 + loss.columns, loss.columns))
    bases[:, 1:] = np.linalg.eigh(1e6 * used @ used.mT - scatter)[1]
    return bases
