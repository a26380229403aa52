import numpy as np
import pytest

from causalinv.icp.search.exhaustive import bits_of
from causalinv.icp.search.pruned.fit_region import FitRegion
from causalinv.icp.search.pruned.slope_cuts import SlopeCuts


def test_a_cut_is_below_every_sets_gain_and_meets_the_one_it_was_made_for():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3, 60, 6)) @ (np.eye(6) + 0.4 * rng.normal(size=(3, 6, 6)))
    scatters = rows.mT @ rows
    region = FitRegion(scatters.sum(axis=0), 1, 180.0)
    cuts, residuals, gains = SlopeCuts(region, scatters, np.arange(5) > 0), [], []
    for free in bits_of(np.arange(16), 4):
        columns, weights = [0, *(1 + np.flatnonzero(free))], np.eye(6)[-1]
        pooled = rows.reshape(-1, 6)
        weights[columns] = -np.linalg.lstsq(pooled[:, columns], pooled[:, -1])[0]
        separate = sum(np.linalg.lstsq(own[:, columns], own[:, -1])[1][0] for own in rows)
        gains.append(weights @ region.scatter @ weights - separate)
        residuals.append(weights @ region.scatter @ region.frame)
    for residual, gain in zip(residuals, gains, strict=True):
        cut = cuts.gain(cuts.best_stretches(np.outer(residual, residual) + 1e-12 * np.eye(5)))
        assert residual @ cut @ residual == pytest.approx(gain, rel=1e-4)
        assert (np.vecdot(residuals @ cut, residuals) <= np.array(gains) + 1e-6).all()
