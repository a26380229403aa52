"""Proofs that a test rejects every set of a branch: all S with forced ⊆ S ⊆ forced ∪ free."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, fdtri

from causalinv.arrays import Floats
from causalinv.icp.linear import LinearTest
from causalinv.icp.linear.elimination import POOLED, SCATTERS
from causalinv.icp.linear.parts import excess, intercept_weight
from causalinv.icp.linear.tail_weight import FourthPowers
from causalinv.icp.search.ball import Ball, orthonormal_basis
from causalinv.icp.search.kurtosis import accepted_gamma, most_kurtoses

# A proof must hold by this share of the target's scatter, which is far more than round-off can explain.
_MARGIN = 1e-9
# The closer bound on γ costs hundreds of passes, so an easy search does without it.
_PASSES_BEFORE_EIGENVALUES = 30


class Judgement(NamedTuple):
    """Whether a branch is rejected whole; its fits; and a bound above γ for its sets that may be accepted."""

    is_rejected: bool
    ball: Ball
    most_gamma: float


class Bounds:
    """The bounds for one test on one table. Columns are positions among the table's predictors."""

    def __init__(self, test: LinearTest) -> None:
        self.test, self.counts, self.rows = test, test.counts, float(test.counts.sum())
        self._layers = np.ascontiguousarray(
            np.moveaxis(test.layers[:, :, : SCATTERS + len(self.counts) + 1], -1, 0)
        )
        self.passes = 0
        self._accepted_gammas: dict[float, float] = {}

    def ball(self, forced: Sequence[int], free: Sequence[int], layer: int = POOLED) -> Ball:
        """The fits of a branch, in one layer's inner product."""
        order = _order(forced, free)
        return Ball(self._layers[layer].take(order, 0).take(order, 1), len(forced), self.rows)

    def judge(self, forced: Sequence[int], free: Sequence[int], level: float, most_gamma: float) -> Judgement:
        """Try to prove that no set of the branch has a p-value above `level`."""
        order = _order(forced, free)
        scatters = self._layers[SCATTERS : SCATTERS + len(self.counts)].take(order, 1).take(order, 2)
        means, pooled = self.test.means[order].T, self.ball(forced, free)
        if not self.test.is_robust:
            return Judgement(
                self._is_bounded(pooled) and self._classic(pooled, scatters, means, level), pooled, 0
            )
        # Given an intercept per environment, variables that merely reveal the environment do not matter.
        within = Ball(scatters.sum(axis=0), len(forced), self.rows)
        if not self._is_bounded(within):
            return Judgement(False, within, most_gamma)

        # Each of up to three parts must pass at a third of the level.
        branch = _RobustBranch(self.counts, pooled, within, scatters, means, level / 3, self.test.most_gamma)
        if branch.intercepts_differ():
            return Judgement(True, within, most_gamma)
        tolerated = branch.gamma_that_slopes_tolerate()
        if tolerated <= most_gamma:
            tolerated = max(tolerated, branch.gamma_that_variances_tolerate())
        if 0 < tolerated <= most_gamma and self.passes >= _PASSES_BEFORE_EIGENVALUES:
            most_gamma = min(most_gamma, self._accepted_gamma(level / 3))
        if 0 < tolerated <= most_gamma:
            most_gamma = min(most_gamma, self._branch_gamma(branch, order, tolerated))
        return Judgement(tolerated > most_gamma, within, most_gamma)

    def _is_bounded(self, ball: Ball) -> bool:
        """Whether every set leaves residuals to test. An exact fit is always accepted."""
        return bool(
            ball.least_rss > 10 * _MARGIN * self.rows and len(ball.centre) + len(self.counts) < self.rows
        )

    def _classic(self, ball: Ball, scatters: Floats, means: Floats, level: float) -> bool:
        """Each way of rejecting says that a quadratic form is positive. Try the likeliest environments."""
        level /= 2 * (len(self.counts) - 1)
        inside, outside = self.counts, self.rows - self.counts
        stretch = self.rows / outside
        welch = _critical(level, 1, np.minimum(inside, outside) - 1)
        above, below = (
            _critical(level / 2, inside - 1, outside - 1),
            _critical(level / 2, outside - 1, inside - 1),
        )
        # As multiples of the squared gap in means, the variance inside and the variance outside.
        zero, one = np.zeros_like(inside), np.ones_like(inside)
        rules = np.array([[one, -welch / inside, -welch / outside], [zero, one, -above], [zero, -below, one]])

        def forms(e: int | slice, square: Floats, scatter: Floats, total: Floats) -> Floats:
            rest = total - scatter - inside[e] * stretch[e] * square
            return np.array([stretch[e] ** 2 * square, scatter / (inside[e] - 1), rest / (outside[e] - 1)])

        w = ball.centre
        terms = rules * forms(slice(None), (means @ w) ** 2, scatters @ w @ w, w @ ball.scatter @ w)
        promise = terms.sum(axis=1) / (np.abs(terms).sum(axis=1) + 1e-300)
        for rule, e in enumerate(promise.argmax(axis=1)):
            if promise[rule, e] > 0:
                form = np.tensordot(
                    rules[rule, :, e], forms(e, np.outer(means[e], means[e]), scatters[e], ball.scatter), 1
                )
                if ball.least(form) > _MARGIN * np.abs(terms[rule, :, e]).sum():
                    return True
        return False

    def _branch_gamma(self, branch: "_RobustBranch", order: list[int], needed: float) -> float:
        """Bound γ by the triangle inequality in the 4-norm, from the residuals at the ball's centre."""
        ball, drift = branch.within, np.sqrt(branch.most_intercept_gain)
        reach = (
            self._within_tails.most_ratio**0.25 * (ball.radius + drift) + drift / self.counts.min() ** 0.25
        )

        def gamma(fourth_power: float) -> float:
            return excess(self.rows * (fourth_power**0.25 + reach) ** 4 / ball.least_rss**2)

        if gamma(3 * ball.least_rss**2 / self.rows) >= needed:  # even Gaussian residuals would not do
            return np.inf
        self.passes += 1
        weights = np.zeros(len(self.test.scales))
        weights[order] = ball.centre
        return gamma(self._within_tails(np.roll(weights, -1)[None])[0])

    def _accepted_gamma(self, level: float) -> float:
        if self._kurtoses is None:
            return np.inf
        if level not in self._accepted_gammas:
            columns = len(self.test.scales) - 1
            share = _most_intercept_share(self.counts, columns, level, self.test.most_gamma)
            gamma = accepted_gamma(self._kurtoses, self.counts, columns, level, share, self.test.most_gamma)
            self._accepted_gammas[level] = gamma
        return self._accepted_gammas[level]

    @cached_property
    def _kurtoses(self) -> Floats | None:
        return most_kurtoses(self.test)

    @cached_property
    def _within_tails(self) -> FourthPowers:
        return self.test.fourth_powers(self.test.table.moments.means, SCATTERS + len(self.counts))


