"""How well a set of parents explains one column, in a compiled loop.

A column's *mechanism* is its regression on its parents: slopes, a level (the intercept) and a noise variance.
Most environments share the *usual* mechanism. Each other one has its own level, its own noise, both, or its
own slopes as well, and pays Schwarz's price for every number of its own. The score is the log-likelihood
less those prices, summed over the five states that each environment may be in.

Everything is measured against the environment's own regression. A *loss* is the log-likelihood that an
environment gives up by taking a part of the usual mechanism.
"""

import math

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import hot, pasted, step
from causalinv.core.glm import LINEAR, LOG, LOGISTIC

# The normal scores of a censored time or a grade: linear in the parents, with no noise that can change.
RANKED = -1
# A categorical child is scored in two steps: its columns' own regressions, and its contrasts' changes.
OWN_FITS_ONLY, CHANGES_ONLY = 3, 4
# Only the changes count, and the column is on its link's scale already.
WORKING = 5

# The rows of `sizes`, which has a column per environment. The first four count rows: all of them, and those
# that count as evidence about slopes, levels and noise. Then the prices of a slope, a level and a noise
# variance of its own, that of changing at all, and how much it is preferred as the usual one.
ROWS, FOR_SLOPES, FOR_LEVEL, FOR_NOISE, SLOPE_PRICE, LEVEL_PRICE, NOISE_PRICE, CHANGE_PRICE, PREFERENCE = (
    range(9)
)

# The rows of `fits`, which `fit_mechanism` fills for each environment.
(
    OWN_VARIANCE,  # of the residuals of its own regression
    VARIANCE,  # of its residuals under the usual slopes
    LOG_VARIANCE,
    LEVEL,  # the mean of those residuals
    WEIGHT,  # in the fit of the usual slopes; 0 if it has slopes of its own
    LEVEL_WEIGHT,  # in the fit of the usual level; 0 if it has a level of its own
    NOISE_WEIGHT,  # in the fit of the usual noise
    SLOPE_LOSS,
    LEVEL_LOSS,
    NOISE_LOSS,
    OWN_SLOPES,  # the probabilities of its states
    OWN_LEVEL,
    OWN_NOISE,
    CHANGED,
) = range(14)
FIT_ROWS = 14

# The usual mechanism is sought in this many of the largest environments.
_SOURCES = 12
# With fewer rows than about this, an environment says little about a discrete column.
SMALL_ENVIRONMENT = 30
_NEVER = 1e30

Workspace = tuple[Floats, Floats, Floats]


def workspace(size: int, environments: int) -> Workspace:
    """The arrays in which `fit_mechanism` works, for up to so many columns, the child's among them."""
    local, solved = np.zeros((2, size + 1, size, environments)), np.zeros((size + 2, size))
    return local, solved, np.zeros((FIT_ROWS, environments))


@pasted
def fit_mechanism(
    covariances: Floats,
    means: Floats,
    sizes: Floats,
    columns: Ints,
    count: int,
    link: int,
    is_known: Bools,
    work: Workspace,
) -> float:
    """Score ``columns[count]`` given the `count` columns before it, without the price of the usual slopes.

    `covariances` and `means` have the environments in their last axis, and `is_known` marks those that are
    known to change this mechanism. Afterwards ``solved[-1]`` in the workspace holds the usual slopes, and
    ``solved[:count]`` the Cholesky factor of their precision.
    """
    local, solved, fits = work
    moments, scratch = local[0], local[1]
    for i in range(count + 1):
        for e in range(sizes.shape[1]):
            moments[-1, i, e] = means[columns[i], e]
        for j in range(i + 1):
            for e in range(sizes.shape[1]):
                moments[i, j, e] = scratch[i, j, e] = covariances[columns[i], columns[j], e]
    score = _fit_each_alone(scratch, count, sizes, fits)
    if link == OWN_FITS_ONLY:
        return score
    if link in (LOGISTIC, LOG, CHANGES_ONLY):
        _move_to_link_scale(moments, count, sizes, link, fits)
    _share_slopes(count, sizes, is_known, work)
    _share_level_and_noise(count, sizes, link, is_known, work)
    _fit_usual_slopes(moments, count, solved, fits)
    return score * (link < CHANGES_ONLY) + _weigh_states(count, sizes, link, is_known, fits)


