"""The sums over orders, against listing every order and every parent set."""

from itertools import permutations

import numpy as np
import pytest
from scipy.special import softmax

from causalinv.graph.search.all_orders import sum_over_orders
from causalinv.graph.search.sampled_orders import sample_orders
from causalinv.graph.search.tables import ParentTables, member_probabilities

SIZE = 5


def by_listing(candidates, scores, precedes):
    weights, chances = [], []
    for order in permutations(range(SIZE)):
        earlier = np.argsort(order)[:, None] < np.argsort(order)
        if (precedes & ~earlier).any():
            continue
        weight, edges = 0.0, np.zeros((SIZE, SIZE))
        for child, own in enumerate(candidates):
            sets = [own[[bool(s >> bit & 1) for bit in range(len(own))]] for s in range(1 << len(own))]
            allowed = np.exp(scores[child]) * [earlier[parents, child].all() for parents in sets]
            weight += np.log(allowed.sum())
            for parents, share in zip(sets, allowed / allowed.sum(), strict=True):
                edges[parents, child] += share
        weights.append(weight)
        chances.append(edges)
    return np.average(chances, axis=0, weights=softmax(weights))


@pytest.mark.parametrize("is_constrained", [False, True])
@pytest.mark.parametrize(("method", "tolerance"), [("exact", 1e-9), ("sampled", 0.02)])
def test_edge_probabilities_match_a_listing_of_all_graphs(method, tolerance, is_constrained):
    rng = np.random.default_rng(0)
    candidates = [np.sort(rng.permutation(np.delete(range(SIZE), j))[: 4 - j % 3]) for j in range(SIZE)]
    scores = [2 * rng.normal(size=1 << len(own)) for own in candidates]
    precedes = np.zeros((SIZE, SIZE), dtype=bool)
    precedes[[0, 1], [3, 4]] = is_constrained
    tables = ParentTables.of(candidates, scores)
    if method == "exact":
        precedence = sum_over_orders(tables, precedes)
    else:
        precedence = sample_orders(tables, precedes, 4, 9000, map)
    found = np.zeros((SIZE, SIZE))
    for child, own in enumerate(candidates):
        found[own, child] = member_probabilities(tables.set_probabilities(precedence)[child])
    np.testing.assert_allclose(found, by_listing(candidates, scores, precedes), atol=tolerance)
