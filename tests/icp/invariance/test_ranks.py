"""Survival and ordinal targets, from the user's columns to the summary."""

import pickle

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import survdiff
from statsmodels.miscmodels.ordinal_model import OrderedModel

import causalinv as ci
from benchmarks.study_ranks import rejection_rate
from causalinv.data import as_table
from causalinv.icp.discovery import discover
from causalinv.icp.invariance.choice import choose_test

GRADES = ["none", "mild", "severe", "fatal"]


def trial(rows=500, level=0.0, seed=0):
    """Causes a and b, each moved by a site, and an effect. The last site also changes the `level`."""
    rng, site = np.random.default_rng(seed), np.repeat(np.arange(4), rows)
    a, b, effect = rng.normal(size=(3, len(site))) + (site == np.c_[[1, 2, 3]])
    linear = 0.7 * a - 0.5 * b + level * (site == 3)
    times, limits = rng.exponential(np.exp(-linear)), rng.uniform(0, 2 + 2 * (site % 2))
    grades = np.digitize(linear + rng.logistic(size=len(site)), [-1, 0.5, 2])
    frame = pd.DataFrame({"a": a, "b": b, "site": site, "time": np.minimum(times, limits)})
    return frame.assign(
        status=times <= limits,
        cost=np.log(frame["time"]) + effect,
        grade=pd.Categorical.from_codes(grades, GRADES, ordered=True),
        care=grades + effect,
    )


def survival(frame, **options):
    X = frame[["a", "b", "cost"]]
    return ci.ICP(**options).fit(X, frame["time"], environments=frame["site"], events=frame["status"])


def ordinal(frame, **options):
    return ci.ICP(**options).fit(frame[["a", "b", "care"]], frame["grade"], environments=frame["site"])


def assert_matches(found, theirs):
    effects = found.probable_causes_.loc[["a", "b"], ["effect", "low", "high"]].to_numpy()
    assert effects == pytest.approx(np.c_[theirs.params, theirs.conf_int()][:2], abs=2e-4)


def test_survival_causes_and_log_hazard_ratios():
    frame = trial()
    found = survival(frame)
    assert found.causes_ == ["a", "b"]
    assert found.discovery_.probable.consequences == ["cost"]
    assert_matches(found, PHReg(frame["time"], frame[["a", "b"]], frame["status"]).fit())
    saved = pickle.loads(pickle.dumps(found))
    for text in (" ".join(str(each.summary()).split()) for each in (found, saved)):
        assert "log hazard ratio" in text
        assert f"{frame['status'].sum():,} events" in text
    assert len(pickle.dumps(found)) == pytest.approx(len(pickle.dumps(survival(trial(2000)))), abs=9000)


def test_ordinal_causes_and_cumulative_log_odds():
    frame = trial()
    found = ordinal(frame)
    assert found.causes_ == ["a", "b"]
    assert_matches(
        found, OrderedModel(frame["grade"], frame[["a", "b"]], distr="logit").fit(None, "newton", disp=0)
    )
    assert "log odds of a higher grade (none < mild < severe < fatal)" in " ".join(
        str(found.summary()).split()
    )
    assert "multinomial" in ordinal(frame, family="multiclass").discovery_.test.description


def test_own_intercepts_stratify_the_cox_model_and_shift_the_cuts():
    frame = trial(level=1.0)
    X, sites = frame[["a", "b"]], pd.get_dummies(frame["site"], drop_first=True, dtype=float)
    cox = PHReg(frame["time"], X, frame["status"], strata=frame["site"]).fit()
    odds = OrderedModel(frame["grade"], X.join(sites), distr="logit").fit(None, "newton", disp=0)
    for fit, theirs in ((survival, cox), (ordinal, odds)):
        assert fit(frame).diagnose().level_only.set == ("a", "b")
        found = fit(frame, own_intercepts=True, before=["a", "b"])
        assert not found.model_rejected_
        assert_matches(found, theirs)


def test_effects_by_environment_and_their_heterogeneity():
    frame = trial().eval("a = a * (1 + (site == 0))")
    found = survival(frame, before=["a", "b"], after=["cost"]).discovery_.probable
    design = pd.get_dummies(frame["site"], dtype=float).mul(frame["a"], axis=0).assign(b=frame["b"])
    theirs = PHReg(frame["time"], design.to_numpy(), frame["status"], strata=frame["site"]).fit()
    ours = found.by_environment.query("column == 'a'")[["low", "high"]].to_numpy()
    assert ours == pytest.approx(theirs.conf_int()[:4], abs=1e-4)
    assert found.heterogeneity["a"] < 1e-6 < 0.05 < found.heterogeneity["b"]


def test_the_empty_set_is_close_to_the_log_rank_test():
    frame = trial(300).query("site in (0, 3)").eval("time = time * (1 + 0.25 * site / 3)")
    ours = ci.invariance_pvalue(frame[[]], frame["time"], frame["site"], events=frame["status"])
    assert np.log(ours) == pytest.approx(
        np.log(survdiff(frame["time"], frame["status"], frame["site"])[1]), 0.1
    )


