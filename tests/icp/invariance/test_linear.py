import numpy as np
import pytest

import causalinv as ci
from causalinv.data import as_table
from causalinv.icp.invariance.linear import LinearTest
from tests.icp import direct

NOISES = {
    "gaussian": lambda rng, n: rng.normal(size=n),
    "t3": lambda rng, n: rng.standard_t(3, n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
}


def awkward_data(seed):
    """Unequal environments, and columns that are constant in one, constant in each, repeated and constant."""
    rng = np.random.default_rng(seed)
    e = np.repeat([0, 1, 2], [40, 9, 25])
    a, b = rng.normal(size=(2, len(e)))
    X = np.column_stack([a + e, np.where(e == 1, 2.0, b), e**2, 3 * (a + e) + 1, np.ones(len(e))])
    return X, X[:, 0] + rng.standard_t(4, len(e)), e


@pytest.mark.parametrize("name", ["classic", "robust"])
def test_rank_deficient_sets_follow_the_definition(name):
    X, y, e = awkward_data(0)
    sets = direct.all_subsets(X.shape[1])
    found = [fit.pvalue for fit in LinearTest(as_table(X, y, e), name).many(sets)]
    assert found == pytest.approx([getattr(direct, name)(X[:, s], y, e) for s in sets], abs=1e-9)


def test_only_coefficients_in_a_dependence_are_undetermined():
    fit = LinearTest(as_table(*awkward_data(1)), "classic")([0, 1, 3, 4])
    assert np.isinf(fit.stderr).tolist() == [True, False, True, True]


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1.0), (0.0, 1e-9), (0.0, 1e9)])
def test_units_do_not_matter(offset, scale):
    X, y, e = awkward_data(2)
    expected = ci.invariance_pvalue(X[:, :2], y, e)
    moved = ci.invariance_pvalue(offset + scale * X[:, :2], offset + scale * y, e)
    assert moved == pytest.approx(expected, rel=1e-4)
    assert 0.01 < expected < 1


@pytest.mark.parametrize("environments", [2, 3, 10])
@pytest.mark.parametrize("noise", NOISES)
def test_the_default_test_holds_its_level(noise, environments):
    rng, runs = np.random.default_rng(7), 500
    e = np.repeat(np.arange(environments), 100)
    rejections = 0
    for _ in range(runs):
        X = rng.normal(size=(len(e), 2)) * (1 + e[:, None] % 3) + e[:, None]
        rejections += ci.invariance_pvalue(X, X @ [1, -0.5] + NOISES[noise](rng, len(e)), e) <= 0.05
    assert rejections / runs <= 0.065


def test_the_default_test_sees_a_slope_that_flips_where_classic_does_not():
    rng = np.random.default_rng(0)
    e, x = np.repeat([0, 1], 300), rng.normal(size=600)
    y = np.where(e, x, -x) + rng.normal(size=600)
    assert ci.invariance_pvalue(x[:, None], y, e) < 1e-12
    assert ci.invariance_pvalue(x[:, None], y, e, test="classic") > 0.05
