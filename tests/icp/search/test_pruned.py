import pytest

from benchmarks.problems import sparse_problem
from causalinv.icp.discovery import discover
from causalinv.icp.search import pruned
from causalinv.tables import as_table
from tests.icp.search.tables import varied_table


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
