"""What each edge's direction rests on, and the edges whose direction the data cannot tell."""

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv.graph.search.posterior import Posterior

# A direction is told if it has so large a share of the edge's probability. Counting orders can give less.
_TOLD = 0.75
GROUNDS = ("", "knowledge", "a change", "a collider", "other edges")


def weigh_directions(posterior: Posterior) -> tuple[Floats, Ints]:
    """Share each edge's probability between its two directions: equally, unless something tells them apart.

    Three things can: knowledge, a change to the mechanism at either end, and a collider (a → b ← c with a and
    c apart). The rules of Meek (1995) then pass directions on to other edges. The posterior still leans one
    way on those that remain, but only because more orders of the variables point that way.

    Entry (i, j) of the results is the probability of i → j, and which of the `GROUNDS` it rests on.
    """
    is_edge, constraints, chances = posterior.best_graph, posterior.constraints, posterior.probabilities
    linked, is_adjacent = chances + chances.T, is_edge | is_edge.T
    shares = chances / np.maximum(linked, 1e-300)
    is_known = ~constraints.allowed.T | constraints.precedes
    if posterior.plain_order is not None:
        # A direction keeps only as much of its lead as the plain evidence bears out.
        plain = np.clip(posterior.plain_order, np.minimum(shares, 0.5), np.maximum(shares, 0.5))
        shares = np.where(is_known | is_known.T, shares, plain)
    is_apart = ~is_adjacent & ~np.eye(len(is_edge), dtype=bool)
    changes = posterior.is_changed.sum(axis=1)
    is_changed = changes + changes[:, None] > 0
    is_collider = is_apart.astype(np.float32) @ is_edge > 0
    is_told = is_edge & (is_known | is_changed | is_collider)
    while forced := [
        (a, b)
        for a, b in np.argwhere(is_edge & ~is_told)
        if _is_forced(a, b, is_edge, is_told, is_apart, constraints.precedes)
    ]:
        is_told[tuple(np.transpose(forced))] = True
    is_told &= (shares > _TOLD) & (linked * shares > 0.5)
    shares[is_adjacent & ~is_told & ~is_told.T] = 0.5
    reasons = [~is_told, is_known, is_changed, is_collider]
    return linked.clip(max=1) * shares, np.select(reasons, range(4), 4)


def _is_forced(a: int, b: int, is_edge: Bools, is_told: Bools, is_apart: Bools, precedes: Bools) -> bool:
    """Whether b → a would make a new collider, a cycle, or a path against the known order."""
    beside = np.flatnonzero((is_edge[a] | is_edge[:, a]) & ~is_told[a] & ~is_told[:, a] & is_told[:, b])
    return bool(
        (is_told[:, a] & is_apart[b]).any()
        or ((is_told[a] | precedes[a]) & (is_told[:, b] | precedes[:, b])).any()
        or is_apart[np.ix_(beside, beside)].any()
    )
