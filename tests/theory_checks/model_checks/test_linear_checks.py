from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causalinv as ci
from theory_checks.model_checks import (
    check_environments,
    icp_limit,
    linear_predictors,
    linear_problem,
    rank_theorem,
)

EXAMPLE = ci.example("example-2.1")
SEM = EXAMPLE.sem


def model(*environments, base=None):
    return ci.Model(base or environments[0], list(environments), "Y")


def test_an_intervention_on_the_target_is_reported():
    assert check_environments(ci.example("chain")).all_valid
    found = check_environments(model(SEM, SEM.shift(Y=1, X2=1)))
    assert not found.all_valid and found.intervened == {0: (), 1: ("Y", "X2")}
    assert "condition ii" in str(found.summary())


def test_icp_needs_an_intervention_upstream_of_the_target():
    assert icp_limit(EXAMPLE).from_graph.sets == ((), ("X1",))
    found = icp_limit(model(SEM, SEM.shift(X1=1)))
    assert found.from_graph == found.from_moments and found.from_graph.causes == ("X1",)
    broken = icp_limit(model(SEM, SEM.shift(Y=1)))
    assert broken.from_graph.model_rejected and broken.from_means.model_rejected


def test_changing_target_noise_leaves_only_the_mean_invariant():
    sem = ci.example("chain").sem
    found = icp_limit(model(sem, sem.with_parameters(sigma=2).shift(X1=1)))
    assert found.from_graph.model_rejected and found.from_moments.model_rejected
    assert found.from_means.causes == ("X1",) and 'test="mean"' in str(found.summary())


def test_moments_see_a_cancellation_that_the_graph_does_not():
    sem = ci.SEM({"A": "Normal()", "B": "A + Normal()", "Y": "B - A + Normal()"})
    found = icp_limit(model(sem, sem.do(A=3)))
    assert found.from_graph.causes == ("A",) and () in found.from_moments.sets


@given(st.integers(0, 10**6))
def test_graph_and_moments_agree_on_generic_models(seed):
    sem = ci.random_sem(6, 2.5, random_state=seed)
    environments = ci.random_environments(sem, 3, target="x0", random_state=seed)
    found = icp_limit(ci.Model(sem, environments, "x0"))
    assert set(found.from_graph.sets) == set(found.from_moments.sets)
    assert set(found.from_graph.causes) <= set(sem.parents("x0"))


@pytest.mark.parametrize("seed", range(6))
def test_the_shortcut_for_large_graphs_equals_enumeration(monkeypatch, seed):
    weights = ci.random_sem(8, 3, random_state=seed).weights
    sem = ci.SEM.from_weights(weights, hidden=["x7"])
    problem = ci.Model(sem, ci.random_environments(sem, 3, target="x0", random_state=seed), "x0")
    listed = icp_limit(problem).from_graph
    monkeypatch.setattr("theory_checks.model_checks.identification._MOST_LISTED_PREDICTORS", 0)
    direct = icp_limit(problem).from_graph
    assert (direct.causes, direct.model_rejected) == (listed.causes, listed.model_rejected)


def test_example_2_1_has_a_rival_that_ties_until_a_third_environment():
    found = linear_predictors(EXAMPLE)
    assert {p.v for p in found.predictors} == {(0, 0), (1, 0), (Fraction(-133, 167), Fraction(10, 167))}
    assert found.optimum == "tied" and found.is_complete
    third = linear_predictors(model(*EXAMPLE.environments.values(), SEM.with_parameters(beta=30)))
    assert third.optimum == "causal" and [p.risks for p in third.predictors] == [(1, 1, 1), (2, 2, 2)]


def test_irm_is_not_causal_when_the_effect_is_stable_or_the_target_changes():
    unchanged = linear_predictors(model(SEM, SEM))
    assert unchanged.optimum == "not causal" and unchanged.is_continuum
    assert unchanged.predictors[0].v == (Fraction(1, 101), Fraction(10, 101))
    changed = linear_predictors(model(SEM, SEM.replace(Y="2 * X1 + Normal()")))
    assert changed.optimum == "not causal" and not any(p.is_causal for p in changed.predictors)


