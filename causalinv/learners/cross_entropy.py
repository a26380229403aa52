"""Cross-entropy risks of a linear classifier, which need the rows."""

from collections.abc import Hashable, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, quote
from causalinv.core.newton import newton
from causalinv.core.table import Table
from causalinv.core.whitening import CACHED_ROWS
from causalinv.learners.risks import Risks, by_environment

# Keeps the weights finite when a hyperplane separates the classes, and is too small to matter otherwise.
RIDGE = 1e-10
# With many rows, a fit starts from the fit to one row in this many.
_THINNING = 13


class Block(NamedTuple):
    """One environment: its design (1, z) of shape (n, 1 + r), and its one-hot classes of shape (C, n)."""

    design: Floats
    indicators: Floats


class CrossEntropyRisks(Risks):
    """R_e(W) = the mean over environment e of −log softmax((1, z)·W·contrasts)[y].

    The flat weights are W of shape `shape` = (1 + r, C − 1). For two classes, (1, z)·W is the log-odds. Every
    risk includes RIDGE·|W|²/2.

    Attributes
    ----------
    classes
        The C sorted classes.
    contrasts
        Shape (C − 1, C), with orthogonal rows that sum to zero, so that no class is singled out.
    blocks
        One `Block` per environment.
    """

    resolution = 100 * RIDGE

    def __init__(self, table: Table) -> None:
        table.require_rows("A classifier", instead="fit on the rows, or a regression")
        super().__init__(table)
        self.classes = classes_of(table)
        self.contrasts = _contrasts(len(self.classes))
        self.shape = (1 + self.whitening.rank, len(self.classes) - 1)
        self.size = self.shape[0] * self.shape[1]
        self.blocks = [self._block(values) for values in by_environment(table.rows(), len(self.counts))]

    def logits(self, block: Block, weights: Floats) -> Floats:
        """Shape (C, n)."""
        return (weights.reshape(self.shape) @ self.contrasts).T @ block.design.T

    def evaluate(self, weights: Floats) -> tuple[Floats, Floats]:
        risks, gradients = np.empty(len(self.blocks)), np.empty((len(self.blocks), self.size))
        for e, block in enumerate(self.blocks):
            logits = self.logits(block, weights)
            probabilities, log_totals = softmax(logits)
            risks[e] = log_totals.sum() - np.vdot(logits, block.indicators)
            probabilities -= block.indicators
            gradients[e] = (self.contrasts @ (probabilities @ block.design)).T.ravel()
        ridge = RIDGE * weights
        return risks / self.counts + ridge @ weights / 2, gradients / self.counts[:, None] + ridge

    def hessian(self, weights: Floats, mixture: Floats) -> Floats:
        hessian = np.zeros(self.shape * 2)
        for e in np.flatnonzero(mixture):
            block, scale = self.blocks[e], mixture[e] / self.counts[e]
            probabilities = softmax(self.logits(block, weights))[0]
            expected = self.contrasts @ probabilities
            for a, b in zip(*np.triu_indices(self.shape[1]), strict=True):
                curvature = (self.contrasts[a] * self.contrasts[b]) @ probabilities - expected[a] * expected[
                    b
                ]
                hessian[:, a, :, b] += scale * _weighted_gram(block.design, curvature)
                hessian[:, b, :, a] = hessian[:, a, :, b]
        return hessian.reshape(self.size, self.size) + RIDGE * mixture.sum() * np.eye(self.size)

    def minimise(self, mixture: Floats | None = None, start: Floats | None = None) -> Floats:
        shares = self.shares if mixture is None else mixture

        def objective(weights: Floats) -> tuple[float, Floats]:
            risks, gradients = self.evaluate(weights)
            return float(shares @ risks), shares @ gradients

        if start is None:
            start = np.zeros(self.size)
            if self.counts.sum() > _THINNING * max(30 * self.size, 1000):
                thinned = [Block(d[::_THINNING].copy("F"), i[:, ::_THINNING].copy()) for d, i in self.blocks]
                rough = self._with_blocks(thinned).minimise(shares)
                # A rare column can separate the thinned rows, and throw the fit far off.
                start = rough if np.abs(rough).max() < 10 else start
        return newton(objective, lambda weights: self.hessian(weights, shares), start)[0]

    def constant_risks(self) -> Floats:
        shares = np.array([block.indicators.mean(axis=1) for block in self.blocks])
        return -np.sum(shares * np.log(np.where(shares > 0, shares, 1)), axis=1)

    def lowest_risks(self) -> Floats:
        alone = [self._with_blocks([block]) for block in self.blocks]
        return np.array([risks.values(risks.minimise(np.ones(1)))[0] for risks in alone])

    def _with_blocks(self, blocks: list[Block]) -> "CrossEntropyRisks":
        other = copy(self)
        other.blocks, other.counts = blocks, np.array([float(len(block.design)) for block in blocks])
        return other

    def _block(self, values: Floats) -> Block:
        positions = class_positions(values[:, -1], self.classes, self.table.target_is_label)
        indicators = positions == np.arange(len(self.classes))[:, None]
        return Block(self.whitening.design(values[:, :-1]), indicators.astype(float))

    def _caveats(self, risks: Floats) -> list[str]:
        # One misclassified row would cost log 2.
        is_separated = bool(self.counts @ risks < np.log(2))
        note = (
            "The predictors separate the classes perfectly, so the coefficients' size is arbitrary and the "
            "probabilities are overconfident. Check that no predictor gives away the target."
        )
        return [*super()._caveats(risks), *([note] if is_separated else [])]

    def _predictor(self, weights: Floats) -> dict[str, Any]:
        matrix = weights.reshape(self.shape)
        coef, intercept = self.whitening.unwhiten(matrix if self.shape[1] == 1 else matrix @ self.contrasts)
        return {"coef": coef.T, "intercept": intercept, "classes": self.classes}


