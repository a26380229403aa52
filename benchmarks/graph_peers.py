"""UT-IGSP and GnIES, each as a function from samples to a matrix of directed edges."""

import random
import warnings

import numpy as np

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import causaldag
    import gnies


def ut_igsp(samples):
    """With unknown targets, at α = .001. The first sample must be the observational one."""
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002, since the peer draws from the global state
    first, *others = samples
    independence = causaldag.MemoizedCI_Tester(
        causaldag.partial_correlation_test, causaldag.partial_correlation_suffstat(first), alpha=1e-3
    )
    invariance = causaldag.MemoizedInvarianceTester(
        causaldag.gauss_invariance_test, causaldag.gauss_invariance_suffstat(first, others), alpha=1e-3
    )
    size, settings = first.shape[1], [{"known_interventions": []} for _ in others]
    dag, targets = causaldag.unknown_target_igsp(settings, set(range(size)), independence, invariance)
    found = np.zeros((size, size), dtype=bool)
    for cause, effect in dag.interventional_cpdag(targets, cpdag=dag.cpdag()).arcs:
        found[cause, effect] = True
    return found


def gnies_rank(samples):
    adjacency = gnies.fit(samples, approach="rank")[1] != 0
    return adjacency & ~adjacency.T


PEERS = {"UT-IGSP": ut_igsp, "GnIES": gnies_rank}
