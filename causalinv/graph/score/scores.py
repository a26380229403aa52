"""The score of every subset of a variable's candidate parents."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import hot, step
from causalinv.graph.score.contrasts import contrasts
from causalinv.graph.score.glm import WorkingMoments
from causalinv.graph.score.mechanism import (
    CHANGES_ONLY,
    FOR_SLOPES,
    OWN_FITS_ONLY,
    PREFERENCE,
    ROWS,
    WORKING,
    fit_mechanism,
    workspace,
)
from causalinv.graph.score.variables import Variables

_MOST_REFITS = 40
# A loss of log score that leaves a set in the running, and a squared correlation that links two variables.
_NEARLY_BEST, _CORRELATED = 3.0, 0.4


class Drift(NamedTuple):
    """By how much mechanisms differ between environments that do not change them.

    Each is 1/c, where c rows would estimate that part of a mechanism to within its drift. An environment of n
    rows then counts as 1/(1/n + 1/c) of them: the coarsened posterior of Miller and Dunson (2019).
    """

    slopes: float
    level: float
    noise: float


class Mechanism(NamedTuple):
    """One column's fit: the usual slopes, their precision's Cholesky factor, and the rest by environment.

    `moments` are the covariances of the parents and the column, on its link's scale, in a lower triangle;
    its last row holds their means.
    """

    slopes: Floats
    factor: Floats
    fits: Floats
    moments: Floats
    score: float


class _Views(NamedTuple):
    """The data as one child sees them: as they are and then, if it is categorical, each contrast's.

    A row of `steps` is a view, how many of the child's own columns count as parents, and a link.
    `places` says where each of the parents, and last the child, stands in `starts`.
    """

    covariances: Floats
    means: Floats
    sizes: Floats
    steps: Ints
    starts: Ints
    places: Ints


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores parent sets of `variables`.

    Attributes
    ----------
    drift
        What is put down to drift, and so is neither a change nor evidence of an edge.
    is_known
        By variable and environment, whether an intervention is known.
    edge_price
        The log of the prior odds against an edge.
    edge_sizes
        By pair, how large an edge is expected to be, as a partial correlation. Schwarz's price takes 1.
    working
        For one discrete variable, the means to judge its changes on the rows.
    """

    variables: Variables
    drift: Drift
    is_known: Bools
    edge_price: float
    working: WorkingMoments | None = None
    edge_sizes: Floats | float = 1.0

    @cached_property
    def sizes(self) -> Floats:
        """The table of rows and prices that `fit_mechanism` takes."""
        return self._sizes(self.variables.rows)

    @cached_property
    def rows(self) -> float:
        """How many rows count as evidence of an edge."""
        return float(self.sizes[FOR_SLOPES].sum())

    @cached_property
    def prices(self) -> Floats:
        """By pair of variables, the log score that an edge must gain."""
        data, slope_price = self.variables, np.log1p(self.rows * self.edge_sizes**2) / 2
        return (self.edge_price + np.outer(data.widths, data.widths) * slope_price) * data.pair_effects

    def score_subsets(self, child: int, fixed: Ints, candidates: Ints, limit: int = 64) -> Floats:
        """Entry s is the log score of the `fixed` parents with those candidates whose bits are set in s.

        Sets of more than `limit` candidates are skipped.
        """
        widths, variables = self.variables.widths, np.concatenate([fixed, candidates, [child]])
        prices = self.prices[child][candidates]
        most, scores = widths[variables].sum(), np.empty((3, 1 << len(candidates)))
        scratch = np.zeros(most, dtype=np.int64), *workspace(most, len(self.variables.rows))
        _score_subsets(*self._views(variables), self.is_known[child], prices, limit, *scratch, scores)
        if self.working is not None and self.working.child == child:
            return scores[0] + self._corrections(child, fixed, candidates, scores[0] >= scores[1])
        return scores[0].copy()

    def fit(self, child: int, parents: list[int], reference: int | None = None) -> list[Mechanism]:
        """The child's mechanism, or each contrast's. In doubt, that of environment `reference` is usual."""
        variables = np.array([*sorted(parents), child])
        return self._fit(self._working_view(variables) or self._views(variables), child, reference)

    def _fit(self, views: _Views, child: int, reference: int | None = None) -> list[Mechanism]:
        covariances, means, sizes, steps, starts, places = views
        if reference is not None:
            sizes = sizes.copy()
            sizes[:, PREFERENCE, reference] = 3.0
        columns = np.array([column for j in places.tolist() for column in range(starts[j], starts[j + 1])])
        width, found = self.variables.widths[child], []
        count = len(columns) - width
        for view, _, link in steps[-width:].tolist():
            local, solved, fits = workspace(count, len(self.variables.rows))
            data = covariances[view], means[view], sizes[view]
            score = fit_mechanism(*data, columns, count, link, self.is_known[child], local, solved, fits)
            found.append(Mechanism(solved[-1, :count], solved[:count, :count], fits, local[0], score))
        return found

    def _corrections(self, child: int, fixed: Ints, candidates: Ints, is_lean: Bools) -> Floats:
        """What judging changes on the rows adds to each set's score.

        Only small *lean* sets, in which every member helps, are refitted. A set with more follows suit.
        """
        subsets, corrections = np.arange(len(is_lean)), np.zeros(len(is_lean))
        for subset in sorted(subsets[is_lean].tolist(), key=int.bit_count)[:_MOST_REFITS]:
            parents = [*fixed, *(j for bit, j in enumerate(candidates) if subset >> bit & 1)]
            variables = np.array([*sorted(parents), child])
            plain, exact = self._views(variables), self._working_view(variables)
            assert exact is not None
            unchanged = plain._replace(steps=np.array([[0, 0, OWN_FITS_ONLY]]))
            before, alone, changes = (self._fit(views, child)[0].score for views in (plain, unchanged, exact))
            corrections[subsets & subset == subset] = alone + changes - before
        return corrections

    def _working_view(self, variables: Ints) -> _Views | None:
        is_refitted = self.working is not None and self.working.child == variables[-1]
        found = (
            self.working.given(self.variables, variables[:-1].tolist())
            if self.working and is_refitted
            else None
        )
        if found is None:
            return None
        covariances, means, rows = found
        starts, steps = np.cumsum([0, *self.variables.widths[variables]]), np.array([[0, 0, WORKING]])
        return _Views(
            covariances[None], means[None], self._sizes(rows)[None], steps, starts, np.arange(len(variables))
        )

    def _sizes(self, rows: Floats) -> Floats:
        counted = 1 / (self.variables.design_effects[:, None] / rows + np.array(self.drift)[:, None])
        counted[1] *= 1e-12 if self.variables.own_intercepts else 1
        # A changed level or noise is taken to be about one standard deviation away, which costs a half more.
        prices = (np.log1p(counted) + np.array([[0], [1], [1]])) / 2
        # The odds against a change are 3 to 1, and longer where many environments could show one by chance.
        change = np.full_like(rows, math.log(max(3, len(rows) / 4)))
        return np.vstack([rows, counted, prices, change, np.zeros_like(rows)])

    def _views(self, variables: Ints) -> _Views:
        data, child = self.variables, variables[-1]
        if (width := data.widths[child]) == 1:
            steps = np.array([[0, 0, data.links[data.starts[child]]]])
            return _Views(
                data.covariances[None], data.means[None], self.sizes[None], steps, data.starts, variables
            )
        columns = data.columns_of(variables)
        covariances, means = data.covariances[np.ix_(columns, columns)], data.means[columns]
        paired, centres, shares = contrasts(covariances, means, width, data.rows)
        return _Views(
            np.ascontiguousarray([covariances, *paired]),
            np.ascontiguousarray([means, *centres]),
            np.array([self.sizes, *(self._sizes(data.rows * share) for share in shares)]),
            np.array(
                [
                    *((0, k, OWN_FITS_ONLY) for k in range(width)),
                    *((k + 1, 0, CHANGES_ONLY) for k in range(width)),
                ]
            ),
            np.cumsum([0, *data.widths[variables]]),
            np.arange(len(variables)),
        )


