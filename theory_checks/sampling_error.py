"""How far a sample's gradients ∇R_e(v) may lie from the population's, and the test that follows.

Each gradient is a mean over rows, so it is nearly normal. The test is that of Anderson and Rubin (1949), in
the form of Stock and Wright (2000): it needs no estimate of v, so it keeps its level where v is barely
identified, as at a double root.
"""

import numpy as np
from scipy.special import chdtrc, expit

from causalinv._support.arrays import Floats
from causalinv.core.hansen import GROWING_NOISE, hansen_j
from causalinv.core.logistic import LogisticRisks
from causalinv.core.precision import RANK_TOLERANCE
from causalinv.core.risks import QuadraticRisks, Risks
from causalinv.core.table import Rows, Table

__all__ = ["CentredRisks", "LogisticRisks", "QuadraticRisks"]


class CentredRisks(QuadraticRisks):
    """A table's squared risks, with every column centred at its pooled mean in place of an intercept."""

    def __init__(self, table: Table) -> None:
        moments = table.moments
        self.table, self.centre = table, moments.pooled.means[0]
        offsets = moments.means - self.centre
        products = moments.covariances + offsets[:, :, None] * offsets[:, None, :]
        blocks = products[:, :-1, :-1], products[:, :-1, -1], products[:, -1, -1]
        super().__init__(*blocks, moments.columns[:-1], moments.environments)
        self.counts = None if moments.is_population else moments.counts


def row_counts(risks: Risks) -> Floats:
    """The independent rows that each environment of a sample is worth."""
    assert risks.counts is not None
    return risks.counts / risks.design_effect


def dispersions(risks: Risks, values: Floats) -> Floats:
    """The φ_e in Cov ∇R_e = φ_e·∇²R_e/n_e, which holds if the errors are as the loss supposes."""
    if isinstance(risks, QuadraticRisks):
        return 2 * np.maximum(values, RANK_TOLERANCE * (risks.target_moments.mean() or 1))
    return np.ones_like(values)


def allowance(risks: Risks) -> float:
    """The factor by which a variance may exceed the supposed one, where there are no rows to show it.

    By Cauchy and Schwarz's inequality, the kurtoses of the prediction and of its error bound that factor.
    This is the kurtosis of noise that grows with a Gaussian feature, so it covers any tails up to those.
    """
    has_rows = isinstance(risks, LogisticRisks) or (isinstance(risks, CentredRisks) and risks.table.has_rows)
    return 1.0 if has_rows else GROWING_NOISE**2


def gradient_covariances(risks: Risks, v: Floats) -> Floats:
    """The covariance of each environment's ∇R_e(v), shape (m, d, d): from the rows, or else a bound."""
    counts = row_counts(risks)[:, None, None]
    supposed = dispersions(risks, risks.values(v))[:, None, None] * risks.hessians(v)
    if isinstance(risks, LogisticRisks):
        scores = (x * (expit(x @ v) - classes[1])[:, None] for x, classes, _ in risks.parts)
        shown = np.array([part.T @ part / len(part) for part in scores])
        # A good classifier's variance comes from rare mistakes, and a small sample may have none of them.
        is_short = shown @ v @ v < supposed @ v @ v
        return np.where(is_short[:, None, None], supposed, shown) / counts
    if not isinstance(risks, CentredRisks) or not risks.table.has_rows:
        return allowance(risks) * supposed / counts
    centre, count = risks.centre, len(counts)

    def summarise(rows: Rows) -> Floats:
        centred = rows.values - centre
        scores = 2 * centred[:, :-1] * (centred @ np.append(v, -1))[:, None]
        return np.array([part.T @ part for part in (scores[rows.codes == e] for e in range(count))])

    # The second term keeps a perfect fit's round-off from counting as evidence.
    floor = 2 * RANK_TOLERANCE * risks.target_moments.mean() * risks.hessians(v)
    return (risks.table.sum_over_rows(summarise) / risks.table.moments.counts[:, None, None] + floor) / counts


def orthogonality_pvalue(
    risks: Risks, v: Floats, phi: Floats, covariances: Floats, *, is_fitted: bool = False
) -> float:
    """The p-value of Φ∇R_e(v) = 0 in every environment. `is_fitted` says that v was fitted on top of Φ."""
    if not len(phi):
        return 1.0
    spreads = phi @ covariances @ phi.T
    sds = np.sqrt(np.maximum(np.diagonal(spreads, axis1=1, axis2=2), 0))
    # A feature that is zero throughout an environment poses no condition there.
    scales = np.divide(1, sds, out=np.zeros_like(sds), where=sds > RANK_TOLERANCE * sds.max(axis=0))
    spreads = spreads * scales[:, :, None] * scales[:, None, :]
    slopes = (phi @ risks.hessians(v) @ phi.T * scales[:, :, None])[:, :, : len(phi) * is_fitted]
    statistic = hansen_j(risks.gradients(v) @ phi.T * scales, slopes, spreads)
    freedom = np.linalg.matrix_rank(spreads, rtol=RANK_TOLERANCE, hermitian=True).sum() - slopes.shape[2]
    return float(chdtrc(freedom, statistic)) if freedom > 0 else 1.0
