"""Edges whose direction the data cannot tell."""

import numpy as np

from causalinv._support.arrays import Bools
from causalinv.graph.search.posterior import Posterior

# Two directions whose probabilities are this close are tied.
_TIE = 0.1


def untold_edges(posterior: Posterior) -> Bools:
    """The pairs that are probably adjacent, and that either direction explains equally well. Symmetric.

    Three things tell a direction: a change to the mechanism at either end, a collider (a → b ← c with a and c
    apart), and knowledge. The rules of Meek (1995) then pass it on to other edges. The posterior still leans
    one way on those that remain, but only because more orders of the variables point that way.
    """
    is_edge, constraints = posterior.best_graph, posterior.constraints
    chances = posterior.probabilities
    is_adjacent = is_edge | is_edge.T
    is_apart = ~is_adjacent & ~np.eye(len(is_edge), dtype=bool)
    is_changed = posterior.is_changed.sum(axis=1) > 0
    is_told = is_edge & (is_changed | is_changed[:, None] | ~constraints.allowed.T | constraints.precedes)
    causes, effects = np.nonzero(is_edge)
    is_told[causes, effects] |= (is_apart[causes] & is_edge.T[effects]).any(axis=1)
    while True:
        is_open = is_edge & ~is_told
        is_either = is_open | is_open.T
        forced = [(a, b) for a, b in np.argwhere(is_open) if _is_forced(a, b, is_told, is_either, is_apart)]
        if not forced:
            return is_either | (is_adjacent & (np.abs(chances - chances.T) < _TIE))
        is_told[tuple(np.transpose(forced))] = True


def _is_forced(a: int, b: int, is_told: Bools, is_either: Bools, is_apart: Bools) -> bool:
    """Whether b → a would make a new collider or a cycle."""
    beside = np.flatnonzero(is_either[a] & is_told[:, b])
    return bool(
        (is_told[:, a] & is_apart[b]).any()
        or (is_told[a] & is_told[:, b]).any()
        or is_apart[np.ix_(beside, beside)].any()
    )