@step
def _fit_each_alone(scratch: Floats, count: int, sizes: Floats, fits: Floats) -> float:
    """Eliminate the parents in every environment, and return the log-likelihood of those regressions."""
    for k in range(count):
        for i in range(k + 1, count + 1):
            for e in range(sizes.shape[1]):
                scratch[-1, 0, e] = scratch[i, k, e] / scratch[k, k, e]
            for j in range(k + 1, i + 1):
                for e in range(sizes.shape[1]):
                    scratch[i, j, e] -= scratch[-1, 0, e] * scratch[j, k, e]
    score = 0.0
    for e in range(sizes.shape[1]):
        fits[OWN_VARIANCE, e] = max(scratch[count, count, e], 1e-14)
        score -= sizes[FOR_SLOPES, e] * math.log(fits[OWN_VARIANCE, e]) / 2
    return score


@step
def _move_to_link_scale(moments: Floats, count: int, sizes: Floats, link: int, fits: Floats) -> None:
    """Rescale the column in each environment, so that least squares estimates its log odds or its log mean.

    The first is linear discriminant analysis and the second Stein's lemma. Without this, any shift of a
    parent would seem to change the slopes of a 0/1 column or a count.
    """
    usual_mean = _weighted_mean(sizes[ROWS], moments[-1, count])
    for e in range(fits.shape[1]):
        # A small environment's mean is too noisy to set a scale, so the link is taken as straight there.
        trust = 1 / (1 + (SMALL_ENVIRONMENT / sizes[ROWS, e]) ** 2)
        mean = usual_mean + trust * (moments[-1, count, e] - usual_mean)
        own, total = fits[OWN_VARIANCE, e], moments[count, count, e]
        if link == LOG:
            scale = 1 / mean
            level = math.log(mean) - (total - own) * scale**2 / 2
        else:
            scale = 1 / own
            level = math.log(mean / (1 - mean)) + (mean - 0.5) * (total - own) / (own * total)
        for j in range(count):
            moments[count, j, e] *= scale
        moments[count, count, e], fits[OWN_VARIANCE, e] = total * scale**2, own * scale**2
        moments[-1, count, e] = level + (moments[-1, count, e] - mean) * scale


@step
def _own_slopes_price(count: int, sizes: Floats, e: int) -> float:
    """Schwarz's price, raised where there are so few rows that any slopes would fit them."""
    spare = sizes[ROWS, e] - count - 2
    if count == 0 or spare <= 0:
        return _NEVER
    return count * sizes[SLOPE_PRICE, e] * sizes[ROWS, e] / spare


@pasted
def _share_slopes(count: int, sizes: Floats, is_known: Bools, work: Workspace) -> None:
    """Fit one set of slopes, to the group of environments that makes the cheapest story."""
    first_cost = -math.inf
    # One precise environment can pull the slopes its way, and leave out most others. Then those are tried
    # alone, and if they do no better, the first group is grown again.
    for attempt in range(3):
        cost, sharing = _grow_group(count, sizes, is_known, work, attempt != 1)
        if (attempt == 0 and 2 * sharing > sizes.shape[1]) or cost < first_cost - 1e-9:
            break
        first_cost = cost


@step
def _grow_group(
    count: int, sizes: Floats, is_known: Bools, work: Workspace, from_all: bool
) -> tuple[float, int]:
    """From all environments or those now left out, drop the ones that gain most from their own slopes.

    Returns what all pay, and how many are left.
    """
    local, solved, fits = work
    moments, environments = local[0], sizes.shape[1]
    for e in range(environments):
        fits[LEVEL_WEIGHT, e] = 0.0
        spare = max(sizes[ROWS, e] - count, 1) / sizes[ROWS, e]
        weight = spare * sizes[FOR_SLOPES, e] / fits[OWN_VARIANCE, e]
        # A known intervention is judged against the usual slopes, but has no say in them.
        fits[WEIGHT, e] = weight * (1e-12 if is_known[e] else 1) * (from_all or fits[WEIGHT, e] == 0)
    for attempt in range(6):
        _fit_usual_slopes(moments, count, solved, fits)
        most, least, best, cost = 0.0, math.inf, 0, 0.0
        for e in range(environments):
            loss = sizes[FOR_SLOPES, e] * math.log(fits[VARIANCE, e] / fits[OWN_VARIANCE, e]) / 2
            price = _own_slopes_price(count, sizes, e) + (0.0 if is_known[e] else sizes[CHANGE_PRICE, e])
            cost += min(loss, price) - sizes[PREFERENCE, e] * (fits[WEIGHT, e] > 0)
            fits[SLOPE_LOSS, e] = gain = loss - price
            if fits[WEIGHT, e] > 0:
                most = max(most, gain)
                if gain + _NEVER * is_known[e] < least:
                    least, best = gain + _NEVER * is_known[e], e
        leaving = sharing = 0
        for e in range(environments):
            if attempt < 5 and fits[WEIGHT, e] > 0 and fits[SLOPE_LOSS, e] > most / 2 and e != best:
                fits[WEIGHT, e] = 0.0
                leaving += 1
            sharing += fits[WEIGHT, e] > 0
        if leaving == 0:
            break
    return cost + _NEVER * is_known[best], sharing


