"""Many interventions on a model with two binary predictors, in whole numbers, to judge predictors exactly.

The target is a function of X1 and of a noise with four equally likely outcomes. X2 may be any random
function of X1 and that noise, and so an effect of the target. Values and predictions are in quarters.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from sympy.utilities.iterables import multiset_partitions

from causalinv._support.arrays import Ints

# The target for X1 = 0 and for X1 = 1, at each outcome of the noise.
Mechanism = tuple[Sequence[int], Sequence[int]]
# A representation, as the sets of cells that it does not tell apart. The cell of (x1, x2) is 2·x1 + x2.
Blocks = Sequence[Sequence[int]]

_BY_CAUSE = ((0, 1), (2, 3))


class FiniteEnvironments:
    """Every environment in which the target has one of `mechanisms`, and other chances are 0, 1/2 or 1.

    They include each do(X1 = x1, X2 = x2).
    """

    def __init__(self, mechanisms: Sequence[Mechanism]) -> None:
        masses, targets = [], []
        for mechanism, cause, chances in product(mechanisms, range(3), product(range(3), repeat=4)):
            target = np.array(mechanism)
            # X2's chance depends on X1, and on whether the target is at its least given X1.
            is_raised = target > target.min(axis=1, keepdims=True)
            effect = np.take_along_axis(np.reshape(chances, (2, 2)), is_raised.astype(int), axis=1)
            masses.append(np.stack([2 - effect, effect], axis=1) * np.reshape([2 - cause, cause], (2, 1, 1)))
            targets.append(target.repeat(2, axis=0))
        # Both are indexed by environment, cell and outcome of the noise. An environment's masses sum to 16.
        self._masses, self._targets = np.reshape(masses, (-1, 4, 4)), np.array(targets)
        self._sizes, self._totals = self._masses.sum(axis=2), (self._masses * self._targets).sum(axis=2)
        self.causal: Ints = np.mean(mechanisms[0], axis=1).astype(int).repeat(2)

    def __len__(self) -> int:
        return len(self._masses)

    def worst_risk(self, predictor: Ints) -> int:
        """The greatest squared error of the predictions for the four cells, times 256."""
        return int((self._masses * (self._targets - predictor[:, None]) ** 2).sum(axis=(1, 2)).max())

    def is_best(self, blocks: Blocks, predictor: Ints) -> bool:
        """Whether the predictor is E[Y | block], the best classifier on the blocks, in every environment."""
        excess = self._totals - self._sizes * predictor
        return not any(excess[:, block].sum(axis=1).any() for block in blocks)

    def predicts_as_the_cause(self, blocks: Blocks) -> bool:
        """Whether E[Y | Φ = Φ(x)] = E[Y | X1 = x1] in every environment, at every x that occurs there."""
        for block, cause in product(blocks, _BY_CAUSE):
            occurs = self._sizes[:, [cell for cell in block if cell in cause]].any(axis=1)
            sizes = [self._sizes[occurs][:, cells].sum(axis=1) for cells in (block, cause)]
            totals = [self._totals[occurs][:, cells].sum(axis=1) for cells in (block, cause)]
            if (totals[0] * sizes[1] != totals[1] * sizes[0]).any():
                return False
        return True


def classifiers(values: Sequence[int]) -> Iterator[tuple[Blocks, Ints]]:
    """Every representation of the four cells, with the predictions of every classifier into `values`."""
    for blocks in multiset_partitions(4):
        for outputs in product(values, repeat=len(blocks)):
            predictor = np.zeros(4, dtype=int)
            for block, output in zip(blocks, outputs, strict=True):
                predictor[block] = output
            yield blocks, predictor
