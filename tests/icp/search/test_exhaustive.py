import _thread
import signal
import threading
from string import ascii_letters

import numpy as np
import pandas as pd
import pytest

import causalinv as ci
from benchmarks.problems import sparse_problem
from causalinv.data import as_table
from causalinv.icp.discovery import discover
from causalinv.icp.search import exhaustive
from tests.icp.direct import all_subsets


@pytest.fixture(autouse=True)
def screen_even_small_tables(monkeypatch):
    monkeypatch.setattr(exhaustive, "_UNSCREENED_WORK", 0)


def assert_same(found, expected):
    assert (found.causes, found.n_accepted) == (expected.causes, expected.n_accepted)
    pd.testing.assert_series_equal(found.pvalues, expected.pvalues, rtol=1e-7, atol=0)
    pd.testing.assert_frame_equal(found.conf_int, expected.conf_int, rtol=1e-7, atol=1e-12)
    pd.testing.assert_frame_equal(found.accepted_sets, expected.accepted_sets, rtol=1e-7)


def one_by_one(table, **options):
    names = list(table.variables)
    return discover(table, candidates=[[names[v] for v in s] for s in all_subsets(len(names))], **options)


@pytest.mark.parametrize("test", ["robust", "classic"])
@pytest.mark.parametrize("seed", range(12))
def test_screening_changes_nothing(test, seed):
    X, y, e, _ = sparse_problem(1 + seed, [30, 300][seed % 2], seed, environments=2 + seed % 4, share=0.2)
    y = y + (seed % 3 == 0) * np.random.default_rng(seed).standard_t(2, len(y))
    table, options = as_table(X[7:], y[7:], e[7:]), {"test": test, "alpha": [0.05, 0.01, 0.5][seed % 3]}
    assert_same(discover(table, **options), one_by_one(table, **options))


@pytest.mark.parametrize("noise", [1e-2, 1e-4])
def test_screening_is_safe_when_the_fit_is_nearly_exact(noise):
    X, _, e, _ = sparse_problem(10, 200, 3)
    y = X.iloc[:, :3].sum(axis=1) + noise * np.random.default_rng(0).standard_t(3, len(X))
    table = as_table(X, y, e)
    found, expected = discover(table), one_by_one(table)
    assert (found.causes, found.n_accepted) == (expected.causes, expected.n_accepted)
    assert found.n_accepted > 0


def test_a_categorical_predictor_is_one_variable():
    X, y, e, _ = sparse_problem(8, 200, 1)
    X.insert(
        3, "colour", np.where(e == 1, "red", np.random.default_rng(0).choice(["red", "green", "blue"], 600))
    )
    table = as_table(X, y + 3 * (X["colour"] == "red"), e)
    found = discover(table)
    assert_same(found, one_by_one(table))
    assert found.n_sets == 2**9
    assert "colour" in found.causes
    assert {"colour=green", "colour=red"} <= set(found.conf_int.index)


def test_a_table_too_wide_for_the_quartic_is_screened_by_leverage():
    X, y, e, _ = sparse_problem(9, 300, 2)
    X["batch"] = np.random.default_rng(0).choice([f"batch {letter}" for letter in ascii_letters[:26]], len(X))
    table = as_table(X.assign(shelf=X["batch"].to_numpy()[::-1])[5:], y[5:], e[5:])
    assert_same(discover(table), one_by_one(table))


def test_blocks_and_workers_change_nothing(monkeypatch):
    table = as_table(*sparse_problem(13, 200, 0, share=0.1)[:3])
    whole = discover(table)
    monkeypatch.setattr(exhaustive, "_BLOCK_WORK", 1 << 11)
    assert_same(discover(table, n_jobs=2), whole)
    assert whole.n_accepted > len(whole.accepted_sets) == 1000


def test_ctrl_c_stops_a_search_that_would_take_hours():
    X, y, e, _ = sparse_problem(36, 100, 0)
    ci.ICP(test="classic").fit(X.iloc[:, :2], y, environments=e)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        ci.ICP(test="classic", search="exhaustive").fit(X, y, environments=e)
