from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy.utilities.iterables import multiset_partitions

import causalinv as ci
from theory_checks.model_checks import (
    error_bound,
    invariant_representations,
    model_error_bound,
    model_representations,
)

XOR = ci.example("xor")


def laws(inputs, largest=5):
    pairs = list(product(range(inputs), range(2)))
    counts = st.lists(st.integers(1, largest), min_size=len(pairs), max_size=len(pairs))
    law = counts.map(
        lambda found: {pair: Fraction(n, sum(found)) for pair, n in zip(pairs, found, strict=True)}
    )
    return st.fixed_dictionaries({"a": law, "b": law})


def xor_model(sem=XOR.sem, **parameters):
    sem = sem.with_parameters(parameters)
    return ci.Model(sem, [sem, sem.with_parameters(p_z=0.2)], "Y")


def test_the_terms_of_the_bound_match_a_calculation_by_hand():
    # With a uniform Y, P(Y ≠ Z | Z) is p_z.
    found = model_error_bound(xor_model(p_h=0.5), ["Z"])
    assert (found.delta_err, found.delta_inv, found.loss_bound) == (Fraction(1, 10), Fraction(1, 10), 1)
    assert (
        found.risks == {0: Fraction(1, 10), 1: Fraction(1, 5)}
        and found.bound == Fraction(1, 5)
        and found.holds
    )
    squared = model_error_bound(XOR, ["H"], loss="squared", train="b")
    assert (squared.delta_err, squared.delta_inv, squared.loss_bound) == (Fraction(3, 16), 0, Fraction(9, 16))


@given(laws(3), st.sampled_from(["zero-one", "squared"]))
def test_the_bound_holds_on_random_laws(found, loss):
    result = error_bound(found, loss=loss)
    assert result.hypotheses_hold and result.holds


@pytest.mark.parametrize(
    ("test_law", "options"),
    [
        ({("new", 1): 1}, {}),
        ({("seen", 1): 1}, {"loss_bound": 0.5}),
        ({("seen", 1): 1}, {"loss": lambda guess, y: 1 if guess != y else -1}),
    ],
    ids=["unseen value", "C too small", "negative loss"],
)
def test_a_broken_hypothesis_breaks_the_bound(test_law, options):
    found = error_bound({"train": {("seen", 0): 1}, "test": test_law}, **options)
    assert not found.hypotheses_hold and not found.holds and "fails" in str(found.summary())


def test_theorem_3_9_holds_on_the_xor_model_and_behind_a_scrambling():
    scrambled = XOR.sem.extend({"X": "2 * (H xor Z) + Z"}, hide=["H", "Z"])
    for found in map(model_representations, (XOR, xor_model(scrambled))):
        assert found.hypotheses_hold and found.discards_effects and found.best_recovers_cause
        assert [r.risk for r in found.representations] == [Fraction(3, 16), Fraction(45 * 55, 100**2)]


def test_a_uniform_cause_or_noiseless_labels_let_the_effect_in():
    uniform = model_representations(xor_model(p_h=0.5))
    assert uniform.discards_effects is False and "not generic" in str(uniform.summary())
    assert (((0, 0), (1, 1)), ((0, 1), (1, 0))) in [r.blocks for r in uniform.representations]
    noiseless = model_representations(xor_model(p_y=0))
    assert not noiseless.hypotheses_hold and noiseless.discards_effects is False
    same = model_representations(xor_model(p_z=0.2))
    assert not same.hypotheses_hold and not same.best_keeps_prediction


def test_the_best_representation_need_not_recover_all_of_the_cause():
    sem = XOR.sem.replace(H="Categorical(0.21, 0.33, 0.46)", Y="(H == 2) xor Bernoulli(p_y)")
    found = model_representations(xor_model(sem))
    assert found.discards_effects and found.best_keeps_prediction and not found.best_recovers_cause


@given(laws(4, largest=2))
def test_enumeration_equals_trying_every_partition(found):
    def mean(law, block):
        return sum(law[x, 1] for x in block) / sum(law[x, y] for x in block for y in (0, 1))

    expected = {
        tuple(map(tuple, blocks))
        for blocks in multiset_partitions(list(range(4)))
        if all(mean(found["a"], block) == mean(found["b"], block) for block in blocks)
    }
    assert {r.blocks for r in invariant_representations(found, lambda x: x).representations} == expected


def test_enumeration_ends_undecided_without_time_and_refuses_many_inputs():
    found = invariant_representations({"a": {(0, 0): 0.5, (1, 1): 0.5}}, str, time_limit=0)
    assert not found.is_complete and found.discards_effects is None and "Undecided" in str(found.summary())
    with pytest.raises(ci.InputError, match="limited to 16"):
        invariant_representations({"a": {(x, 0): Fraction(1, 17) for x in range(17)}}, str)
