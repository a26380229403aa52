"""Branch and bound for score tests, against testing every set."""

import numpy as np
import pytest

from benchmarks.problems import glm_problem, sparse_problem
from causalinv.data import as_table
from causalinv.icp.discovery import discover
from causalinv.icp.invariance.choice import choose_test
from causalinv.icp.search.budget import Budget
from causalinv.icp.search.choice import Search
from causalinv.icp.search.exhaustive import bits_of
from causalinv.icp.search.pruned.branch import Branch
from causalinv.icp.search.pruned.explorer import Explorer
from causalinv.icp.search.pruned.screens import ApproximateScreen
from causalinv.icp.search.pruned.search import search_pruned

KINDS = [("binary", "robust", "binary"), ("count", "robust", "count"), ("count", "mean", "continuous")]


@pytest.mark.parametrize(("drawn", "name", "family"), KINDS)
def test_the_stand_in_is_more_lenient_than_the_test_and_still_rejects(drawn, name, family):
    rng, exact, screened = np.random.default_rng(0), [], []
    for seed in range(8):
        problem = glm_problem(drawn, 8, [80, 1000][seed % 2], seed, 2 + seed % 3)
        test = choose_test(as_table(*problem[:3]), name, family)
        screen = ApproximateScreen(test, Budget())
        for _ in range(6):
            places = rng.permutation(8)
            free, forced = places < 3, places >= rng.integers(3, 9)
            members = np.tile(forced, (8, 1))
            members[:, free] = bits_of(np.arange(8), 3)
            exact.extend(test.fit_sets(members).pvalues)
            screened.extend(
                screen.bounds(Branch(np.arange(8), forced, free, 0.0)).sums.fit_sets(members).pvalues
            )
    exact, screened = np.array(exact), np.array(screened)
    is_close = (exact > 1e-3) & (exact < 0.3)
    assert is_close.sum() > 30
    assert (screened >= exact)[is_close].all()
    assert (screened[exact < 1e-12] < 0.05).mean() > 0.3


@pytest.mark.parametrize(("drawn", "name", "family"), KINDS)
def test_pruning_finds_the_causes_of_testing_every_set(drawn, name, family):
    with_causes = 0
    for seed in range(5):
        problem = sparse_problem(6, 500, seed) if name == "mean" else glm_problem(drawn, 6, 500, seed, 4)
        table = as_table(*problem[:3])
        found, exact = (discover(table, test=name, family=family, search=s) for s in ("pruned", "exhaustive"))
        assert (found.causes, found.undecided, found.model_rejected) == (
            exact.causes,
            [],
            exact.model_rejected,
        )
        assert (found.pvalues >= exact.pvalues).all()
        assert not ((found.conf_int - exact.conf_int) * [1, -1] > 1e-9).any(axis=None)
        with_causes += bool(exact.causes)
    assert with_causes


def test_thirty_predictors_of_a_binary_target_are_pruned_by_default():
    rng, e = np.random.default_rng(0), np.arange(3000) % 3
    X = rng.normal(size=(3000, 30))
    X[:, 0] += 2 * e - 2
    found = discover(as_table(X, rng.logistic(size=3000) < X[:, 0], e))
    assert (found.causes, found.undecided, found.is_exhaustive) == (["x0"], [], False)
    assert found.conf_int.loc["x0", "low"] < 1 < found.conf_int.loc["x0", "high"]


def test_a_count_and_its_linear_alternative_share_one_budget(monkeypatch):
    test, limits = choose_test(as_table(*glm_problem("count", 22, 1000, 4005, 4)[:3])), []

    def counted(test, record, limit, *rest):
        limits.append(limit)
        return search_pruned(test, record, limit, *rest)

    monkeypatch.setattr("causalinv.icp.search.pruned.search.search_pruned", counted)
    assert Search(alpha=0.05, budget=400).run(test).undecided.any()
    assert limits == [400, 50]


def test_sets_that_separate_a_rare_count_are_not_ruled_out():
    X, e = np.random.default_rng(0).normal(size=(80, 4)), np.arange(80) % 2
    test = choose_test(as_table(X, 3 * (X[:, 0] + X[:, 1] == max(X[:, 0] + X[:, 1])), e), family="count")
    columns = np.arange(4)
    explorer = Explorer(ApproximateScreen(test, Budget()), columns, columns < 0)
    explorer.look = lambda *_: False
    explorer.work([[Branch(columns, columns < 3, columns == 3, 0.0)]], columns < 0, 0.05, 100)
    assert [fits.pvalues.max() for _, fits in explorer.tested] == [1]