@hot
def _fit_usual_slopes(moments: Floats, count: int, solved: Floats, fits: Floats) -> None:
    """Weighted least squares within environments and between any that have a `LEVEL_WEIGHT`."""
    environments, centre, slopes = fits.shape[1], solved[-2], solved[-1]
    weight = 0.0
    for e in range(environments):
        weight += fits[LEVEL_WEIGHT, e]
    if weight > 0:
        for i in range(count + 1):
            total = 0.0
            for e in range(environments):
                total += fits[LEVEL_WEIGHT, e] * moments[-1, i, e]
            centre[i] = total / weight
    for i in range(count + 1):
        for j in range(min(i + 1, count)):
            total = 0.0
            for e in range(environments):
                total += fits[WEIGHT, e] * moments[i, j, e]
            if weight > 0:
                for e in range(environments):
                    gaps = (moments[-1, i, e] - centre[i]) * (moments[-1, j, e] - centre[j])
                    total += fits[LEVEL_WEIGHT, e] * gaps
            floor = 1e-14 * total
            for k in range(j):
                total -= solved[i, k] * solved[j, k]
            solved[i, j] = math.sqrt(max(total, floor)) if i == j else total / solved[j, j]
    for i in range(count - 1, -1, -1):
        total = solved[count, i]
        for k in range(i + 1, count):
            total -= solved[k, i] * slopes[k]
        slopes[i] = total / solved[i, i]
    for e in range(environments):
        variance, level = moments[count, count, e], moments[-1, count, e]
        for i in range(count):
            total = slopes[i] * moments[i, i, e] / 2 - moments[count, i, e]
            for j in range(i):
                total += slopes[j] * moments[i, j, e]
            variance += 2 * slopes[i] * total
            level -= slopes[i] * moments[-1, i, e]
        fits[VARIANCE, e], fits[LEVEL, e] = max(variance, fits[OWN_VARIANCE, e]), level


@step
def _share_level_and_noise(count: int, sizes: Floats, link: int, is_known: Bools, work: Workspace) -> None:
    """Find the environment that most others resemble, and set the weights of those that do."""
    local, solved, fits = work
    moments, scratch, environments = local[0], local[1], sizes.shape[1]
    for e in range(environments):
        fits[LOG_VARIANCE, e] = math.log(fits[VARIANCE, e]) if link == LINEAR else 0.0
        # The parents' means, whitened by the slopes' precision: an error in the slopes moves the levels too.
        for i in range(count):
            total = moments[-1, i, e]
            for k in range(i):
                total -= solved[i, k] * scratch[-1, k, e]
            scratch[-1, i, e] = total / solved[i, i]
    source, least, tried = 0, math.inf, 0
    for turn in range(environments + 1):
        # The last turn goes to the best again, to leave its weights in place.
        u = turn if turn < environments else source
        # A tiny environment would resemble any other.
        is_wanted = tried == 0 or (tried < _SOURCES and sizes[ROWS, u] >= min(20, sizes[ROWS, source] / 2))
        is_fit = fits[WEIGHT, u] > 0 and not is_known[u] and (is_wanted or sizes[PREFERENCE, u] > 0)
        if is_fit or turn == environments:
            tried += 1
            cost = _compare_with(u, scratch, count, sizes, is_known, fits) - sizes[PREFERENCE, u]
            if cost < least:
                source, least = u, cost
    usual = _weighted_mean(fits[NOISE_WEIGHT], fits[VARIANCE])
    for e in range(environments):
        variance = usual if link == LINEAR and fits[NOISE_WEIGHT, e] > 0 else fits[VARIANCE, e]
        fits[LEVEL_WEIGHT, e] /= variance
        if fits[WEIGHT, e] > 0:
            fits[WEIGHT, e] = sizes[FOR_SLOPES, e] / variance


