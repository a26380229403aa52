"""The statistics of `robust` and `classic`, read off one slot of a Workspace.

Each test is several F tests, its *subtests*. A set's p-value is the least of their tails, times a Bonferroni
factor. Under `robust`, a subtest's statistic also depends on γ, half the residuals' excess kurtosis.
"""

import math

from causalinv._support.arrays import Floats
from causalinv._support.compiling import step
from causalinv.icp.linear.elimination import NORM, POOLED, SCATTERS, Workspace, negligible
from causalinv.icp.linear.f_distribution import f_tail, tail_bracket

# The entries of a subtest. An unused one has a factor of 0.
STATISTIC, DF1, DF2, FACTOR, KURTOSIS_WEIGHT = range(5)
SUBTEST_SIZE = 5

# An environment's variance counts as at least this share of the pooled one. Discrete noise can be nearly
# constant in a small environment by chance, and Bartlett's logarithm would then reject it.
LEAST_VARIANCE_RATIO = 0.25
_ROUND_OFF = 4e-16


@step
def fill_subtests(space: Workspace, slot: int, lane: int, subtests: Floats) -> None:
    """Fill `subtests` for one set."""
    residual = space.forms[space.form_start[slot], :, lane]
    for subtest in range(len(subtests)):
        subtests[subtest, FACTOR] = 0
    if residual[POOLED] <= negligible(space.total, residual[NORM]):
        return  # an exact fit is the same in every environment
    noise = _ROUND_OFF * space.total * residual[NORM]
    if len(residual) == SCATTERS + len(space.counts):
        _classic(
            space.counts,
            space.total,
            residual,
            space.vectors[space.vector_start[slot], :, lane],
            noise,
            subtests,
        )
    else:
        _robust(space.counts, space.total, residual, space.ranks[slot, :, lane], noise, subtests)


@step
def excess(kurtosis: float) -> float:
    """γ for residuals of this kurtosis."""
    return max(kurtosis - 3, 0.0) / 2


@step
def pvalue_range(subtests: Floats, least_gamma: float, most_gamma: float) -> tuple[float, float]:
    """The least and the greatest p-value that a set can have while its γ is in this range."""
    low = high = 1.0
    for subtest in subtests:
        if subtest[FACTOR]:
            first, last = _adjusted(subtest, least_gamma), _adjusted(subtest, most_gamma)
            tail = f_tail(max(first, last), subtest[DF1], subtest[DF2])
            low = min(low, subtest[FACTOR] * tail)
            if first != last:
                tail = f_tail(min(first, last), subtest[DF1], subtest[DF2])
            high = min(high, subtest[FACTOR] * tail)
    return low, high


@step
def rough_pvalue_range(
    subtests: Floats, least_gamma: float, most_gamma: float, memo: Floats, floor: float
) -> tuple[float, float]:
    """A slightly wider `pvalue_range` from table lookups. It stops once the p-value is at most `floor`."""
    low = high = 1.0
    for subtest in subtests:
        if subtest[FACTOR]:
            first, last = _adjusted(subtest, least_gamma), _adjusted(subtest, most_gamma)
            below, above = tail_bracket(memo, min(first, last), max(first, last), subtest[DF1], subtest[DF2])
            low, high = min(low, subtest[FACTOR] * below), min(high, subtest[FACTOR] * above)
            if high <= floor:
                return 0.0, high
    return low, high


@step
def intercept_weight(counts: Floats, total: float) -> float:
    """How much kurtosis widens the intercepts' F statistic: not at all with environments of one size."""
    spread = 0.0
    for count in counts:
        spread += (total - len(counts) * count) / count
    return max(spread, 0.0) / (total * (len(counts) - 1))


@step
def _adjusted(subtest: Floats, gamma: float) -> float:
    widening = gamma * subtest[KURTOSIS_WEIGHT]
    if widening == 0:
        return subtest[STATISTIC]
    if subtest[DF2] == math.inf:
        return subtest[STATISTIC] / (1 + widening)
    return 1 + (subtest[STATISTIC] - 1) / math.sqrt(1 + widening)


@step
def _set(subtest: Floats, statistic: float, df1: float, df2: float, factor: float, weight: float) -> None:
    subtest[STATISTIC], subtest[DF1], subtest[DF2], subtest[FACTOR], subtest[KURTOSIS_WEIGHT] = (
        statistic,
        df1,
        df2,
        factor,
        weight,
    )


