"""Columns that must never be named as causes, and real causes that resemble them."""

import numpy as np
import pandas as pd
import pytest

import causalinv as ci
from causalinv.data import frame_table, variables_table
from causalinv.data.candidates import causal_candidates
from causalinv.data.coded_categories import with_codes_as_categories


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    site = np.repeat([0, 1, 2], 300)
    x = rng.normal(size=900) * (1 + site) + site
    return pd.DataFrame(
        {"site": site, "X": x.round(2), "Y": (70 + 4 * x + 3 * rng.normal(size=900)).round(1)}
    )


def search(data, **options):
    return ci.ICP(**options).fit(data, "Y", environments="site")


@pytest.mark.parametrize("digits", [0, 2, 12])
def test_the_target_in_other_units_is_refused(data, read, digits):
    data["pounds"] = (data["Y"] * 2.20462).round(digits)
    for take in (read, search):
        with pytest.raises(ci.InputError, match="'Y' is also among the predictors as 'pounds'"):
            take(data)
    assert "pounds" in causal_candidates(read(data, real="pounds")).variables


def test_a_learner_refuses_an_x_that_still_holds_the_target(data):
    with pytest.raises(ci.InputError, match="also among the predictors as 'Y'"):
        ci.ERM().fit(data[["X", "Y"]], data["Y"].to_numpy())
    assert ci.ERM().fit(data[["X"]], 2 * data["X"].to_numpy()).coef_ == pytest.approx([2])


def test_a_very_strong_cause_is_no_copy(data):
    data["Y"] = (data["X"] + np.random.default_rng(2).normal(0, 0.02, 900)).round(2)
    assert search(data).causes_ == ["X"]


def test_a_cause_in_two_units_is_one_variable(data):
    data["fahrenheit"] = (data["X"] * 1.8 + 32).round(1)
    found = search(data)
    assert found.causes_ == ["X"]
    assert "'fahrenheit' is left out, because it is 'X' in other units" in found.discovery_.table.notes[0]
    assert list(causal_candidates(variables_table(data, "site")).variables) == ["X", "Y"]


def test_the_environment_as_a_number_is_no_cause(data):
    found = search(data.assign(number=data["site"] + 1, Y=data["Y"] + 5 * data["site"]))
    assert "number" not in found.causes_
    assert "'number' is left out, because it only says which" in found.discovery_.table.notes[0]


def test_a_dummy_for_one_environment_is_no_cause_but_a_trait_of_several_may_be(data):
    data["site"] = data.index // 180
    data = data.assign(is_third=1.0 * (data["site"] == 2), is_urban=1.0 * (data["site"] < 2))
    kept = causal_candidates(frame_table(data, "Y", "site")).variables
    assert "is_third" not in kept
    assert "is_urban" in kept


def test_a_trait_of_many_environments_is_a_variable(data):
    data["site"] = data.index // 60
    data["altitude"] = np.random.default_rng(0).integers(2000, size=15)[data["site"]]
    assert "altitude" in causal_candidates(frame_table(data, "Y", "site")).variables


@pytest.mark.parametrize(("share", "is_kept"), [(1, False), (0.5, False), (0.02, True)])
@pytest.mark.parametrize("as_label", [False, True])
def test_what_only_one_class_has_is_no_cause(data, share, is_kept, as_label):
    rng = np.random.default_rng(3)
    data["Y"] = data["Y"] > 74
    days = data["Y"] * (rng.random(900) < share) * rng.integers(1, 4, 900)
    data["treated"] = days.map(dict(enumerate(["no", "a", "b", "c"]))) if as_label else days
    assert ("treated" in causal_candidates(frame_table(data, "Y", "site")).variables) == is_kept


def coded(seed, effects):
    rng = np.random.default_rng(seed)
    site = np.repeat([0, 1], 400)
    x = np.where((site == 1) & (rng.random(800) < 0.7), 2, rng.integers(1, 4, 800))
    y = np.array(effects)[x - 1] + rng.normal(size=800)
    return pd.DataFrame({"site": site, "X": x, "Z": y + 0.5 * rng.normal(size=800), "Y": y})


def test_codes_become_a_category_only_if_no_line_fits(assert_same):
    bent, straight = (frame_table(coded(0, effects), "Y", "site") for effects in ([0, 2, 1], [0, 1, 2]))
    expected = frame_table(coded(0, [0, 2, 1]), "Y", "site", categorical=["X"])
    assert_same(with_codes_as_categories(bent, target_too=True), expected)
    assert with_codes_as_categories(straight, target_too=True) is straight


def test_an_effect_is_seldom_named_beside_a_coded_cause():
    assert sum("Z" in search(coded(seed, [0, 2, 1])).causes_ for seed in range(40)) <= 4


def test_a_coded_target_is_classes_unless_told_otherwise(data):
    data["Y"] = np.digitize(data["Y"], [70, 78]) + 1
    assert search(data).discovery_.test.family == "multiclass"
    assert search(data, family="continuous").discovery_.test.family == "continuous"


def test_classes_that_meet_at_a_threshold_follow_a_rule_and_those_far_apart_do_not(data):
    data["Y"] = data["X"] > 1
    data["stay"] = 6 * data["Y"] + np.random.default_rng(0).random(900) * 4
    data["age"] = 14 + 2 * data["Y"] + data.index % 2
    assert list(causal_candidates(frame_table(data, "Y", "site")).variables) == ["X", "age"]