@step
def _compare_with(u: int, scratch: Floats, count: int, sizes: Floats, is_known: Bools, fits: Floats) -> float:
    """What it costs to call environment u usual. Those that differ from it get a weight of 0."""
    cost = 0.0
    for e in range(sizes.shape[1]):
        fits[LEVEL_WEIGHT, e] = fits[NOISE_WEIGHT, e] = 0.0
        if fits[WEIGHT, e] == 0 or is_known[e]:
            continue
        spread = fits[VARIANCE, e] / sizes[FOR_LEVEL, e] + fits[VARIANCE, u] / sizes[FOR_LEVEL, u]
        for i in range(count):
            spread += (scratch[-1, i, e] - scratch[-1, i, u]) ** 2
        level = (fits[LEVEL, e] - fits[LEVEL, u]) ** 2 / spread / 2
        noise = (fits[LOG_VARIANCE, e] - fits[LOG_VARIANCE, u]) ** 2
        noise /= 4 / sizes[FOR_NOISE, e] + 4 / sizes[FOR_NOISE, u]
        parts = min(level, sizes[LEVEL_PRICE, e]) + min(noise, sizes[NOISE_PRICE, e])
        changed = sizes[CHANGE_PRICE, e] + parts
        is_usual = level + noise <= changed
        cost += min(level + noise, changed)
        if is_usual or level <= sizes[LEVEL_PRICE, e]:
            fits[LEVEL_WEIGHT, e] = sizes[FOR_LEVEL, e]
        if is_usual or noise <= sizes[NOISE_PRICE, e]:
            fits[NOISE_WEIGHT, e] = sizes[FOR_NOISE, e]
    return cost


@step
def _weighted_mean(weights: Floats, values: Floats) -> float:
    total, weight = 0.0, 0.0
    for e in range(len(weights)):
        total += weights[e] * values[e]
        weight += weights[e]
    return total / weight if weight > 0 else values[0]


@step
def _weigh_states(count: int, sizes: Floats, link: int, is_known: Bools, fits: Floats) -> float:
    """Sum each environment's likelihood over its states, relative to that of its own regression."""
    usual_level = _weighted_mean(fits[LEVEL_WEIGHT], fits[LEVEL])
    usual_variance = _weighted_mean(fits[NOISE_WEIGHT], fits[VARIANCE])
    score = 0.0
    for e in range(sizes.shape[1]):
        variance, noise_price = fits[VARIANCE, e], sizes[NOISE_PRICE, e]
        slope_loss = sizes[FOR_SLOPES, e] * math.log(variance / fits[OWN_VARIANCE, e]) / 2
        if link == LINEAR:
            ratio = variance / usual_variance
            noise_loss = sizes[FOR_NOISE, e] * (ratio - 1 - math.log(ratio)) / 2
            variance = usual_variance if fits[NOISE_WEIGHT, e] > 0 else variance
        else:  # the mean fixes the noise, so there is none to change
            noise_loss, noise_price = 0.0, _NEVER
        level_loss = sizes[FOR_LEVEL, e] * (fits[LEVEL, e] - usual_level) ** 2 / variance / 2
        fits[SLOPE_LOSS, e], fits[LEVEL_LOSS, e], fits[NOISE_LOSS, e] = slope_loss, level_loss, noise_loss

        # The costs of the five states.
        usual = _NEVER if is_known[e] else slope_loss + level_loss + noise_loss
        change = 0.0 if is_known[e] else sizes[CHANGE_PRICE, e]
        level = change + slope_loss + sizes[LEVEL_PRICE, e] + noise_loss
        noise = change + slope_loss + level_loss + noise_price
        both = change + slope_loss + sizes[LEVEL_PRICE, e] + noise_price
        slopes = change + _own_slopes_price(count, sizes, e) + sizes[LEVEL_PRICE, e]
        slopes += noise_price if link == LINEAR else 0.0

        least = min(usual, level, noise, both, slopes)
        usual, level, noise = _chance(usual - least), _chance(level - least), _chance(noise - least)
        both, slopes = _chance(both - least), _chance(slopes - least)
        total = usual + level + noise + both + slopes
        fits[OWN_SLOPES, e], fits[CHANGED, e] = slopes / total, 1 - usual / total
        fits[OWN_LEVEL, e], fits[OWN_NOISE, e] = (level + both) / total, (noise + both) / total
        score += math.log(total) - least
    return score


@step
def _chance(cost: float) -> float:
    return math.exp(-cost) if cost < 30 else 0.0
