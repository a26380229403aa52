"""The score of every subset of a variable's candidate parents."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import hot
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
_NONE = np.zeros(0)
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


class _Views(NamedTuple):
    """The data as one child sees them: as they are and then, if it is categorical, each contrast's.

    A row of `steps` is a view, how many of the child's own columns count as parents, and a link.
    `places` says where each of the parents, and last the child, stands in `starts`. They have `width`
    columns in all.
    """

    covariances: Floats
    means: Floats
    sizes: Floats
    steps: Ints
    starts: Ints
    places: Ints
    width: int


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

    def score_subsets(self, child: int, fixed: Ints, candidates: Ints) -> Floats:
        """Entry s is the log score of the `fixed` parents with those candidates whose bits are set in s."""
        views = self._views(np.concatenate([fixed, candidates, [child]]))
        scores, best_within = self._run(views, child, self.prices[child][candidates])[0][:2]
        if self.working is not None and self.working.child == child:
            return scores + self._corrections(child, fixed, candidates, scores >= best_within)
        return scores.copy()

    def fit(self, child: int, parents: list[int], reference: int | None = None) -> list[Mechanism]:
        """The child's mechanism, or each contrast's. In doubt, that of environment `reference` is usual."""
        variables = np.array([*sorted(parents), child])
        views, found = self._working_view(variables) or self._views(variables), []
        if reference is not None:
            views = views._replace(sizes=views.sizes.copy())
            views.sizes[:, PREFERENCE, reference] = 3.0
        count = views.width - self.variables.widths[child]
        for own in views.steps[-self.variables.widths[child] :, None]:
            _, local, solved, fits = self._run(views._replace(steps=own), child)
            found.append(Mechanism(solved[-1, :count], solved[:count, :count], fits, local[0]))
        return found

    def _run(self, views: _Views, child: int, prices: Floats = _NONE) -> tuple[Floats, ...]:
        """The kernel's tables, and then its workspace as the last fit left it."""
        columns = np.empty(views.width, np.int64)
        filled = np.empty((3, 1 << len(prices))), *workspace(len(columns), len(self.variables.rows))
        _score_subsets(*views[:-1], self.is_known[child], prices, columns, *filled)
        return filled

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
            before, alone, changes = (self._run(views, child)[0][0, 0] for views in (plain, unchanged, exact))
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
            covariances[None],
            means[None],
            self._sizes(rows)[None],
            steps,
            starts,
            np.arange(len(variables)),
            len(means),
        )

    def _sizes(self, rows: Floats) -> Floats:
        counted = 1 / (self.variables.design_effects[:, None] / rows + np.array(self.drift)[:, None])
        counted[1] *= 1e-12 if self.variables.own_intercepts else 1
        # A changed level or noise is taken to be about one standard deviation away, which costs a half more.
        prices = (np.log1p(counted) + np.array([[0], [1], [1]])) / 2
        # The odds against a change are 3 to 1, and longer where many environments could show one by chance.
        change = np.full(len(rows), math.log(max(3, len(rows) / 4)))
        return np.concatenate([[rows], counted, prices, [change, 0 * rows]])

    def _views(self, variables: Ints) -> _Views:
        data, child = self.variables, variables[-1]
        columns = data.columns_of(variables.tolist())
        if (width := data.widths[child]) == 1:
            steps = np.array([[0, 0, data.links[data.starts[child]]]])
            return _Views(
                data.covariances[None],
                data.means[None],
                self.sizes[None],
                steps,
                data.starts,
                variables,
                len(columns),
            )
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
            len(columns),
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
    columns: Ints,
    tables: Floats,
    local: Floats,
    solved: Floats,
    fits: Floats,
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
        best, spare, is_wanted, count, score = -math.inf, 0, subset == 0, 0, 0.0
        for bit in range(len(prices)):
            if subset >> bit & 1:
                if best_within[subset ^ 1 << bit] > best:
                    best, spare = best_within[subset ^ 1 << bit], bit
                is_wanted |= int(extensions[subset ^ 1 << bit]) >> bit & 1 > 0
                score -= prices[bit]
        if is_wanted:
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