def test_a_better_predictor_is_found_on_a_continuum():
    sem = SEM.extend({"X3": "Y + Normal()"})
    found = linear_predictors(model(sem, sem.with_parameters(beta=20)))
    assert found.is_continuum and found.optimum == "not causal"
    # Regressing on X1 and X3 is invariant, with risk 1/2.
    assert sum(found.predictors[0].risks) <= 1 + 1e-9


def test_the_causal_predictor_is_found_through_scrambling_and_with_an_intercept():
    matrix = np.array([[1, 2], [3, -1]])
    problem = linear_problem(model(SEM.shift(Y=5).scramble(matrix, ["X1", "X2"])))
    assert problem.predictors == ("s0", "s1", "(intercept)")
    assert list(problem.causal) == [Fraction(1, 7), Fraction(2, 7), 5]
    assert problem.noise_moments.tolist() == [[20, -10, 0]] and all(problem.hypotheses.values())


def test_theorem_3_8_on_example_2_1():
    found = rank_theorem(EXAMPLE)
    rows = [(r.environments_needed, r.general_position, r.causal_solution, r.conclusion) for r in found.ranks]
    assert found.hypotheses_hold and rows == [(4, "fails", True, "fails"), (2, "holds", False, "holds")]
    assert found.ranks[0].counterexample == (Fraction(-133, 167), Fraction(10, 167))


def test_enough_diverse_environments_make_theorem_3_8_apply():
    environments = [SEM, SEM.scale(X1=2), SEM.with_parameters(beta=-1).shift(X2=1), SEM.shift(X1=1).do(X2=3)]
    found = rank_theorem(model(*environments))
    assert (found.ranks[0].general_position, found.ranks[0].conclusion) == ("holds", "holds")
    assert "applies at rank 1" in str(found.summary())


def test_an_undecided_condition_is_not_said_to_promise_nothing():
    found = rank_theorem(model(SEM, SEM.scale(X1=2), SEM.shift(X2=1), SEM.shift(X1=1)))
    open_ranks = [replace(r, general_position="undecided", conclusion="undecided") for r in found.ranks]
    assert replace(found, ranks=open_ranks).blocks()[0].startswith("Undecided")
    assert "promises nothing" in repr(rank_theorem(EXAMPLE))


def test_noisier_effects_prove_the_optimum_on_a_continuum():
    sem = ci.random_sem(16, 3, random_state=4)
    target = max(sem.nodes, key=lambda node: min(len(sem.parents(node)), sem.graph.out_degree(node)))
    noisier = sem.scale(dict.fromkeys(sem.graph[target], 2))
    found = linear_predictors(ci.Model(sem, [sem, noisier], target))
    assert found.is_continuum and found.optimum == "causal"


def test_a_nonlinear_term_that_is_observed_is_the_causal_predictor():
    sem = ci.SEM({"X": "Normal()", "S": "X**2", "Y": "3 * X**2 + Normal()"})
    problem = linear_problem(model(sem, sem.shift(X=1)))
    assert list(problem.causal) == [0, 3] and all(problem.hypotheses.values())


CONFOUNDED = ci.SEM({"H": "Normal()", "X": "H + Normal()", "Y": "X + H + Normal()"}, hidden=["H"])


@pytest.mark.parametrize(
    ("broken", "hypothesis"),
    [
        (model(SEM, SEM.shift(Y=1)), "E[ε] = 0"),
        (model(SEM, SEM.replace(Y="2 * X1 + Normal()")), "one γ"),
        (model(CONFOUNDED, CONFOUNDED.scale(X=2)), "uncorrelated"),
        (model(SEM.scramble([[1, 1]], ["X1", "X2"])), "linear function of the predictors"),
    ],
)
def test_each_broken_hypothesis_of_theorem_3_8_is_named(broken, hypothesis):
    found = rank_theorem(broken)
    assert [holds for sentence, holds in found.hypotheses.items() if hypothesis in sentence] == [False]
    assert "does not apply" in str(found.summary())
