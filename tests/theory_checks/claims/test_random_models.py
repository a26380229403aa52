"""The theorems as properties of random models."""

from fractions import Fraction
from itertools import combinations

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from causalinv import SEM
from theory_checks import environments_needed, general_position
from theory_checks.claims.generalisation import theorem_3_8
from theory_checks.claims.objective import theorem_3_3
from theory_checks.claims.random_instances import integer_moments, scrambled_model
from theory_checks.model_checks import causality_conditions, error_bound

generators = st.integers(0, 2**32).map(np.random.default_rng)
losses = st.sampled_from(["squared", "logistic"])
# Counts of (h, y) for two features and three labels, with every feature present.
count_tables = st.lists(
    st.lists(st.integers(0, 9), min_size=3, max_size=3).filter(any), min_size=2, max_size=2
)


@given(st.lists(count_tables, min_size=2, max_size=4), st.sampled_from(["zero-one", "squared"]))
def test_theorem_3_2(tables, loss):
    laws = {
        e: {cell: Fraction(int(count), int(np.sum(table))) for cell, count in np.ndenumerate(table) if count}
        for e, table in enumerate(tables)
    }
    found = error_bound(laws, loss=loss)
    assert max(found.risks.values()) <= found.delta_err + found.loss_bound * found.delta_inv


@given(generators, losses)
def test_theorem_3_3(rng, loss):
    assert theorem_3_3.necessity(rng, loss) < 1e-9
    assert theorem_3_3.sufficiency(rng, loss) < 1e-9


@settings(max_examples=10)
@given(generators, st.sampled_from([(1, 1), (1, 2), (2, 1)]), st.integers(3, 6))
def test_theorem_3_8_as_corrected(rng, shape, environments):
    violations = theorem_3_8.violations(scrambled_model(rng, *shape, environments + 1))
    assume(violations is not None)
    assert violations == 0


@given(generators, st.integers(2, 5), st.integers(0, 4))
def test_theorem_a_1(rng, nodes, target):
    weights = rng.choice([-2, -1, 1, 2], size=(nodes, nodes)) * (rng.random((nodes, nodes)) < 0.6)
    sem, target = SEM.from_weights(np.triu(weights, 1)), f"x{1 + target % (nodes - 1)}"
    predictors = [node for node in sem.observed if node != target]
    for size in range(nodes):
        for features in combinations(predictors, size):
            found = causality_conditions(sem, target, features)
            assert found.agree
            assert found.causal or set(features) != set(sem.parents(target))


@given(generators, st.integers(1, 3), st.data())
def test_theorem_a_2_for_any_noise_moments(rng, dimension, data):
    degree = data.draw(st.integers(1, dimension))
    count = environments_needed(dimension, degree)
    vectors = st.lists(st.integers(-3, 3), min_size=dimension, max_size=dimension)
    noise_moments = data.draw(st.lists(vectors, min_size=count, max_size=count))
    assert (
        general_position(integer_moments(rng, dimension, count)[0], noise_moments, degree).verdict == "holds"
    )
