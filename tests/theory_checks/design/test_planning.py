import numpy as np
import pytest

import causalinv as ci
from benchmarks.study_design import random_task
from theory_checks import check_data, design_environments
from theory_checks.model_checks import icp_limit, linear_predictors, rank_theorem


def from_text(text):
    sem = ci.SEM.from_graph(text)
    return ci.Model(sem, {"seen": sem}, "Y")


def design(model, allow=None, **options):
    return design_environments(model, allow, **{"power": None} | options)


FORK = from_text("dag { A -> Y; B -> Y; C -> Y; A -> C; Y -> Z; Y -> W }")


@pytest.mark.parametrize(("at_once", "count"), [(None, 1), (2, 1), (1, 2)])
def test_changing_one_parent_can_reveal_another(at_once, count):
    # Changing C reveals A too, since they are a collider's two sides.
    found = design(FORK, at_once=at_once)
    assert (found.status, len(found.added), found.is_fewest) == ("found", count, True)
    assert set(icp_limit(found.model).from_moments.causes) == {"A", "B", "C"}
    assert design(found.model).added == {}


@pytest.mark.parametrize(
    ("model", "allow", "goal", "reason"),
    [
        (FORK, ["A", "C", "Z"], "icp", "shows {B} to be a parent"),
        (from_text("dag { X -> Y; X <-> Y }"), None, "icp", "or no set does"),
        (ci.Model(FORK.sem, [FORK.sem, FORK.sem.shift(Y=1)], "Y"), None, "icp", "target's own equation"),
        (ci.Model(FORK.sem, [FORK.sem, FORK.sem.shift(Y=1, A=1)], "Y"), None, "irm", "not invariant"),
        (FORK, ["A", "Z"], "irm", "changes {W}"),
        (from_text("dag { X -> Y -> Z; H -> Z; H [latent] }"), ["X"], "irm", "stays invariant"),
        (ci.example("example-2.1"), ["X2"], "general-position", "x = (1, 0)"),
    ],
)
def test_what_no_design_can_do_says_why(model, allow, goal, reason):
    found = design(model, allow, goal=goal)
    assert found.status == "impossible" and reason in found.reason and not found.added


@pytest.mark.parametrize("model", [FORK, ci.example("example-2.1"), ci.example("rosenfeld")])
def test_one_environment_with_noisier_effects_makes_irm_causal(model):
    found = design(model, goal="irm")
    assert len(found.added) == 1 and found.is_fewest and linear_predictors(found.model).optimum == "causal"


def test_general_position_takes_the_count_that_the_assumption_asks():
    found = design("example-2.1", goal="general-position")
    assert len(found.added) == 2 and rank_theorem(found.model).ranks[0].general_position == "holds"


def test_an_effect_that_can_stand_in_for_a_parent_is_changed_too():
    # Given Z, neither B nor C adds much to the other, so Z must change too.
    sem = ci.SEM(
        {
            "B": "Normal()",
            "C": "Normal()",
            "A": "-0.6789 * B + 0.6895 * C + Normal()",
            "Y": "-0.8991 * A + 1.2697 * B + 1.1025 * C + Normal()",
            "Z": "-1.3893 * Y - 0.8297 * B - 0.7908 * C + Normal()",
        }
    )
    frame = design(ci.Model(sem, [sem], "Y")).model.sample(5000, 0)
    assert set(ci.ICP(alpha=0.001).fit(frame, "Y", environments="environment").causes_) == {"A", "B", "C"}


def test_the_promised_power_of_icp_is_met():
    found = design(from_text("dag { A -> Y [beta=0.3]; B -> Y; Y -> Z }"), power=0.8)
    frames = (found.model.sample(found.rows_needed.rows, seed) for seed in range(100))
    named = [ci.ICP().fit(frame, "Y", environments="environment").causes_ for frame in frames]
    assert np.mean([causes == ["A", "B"] for causes in named]) == pytest.approx(0.8, abs=0.12)


def test_a_weak_parent_gets_its_rows_however_many_they_are():
    found = design(from_text("dag { A -> Y [beta=0.001] }"), power=0.8, time_limit=2)
    # Y's mean moves by 0.001 times the shift. A test of two means needs 2·(1.96 + 0.84)² rows per unit gap²,
    # and ICP, which tests more than means, somewhat more.
    two_means = 2 * 2.8**2 / (0.001 * found.added["new 1"]["A"]["shift"]) ** 2
    assert 0.9 < found.rows_needed.rows / two_means < 1.8


def test_drawn_moments_need_as_many_rows_as_drawn_rows_do():
    # The target's effects all but stand in for its parent here.
    model, allowed, at_once = random_task(81042)
    found = design(model, allowed, at_once=at_once, power=0.8, time_limit=2)
    assert 350_000 < found.rows_needed.rows < 600_000  # Drawn rows succeed 66% of the time at 302,000.


def test_the_promised_rival_is_rejected_as_often():
    found = design("example-2.1", goal="irm", power=0.8)
    rows, rival = found.rows_needed.rows, found.rows_needed.rival
    frames = (found.model.sample(rows, seed) for seed in range(100))
    reports = [check_data(frame, "Y", "environment", reference=rival, time_limit=0) for frame in frames]
    assert np.mean([not report.tests[1].is_invariant for report in reports]) == pytest.approx(0.8, abs=0.12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"allow": ["Y"]}, "not the target"),
        ({"allow": ["a"]}, "Did you mean 'A'"),
        ({"at_once": 0}, "at_once"),
        ({"power": 80}, "power must be"),
        ({"goal": "general-position", "rank": 9}, "at most the number of predictors"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ci.InputError, match=message):
        design(FORK, **options)


def test_an_empty_time_limit_is_admitted():
    assert design(FORK, goal="irm", time_limit=0).status == "undecided"


def test_a_design_repeats_what_the_model_leaves_in_doubt():
    doubt = "The data do not tell the direction of A → C."
    model = ci.Model(FORK.sem, FORK.environments, "Y", doubt)
    assert doubt in " ".join(str(design(model).summary()).split())