@hot
def _score_subsets(
    covariances: Floats,
    means: Floats,
    sizes: Floats,
    steps: Ints,
    starts: Ints,
    places: Ints,
    is_known: Bools,
    prices: Floats,
    limit: int,
    columns: Ints,
    local: Floats,
    solved: Floats,
    fits: Floats,
    tables: Floats,
) -> None:
    """Fill ``tables[0]``, skipping most sets in which two or more members add nothing.

    Any order that allows such a set also allows it without them, and that weighs far more. But two correlated
    variables can be useless apart and useful together, so a set with one of them is tried with the other.
    """
    # `extensions` has a bit for each candidate that is worth adding to the set.
    scores, best_within, extensions = tables[0], tables[1], tables[2]
    slack, fixed, width = 0.0, len(places) - len(prices) - 1, starts[places[-1] + 1] - starts[places[-1]]
    rows = 0.0
    for own in sizes[0, ROWS]:
        rows += own
    freedom = rows - sizes.shape[2]
    for price in prices:
        slack = max(slack, price + 1)
    for subset in range(len(scores)):
        best, spare, is_wanted, size, count, score = -math.inf, 0, subset == 0, 0, 0, 0.0
        for bit in range(len(prices)):
            if subset >> bit & 1:
                if best_within[subset ^ 1 << bit] > best:
                    best, spare = best_within[subset ^ 1 << bit], bit
                is_wanted |= int(extensions[subset ^ 1 << bit]) >> bit & 1 > 0
                score -= prices[bit]
                size += 1
        if is_wanted and size <= limit:
            # The fixed parents, the chosen candidates and the child.
            for k in range(len(places)):
                if k < fixed or (subset | len(scores)) >> k - fixed & 1:
                    for column in range(starts[places[k]], starts[places[k] + 1]):
                        columns[count] = column
                        count += 1
            # In a small sample, a useless parent gains the more, the fewer degrees of freedom are left.
            score *= (
                rows / (freedom - (count - width) / 2) if count < freedom else math.inf if subset else 0.0
            )
            for k in range(len(steps)):
                view, parents, link = steps[k, 0], count - width + steps[k, 1], steps[k, 2]
                score += fit_mechanism(
                    covariances[view],
                    means[view],
                    sizes[view],
                    columns,
                    parents,
                    link,
                    is_known,
                    local,
                    solved,
                    fits,
                )
        else:
            score = -math.inf
        scores[subset], best_within[subset] = score, max(best, score)
        extensions[subset] = len(scores) - 1 if score > best - _NEARLY_BEST else 0
        if best - slack < score <= best - _NEARLY_BEST:
            i, spreads = starts[places[fixed + spare]], covariances[0, :, :, 0]
            for bit in range(len(prices)):
                j = starts[places[fixed + bit]]
                extensions[subset] += (
                    spreads[i, j] ** 2 > _CORRELATED * spreads[i, i] * spreads[j, j]
                ) << bit


@step
def log_add(a: float, b: float) -> float:
    """log(exp(a) + exp(b))."""
    high, low = max(a, b), min(a, b)
    return high + math.log1p(math.exp(low - high)) if low > high - 30 else high


@hot
def sum_over_subsets(logs: Floats) -> None:
    """Replace entry s by the log of the sum over the subsets of s."""
    bit = 1
    while bit < len(logs):
        for subset in range(len(logs)):
            if subset & bit:
                logs[subset] = log_add(logs[subset], logs[subset ^ bit])
        bit <<= 1
