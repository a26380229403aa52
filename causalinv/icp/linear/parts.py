"""The statistics of `robust` and `classic`, read off one slot of a Workspace.

Each test is several F tests, its *parts*. A set's p-value is the least of their tails, times a Bonferroni
factor. Under `robust`, a part's statistic also depends on γ, half the residuals' excess kurtosis.
"""

import math

from causalinv._support.arrays import Floats
from causalinv._support.compiling import step
from causalinv.icp.linear.elimination import NORM, POOLED, SCATTERS, Workspace, negligible
from causalinv.icp.linear.tails import f_tail, tail_bracket

# The entries of a part. An unused one has a factor of 0.
STATISTIC, DF1, DF2, FACTOR, KURTOSIS_WEIGHT = range(5)
PART_SIZE = 5

# Variance ratios are floored here, or discrete noise would be rejected too often.
LEAST_VARIANCE_RATIO = 0.25
_ROUND_OFF = 4e-16


@step
def fill_parts(work: Workspace, slot: int, lane: int, parts: Floats) -> None:
    """Fill `parts` for one set."""
    residual = work.forms[work.form_start[slot], :, lane]
    for part in range(len(parts)):
        parts[part, FACTOR] = 0
    if residual[POOLED] <= negligible(work.total, residual[NORM]):
        return  # an exact fit is the same in every environment
    noise = _ROUND_OFF * work.total * residual[NORM]
    if len(residual) == SCATTERS + len(work.counts):
        _classic(
            work.counts, work.total, residual, work.vectors[work.vector_start[slot], :, lane], noise, parts
        )
    else:
        _robust(work.counts, work.total, residual, work.tallies[slot, :, lane], noise, parts)


@step
def excess(kurtosis: float) -> float:
    """γ for residuals of this kurtosis."""
    return max(kurtosis - 3, 0.0) / 2


@step
def pvalue_range(parts: Floats, least_gamma: float, most_gamma: float) -> tuple[float, float]:
    """The least and the greatest p-value that a set can have while its γ is in this range."""
    low = high = 1.0
    for part in parts:
        if part[FACTOR]:
            first, last = _adjusted(part, least_gamma), _adjusted(part, most_gamma)
            tail = f_tail(max(first, last), part[DF1], part[DF2])
            low = min(low, part[FACTOR] * tail)
            if first != last:
                tail = f_tail(min(first, last), part[DF1], part[DF2])
            high = min(high, part[FACTOR] * tail)
    return low, high


@step
def rough_pvalue_range(
    parts: Floats, least_gamma: float, most_gamma: float, memo: Floats, floor: float
) -> tuple[float, float]:
    """A slightly wider `pvalue_range` from table lookups. It stops once the p-value is at most `floor`."""
    low = high = 1.0
    for part in parts:
        if part[FACTOR]:
            first, last = _adjusted(part, least_gamma), _adjusted(part, most_gamma)
            below, above = tail_bracket(memo, min(first, last), max(first, last), part[DF1], part[DF2])
            low, high = min(low, part[FACTOR] * below), min(high, part[FACTOR] * above)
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
def _adjusted(part: Floats, gamma: float) -> float:
    widening = gamma * part[KURTOSIS_WEIGHT]
    if widening == 0:
        return part[STATISTIC]
    if part[DF2] == math.inf:
        return part[STATISTIC] / (1 + widening)
    return 1 + (part[STATISTIC] - 1) / math.sqrt(1 + widening)


@step
def _set(part: Floats, statistic: float, df1: float, df2: float, factor: float, weight: float) -> None:
    part[STATISTIC], part[DF1], part[DF2], part[FACTOR], part[KURTOSIS_WEIGHT] = (
        statistic,
        df1,
        df2,
        factor,
        weight,
    )


@step
def _classic(
    counts: Floats, total: float, residual: Floats, vector: Floats, noise: float, parts: Floats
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
        _set(parts[2 * e], gap**2 / error, 1.0, df, factor, 0.0)
        if variance_in > variance_out:
            _set(parts[2 * e + 1], variance_in / variance_out, inside - 1, outside - 1, 2 * factor, 0.0)
        else:
            _set(parts[2 * e + 1], variance_out / variance_in, outside - 1, inside - 1, 2 * factor, 0.0)


@step
def _robust(
    counts: Floats, total: float, residual: Floats, tallies: Floats, noise: float, parts: Floats
) -> None:
    """Equal intercepts, equal slopes and equal variances."""
    environments = len(counts)
    within = SCATTERS + environments
    separate_rss, separate_rank = 0.0, float(environments)
    for layer in range(within + 1, len(residual)):
        separate_rss += residual[layer]
        separate_rank += tallies[layer]
    within_rss, within_rank = residual[within], environments + tallies[within]

    weight = intercept_weight(counts, total)
    gain, added_rank = residual[POOLED] - within_rss - noise, within_rank - 1 - tallies[POOLED]
    _nested(parts[0], gain, added_rank, max(within_rss, noise), total - within_rank, weight)
    gain, added_rank = within_rss - separate_rss - noise, separate_rank - within_rank
    _nested(parts[1], gain, added_rank, max(separate_rss, noise), total - separate_rank, 1.0)
    _bartlett(parts[2], counts, residual, tallies, noise)

    used = parts[0, FACTOR] + parts[1, FACTOR] + parts[2, FACTOR]
    for part in range(3):
        parts[part, FACTOR] *= used


@step
def _nested(part: Floats, gain: float, df1: float, rss: float, df2: float, weight: float) -> None:
    if df1 > 0 and df2 > 0:
        _set(part, max(gain, 0.0) * df2 / (df1 * rss), df1, df2, 1.0, weight)


@step
def _bartlett(part: Floats, counts: Floats, residual: Floats, tallies: Floats, noise: float) -> None:
    scatter = freedom = reciprocals = 0.0
    for e in range(len(counts)):
        own_freedom = counts[e] - 1 - tallies[SCATTERS + e]
        if own_freedom < 1e-6:
            return  # the fit passes through this environment's rows
        scatter += max(residual[SCATTERS + e], noise)
        freedom += own_freedom
        reciprocals += 1 / own_freedom
    statistic = 0.0
    for e in range(len(counts)):
        own_freedom = counts[e] - 1 - tallies[SCATTERS + e]
        ratio = max(
            max(residual[SCATTERS + e], noise) * freedom / (own_freedom * scatter), LEAST_VARIANCE_RATIO
        )
        statistic += own_freedom * (ratio - 1 - math.log(ratio))
    df = len(counts) - 1.0
    _set(part, statistic / (df + (reciprocals - 1 / freedom) / 3), df, math.inf, 1.0, 1.0)
