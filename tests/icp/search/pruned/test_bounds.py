"""Each bound against every set of a branch, tested one by one."""

import numpy as np
import pytest
from scipy.stats import kurtosis

from benchmarks.problems import sparse_problem
from causalinv.data import as_table
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.budget import Budget
from causalinv.icp.search.exhaustive import bits_of
from causalinv.icp.search.pruned.bounds import Bounds
from causalinv.icp.search.pruned.branch import Branch
from causalinv.icp.search.pruned.spectrum import Spectrum
from tests.icp.search.tables import varied_table


def bounds_of_a_long_search(test):
    budget = Budget()
    budget.add("bounds", 1e9)
    return Bounds(test, budget)


def judge(bounds, forced, free, level):
    columns = np.arange(len(bounds.sums.units))
    branch = Branch(columns, np.isin(columns, forced), np.isin(columns, free), bounds.sums.most_gamma)
    return bounds.judge(branch, level)


def random_branches(test, rng, count):
    width = len(test.scales) - 1
    for _ in range(count):
        forced, free, _ = np.split(rng.permutation(width), np.sort(rng.integers(0, width + 1, 2)))
        members = np.zeros((1 << len(free), width), dtype=bool)
        members[:, forced], members[:, free] = True, bits_of(np.arange(len(members)), len(free))
        yield forced, free, test.fit_sets(members)


@pytest.mark.parametrize("name", ["robust", "classic"])
def test_a_branch_is_never_rejected_at_the_level_of_its_best_set(name):
    rng, clear, rejected = np.random.default_rng(0), 0, 0
    for seed in range(14):
        test = LinearSums(varied_table(seed), is_robust=name == "robust")
        bounds = bounds_of_a_long_search(test)
        for forced, free, fits in random_branches(test, rng, 25):
            best = fits.pvalues.max()
            if 1e-100 < best < 0.5:
                assert judge(bounds, forced, free, 0.999 * best) is not None
            if best < 1e-12:
                clear += 1
                rejected += judge(bounds, forced, free, 0.05) is None
    assert rejected > 0.8 * clear > 50


def test_indicators_prove_what_the_largest_sets_allowance_hides_and_no_more(monkeypatch):
    """One column's slope differs a little between environments, and the 13 free ones are mostly noise."""
    sets, proved = np.column_stack([np.ones(1 << 13, bool), bits_of(np.arange(1 << 13), 13)]), np.zeros(2)
    for seed in range(12):
        rng, e = np.random.default_rng(seed), np.arange(6000) % 3
        X = rng.normal(size=(6000, 14)) @ (np.eye(14) + 0.15 * rng.normal(size=(14, 14)))
        y = X[:, 0] * (1 + 0.17 * (e == 1)) + rng.uniform(-2, 2, 6000)
        test = LinearSums(as_table(X, y, e), is_robust=True)
        bounds, best = bounds_of_a_long_search(test), test.fit_sets(sets).pvalues.max()
        assert judge(bounds, [0], range(1, 14), 0.999 * best) is not None
        proved[0] += judge(bounds, [0], range(1, 14), 5 * best) is None
        monkeypatch.setattr(bounds, "_is_worth_counting", lambda *_: False)
        proved[1] += judge(bounds, [0], range(1, 14), 5 * best) is None
    assert proved[0] >= 9 > 3 >= proved[1]


def test_the_bound_on_gamma_holds_for_every_accepted_set():
    rng, slacks = np.random.default_rng(1), []
    for seed in (1, 3, 4, 5, 8, 9, 11, 13):
        test = LinearSums(varied_table(seed), is_robust=True)
        bounds, values = bounds_of_a_long_search(test), test.table.rows().values
        for forced, free, fits in random_branches(test, rng, 20):
            coef = fits.coef[fits.pvalues > 1e-6][:50]
            if len(coef):
                gamma = max(kurtosis(values[:, -1] - coef @ values[:, :-1].T, axis=1).max() / 2, 0)
                slacks.append(judge(bounds, forced, free, 1e-6)[0].most_gamma - gamma)
    assert len(slacks) > 30
    assert min(slacks) >= 0


def test_the_bound_on_gamma_falls_as_a_branch_narrows():
    X, y, e, parents = sparse_problem(30, 5000, 2)
    test = LinearSums(as_table(X, y, e), is_robust=True)
    bounds, forced = bounds_of_a_long_search(test), X.columns.get_indexer(list(parents)).tolist()
    assert test.most_gamma > 10
    assert judge(bounds, [], range(30), 0.05)[0].most_gamma < 1
    assert judge(bounds, forced, [], 0.05)[0].most_gamma < 0.3


def test_the_spectrum_bounds_kurtosis_closely_everywhere_and_near_a_residual():
    rng = np.random.default_rng(0)
    X, y, _, _ = sparse_problem(4, 5000, 0, environments=1)
    X.iloc[:, 0] = rng.laplace(size=len(X))
    # Two equal environments, so that no direction has unequal variances.
    X, y = np.tile(X, (2, 1)), np.tile(y, 2)
    test = LinearSums(as_table(X, y, np.repeat([0, 1], 5000)), is_robust=True)
    spectrum, columns = Spectrum(test), np.column_stack([y, X]) / test.scales
    columns -= columns.mean(axis=0)
    spike = kurtosis(X[:, 0], fisher=False)
    assert spike <= spectrum.most < 1.15 * spike

    centre = np.eye(5)[0] / np.linalg.norm(columns[:, 0])
    others = columns @ np.vstack([np.eye(5)[1:], rng.normal(size=(300, 5))]).T
    others -= np.outer(columns @ centre, columns @ centre @ others)
    others /= np.linalg.norm(others, axis=0)
    for angle in (0.05, 0.3, np.pi / 4):
        own, most = spectrum.near(centre, angle)
        turned = np.cos(angle) * (columns @ centre)[:, None] + np.sin(angle) * others
        found = kurtosis(turned, fisher=False).max()
        assert own == pytest.approx(kurtosis(y, fisher=False), rel=1e-4)
        assert found <= most < found + 8 * angle**2 + 0.05