@pytest.mark.parametrize("target", ["Follow-up differs by site", "Five grades"])
def test_level_and_power(target):
    assert 0.01 < rejection_rate(target, (3, 200), 150) < 0.09
    assert rejection_rate(target, (3, 200), 20, (0.0, -1.0), True) > 0.8


def test_coarse_times_do_not_pass_for_a_change():
    assert rejection_rate("Times in 12 steps", (3, 2000), 20) < 0.2


@pytest.mark.parametrize("own_intercepts", [False, True])
@pytest.mark.parametrize(("target", "options"), [("time", {"events": "status"}), ("grade", {})])
def test_branch_and_bound_finds_the_causes_of_testing_every_set(target, options, own_intercepts):
    frame = trial()
    frame[["u", "v"]] = (
        2 * np.random.default_rng(1).normal(size=(len(frame), 2)) + frame[["a", "b"]].to_numpy()
    )
    table = as_table(frame, target, "site", predictors=["a", "b", "u", "v"], **options)
    every, pruned = (
        discover(table, search=search, own_intercepts=own_intercepts, confirm=False)
        for search in ("exhaustive", "pruned")
    )
    assert (pruned.causes, pruned.undecided) == (every.causes, [])
    assert own_intercepts or every.causes == ["a", "b"]


@pytest.mark.parametrize("own_intercepts", [False, True])
@pytest.mark.parametrize(("target", "options"), [("time", {"events": "status"}), ("grade", {})])
def test_copies_in_a_cluster_add_nothing_and_survey_weights_are_used(target, options, own_intercepts):
    frame = trial(200).assign(person=range(800), w=lambda frame: 1.5 + 1.5 * (frame["b"] > 0))

    def fit(data, **side):
        table = as_table(data, target, "site", predictors=["a", "b"], **options, **side)
        found = discover(table, own_intercepts=own_intercepts, before=["a", "b"])
        return found.test([0, 1]), found.probable.frame.loc["a", ["effect", "low", "high"]].to_numpy()

    (once, effect), (thrice, same) = fit(frame), fit(pd.concat([frame] * 3), clusters="person")
    assert thrice.stderr == pytest.approx(once.stderr, rel=0.15)
    assert np.log(thrice.pvalue) == pytest.approx(np.log(once.pvalue), abs=1)
    assert same == pytest.approx(effect, abs=0.03)
    weighted, repeated = fit(frame, sample_weight="w"), fit(frame.eval("w = w / 1.5"), sample_weight="w")
    assert weighted[0].coef == pytest.approx(repeated[0].coef, abs=0.003)
    assert (weighted[0].stderr > 1.1 * repeated[0].stderr).all()


def test_a_file_sorted_by_its_outcome_is_no_time_series():
    for keys in ("status", "time", ["status", "time"], ["site", "status"]):
        assert not survival(trial(150).sort_values(keys), max_size=0).discovery_.table.reach


def test_staggered_entry_is_no_time_series_but_shared_frailty_is_noticed():
    rng, limits, site = np.random.default_rng(0), np.linspace(2, 0.1, 600), np.arange(600) // 300
    for frailty, is_dependent in ((1, False), (np.repeat(rng.lognormal(size=60), 10), True)):
        times = rng.exponential(size=600) * frailty
        table = as_table(rng.normal(size=(600, 1)), np.minimum(times, limits), site, events=times < limits)
        assert bool(discover(table).table.reach) == is_dependent


def test_only_the_order_of_the_target_matters():
    frame = trial(100)
    frame["time"] = frame["time"].round(1)
    shuffled = frame.sample(frac=1, random_state=0).eval("time = exp(3 * time)")
    first, second = (
        choose_test(as_table(each[["a", "time", "site", "status"]], "time", "site", events="status"))([0])
        for each in (frame, shuffled)
    )
    assert (first.pvalue, *first.coef) == pytest.approx((second.pvalue, *second.coef))


def test_what_cannot_be_done_is_refused():
    frame = trial(30)
    for fit, data, options, message in [
        (survival, frame, {"test": "classic"}, "only the robust test"),
        (survival, frame, {"family": "continuous"}, "is a survival time"),
        (survival, frame.assign(status=False), {}, "Every row is censored"),
        (survival, frame.assign(time=frame["grade"]), {}, "must be a time"),
        (ordinal, frame, {"family": "survival"}, "needs `events`"),
        (ordinal, frame.astype({"grade": str}), {"family": "ordinal"}, "needs the order"),
        (ordinal, trial(100).eval("grade = time"), {"family": "ordinal"}, "too many distinct values"),
    ]:
        with pytest.raises(ci.InputError, match=message):
            fit(data, **options)
