"""Anchor regression, in closed form for every γ from 0 to ∞."""

import math

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.parameters import check_number
from causalinv.core.moments import Moments
from causalinv.core.precision import RANK_TOLERANCE
from causalinv.core.whitening import whitening_basis
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import SquaredRisks


def solve_anchor(risks: SquaredRisks, gamma: float = 5.0, *, anchored: Moments | None = None) -> LinearFit:
    """Minimise the residual's variance, counting the part that the anchors explain γ times.

    The environments are anchors. So are the columns that `anchored` has in front of the table's.
    """
    gamma = check_number("gamma", gamma, allow_infinity=True)
    explained = (risks.means.T * risks.shares) @ risks.means
    if anchored is not None:
        explained += _explained_within_environments(risks, anchored)

    # The design is white, so along these axes both parts of its covariance are diagonal.
    shares, axes = np.linalg.eigh(explained[:-1, :-1])
    total, between = risks.minimise()[1:] @ axes, explained[-1, :-1] @ axes
    # Where only one part is left, γ cancels.
    is_mixed = (shares > RANK_TOLERANCE) & (shares < 1 - RANK_TOLERANCE)
    inside, outside = (0.0, 1.0) if math.isinf(gamma) else (1 / (1 + gamma), gamma / (1 + gamma))
    crosses = inside * (total - between) + outside * between
    slopes = np.divide(crosses, inside * (1 - shares) + outside * shares, out=total.copy(), where=is_mixed)

    notes = []
    if math.isinf(gamma) and (moved := np.sum(shares > RANK_TOLERANCE)) < len(shares):
        notes.append(
            f"The anchors move only {moved} of the predictors' {len(shares)} directions, so they do not "
            "identify the causal coefficients. The other directions are fitted by least squares."
        )
    return risks.fit(f"Anchor regression (γ = {gamma:g})", np.append(0, axes @ slopes), notes=notes)


def _explained_within_environments(risks: SquaredRisks, anchored: Moments) -> Floats:
    """The covariance of (z, y) that numeric anchors explain, beyond what the environments do."""
    count = len(anchored.columns) - len(risks.transform)
    within = anchored.scatters.sum(axis=0) / anchored.counts.sum()
    loadings = whitening_basis(within[:count, :count]).T @ within[:count, count:] @ risks.transform
    return loadings.T @ loadings
