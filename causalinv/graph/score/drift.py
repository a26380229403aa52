"""How much mechanisms drift between the environments that do not change them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv.graph.score import mechanism as row
from causalinv.graph.score.scores import Drift, Scorer

# The first guess is generous, so that only plain changes are taken for changes.
FIRST_GUESS = Drift(1 / 300, 1 / 100, 1 / 100)
# More than this is change, not drift.
_MOST = 1 / 20


def estimate_drift(scorer: Scorer, parents: Mapping[int, list[int]]) -> Drift:
    """The drift at which the median variable's losses, given these parents, are what chance gives."""
    data = scorer.variables
    if len(data.rows) == 1:
        return Drift(0.0, 0.0, 0.0)
    is_linear = data.links[data.columns_of(parents)] == row.LINEAR
    starts = np.cumsum([0, *data.widths[list(parents)]])[:-1]
    # Less drift turns some differences into changes, which leaves less drift again.
    for _ in range(2):
        mechanisms = [fit for child, own in parents.items() for fit in scorer.fit(child, own)]
        fits = np.stack([mechanism.fits for mechanism in mechanisms], axis=1)
        slopes = np.array([len(mechanism.slopes) for mechanism in mechanisms])
        parts = [
            (fits[row.SLOPE_LOSS], fits[row.WEIGHT], slopes),
            (fits[row.LEVEL_LOSS], fits[row.LEVEL_WEIGHT], np.ones_like(slopes)),
            (fits[row.NOISE_LOSS], fits[row.NOISE_WEIGHT], is_linear),
        ]
        drifts = (
            _excess(*part, starts, data.rows / effect, drift)
            for part, effect, drift in zip(parts, data.design_effects, scorer.drift, strict=True)
        )
        scorer = replace(scorer, drift=Drift(*drifts))
        if not any(scorer.drift):
            break
    return scorer.drift._replace(level=_MOST) if data.own_intercepts else scorer.drift


def _excess(
    losses: Floats, weights: Floats, parameters: np.ndarray, starts: Ints, rows: Floats, drift: float
) -> float:
    """Twice a loss, counting all n rows, is about (1 + n·drift) times a χ² variable. Solve that for drift."""
    is_usual = weights > 0
    shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    freedoms = is_usual * (1 - shares) * parameters[:, None]
    # A category counts once, however many columns it has.
    by_column = np.array([2 * losses * is_usual @ (1 + rows * drift), freedoms.sum(axis=1), freedoms @ rows])
    by_variable = np.add.reduceat(by_column, starts, axis=1)
    statistics, freedom, reach = by_variable[:, by_variable[1] > 0.5]
    if len(freedom) * (len(rows) - 1) < 2:  # a lone difference is a change, and says nothing of the rest
        return 0.0
    ratios = statistics / (freedom * (1 - 2 / (9 * freedom)) ** 3)  # Wilson and Hilferty's median of χ²
    # Two standard errors of the median are allowed for, so that chance alone seldom passes for drift.
    margin = 2.5 * np.sqrt(2 / freedom.sum())
    return float(np.clip(np.median((ratios - 1 - margin) * freedom / reach), 0, _MOST))