class _RobustBranch:
    """The three parts of `robust`, each bounded over the sets of one branch."""

    def __init__(
        self,
        counts: Floats,
        pooled: Ball,
        within: Ball,
        scatters: Floats,
        means: Floats,
        level: float,
        most_gamma: float,
    ) -> None:
        self.counts, self.rows, self.level = counts, float(counts.sum()), level
        self.pooled, self.within, self.scatters, self.means = pooled, within, scatters, means
        share = _most_intercept_share(counts, within.basis.shape[1], level, most_gamma)
        self.most_intercept_gain = share * within.most_rss + _MARGIN * self.rows

    def intercepts_differ(self) -> bool:
        """A set's gain is at least what all the branch's columns leave unexplained of its intercepts."""
        explained = self.counts[:, None] * (self.means @ self.pooled.basis)
        unexplained = (
            np.diag(self.counts) - np.outer(self.counts, self.counts) / self.rows - explained @ explained.T
        )
        sizes, directions = np.linalg.eigh(unexplained)
        root = np.sqrt(np.maximum(sizes, 0))[:, None] * directions.T
        gain = max(self.within.least_length(root @ self.means), self.pooled.least_rss - self.within.most_rss)
        return bool(gain > self.most_intercept_gain)

    def gamma_that_slopes_tolerate(self) -> float:
        """A set's gain is at least that of refitting only the forced columns in each environment."""
        forced, within = self.within.forced, self.within
        rank, environments = within.basis.shape[1], len(self.counts)
        df1, df2 = (environments - 1) * rank, self.rows - environments * (rank + 1)
        if forced == 0 or df1 == 0 or df2 <= 0:
            return -1.0
        bases = [orthonormal_basis(scatter[:forced, :forced], self.rows)[0] for scatter in self.scatters]
        refit = np.vstack([basis.T @ s[:forced] for basis, s in zip(bases, self.scatters, strict=True)])
        if not len(refit):
            return -1.0
        forced_rss = within.scatter[-1, -1] - refit[:, -1] @ refit[:, -1]
        gain = max(within.least_length(refit), within.least_rss - forced_rss) - _MARGIN * self.rows
        ratio = (gain * df2 / (df1 * max(forced_rss, _MARGIN)) - 1) / (_critical(self.level, df1, df2) - 1)
        return float(ratio**2 - 1) if ratio > 1 else -1.0

    def gamma_that_variances_tolerate(self) -> float:
        """Bartlett's statistic is at least that of two groups: the noisier environments, and the others."""
        within, basis = self.within, self.pooled.basis
        most_freedom = self.counts - 1
        least_freedom = most_freedom - np.einsum("ij,eij->e", basis @ basis.T, self.scatters)
        spreads = self.scatters @ within.centre @ within.centre
        is_noisy = spreads / most_freedom > spreads.sum() / most_freedom.sum()
        if least_freedom.min() < 1e-3 or is_noisy.all() or not is_noisy.any():
            return -1.0
        noisy, quiet = least_freedom[is_noisy].sum(), least_freedom[~is_noisy].sum()
        fair = most_freedom[is_noisy].sum() / (most_freedom[is_noisy].sum() + quiet)
        df = len(self.counts) - 1
        critical = chdtri(df, self.level) * (1 + (1 / least_freedom).sum() / (3 * df))

        def tolerated(share: float) -> float:
            high, low = share / fair, (1 - share) / (1 - fair)
            # (1 − t)²/2 is convex, and lies below Bartlett's floored term for t < 1.
            statistic = noisy * (high - 1 - np.log(high)) + quiet * (1 - low) ** 2 / 2 if high > 1 else 0.0
            return float(statistic / critical - 1)

        share = spreads[is_noisy].sum() / spreads.sum()
        if tolerated(share) <= 0:
            return -1.0
        # An accepted set's pooled residuals are within its intercepts' gain of the residuals on the ball.
        form = self.scatters[is_noisy].sum(axis=0) - share * within.scatter
        shortfall = within.least(form, extra=np.sqrt(self.most_intercept_gain)) - _MARGIN * self.rows
        return tolerated(share + shortfall / within.least_rss)


def _most_intercept_share(counts: Floats, rank: int, level: float, gamma: float) -> float:
    """The most that an accepted set gains from an intercept per environment, as a share of the rest."""
    rows = counts.sum()
    df1, df2 = len(counts) - 1, rows - len(counts) - rank
    widening = np.sqrt(1 + gamma * intercept_weight(counts, rows))
    return float((1 + max(_critical(level, df1, df2) - 1, 0) * widening) * df1 / df2)


def _order(forced: Sequence[int], free: Sequence[int]) -> list[int]:
    return [column + 1 for column in (*forced, *free, -1)]


def _critical(tail: float, df1: Floats | float, df2: Floats | float) -> Floats:
    """The F statistic with this upper tail, from the lower tail of 1/F, which keeps its digits."""
    return 1 / np.maximum(fdtri(df2, df1, tail), 1e-100)
