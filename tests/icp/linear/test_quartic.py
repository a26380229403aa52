from dataclasses import replace

import numpy as np
import pytest

from causalinv.data import as_table
from causalinv.icp.linear.elimination import NORM
from causalinv.icp.linear.kernels import MaskRange
from causalinv.icp.linear.quartic import coefficients, fourth_power_range
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.exhaustive import SubsetCube


@pytest.mark.parametrize("smallest_spread", [1, 1e-2, 1e-4])
@pytest.mark.parametrize("noise", [1, 1e-3])
def test_the_polynomial_gives_the_rows_fourth_powers_well_within_its_allowance(smallest_spread, noise):
    rng, width = np.random.default_rng(0), 16
    mixing = (
        np.geomspace(1, smallest_spread, width)[:, None] * np.linalg.qr(rng.normal(size=(width, width)))[0]
    )
    X = rng.standard_t(5, (600, width)) @ mixing
    y = X[:, -3:].sum(axis=1) + noise * rng.standard_t(4, 600)
    test = LinearSums(as_table(X, y, np.arange(600) % 2), is_robust=True)
    assert test.fourth_powers.tabulate_for(1 << width)
    cube = SubsetCube.over(test, [[column] for column in range(width)])
    cube = replace(cube, quartic=coefficients(test.fourth_powers.products(cube.columns - 1), width + 1))
    standardised = np.column_stack([y - y.mean(), X - X.mean(axis=0)]) / test.scales

    for first in rng.integers(0, 1 << width, 10) & ~63:
        space, quartic = cube.prepare(MaskRange(cube.starts, int(first), walked=0), lanes=64)
        exact = ((standardised @ space.vectors[space.vector_start[1], : width + 1]) ** 4).sum(axis=0)
        for lane, norm in enumerate(space.forms[space.form_start[1], NORM]):
            low, high = fourth_power_range(quartic, 1, lane, norm)
            assert abs(exact[lane] - (low + high) / 2) < 0.1 * (high - low)
