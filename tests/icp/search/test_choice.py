import numpy as np
import pandas as pd
import pytest

import causalinv as ci
from benchmarks.problems import sparse_problem
from causalinv.data import as_table
from causalinv.icp.invariance.choice import choose_test
from causalinv.icp.search.choice import Search
from causalinv.icp.search.pruned import search as pruned


def counts(link, seed, rows=900, shift=4):
    """X causes Y, and Z is its effect."""
    rng, e = np.random.default_rng(seed), np.arange(rows) % 3
    x = np.maximum(rng.integers(-5, 7, rows) + shift * (e == 1), 0)
    y = x + rng.integers(3, size=rows) if link == "linear" else rng.poisson(np.exp(0.25 * x - 0.3))
    return pd.DataFrame({"X": x, "Z": y + rng.normal(size=rows) + 2 * (e == 2)}), y, e


@pytest.mark.parametrize(("link", "slope"), [("linear", 1), ("log-linear", 0.25)])
@pytest.mark.parametrize("search", ["auto", "pruned"])
def test_a_count_may_be_linear_or_log_linear_in_its_cause(link, slope, search):
    X, y, e = counts(link, 0)
    icp = ci.ICP(search=search).fit(X, y, environments=e)
    assert icp.causes_ == ["X"]
    assert f"on a {link} " in icp.discovery_.test.description
    assert icp.conf_int_.loc["X", "low"] < slope < icp.conf_int_.loc["X", "high"]
    assert ci.invariance_pvalue(X[["X"]], y, e) > 0.05
    pd.testing.assert_frame_equal(ci.probable_causes(X, y, e), icp.probable_causes_)
    assert icp.probable_causes_.loc["X", "effect"] == pytest.approx(slope, rel=0.1)


def test_a_named_family_has_no_alternative():
    X, y, e = counts("linear", 0)
    assert ci.ICP(family="count").fit(X, y, environments=e).model_rejected_


@pytest.mark.parametrize(
    ("link", "search"), [("linear", "auto"), ("log-linear", "auto"), ("linear", "pruned")]
)
def test_a_set_of_a_count_is_accepted_when_either_model_accepts_it(link, search):
    false = 0
    for seed in range(20):
        X, y, e = counts(link, seed, rows=150, shift=2)
        icp = ci.ICP(search=search, confirm=False).fit(X, y, environments=e)
        accepted = {
            s for s in [(), ("X",), ("Z",), ("X", "Z")] if ci.invariance_pvalue(X[list(s)], y, e) > 0.05
        }
        assert set(icp.causes_) == (set.intersection(*map(set, accepted)) if accepted else set())
        false += "Z" in icp.causes_
    assert false <= 2


@pytest.fixture(scope="module")
def wide():
    X, y, e, parents = sparse_problem(40, 10_000, 2)
    return choose_test(as_table(X, y, e)), X.columns.get_indexer(sorted(parents)).tolist()


def test_guesses_are_tried_first_and_wrong_ones_do_no_harm(wide):
    test, parents = wide
    assert Search(alpha=0.05, budget=1, guesses=[parents]).run(test).record.sets[0, parents].all()
    found = Search(alpha=0.05, guesses=[[], [0, 1], [1, 0]]).run(test)
    assert set(np.flatnonzero(found.record.best <= 0.05)) == set(parents)


def test_a_variable_that_needs_no_proof_is_neither_a_cause_nor_undecided(wide):
    test, parents = wide
    found = Search(alpha=0.05, unneeded=parents[:1]).run(test)
    assert np.flatnonzero(found.skipped).tolist() == parents[:1]
    assert set(np.flatnonzero(found.record.best <= 0.05)) == set(parents[1:])
    assert not found.undecided.any()


@pytest.mark.parametrize("seed", [2, 3])
def test_two_explorers_give_one_answer_on_one_core_or_two(seed, monkeypatch):
    test = choose_test(as_table(*sparse_problem(20, 300, seed)[:3]))
    exact = Search(alpha=0.05).run(test).record
    monkeypatch.setattr(pruned, "_WORK_ALONE", 0)
    monkeypatch.setattr(pruned, "_TURN", 5)
    one, two = (
        Search(alpha=0.05, method="pruned", n_jobs=n).run(choose_test(test.table)).record for n in (1, 2)
    )
    assert np.array_equal(one.best <= 0.05, exact.best <= 0.05)
    for name in ("best", "low", "high", "sets", "pvalues"):
        assert np.array_equal(getattr(one, name), getattr(two, name))
