"""The predictors that a sample cannot tell from invariant ones.

Write z_e(v) for v'∇R_e(v) over its standard error. The v with Σ z_e² below the χ² quantile form a confidence
region for each invariant predictor. It falls into pieces, which are found by descent and then measured.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from causalinv._support.arrays import Bools, Floats
from causalinv.core.logistic import LogisticRisks
from causalinv.core.risks import QuadraticRisks, Risks
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.levenberg_marquardt import minimise
from theory_checks.sampling_error import dispersions, gradient_covariances, orthogonality_pvalue, row_counts
from theory_checks.solutions.descent import random_starts, search_basis
from theory_checks.solutions.result import Region, Solutions

_MOST_PIECES = 8
_MOST_TRIED = 24
_MOST_STRIDES = 20
_STRIDE = 1.5
_SUBSET_STARTS = 32
# The first descent under logistic loss sees about this many rows, from fewer starts.
_SEARCHED_ROWS = 4000
_LOGISTIC_STARTS = 24


class Statistic(NamedTuple):
    """z_e(v) from the variance that the loss supposes, times `inflation`. That has a cheap gradient."""

    risks: Risks
    inflation: Floats | float = 1.0

    def __call__(self, v: Floats) -> tuple[Floats, Floats]:
        """The z_e at predictors of shape (n, d), and their gradients: shapes (n, m) and (n, m, d)."""
        (values, gradients), column = self.risks.evaluate(v), v[:, :, None]
        bends = (self.risks.hessians(v) @ column[:, None])[..., 0]
        curvatures, spreads = np.maximum((bends @ column)[..., 0], 1e-200), dispersions(self.risks, values)
        errors = np.sqrt(self.inflation * spreads * curvatures / row_counts(self.risks))
        growth = bends / curvatures[..., None]
        if isinstance(self.risks, QuadraticRisks):
            growth = growth + gradients / spreads[..., None]
        z = (gradients @ column)[..., 0] / errors
        return z, (gradients + bends) / errors[..., None] - z[..., None] * growth

    def measured_at(self, v: Floats) -> "Statistic":
        """The same, with the variances that the rows show at `v`."""
        supposed = dispersions(self.risks, self.risks.values(v)) * (self.risks.hessians(v) @ v @ v)
        shown = gradient_covariances(self.risks, v) @ v @ v * row_counts(self.risks)
        ratios = np.divide(shown, supposed, out=np.ones_like(shown), where=(supposed > 0) & (shown > 0))
        return Statistic(self.risks, ratios)

    def descend(
        self, starts: Floats, origin: Floats, basis: Floats, deadline: Deadline
    ) -> tuple[Floats, Floats]:
        """Local minima y of Σ z_e² at v = origin + basis·y, the lowest first, and those sums."""

        def linearise(y: Floats) -> tuple[Floats, Floats]:
            z, slopes = self(origin + y @ basis.T)
            return z, slopes @ basis

        points, lengths = minimise(linearise, starts, steps=80, deadline=deadline)
        order = np.argsort(lengths, kind="stable")
        return points[order], lengths[order] ** 2


def predicts_something(risks: Risks, v: Floats, alpha: float) -> Bools:
    """Whether each of `v` beats 0 by more than chance. One that ignores the target is of no interest."""
    values = risks.values(v)
    gains = 2 * (risks.values(0 * v) - values) / dispersions(risks, values) @ row_counts(risks)
    return gains > chdtri(risks.dimension, alpha)


def accepted_predictors(
    risks: Risks, alpha: float, rng: np.random.Generator, deadline: Deadline
) -> Solutions:
    """0, and the best point of each piece of the confidence region that the search meets."""
    basis, origin, count = search_basis(risks), np.zeros(risks.dimension), len(row_counts(risks))
    critical, is_continuum = float(chdtri(count, alpha)), count < basis.shape[1]
    points, regions = [origin], [Region(1.0, origin, origin, (risks.values(origin).sum(),) * 2)]
    for y in _candidates(risks, basis, critical, rng, deadline.share(0.5)):
        if len(points) > _MOST_PIECES or not deadline.remaining:
            break
        if any(region.holds(basis @ y) for region in regions):
            continue
        if isinstance(risks, LogisticRisks):
            y = Statistic(risks).descend(y[None], origin, basis, deadline)[0][0]
        statistic = Statistic(risks).measured_at(basis @ y)
        y = statistic.descend(y[None], origin, basis, deadline)[0][0]
        v = basis @ y
        pvalue = orthogonality_pvalue(risks, v, v[None], gradient_covariances(risks, v))
        if pvalue >= alpha and predicts_something(risks, v, alpha) and not any(r.holds(v) for r in regions):
            points.append(v)
            if not is_continuum:
                low, high = _extents(statistic.measured_at(v), y, basis, critical, deadline)
                regions.append(Region(pvalue, low[:-1], high[:-1], (low[-1], high[-1])))
    found, isolated = np.array(points), len(regions)
    method = f"They are the predictors that a test at level {alpha:g} accepts, found by descent."
    method += " The time ran out first." * (not deadline.remaining)
    return Solutions(found[:isolated], found[isolated:], False, method, regions=tuple(regions))


def _candidates(
    risks: Risks, basis: Floats, critical: float, rng: np.random.Generator, deadline: Deadline
) -> Iterator[Floats]:
    """Distinct local minima that may be accepted, the lowest summed risk first."""
    if not basis.size:
        return
    few, starts = risks, random_starts(rng, basis.shape[1])[1:]
    if isinstance(risks, LogisticRisks):
        few, starts = _thinned(risks), starts[:_LOGISTIC_STARTS]
    starts = np.vstack([starts, np.linalg.lstsq(basis, _subset_fits(few, rng).T)[0].T])
    points, sums = Statistic(few).descend(starts, np.zeros(len(basis)), basis, deadline)
    # The supposed variances may be too small, so this first test is generous.
    points = points[(sums < 10 * critical) & predicts_something(few, points @ basis.T, 0.5)]
    points = points[np.argsort(few.values(points @ basis.T).sum(axis=1), kind="stable")]
    for _ in range(_MOST_TRIED):
        if len(points):
            yield points[0]
            points = points[np.linalg.norm(points - points[0], axis=1) > 0.01]


def _subset_fits(risks: Risks, rng: np.random.Generator) -> Floats:
    """Pooled fits on some subsets of the predictors. A causal predictor is such a fit."""
    axes, shares = np.eye(risks.dimension), row_counts(risks) / row_counts(risks).sum()
    masks = np.unique(np.vstack([axes == axes, rng.random((_SUBSET_STARTS, len(axes))) < 0.5]), axis=0)
    return np.array([risks.descend(shares, 0 * axes[0], axes[:, mask])[0] for mask in masks if mask.any()])


def _thinned(risks: LogisticRisks) -> LogisticRisks:
    kept = max(_SEARCHED_ROWS // len(risks.parts), 200)
    steps = [-(-len(part.design) // kept) for part in risks.parts]
    rows = [part.design[::step] for part, step in zip(risks.parts, steps, strict=True)]
    return LogisticRisks(rows, [p.indicators[1, ::step] for p, step in zip(risks.parts, steps, strict=True)])


def _extents(
    statistic: Statistic, centre: Floats, basis: Floats, critical: float, deadline: Deadline
) -> tuple[Floats, Floats]:
    """The least and greatest of each weight, and last of the summed risk, over the piece around `centre`."""
    from scipy.optimize import minimize

    risks, v = statistic.risks, basis @ centre
    # In these units the piece is about a unit ball, except where it is too long for that to be told.
    slopes = statistic(v[None])[1][0] @ basis
    strengths, axes = np.linalg.eigh(slopes.T @ slopes / critical)
    units = basis @ axes / np.sqrt(np.maximum(strengths, 100))

    # The solver asks for the constraint's value and for its gradient in two calls.
    @lru_cache(maxsize=1)
    def room(*u: float) -> tuple[Floats, Floats]:
        (z,), (slopes,) = statistic((v + units @ u)[None])
        return 1 - z @ z / critical, -2 * z @ slopes @ units / critical

    def quantity(u: Floats, index: int, factor: float = 1.0) -> tuple[float, Floats]:
        if index < len(v):
            return factor * (v[index] + units[index] @ u), factor * units[index]
        values, gradients = risks.evaluate(v + units @ u)
        return factor * values.sum(), factor * gradients.sum(axis=0) @ units

    constraint = {"type": "ineq", "fun": lambda u: room(*u)[0], "jac": lambda u: room(*u)[1]}
    met = [np.zeros(len(centre))]

    def furthest(index: int, sign: int) -> float:
        u = min(met, key=lambda u: quantity(u, index, sign)[0])
        goal = index, sign / (np.linalg.norm(quantity(u, index)[1]) or 1)
        # Short strides keep the solver from leaping into another piece.
        for _ in range(_MOST_STRIDES if deadline.remaining else 0):
            limits = {"bounds": np.column_stack([u - _STRIDE, u + _STRIDE]), "constraints": constraint}
            with np.errstate(all="ignore"):
                end = minimize(quantity, u, goal, "SLSQP", True, tol=1e-4, **limits).x
            if room(*end)[0] < -0.01:
                break
            met.append(end)
            if np.abs(end - u).max() < 0.99 * _STRIDE:
                return quantity(end, index)[0]
            u = end
        return np.nan

    # A piece may be curved, so a second round sets out from the furthest point that any search has met.
    first, second = ([[furthest(i, sign) for i in range(len(v) + 1)] for sign in (1, -1)] for _ in range(2))
    return np.fmin(first[0], second[0]), np.fmax(first[1], second[1])
