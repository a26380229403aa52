"""The compiled twins of the numerical core, which the per-set loops need for speed."""

import numpy as np
import pytest

from causalinv.core.hansen import hansen_j
from causalinv.core.least_squares import partial_out
from causalinv.icp.invariance.score_kernels import sweep
from causalinv.icp.invariance.scores import disagreement


def test_disagreement_is_hansens_j():
    rng = np.random.default_rng(0)
    slopes, spreads = (rows.mT @ rows for rows in rng.normal(size=(2, 3, 50, 4)))
    scores = 7 * rng.normal(size=(3, 4))
    statistic, freedom = disagreement(slopes, spreads, scores, 1, 150.0)[0]
    assert (statistic, freedom) == (pytest.approx(hansen_j(scores, slopes, spreads)), 8)


def test_sweep_leaves_what_partial_out_does():
    rows = np.random.default_rng(0).normal(size=(30, 5))
    rows[:, 2] = rows[:, 0] - rows[:, 1]
    scatter = rows.T @ rows
    rest, rank = partial_out(scatter, 3, 1e-9)
    assert sweep(scatter, 3, 1e-9, np.empty(3, bool)) == rank == 2
    assert scatter[3:, 3:] == pytest.approx(rest)
