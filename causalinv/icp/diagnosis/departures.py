"""Which environment departs from a pooled fit, in what way, and by how much."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, chdtrc, fdtrc, stdtr

from causalinv._support.arrays import Floats
from causalinv.core.moments import Moments
from causalinv.core.precision import pooled_scales, sample_sizes
from causalinv.icp.diagnosis.residuals import Residuals
from causalinv.output.summary import format_cell

# A variance below this share of the residuals' is round-off.
_EXACT = 1e-12


class Departure(NamedTuple):
    """Of the environments that depart from a set's pooled fit in one way, the one that departs most.

    Attributes
    ----------
    set
        The variables.
    kind
        "mean", "slope" or "variance".
    environment
        Its label.
    size
        In the target's units. For the mean, the environment's mean residual. For slopes, the root mean
        square by which its own slopes change the predictions. For the variance, its residual standard
        deviation less that of all environments.
    column
        The predictor whose slope departs most surely, or None.
    own, pooled
        The environment's mean residual, slope or standard deviation, and the pooled one. A logistic or count
        model's slopes are on its own scale. Where the model has no slope, `pooled` is NaN and `own` is the
        residuals' slope.
    pvalue
        Multiplied by the number of comparisons. It describes; the search's test decides.
    departing
        How many environments depart in this way.
    """

    set: tuple[str, ...]
    kind: str
    environment: Hashable
    size: float
    column: str | None
    own: float
    pooled: float
    pvalue: float
    departing: int

    def detail(self) -> str:
        """The departure in a few words."""
        if self.kind == "mean":
            return "above the fit" if self.size > 0 else "below the fit"
        if np.isnan(self.pooled):
            return f"the residuals {'rise' if self.own > 0 else 'fall'} with {self.column}"
        what = "sd" if self.column is None else f"{self.column}:"
        return f"{what} {format_cell(self.own)}, pooled {format_cell(self.pooled)}"


class OwnFits(NamedTuple):
    """Each environment's own regression of the residuals on the set's columns."""

    counts: Floats
    slopes: Floats
    evidence: Floats
    explained: Floats
    rss: Floats
    ranks: Floats


def fit_each_environment(moments: Moments) -> OwnFits:
    """Regress the last column on the others. `evidence` is each slope's square over its variance factor."""
    counts, scales = sample_sizes(moments), pooled_scales(moments)[:-1]
    scatters = moments.covariances * counts[:, None, None]
    values, vectors = np.linalg.eigh(scatters[:, :-1, :-1] / np.outer(scales, scales))
    kept = values > 1e-10 * counts.sum()
    inverses = vectors / np.where(kept, values, np.inf)[:, None, :] @ vectors.transpose(0, 2, 1)
    crosses = scatters[:, :-1, -1] / scales
    slopes = np.einsum("eij,ej->ei", inverses, crosses)
    explained = np.maximum(np.sum(slopes * crosses, axis=1), 0.0)
    evidence = slopes**2 / np.maximum(np.diagonal(inverses, axis1=1, axis2=2), 1e-10 / counts.sum())
    rss = np.maximum(scatters[:, -1, -1] - explained, 0.0)
    return OwnFits(counts, slopes / scales, evidence, explained, rss, kept.sum(axis=1))


def find_departures(residuals: Residuals, alpha: float, kurtosis: float | None) -> list[Departure]:
    """The departures that are significant at `alpha`, largest first. Variances need a `kurtosis`."""
    moments = residuals.moments
    fits = fit_each_environment(moments)
    counts, freedom = fits.counts, fits.counts - 1 - fits.ranks
    overall = moments.pooled.covariances[0, -1, -1]
    if overall <= 0:
        return []
    shared = max(fits.rss.sum() / freedom.sum(), _EXACT * overall) if freedom.sum() else overall
    # One borrowed row keeps a tiny environment from seeming certain.
    variances = (fits.rss + shared) / (freedom + 1) * residuals.design_effect
    means, sds = moments.means[:, -1], np.sqrt(fits.rss / np.maximum(freedom, 1))
    ratios = fits.explained / np.maximum(fits.ranks, 1) / variances
    tests = {
        "mean": 2 * stdtr(freedom + 1, -np.abs(means) * np.sqrt(counts / variances)),
        "slope": np.where(fits.ranks > 0, fdtrc(np.maximum(fits.ranks, 1), freedom + 1, ratios), 1.0),
    }
    if kurtosis is not None and shared > _EXACT * overall:
        tests["variance"] = _variance_pvalues(sds**2 / shared, freedom / residuals.design_effect, kurtosis)
    sizes = {"mean": means, "slope": np.sqrt(fits.explained / counts), "variance": sds - np.sqrt(shared)}
    found = []
    for kind, pvalues in tests.items():
        pvalues = np.minimum(pvalues * len(tests) * len(counts), 1.0)
        e = int(np.argmax(np.where(pvalues <= alpha, np.abs(sizes[kind]), -1.0)))
        if pvalues[e] > alpha:
            continue
        column, own, pooled = None, means[e], 0.0
        if kind == "variance":
            own, pooled = sds[e], np.sqrt(shared)
        elif kind == "slope":
            j = int(np.argmax(fits.evidence[e]))
            pooled = np.nan if residuals.coef is None else residuals.coef[j]
            column, own = moments.columns[j], np.nan_to_num(pooled) + fits.slopes[e, j]
        where = residuals.variables, kind, moments.environments[e], float(sizes[kind][e]), column
        departing = int(np.sum(pvalues <= alpha))
        found.append(Departure(*where, float(own), float(pooled), float(pvalues[e]), departing))
    return sorted(found, key=lambda departure: -abs(departure.size))


def _variance_pvalues(ratios: Floats, freedom: Floats, kurtosis: float) -> Floats:
    """Two-sided, by a χ² law whose degrees of freedom shrink as the tails grow heavier."""
    effective = np.maximum(freedom, 1) * 2 / (max(kurtosis, 3.0) - 1)
    statistics = effective * np.maximum(ratios, 0.25)
    tails = np.minimum(chdtr(effective, statistics), chdtrc(effective, statistics))
    return np.where(freedom > 0, 2 * tails, 1.0)
