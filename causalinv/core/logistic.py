"""The logistic loss, and its form for more than two classes, the cross-entropy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from causalinv._support.arrays import Floats, finite_array, weights_array
from causalinv._support.errors import InputError
from causalinv.core.risks import Risks
from causalinv.core.whitening import CACHED_ROWS


class ClassRows(NamedTuple):
    """One environment's design (n, k), each row's probability of each class (C, n), and its own (n,)."""

    design: Floats
    indicators: Floats
    masses: Floats


class SoftmaxRisks(Risks):
    """R_e(W) = E[−log softmax(x'W·contrasts)[y]] + ridge·|W|²/2, for C classes.

    Attributes
    ----------
    shape
        That of W, (k, C − 1), which predictors hold flat. For two classes, x'W is the log-odds.
    contrasts
        Shape (C − 1, C), with orthogonal rows that sum to zero, so that no class is singled out.
    """

    def __init__(self, parts: Sequence[ClassRows], ridge: float = 0.0) -> None:
        self.parts, self.ridge = parts, ridge
        self.contrasts = _contrasts(len(parts[0].indicators))
        self.shape = (parts[0].design.shape[1], len(self.contrasts))
        self.dimension = self.shape[0] * self.shape[1]

    def evaluate(self, v: Floats) -> tuple[Floats, Floats]:
        batch = v.shape[:-1]
        values = np.empty((*batch, len(self.parts)))
        gradients = np.empty((*batch, len(self.parts), self.dimension))
        for e, (design, indicators, masses) in enumerate(self.parts):
            scores = self._scores(design, v)
            if len(indicators) == 2:
                # One exponential serves the loss and the probability, and cannot overflow.
                small, is_positive = np.exp(-np.abs(scores[0])), scores[0] > 0
                surprises = is_positive - indicators[1]
                losses = np.log1p(small) + scores[0] * surprises
                residuals = (surprises - np.copysign(small / (1 + small), is_positive - 0.5))[None]
            else:
                logits = np.tensordot(self.contrasts.T, scores, 1)
                probabilities, log_totals = softmax(logits)
                losses = log_totals - np.einsum("cbn,cn->bn", logits, indicators)
                residuals = np.tensordot(self.contrasts, probabilities - indicators[:, None], 1)
            values[..., e] = (losses @ masses).reshape(batch)
            gradients[..., e, :] = ((residuals * masses) @ design).transpose(1, 2, 0).reshape(v.shape)
        return values + self.ridge * np.vecdot(v, v)[..., None] / 2, gradients + self.ridge * v[..., None, :]

    def hessians(self, v: ArrayLike) -> Floats:
        v = weights_array("v", v, self.dimension)
        return np.stack([self._hessian(part, v) for part in self.parts], axis=-3)

    def hessian(self, v: Floats, mixture: Floats) -> Floats:
        terms = (w * self._hessian(part, v) for w, part in zip(mixture, self.parts, strict=True) if w)
        return sum(terms, np.zeros((self.dimension, self.dimension)))

    def _scores(self, design: Floats, v: Floats) -> Floats:
        """x'W, shape (C − 1, predictors, n)."""
        return v.reshape(-1, *self.shape).transpose(2, 0, 1) @ design.T

    def _hessian(self, part: ClassRows, v: Floats) -> Floats:
        scores, size = self._scores(part.design, v), self.dimension
        if len(scores) == 1:
            small = np.exp(-np.abs(scores[0]))
            blocks = _weighted_grams(part.design, small / (1 + small) ** 2 * part.masses)
        else:
            probabilities = softmax(np.tensordot(self.contrasts.T, scores, 1))[0]
            expected = np.tensordot(self.contrasts, probabilities, 1)
            blocks = np.empty((scores.shape[1], *self.shape, *self.shape))
            for a, b in zip(*np.triu_indices(len(scores)), strict=True):
                products = np.tensordot(self.contrasts[a] * self.contrasts[b], probabilities, 1)
                curvatures = (products - expected[a] * expected[b]) * part.masses
                blocks[:, :, a, :, b] = blocks[:, :, b, :, a] = _weighted_grams(part.design, curvatures)
        return blocks.reshape(*v.shape[:-1], size, size) + self.ridge * np.eye(size)


class LogisticRisks(SoftmaxRisks):
    """The risks R_e(v) = E[log(1 + exp(v'X)) − Y·v'X] of samples or of discrete distributions.

    Parameters
    ----------
    rows
        Each environment's values of X, shape (n_e, d).
    labels
        Each environment's values of Y, or its probabilities of Y = 1, shape (n_e,).
    weights
        Each row's probability, up to a factor. By default the rows of an environment weigh the same, and
        are taken for a sample if every label is 0 or 1.
    """

    def __init__(
        self,
        rows: Sequence[ArrayLike],
        labels: Sequence[ArrayLike],
        weights: Sequence[ArrayLike] | None = None,
    ) -> None:
        if not 0 < len(rows) == len(labels) == len(labels if weights is None else weights):
            raise InputError("rows, labels and weights each need one array per environment.")
        parts: list[ClassRows] = []
        for e in range(len(rows)):
            x, y = finite_array("rows", rows[e]), finite_array("labels", labels[e])
            mass = np.ones(y.shape) if weights is None else finite_array("weights", weights[e])
            width = (parts[0].design if parts else x).shape[1:]
            if x.ndim != 2 or x.shape[1:] != width or not y.shape == mass.shape == x.shape[:1]:
                raise InputError(
                    f"Environment {e} needs rows of shape (n, d), and labels and weights of shape (n,); "
                    f"it has {x.shape}, {y.shape} and {mass.shape}."
                )
            if ((y < 0) | (y > 1)).any():
                raise InputError(f"Environment {e} has a label outside [0, 1].")
            if (mass < 0).any() or not mass.any():
                raise InputError(f"Environment {e} needs weights of at least 0, and some row with more.")
            parts.append(ClassRows(x, np.array([1 - y, y]), mass / mass.sum()))
        super().__init__(parts)
        if weights is None and all(np.isin(part.indicators, (0, 1)).all() for part in parts):
            self.counts = np.array([len(part.design) for part in parts], dtype=float)


def softmax(logits: Floats) -> tuple[Floats, Floats]:
    """The probabilities of logits of shape (C, ...), and the values of log Σ exp."""
    largest = logits.max(axis=0)
    probabilities = np.exp(logits - largest)
    totals = probabilities.sum(axis=0)
    probabilities /= totals
    return probabilities, largest + np.log(totals)


def _weighted_grams(design: Floats, weights: Floats) -> Floats:
    """Σ weight·xx' for each row of `weights`."""
    if len(weights) > 1 or weights.min() < 0:
        return design.T * weights[:, None] @ design
    # A matrix times its own transpose costs half.
    roots, gram = np.sqrt(weights[0]), np.zeros((design.shape[1],) * 2)
    for start in range(0, len(design), CACHED_ROWS):
        part = design[start : start + CACHED_ROWS].T * roots[start : start + CACHED_ROWS]
        gram += part @ part.T
    return gram[None]


def _contrasts(count: int) -> Floats:
    if count == 2:
        return np.array([[-0.5, 0.5]])
    helmert = np.tri(count - 1, count) - np.diag(np.arange(1, count), 1)[:-1]
    return helmert / np.linalg.norm(helmert, axis=1, keepdims=True)
