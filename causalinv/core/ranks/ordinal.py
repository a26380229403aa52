"""Proportional odds for ordered classes."""

from collections.abc import Callable
from math import prod

import numpy as np
from scipy.special import expit, logit

from causalinv._support.arrays import Floats, Ints
from causalinv.core.ranks.base import RankFit, RankModel


class ProportionalOdds(RankModel):
    """McCullagh's (1980) model: at every *cut* between classes, the log odds of lying above are η − cut.

    The chance of a class is that of lying above its lower cut, times that of lying below its upper cut, times
    1 − exp(−gap between the two). So the likelihood is two logistic ones and a term for the gaps.

    Parameters
    ----------
    grades
        Numbers in the classes' order.
    strata
        Codes from 0. Each stratum but the first shifts all cuts by an amount of its own.
    """

    def __init__(self, grades: Floats, strata: Ints, weights: Floats) -> None:
        classes = np.unique(grades[weights > 0])
        self._grades = np.minimum(np.searchsorted(classes, grades), len(classes) - 1)
        self._weights, self._sizes = weights, np.bincount(self._grades, weights)
        # A cell is a stratum's cut, counting one at either infinity. A row lies between two cells.
        self._shape = int(strata.max()) + 1, len(classes) + 1
        self._cells = strata * self._shape[1] + self._grades + np.arange(2)[:, None]
        cuts = logit(np.cumsum(self._sizes)[:-1] / weights.sum())
        self._first_baseline = np.append(cuts, np.zeros(self._shape[0] - 1))

    def row_scores(self, design: Floats, fit: RankFit) -> Floats:
        count, cuts = len(design), self._shape[1] - 2
        below, gaps = self._chances(design, fit.parameters)
        of_gap = 1 / np.expm1(gaps)[self._grades]
        # How far the baseline follows each slope, spread over the cells.
        follows = np.linalg.solve(fit.hessian[count:, count:], fit.hessian[count:, :count]).T
        moves = np.pad(follows[:, None, :cuts], [(0, 0), (0, 0), (1, 1)])
        moves = moves + np.pad(follows[:, cuts:, None], [(0, 0), (1, 0), (0, 0)])
        moves = moves.reshape(count, prod(self._shape))
        lower, upper = moves[:, self._cells[0]], moves[:, self._cells[1]]
        return design * fit.residuals + lower * (below[0] + of_gap) - upper * (1 - below[1] + of_gap)

    def likelihood(self, design: Floats) -> Callable[[Floats], RankFit]:
        count, cuts, weights, sizes = len(design), self._shape[1] - 2, self._weights, self._sizes[1:-1]
        differences = np.diff(np.eye(cuts), axis=0)
        own, shifts = slice(count, count + cuts), slice(count + cuts, None)

        def evaluate(point: Floats) -> RankFit:
            below, gaps = self._chances(design, point)
            spreads, gaps = below * (1 - below), gaps[1:-1]
            residuals, curvatures = below[0] + below[1] - 1, spreads[0] + spreads[1]
            loss = -weights @ np.log((1 - below[0]) * below[1]) - sizes @ np.log(-np.expm1(-gaps))
            of_gaps = 1 / np.expm1(gaps)
            of_cells = self._totals(weights * (below - [[0], [1]]))
            gradient = np.append(-design @ (weights * residuals), of_cells)
            gradient[own] -= sizes * of_gaps @ differences
            spreads *= weights
            hessian = np.diag(np.append(np.zeros(count), self._totals(spreads) + 1e-9))
            hessian[:count, :count] = (design * (weights * curvatures)) @ design.T
            for j, column in enumerate(design):
                hessian[j, count:] = hessian[count:, j] = -self._totals(spreads * column)
            hessian[own, own] += differences.T * (sizes * of_gaps * (1 + of_gaps)) @ differences
            hessian[shifts, own] = self._by_cell(spreads)[1:, 1:-1]
            hessian[own, shifts] = hessian[shifts, own].T
            return RankFit(point, loss, gradient, hessian, residuals, curvatures)

        return evaluate

    def _chances(self, design: Floats, point: Floats) -> tuple[Floats, Floats]:
        """Each row's chance of lying below its lower and its upper cut, and each class's gap."""
        count, stop = len(design), len(design) + self._shape[1] - 2
        cuts = np.concatenate([[-np.inf], point[count:stop], [np.inf]])
        cells = (cuts + np.append(0, point[stop:])[:, None]).ravel()
        return expit(cells[self._cells] - point[:count] @ design), np.diff(cuts)

    def _by_cell(self, values: Floats) -> Floats:
        size = prod(self._shape)
        return np.bincount(self._cells.ravel(), values.ravel(), size).reshape(self._shape).astype(float)

    def _totals(self, values: Floats) -> Floats:
        """Of values at each row's two cuts: by cut, and then by shifted stratum."""
        cells = self._by_cell(values)[:, 1:-1]
        return np.append(cells.sum(axis=0), cells[1:].sum(axis=1))
