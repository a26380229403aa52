"""One variable's equation in the data's own units, given its parents and the environments that change it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv.core.glm import coefficients
from causalinv.core.least_squares import least_squares
from causalinv.core.ranks.target import rank_model
from causalinv.core.table import Rows
from causalinv.core.units import Units
from causalinv.graph.score import mechanism as row
from causalinv.graph.score.contrasts import commonest
from causalinv.graph.score.glm import RIDGE
from causalinv.graph.score.scores import Mechanism
from causalinv.graph.score.variables import Variables


class Equation(NamedTuple):
    """A child's s slopes for each of its c columns, in K environments.

    They are on its link's scale: the value itself, the log odds against its first level, or the log mean.

    Attributes
    ----------
    usual, errors
        The usual slopes and their standard errors, shape (s, c).
    slopes, levels, sds
        By environment, with shapes (K, s, c), (K, c) and (K,). A discrete child has no sd.
    is_changed
        By environment, whether its equation is not the usual one.
    """

    usual: Floats
    errors: Floats
    slopes: Floats
    levels: Floats
    sds: Floats
    is_changed: Bools


class _States(NamedTuple):
    """By environment, what it has of its own."""

    slopes: Bools
    level: Bools
    noise: Bools


def fit_equation(
    data: Variables,
    child: int,
    parents: Sequence[int],
    mechanisms: list[Mechanism],
    rows: Rows | None,
    units: Units | None,
) -> Equation:
    """Refit `mechanisms`, which were made for scoring, as an equation to report and to simulate from."""
    inputs, outputs = data.columns_of(parents), data.columns_of([child])
    chances = np.max([mechanism.fits for mechanism in mechanisms], axis=0)
    is_changed = chances[row.CHANGED] > 0.5
    has_slopes = chances[row.OWN_SLOPES] > 0.5
    has_level, has_noise = (
        is_changed & (has_slopes | (chances[k] > 0.5)) for k in (row.OWN_LEVEL, row.OWN_NOISE)
    )
    # An intervention may be known and yet show in no part alone.
    is_vague = is_changed & ~has_level & ~has_noise
    own = _States(has_slopes & ~has_slopes.all(), has_level | is_vague, has_noise | is_vague)
    link, sds = data.links[outputs[0]], np.full(len(data.rows), np.nan)
    if rows is not None:
        usual, errors, slopes, levels = _from_rows(rows, inputs, outputs, link, own, units)
    else:
        parts = zip(*(_from_moments(data, fit, link, own) for fit in mechanisms), strict=True)
        usual, errors, slopes, levels = (np.stack(part, axis=-1) for part in parts)
        if len(outputs) > 1:
            # The contrasts are with the commonest class, and the equation's with the first.
            base = commonest(data.means[outputs], data.rows)
            usual, slopes, levels = (_against_first(part, base) for part in (usual, slopes, levels))
    if link == row.LINEAR:
        sds = _noise(data, mechanisms[0], own)
    scales, centres = data.scales[inputs, None], data.centres[inputs]
    unit, origin = (data.scales[outputs], data.centres[outputs]) if link == row.LINEAR else (np.ones(1), 0.0)
    slopes = slopes * unit / scales
    levels = origin + levels * unit - centres @ slopes
    return Equation(usual * unit / scales, errors * unit / scales, slopes, levels, sds * unit[0], is_changed)


def _shared(values: Floats, is_own: Bools, weights: Floats) -> Floats:
    """Each environment's own value where it has one, and elsewhere the average of the others."""
    if is_own.all():
        return values
    shared = values.copy()
    shared[~is_own] = np.average(values[~is_own], axis=0, weights=weights[~is_own])
    return shared


def _from_moments(data: Variables, fit: Mechanism, link: int, own: _States) -> tuple[Floats, ...]:
    """As it was scored. For a discrete child that is approximate: it takes the parents as Gaussian."""
    count = len(fit.slopes)
    lower = fit.moments[:count, :count].transpose(2, 0, 1)
    slopes, levels = np.tile(fit.slopes, (len(data.rows), 1)), fit.fits[row.LEVEL]
    if own.slopes.any():
        grams = lower + np.tril(lower, -1).mT
        slopes[own.slopes] = least_squares(grams[own.slopes], fit.moments[count, :count].T[own.slopes])
        levels = levels + np.sum((fit.slopes - slopes) * fit.moments[-1, :count].T, axis=1)
    counted = data.rows[~own.slopes].sum()
    variances = np.square(np.linalg.inv(fit.factor)).sum(axis=0) * counted / max(counted - count, 1)
    # Log odds divide by the variance within classes, which has an error of its own.
    errors = np.sqrt(variances + (link == row.LOGISTIC) * 2 * fit.slopes**2 / counted)
    return fit.slopes, errors, slopes, _shared(levels, own.level, data.rows)


def _against_first(contrasts: Floats, base: int) -> Floats:
    by_class = np.insert(contrasts, base, 0, axis=-1)
    return by_class[..., 1:] - by_class[..., :1]


def _noise(data: Variables, fit: Mechanism, own: _States) -> Floats:
    variances = np.where(own.slopes, fit.fits[row.OWN_VARIANCE], fit.fits[row.VARIANCE])
    # Take out what every environment borrowed, so that a variable held fixed has no noise.
    pooled = np.average(variances, weights=data.rows)
    unmixed = np.maximum(variances - data.borrowed * pooled, 0) / np.maximum(1 - data.borrowed, 1e-9)
    return np.sqrt(_shared(np.where(data.rows > 1, unmixed, pooled), own.noise, data.rows))


def _from_rows(
    rows: Rows, inputs: list[int], outputs: list[int], link: int, own: _States, units: Units | None
) -> tuple[Floats, ...]:
    """By maximum likelihood, with an intercept for each environment that has a level of its own."""
    features, targets, count = rows.values[:, inputs], rows.values[:, outputs], len(inputs)
    groups = np.cumsum(own.level) * own.level
    is_sharing = ~own.slopes[rows.codes]
    if link == row.RANKED:  # it has no equation to simulate from, so the usual slopes are all that is needed
        model = rank_model(rows, groups[rows.codes].astype(np.int64), is_sharing)
        fit = model.fit(features.T)
        usual, errors = (
            fit.parameters[:count, None],
            model.errors(features.T, fit, units, is_sharing)[:, None],
        )
        return usual, errors, np.tile(usual, (len(groups), 1, 1)), np.zeros((len(groups), 1))
    design = np.hstack([features, groups[rows.codes, None] == np.arange(groups.max() + 1)])
    usual, errors = coefficients(
        design, targets, link, rows, is_sharing, units, RIDGE * (link != row.LINEAR) + 1e-9
    )
    slopes, levels = np.tile(usual[:count], (len(groups), 1, 1)), usual[count:][groups]
    for e in np.flatnonzero(own.slopes):
        here = rows.codes == e
        alone = coefficients(np.column_stack([features, here]), targets, link, rows, here, None, RIDGE)[0]
        slopes[e], levels[e] = alone[:-1], alone[-1]
    return usual[:count], errors[:count], slopes, levels
