import numpy as np
import pytest

from benchmarks.problems import sparse_problem
from causalinv.icp.discovery import discover
from causalinv.icp.linear import LinearTest
from causalinv.icp.search import bounds, pruned
from causalinv.icp.search.exhaustive import bits_of
from causalinv.icp.search.kurtosis import most_kurtoses
from causalinv.tables import as_table


def varied_table(seed, predictors=9):
    """Some have heavy tails, columns fixed by an intervention, a repeated column or a wrong model."""
    kinds = ["shift+scale", "do", "scale"][seed % 3]
    X, y, e, _ = sparse_problem(predictors, [100, 2000][seed % 2], seed, 2 + seed % 3, kinds=kinds, share=0.3)
    if seed % 4 == 0:
        y = y + np.random.default_rng(seed).standard_t(3, len(y))
    if seed % 5 == 0:
        X["twin"] = X.iloc[:, 0]
    if seed % 7 == 0:
        y = y * (1 + (e == 1))
    return as_table(X[11:], y[11:], e[11:])


@pytest.mark.parametrize("test", ["robust", "classic"])
@pytest.mark.parametrize("seed", range(1, 11))
def test_pruning_finds_the_same_causes_and_safe_bounds(test, seed, monkeypatch):
    monkeypatch.setattr(pruned, "SWEPT_VARIABLES", 3)
    monkeypatch.setattr(pruned, "_INTERVAL_BUDGET", 20)
    table = varied_table(seed)
    found, exact = (discover(table, test=test, search=search) for search in ("pruned", "exhaustive"))
    assert (found.causes, found.undecided, found.model_rejected) == (exact.causes, [], exact.model_rejected)
    assert not found.is_exhaustive
    assert (found.pvalues >= exact.pvalues).all()
    assert not (found.conf_int["low"] > exact.conf_int["low"] + 1e-9).any()
    assert not (found.conf_int["high"] < exact.conf_int["high"] - 1e-9).any()


@pytest.mark.parametrize("name", ["robust", "classic"])
def test_a_branch_is_never_rejected_at_the_level_of_its_best_set(name, monkeypatch):
    monkeypatch.setattr(bounds, "_PASSES_BEFORE_EIGENVALUES", 0)
    rng, rejected = np.random.default_rng(0), 0
    for seed in range(12):
        test = LinearTest(varied_table(seed), name)
        judge, width = bounds.Bounds(test), len(test.scales) - 1
        for _ in range(25):
            forced, free, _ = np.split(rng.permutation(width), np.sort(rng.integers(0, width + 1, 2)))
            members = np.zeros((1 << len(free), width), dtype=bool)
            members[:, forced], members[:, free] = True, bits_of(np.arange(len(members)), len(free))
            best = test.fit_sets(members).pvalues.max()
            if 1e-100 < best < 0.5:
                assert not judge.judge(forced, free, 0.999 * best, test.most_gamma).is_rejected
            rejected += judge.judge(forced, free, 0.05, test.most_gamma).is_rejected
    assert rejected > 60


def test_the_kurtosis_bound_is_close_and_holds():
    X, y, e, _ = sparse_problem(4, 5000, 0)
    X.iloc[:, 0] = np.random.default_rng(0).laplace(size=len(X))
    column = X.iloc[:, 0].to_numpy().reshape(3, -1)
    kurtoses = np.mean((column.T - column.mean(axis=1)) ** 4, axis=0) / column.var(axis=1) ** 2
    found = most_kurtoses(LinearTest(as_table(X, y, e), "robust"))
    assert (kurtoses <= found).all()
    assert (found < 1.2 * kurtoses).all()


def test_forty_predictors_are_pruned_by_default():
    X, y, e, parents = sparse_problem(40, 10_000, 2)
    found = discover(as_table(X, y, e))
    assert not found.is_exhaustive
    assert (set(found.causes), found.undecided) == (parents, [])
    assert found.pvalues[found.causes].max() < 0.05
    assert "safe bounds" in str(found.summary())


def test_a_small_problem_that_outlasts_the_budget_is_swept():
    table = as_table(*sparse_problem(14, 200, 0)[:3])
    found = discover(table, search="pruned", budget=2)
    assert found.is_exhaustive
    assert (found.causes, found.undecided) == (discover(table).causes, [])


def test_what_the_budget_leaves_open_is_undecided_and_never_a_cause():
    X, y, e, _ = sparse_problem(40, 10_000, 3)
    found = discover(as_table(X, y, e), budget=1)
    assert found.undecided
    assert (found.causes, found.model_rejected, found.outcome) == ([], False, "undecided")
    assert (found.pvalues == 1).all()
    assert "Undecided" in str(found.summary())