def _weighted_gram(design: Floats, weights: Floats) -> Floats:
    if weights.min() < 0:
        return (design.T * weights) @ design
    # A matrix times its own transpose costs half.
    roots, gram = np.sqrt(weights), np.zeros((design.shape[1],) * 2)
    for start in range(0, len(design), CACHED_ROWS):
        part = design[start : start + CACHED_ROWS].T * roots[start : start + CACHED_ROWS]
        gram += part @ part.T
    return gram


def softmax(logits: Floats) -> tuple[Floats, Floats]:
    """The probabilities of logits of shape (C, n), and the n values of log Σ exp."""
    largest = logits.max(axis=0)
    probabilities = np.exp(logits - largest)
    totals = probabilities.sum(axis=0)
    probabilities /= totals
    return probabilities, largest + np.log(totals)


def classes_of(table: Table) -> tuple[Hashable, ...]:
    """The target's classes, if it has any."""
    levels, target = table.target_levels, quote(table.target)
    if levels is None or not (table.target_is_label or are_whole(levels)):
        raise InputError(
            f"The target {target} is continuous, and a classifier needs classes. Use a regression."
        )
    if len(levels) < 2:
        raise InputError(f"The target {target} has only one class, so there is nothing to tell apart.")
    return levels


def are_whole(levels: Sequence[Hashable]) -> bool:
    """Whether these numbers can be the codes of classes."""
    return not np.mod(np.array(levels), 1).any()


def class_positions(target: Floats, classes: Sequence[Hashable], is_label: bool) -> Ints:
    """Where each value of a table's target column is among its classes."""
    return target.astype(np.int64) if is_label else np.searchsorted(np.array(classes), target)


def _contrasts(count: int) -> Floats:
    if count == 2:
        return np.array([[-0.5, 0.5]])
    helmert = np.tri(count - 1, count) - np.diag(np.arange(1, count), 1)[:-1]
    return helmert / np.linalg.norm(helmert, axis=1, keepdims=True)
