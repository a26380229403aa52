"""What a test asks of a set, as forms Q in the region's frame: accepted residuals have v'Qv ≤ 0."""

from collections.abc import Iterable

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.icp.search.pruned.fit_region import FitRegion
from causalinv.icp.search.pruned.limits import Limits, critical_f

# Every form slows the relaxation, so only those that the region's centre violates most are kept.
_VARIANCE_FORMS = 2
_CLASSIC_FORMS = 4


def classic_conditions(
    region: FitRegion, counts: Floats, scatters: Floats, means: Floats, level: float
) -> Floats:
    """Each environment against the rest: Welch's t test, and both sides of the variances' F test."""
    level /= 2 * (len(counts) - 1)
    inside, outside = counts, region.rows - counts
    stretch = region.rows / outside
    welch = critical_f(level, 1, np.minimum(inside, outside) - 1)
    above = critical_f(level / 2, inside - 1, outside - 1)
    below = critical_f(level / 2, outside - 1, inside - 1)
    # Each rule is ≤ 0 in an accepted set. Its entries multiply the squared gap between the environment's mean
    # and the rest's, the variance inside the environment, and the variance outside it.
    zero, one = np.zeros_like(inside), np.ones_like(inside)
    rules = np.array([[one, -welch / inside, -welch / outside], [zero, one, -above], [zero, -below, one]])

    def terms(e: int | slice, square: Floats, scatter: Floats, total: Floats) -> Floats:
        rest = total - scatter - inside[e] * stretch[e] * square
        return np.array([stretch[e] ** 2 * square, scatter / (inside[e] - 1), rest / (outside[e] - 1)])

    w = region.centre
    at_centre = rules * terms(slice(None), (means @ w) ** 2, scatters @ w @ w, w @ region.scatter @ w)
    promise = at_centre.sum(axis=1) / (np.abs(at_centre).sum(axis=1) + 1e-300)
    if len(counts) == 2:  # the second environment's tests are the first's
        promise = promise[:, :1]
    forms, identity = [], np.eye(region.frame.shape[1])
    for position in np.argsort(-promise, axis=None, kind="stable")[:_CLASSIC_FORMS]:
        rule, e = divmod(int(position), promise.shape[1])
        mean = means[e] @ region.frame
        parts = terms(e, np.outer(mean, mean), region.frame.T @ scatters[e] @ region.frame, identity)
        size = np.abs(rules[rule, :, e]) @ [stretch[e] / inside[e], 1 / (inside[e] - 1), 1 / (outside[e] - 1)]
        forms.append(np.tensordot(rules[rule, :, e] / size, parts, 1))
    return np.array(forms)


def robust_conditions(
    within: FitRegion,
    pooled: FitRegion,
    counts: Floats,
    scatters: Floats,
    means: Floats,
    limits: Limits,
    slope_gains: Iterable[Floats],
) -> Floats:
    """Equal intercepts, variances and, last, slopes, for residuals with an intercept per environment."""
    identity = np.eye(within.frame.shape[1])
    intercepts = _intercepts_gain(within, pooled, counts, means)
    if limits.stands_in_for == "one statistic":
        return np.array([intercepts + slopes - limits.slopes * identity for slopes in slope_gains])
    gains = [(intercepts, limits.intercepts)]
    if limits.stands_in_for is None:
        gains += _variance_shares(within, pooled, counts, scatters, limits)
    gains += [(slopes, limits.slopes) for slopes in slope_gains]
    return np.array([form - most * identity for form, most in gains])


def _intercepts_gain(within: FitRegion, pooled: FitRegion, counts: Floats, means: Floats) -> Floats:
    """A set's gain is at least what all the branch's columns leave unexplained of its intercepts."""
    intercepts = means @ within.frame
    weighted = counts[:, None] * intercepts
    explained = (means @ pooled.basis).T @ weighted
    return intercepts.T @ weighted - explained.T @ explained


def _variance_shares(
    within: FitRegion, pooled: FitRegion, counts: Floats, scatters: Floats, limits: Limits
) -> list[tuple[Floats, float]]:
    """For some groups of environments: their share of the scatter, and the most that passes."""
    freedom = counts - 1
    spreads = scatters @ within.centre @ within.centre
    fair = freedom / freedom.sum()
    excesses = spreads / spreads.sum() - fair
    ranked = np.argsort(excesses / np.sqrt(fair), kind="stable")
    environments = np.arange(len(counts))
    noisiest, quietest = ranked[::-1][:_VARIANCE_FORMS, None], ranked[:_VARIANCE_FORMS, None]
    marks = np.unique(np.vstack([excesses > 0, environments == noisiest, environments != quietest]), axis=0)
    groups = marks[marks.any(axis=1) & ~marks.all(axis=1)].astype(float)
    promise = groups @ excesses / np.sqrt((groups @ fair) * ((1 - groups) @ fair))
    groups = groups[np.argsort(-promise, kind="stable")[:_VARIANCE_FORMS]]

    leverages = np.tensordot(scatters, pooled.basis @ pooled.basis.T)
    shares = limits.variance_shares(freedom, freedom - leverages, groups)
    # These shares are of the test's residuals, from a fit with one intercept. Ours have an intercept per
    # environment. In an accepted set the two fits differ by at most the intercepts' limit, and a group's
    # scatter changes along that difference no faster than the slopes' limit allows.
    shares = shares * (1 + limits.intercepts) + np.sqrt(limits.intercepts * limits.slopes)
    forms = within.frame.T @ np.tensordot(groups, scatters, 1) @ within.frame
    return list(zip(forms, shares, strict=True))
