"""Cross-entropy risks of a linear classifier, which need the rows."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from causalinv.arrays import Floats, Ints
from causalinv.errors import InputError, quote
from causalinv.learners.newton import newton
from causalinv.learners.risks import Risks
from causalinv.tables import Table

# Keeps the weights finite when a hyperplane separates the classes, and is too small to matter otherwise.
RIDGE = 1e-10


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

    def __init__(self, table: Table) -> None:
        table.require_rows("A classifier", instead="fit on the rows, or a regression")
        super().__init__(table)
        self.classes = classes_of(table)
        self.contrasts = _contrasts(len(self.classes))
        self.shape = (1 + self.whitening.rank, len(self.classes) - 1)
        self.size = self.shape[0] * self.shape[1]
        values, codes = table.rows()
        order = np.argsort(codes, kind="stable")
        self.blocks = [
            self._block(values[rows]) for rows in np.split(order, np.cumsum(self.counts[:-1]).astype(int))
        ]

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
        for block, scale in zip(self.blocks, mixture / self.counts, strict=True):
            probabilities = softmax(self.logits(block, weights))[0]
            expected = self.contrasts @ probabilities
            for a, b in zip(*np.triu_indices(self.shape[1]), strict=True):
                curvature = (self.contrasts[a] * self.contrasts[b]) @ probabilities - expected[a] * expected[
                    b
                ]
                hessian[:, a, :, b] += scale * (block.design.T * curvature) @ block.design
                hessian[:, b, :, a] = hessian[:, a, :, b]
        return hessian.reshape(self.size, self.size) + RIDGE * mixture.sum() * np.eye(self.size)

    def minimise(self, mixture: Floats | None = None, start: Floats | None = None) -> Floats:
        shares = self.shares if mixture is None else mixture

        def objective(weights: Floats) -> tuple[float, Floats]:
            risks, gradients = self.evaluate(weights)
            return float(shares @ risks), shares @ gradients

        start = np.zeros(self.size) if start is None else start
        return newton(objective, lambda weights: self.hessian(weights, shares), start)[0]

    def _block(self, values: Floats) -> Block:
        indicators = class_positions(self.table, values[:, -1]) == np.arange(len(self.classes))[:, None]
        return Block(self.whitening.design(values[:, :-1]), indicators.astype(float))

    def _predictor(self, weights: Floats) -> dict[str, Any]:
        matrix = weights.reshape(self.shape)
        coef, intercept = self.whitening.unwhiten(matrix if self.shape[1] == 1 else matrix @ self.contrasts)
        return {"coef": coef.T, "intercept": intercept, "classes": self.classes}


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
    if levels is None or not (table.target_is_label or np.all(np.mod(np.array(levels), 1) == 0)):
        raise InputError(
            f"The target {target} is continuous, and a classifier needs classes. Use a regression."
        )
    if len(levels) < 2:
        raise InputError(f"The target {target} has only one class, so there is nothing to tell apart.")
    return levels


def class_positions(table: Table, target: Floats) -> Ints:
    """Where each value of the table's target column is among its classes."""
    if table.target_is_label:
        return target.astype(np.int64)
    return np.searchsorted(np.array(table.target_levels), target)


def _contrasts(count: int) -> Floats:
    if count == 2:
        return np.array([[-0.5, 0.5]])
    helmert = np.tri(count - 1, count) - np.diag(np.arange(1, count), 1)[:-1]
    return helmert / np.linalg.norm(helmert, axis=1, keepdims=True)
