"""The score of every subset of a variable's candidate parents."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import hot
from causalinv.graph.score import mechanism as row
from causalinv.graph.score.contrasts import contrasts
from causalinv.graph.score.glm import WorkingMoments
from causalinv.graph.score.mechanism import Workspace, fit_mechanism, workspace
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
    """The columns of some parents and then their child: as they are and, for a category, in each contrast.

    A row of `steps` is a view, how many of the child's own columns count as parents, and a link.
    `starts` says where each variable's columns begin, and where the last one's end.
    """

    covariances: Floats
    means: Floats
    sizes: Floats
    steps: Ints
    starts: Ints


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
        return float(self.sizes[row.FOR_SLOPES].sum())

    @cached_property
    def prices(self) -> Floats:
        """By pair of variables, the log score that an edge must gain."""
        data, slope_price = self.variables, np.log1p(self.rows * self.edge_sizes**2) / 2
        return (self.edge_price + np.outer(data.widths, data.widths) * slope_price) * data.pair_effects

    def score_subsets(self, child: int, fixed: Ints, candidates: Ints) -> Floats:
        """Entry s is the log score of the `fixed` parents with those candidates whose bits are set in s."""
        views = self._views([*fixed.tolist(), *candidates.tolist(), child])
        scores, best_within, _ = self._run(views, child, self.prices[child][candidates])[0]
        if self.working is not None and self.working.child == child:
            return scores + self._corrections(child, fixed, candidates, scores >= best_within)
        return scores.copy()

    def fit(self, child: int, parents: list[int], reference: int | None = None) -> list[Mechanism]:
        """The child's mechanism, or each contrast's. In doubt, that of environment `reference` is usual."""
        variables, found = [*sorted(parents), child], []
        views = self._working_view(variables) or self._views(variables)
        if reference is not None:
            views = views._replace(sizes=views.sizes.copy())
            views.sizes[:, row.PREFERENCE, reference] = 3.0
        count = views.starts[-2]
        for own in views.steps[-self.variables.widths[child] :, None]:
            local, solved, fits = self._run(views._replace(steps=own), child)[1]
            found.append(Mechanism(solved[-1, :count], solved[:count, :count], fits, local[0]))
        return found

    def _run(self, views: _Views, child: int, prices: Floats = _NONE) -> tuple[Floats, Workspace]:
        """The kernel's tables, and its workspace as the last fit left it."""
        tables, work = np.empty((3, 1 << len(prices))), workspace(*views.means.shape[1:])
        _score_subsets(
            *views, self.is_known[child], prices, np.empty(views.starts[-1], np.int64), tables, work
        )
        return tables, work

    def _corrections(self, child: int, fixed: Ints, candidates: Ints, is_lean: Bools) -> Floats:
        """What judging changes on the rows adds to each set's score.

        Only small *lean* sets, in which every member helps, are refitted. A set with more follows suit.
        """
        subsets, corrections = np.arange(len(is_lean)), np.zeros(len(is_lean))
        for subset in sorted(subsets[is_lean].tolist(), key=int.bit_count)[:_MOST_REFITS]:
            variables = [*sorted([*fixed, *candidates[subset >> np.arange(len(candidates)) & 1 > 0]]), child]
            plain, exact = self._views(variables), self._working_view(variables)
            assert exact is not None
            unchanged = plain._replace(steps=np.array([[0, 0, row.OWN_FITS_ONLY]]))
            before, alone, changes = (self._run(views, child)[0][0, 0] for views in (plain, unchanged, exact))
            corrections[subsets & subset == subset] = alone + changes - before
        return corrections

    def _working_view(self, variables: list[int]) -> _Views | None:
        if self.working is None or (found := self.working.given(self.variables, variables)) is None:
            return None
        (covariances, means, rows), steps = found, np.array([[0, 0, row.WORKING]])
        return _Views(covariances[None], means[None], self._sizes(rows)[None], steps, self._starts(variables))

    def _starts(self, variables: list[int]) -> Ints:
        return np.array([0, *accumulate(self.variables.widths[variables].tolist())])

    def _sizes(self, rows: Floats) -> Floats:
        counted = 1 / (self.variables.design_effects[:, None] / rows + np.array(self.drift)[:, None])
        counted[1] *= 1e-12 if self.variables.own_intercepts else 1
        # A changed level or noise is taken to be about one standard deviation away, which costs a half more.
        prices = (np.log1p(counted) + np.array([[0], [1], [1]])) / 2
        # The odds against a change are 3 to 1, and longer where many environments could show one by chance.
        change = np.full(len(rows), math.log(max(3, len(rows) / 4)))
        return np.concatenate([[rows], counted, prices, [change, 0 * rows]])

    def _views(self, variables: list[int]) -> _Views:
        data, starts = self.variables, self._starts(variables)
        columns, width = np.array(data.columns_of(variables)), data.widths[variables[-1]]
        covariances, means = data.covariances.take(columns, 0).take(columns, 1), data.means.take(columns, 0)
        if width == 1:
            steps = [(0, 0, data.links[columns[-1]])]
            return _Views(covariances[None], means[None], self.sizes[None], np.array(steps), starts)
        paired, centres, shares = contrasts(covariances, means, width, data.rows)
        sizes = np.array([self.sizes, *(self._sizes(data.rows * share) for share in shares)])
        steps = [(0, k, row.OWN_FITS_ONLY) for k in range(width)] + [
            (k + 1, 0, row.CHANGES_ONLY) for k in range(width)
        ]
        return _Views(
            np.array([covariances, *paired]), np.array([means, *centres]), sizes, np.array(steps), starts
        )


@hot
def _score_subsets(
    covariances: Floats,
    means: Floats,
    sizes: Floats,
    steps: Ints,
    starts: Ints,
    is_known: Bools,
    prices: Floats,
    columns: Ints,
    tables: Floats,
    work: Workspace,
) -> None:
    """Fill ``tables[0]``, skipping most sets in which two or more members add nothing.

    Any order that allows such a set also allows it without them, and that weighs far more. But two correlated
    variables can be useless apart and useful together, so a set with one of them is tried with the other.
    """
    # `extensions` has a bit for each candidate that is worth adding to the set.
    scores, best_within, extensions = tables[0], tables[1], tables[2]
    slack, fixed, width = 0.0, len(starts) - len(prices) - 2, starts[-1] - starts[-2]
    rows = 0.0
    for own in sizes[0, row.ROWS]:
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
            for k in range(len(starts) - 1):
                if k < fixed or (subset | len(scores)) >> k - fixed & 1:
                    for column in range(starts[k], starts[k + 1]):
                        columns[count] = column
                        count += 1
            # In a small sample, a useless parent gains the more, the fewer degrees of freedom are left.
            score *= (
                rows / (freedom - (count - width) / 2) if count < freedom else math.inf if subset else 0.0
            )
            for k in range(len(steps)):
                view, parents, link = steps[k, 0], count - width + steps[k, 1], steps[k, 2]
                score += fit_mechanism(
                    covariances[view], means[view], sizes[view], columns, parents, link, is_known, work
                )
        else:
            score = -math.inf
        scores[subset], best_within[subset] = score, max(best, score)
        extensions[subset] = len(scores) - 1 if score > best - _NEARLY_BEST else 0
        if best - slack < score <= best - _NEARLY_BEST:
            i = starts[fixed + spare]
            for bit in range(len(prices)):
                j = starts[fixed + bit]
                if (
                    covariances[0, i, j, 0] ** 2
                    > _CORRELATED * covariances[0, i, i, 0] * covariances[0, j, j, 0]
                ):
                    extensions[subset] += 1 << bit
