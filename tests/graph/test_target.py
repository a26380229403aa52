import numpy as np
import pandas as pd
import pytest

import causalinv as ci
from benchmarks.graph_problems import problem
from benchmarks.study_confirmation import CASES, tally

SITES = np.arange(1500) % 3


@pytest.mark.parametrize("case", CASES)
def test_false_causes_are_withheld_and_true_ones_kept(case):
    _, false, named, kept = tally(case, range(200, 220))
    assert false <= 1
    assert kept >= 0.85 * named


def test_an_effect_that_absorbs_the_misfit_is_disputed(shared):
    frame = pd.read_csv(shared / "cases/tables/noise_grows.csv")
    icp = ci.ICP().fit(frame, "Y", environments="site")
    assert (icp.causes_, icp.disputed_, icp.discovery_.outcome) == ([], ["Z"], "disputed")
    assert ci.ICP(confirm=False).fit(frame, "Y", environments="site").causes_ == ["Z"]


def test_the_parents_of_one_target_among_many():
    samples, truth = problem(3, 200)
    rows, target = np.vstack(samples), int(truth.sum(axis=0).argmax())
    found = ci.probable_causes(np.delete(rows, target, axis=1), rows[:, target], np.repeat([0, 1, 2], 1000))
    assert np.array_equal(found["probability"] > 0.5, np.delete(truth[:, target], target))


@pytest.mark.parametrize(("parents", "others"), [(10, 0), (12, 0), (18, 0), (20, 5)])
def test_a_target_with_more_parents_than_a_table_of_scores_holds(parents, others):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, parents + others)) + rng.normal(size=(3, parents + others))[SITES]
    y = X[:, :parents].sum(axis=1) + rng.normal(size=1500)
    found = ci.probable_causes(np.column_stack([X, y + rng.normal(size=1500)]), y, SITES)
    assert np.array_equal(found["probability"] > 0.5, np.arange(len(found)) < parents)
    assert found["effect"][:parents].tolist() == pytest.approx([1] * parents, abs=0.1)


def test_intervals_cover_the_effect():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(150):
        x = rng.normal(size=90) + 2 * SITES[:90]
        found = ci.probable_causes(x[:, None], 2 * x + rng.normal(size=90), SITES[:90])
        covered += found["low"].iloc[0] < 2 < found["high"].iloc[0]
    assert covered >= 135


def test_a_table_too_wide_to_search_still_gets_probable_causes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 510))
    X[:, 7] += SITES
    icp = ci.ICP().fit(X, X[:, 7] + rng.normal(size=1500), environments=SITES)
    assert (icp.causes_, icp.discovery_.probable.causes) == ([], ["x7"])
    assert len(str(icp.summary()).splitlines()) < 40


def test_the_light_tunnels_sensor(shared, cli):
    run = cli("discover", shared / "data/chamber_lt.csv", "--target", "ir_1", "--environment", "experiment")
    assert "red, green and blue are probably direct causes of ir_1" in run.out


def test_counts_get_the_same_model_with_and_without_the_search():
    rng, site = np.random.default_rng(0), np.arange(900) % 3
    x = rng.normal(size=900) + site / 2
    found = ci.probable_causes({"x": x}, rng.poisson(np.exp(x / 2)), site).loc["x"]
    assert found["probability"] > 0.9
    assert found["low"] < 0.5 < found["high"]


def test_a_count_that_is_linear_in_its_cause_keeps_it(shared):
    found = ci.probable_causes(pd.read_csv(shared / "cases/tables/linear_count.csv"), "Y", "site")
    assert found.loc["X", ["probability", "effect"]].tolist() == pytest.approx([1, 1], abs=0.1)


def test_one_small_weight_does_not_make_survey_weights_frequencies():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=1500) + SITES, rng.integers(50, 300, 1500)
    y, with_zero = x + rng.normal(size=1500), np.append(0, weights[1:])
    lows = [
        ci.probable_causes(x[:, None], y, SITES, sample_weight=w)["low"].iloc[0] for w in (weights, with_zero)
    ]
    assert lows[0] == pytest.approx(lows[1], abs=0.005)
