import numpy as np
import pandas as pd
import pytest

from benchmarks.problems import sparse_problem
from causalinv.data import as_table
from causalinv.icp.discovery import discover
from causalinv.icp.search.budget import Budget
from causalinv.icp.search.pruned import explorer
from causalinv.icp.search.pruned import search as pruned
from tests.icp.search.tables import varied_table


@pytest.mark.parametrize("test", ["robust", "classic"])
@pytest.mark.parametrize("seed", range(1, 11))
def test_pruning_finds_the_same_causes_and_safe_bounds(test, seed, monkeypatch):
    monkeypatch.setattr(explorer, "SWEPT_VARIABLES", 3)
    monkeypatch.setattr(pruned, "_INTERVAL_BUDGET", 20)
    table = varied_table(seed)
    found, exact = (discover(table, test=test, search=search) for search in ("pruned", "exhaustive"))
    assert (found.causes, found.undecided, found.model_rejected) == (exact.causes, [], exact.model_rejected)
    assert not found.is_exhaustive
    assert (found.pvalues >= exact.pvalues).all()
    assert not (found.conf_int["low"] > exact.conf_int["low"] + 1e-9).any()
    assert not (found.conf_int["high"] < exact.conf_int["high"] - 1e-9).any()


@pytest.mark.parametrize("sliver", [1e-3, 3e-5, 1e-5, 1e-7])
def test_a_set_that_needs_a_sliver_between_two_columns_is_not_overlooked(sliver):
    rng, e = np.random.default_rng(0), np.arange(1000) % 2
    other, cause, noise = rng.normal(size=(3, 1000)) + [[0], [2], [0]] * e
    proxies = cause[:, None] + 0.3 * rng.normal(size=(1000, 15)) * (1 + 3 * e[:, None])
    table = as_table(np.column_stack([other, proxies, other + sliver * cause, cause]), cause + noise / 20, e)
    found, exact = (discover(table, search=search) for search in ("pruned", "exhaustive"))
    assert found.causes == exact.causes
    assert not ((found.conf_int - exact.conf_int) * [1, -1] > 1e-9).any(axis=None)


def test_a_fit_that_is_exact_for_its_long_weights_is_accepted():
    rng, e = np.random.default_rng(0), np.arange(1000) % 2
    other, cause, noise = rng.normal(size=(3, 1000)) + [[0], [2], [0]] * e
    table = as_table(np.column_stack([other, other + 1e-3 * cause]), cause + 4e-4 * noise * e, e)
    found = [discover(table, search=search, confirm=False).causes for search in ("pruned", "exhaustive")]
    assert found == [["x0", "x1"]] * 2


@pytest.mark.parametrize("decimals", [3, 8, 20])
def test_a_rounded_total_does_not_stop_the_proofs(decimals):
    X, y, e, parents = sparse_problem(40, 3000, 2)
    X["total"] = X.drop(columns=list(parents)).iloc[:, :3].sum(axis=1).round(decimals)
    found = discover(as_table(X, y, e), budget=1000)
    assert (set(found.causes), found.undecided) == (parents, [])


def test_wide_categories_keep_to_the_budget(monkeypatch):
    rng, e = np.random.default_rng(0), np.arange(3000) % 3
    X = pd.DataFrame(rng.integers(25, size=(3000, 10)).astype(str)).add_prefix("kind")
    X[[f"x{j}" for j in range(20)]] = rng.normal(size=(3000, 20)) + rng.normal(size=(3, 20))[e]
    budget = Budget()
    monkeypatch.setattr(pruned, "Budget", lambda advance: budget)
    y = X["x0"] + X["kind0"].astype(int) / 10 + rng.normal(size=3000)
    assert not discover(as_table(X, y, e), budget=200).model_rejected
    assert budget.total < 1500


def test_forty_predictors_are_pruned_by_default():
    X, y, e, parents = sparse_problem(40, 10_000, 2)
    found = discover(as_table(X, y, e))
    assert not found.is_exhaustive
    assert (set(found.causes), found.undecided) == (parents, [])
    assert found.pvalues[found.causes].max() < 0.05
    assert "safe bounds" in str(found.summary())


def test_a_hundred_predictors_are_settled_on_a_small_budget():
    X, y, e, parents = sparse_problem(100, 10_000, 16)
    found = discover(as_table(X, y, e), budget=2000)
    assert (set(found.causes), found.undecided) == (parents, [])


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