@step
def _classic(
    counts: Floats, total: float, residual: Floats, vector: Floats, noise: float, subtests: Floats
) -> None:
    """Each environment against the rest: Welch's t test, and a two-sided F test of the variances."""
    environments = len(counts)
    factor = 2.0 * (environments - 1)
    for e in range(1 if environments == 2 else environments):
        inside, outside = counts[e], total - counts[e]
        mean = vector[len(vector) - environments + e]
        gap = mean * total / outside
        rest = residual[POOLED] - residual[SCATTERS + e] - inside * mean * gap
        variance_in = max(residual[SCATTERS + e], noise) / (inside - 1)
        variance_out = max(rest, noise) / (outside - 1)
        error_in, error_out = variance_in / inside, variance_out / outside
        error = error_in + error_out
        df = error**2 / (error_in**2 / (inside - 1) + error_out**2 / (outside - 1))
        _set(subtests[2 * e], gap**2 / error, 1.0, df, factor, 0.0)
        if variance_in > variance_out:
            _set(subtests[2 * e + 1], variance_in / variance_out, inside - 1, outside - 1, 2 * factor, 0.0)
        else:
            _set(subtests[2 * e + 1], variance_out / variance_in, outside - 1, inside - 1, 2 * factor, 0.0)


@step
def _robust(
    counts: Floats, total: float, residual: Floats, ranks: Floats, noise: float, subtests: Floats
) -> None:
    """Equal intercepts, slopes and variances. A stand-in has the first two, or them as one."""
    environments = len(counts)
    within = SCATTERS + environments
    separate_rss, separate_rank = 0.0, float(environments)
    for layer in range(within + 1, len(residual)):
        separate_rss += residual[layer]
        separate_rank += ranks[layer]
    within_rss, within_rank = residual[within], environments + ranks[within]

    if len(subtests) == 1:
        gain, added_rank = residual[POOLED] - separate_rss - noise, separate_rank - 1 - ranks[POOLED]
        _nested(subtests[0], gain, added_rank, max(separate_rss, noise), total - separate_rank, 1.0)
    else:
        weight = intercept_weight(counts, total)
        gain, added_rank = residual[POOLED] - within_rss - noise, within_rank - 1 - ranks[POOLED]
        _nested(subtests[0], gain, added_rank, max(within_rss, noise), total - within_rank, weight)
        gain, added_rank = within_rss - separate_rss - noise, separate_rank - within_rank
        _nested(subtests[1], gain, added_rank, max(separate_rss, noise), total - separate_rank, 1.0)
    used = 3.0  # a stand-in keeps the whole Bonferroni factor, as a margin
    if len(subtests) == 3:
        _bartlett(subtests[2], counts, residual, ranks, noise)
        used = subtests[0, FACTOR] + subtests[1, FACTOR] + subtests[2, FACTOR]
    for subtest in range(len(subtests)):
        subtests[subtest, FACTOR] *= used


@step
def _nested(subtest: Floats, gain: float, df1: float, rss: float, df2: float, weight: float) -> None:
    if df1 > 0 and df2 > 0:
        _set(subtest, max(gain, 0.0) * df2 / (df1 * rss), df1, df2, 1.0, weight)


@step
def _bartlett(subtest: Floats, counts: Floats, residual: Floats, ranks: Floats, noise: float) -> None:
    scatter = freedom = reciprocals = 0.0
    for e in range(len(counts)):
        own_freedom = counts[e] - 1 - ranks[SCATTERS + e]
        if own_freedom < 1e-6:
            return  # the fit passes through this environment's rows
        scatter += max(residual[SCATTERS + e], noise)
        freedom += own_freedom
        reciprocals += 1 / own_freedom
    statistic = 0.0
    for e in range(len(counts)):
        own_freedom = counts[e] - 1 - ranks[SCATTERS + e]
        ratio = max(
            max(residual[SCATTERS + e], noise) * freedom / (own_freedom * scatter), LEAST_VARIANCE_RATIO
        )
        statistic += own_freedom * (ratio - 1 - math.log(ratio))
    df = len(counts) - 1.0
    _set(subtest, statistic / (df + (reciprocals - 1 / freedom) / 3), df, math.inf, 1.0, 1.0)
