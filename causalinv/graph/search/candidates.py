"""Which variables are worth scoring as parents of each."""

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv.graph.score.variables import Variables

# A column is relevant if it lowers −2·log-likelihood by this much, which is well short of an edge's price.
_RELEVANT = 5.0


def forward_selection(
    correlations: Floats, children: Ints, is_open: Bools, is_given: Bools, least: float, steps: int
) -> Floats:
    """Select columns for many children at once, each a row of the two masks and of the result.

    A child takes the columns that it is given, and then open ones, while they explain a share `least` of what
    is left. An entry is near 1 for a column that was taken early, lower if later, and 0 if not taken.
    """
    each, is_open, is_given = np.arange(len(children)), is_open.copy(), is_given.copy()
    # Every column's variance and its covariance with the child, given the columns taken so far.
    variances, covariances = np.ones(is_open.shape), correlations[children]
    steps = min(steps, len(correlations) - 1)
    factors, ranks = np.zeros((len(children), steps, len(correlations))), np.zeros(is_open.shape)
    for step in range(steps):
        explained = np.square(covariances) / (variances * variances[each, children, None] + 1e-12)
        gains = np.where(is_given, np.inf, explained.round(9) * is_open)
        best = gains.argmax(axis=1)
        is_taken = gains[each, best] > least
        if not is_taken.any():
            break
        ranks[each[is_taken], best[is_taken]] = 1 - step / (steps + 1)
        is_open[each, best] = is_given[each, best] = False
        factor = correlations[best] - (factors[each, :step, best][:, None] @ factors[:, :step])[:, 0]
        factor *= (is_taken / np.sqrt(np.maximum(variances[each, best], 1e-9)))[:, None]
        factors[:, step] = factor
        covariances -= factor[each, children, None] * factor
        variances = np.maximum(variances - np.square(factor), 0)
    return ranks


def merits(
    data: Variables, rows: float, allowed: Bools, found: Floats | None, earlier: Bools, most: int
) -> tuple[Floats, Ints]:
    """How much i deserves to be one of `most` candidate parents of j: 0 if nothing speaks for it.

    `found` are the edge probabilities so far, and `earlier` says which variable precedes which under them.
    Also returned is how many variables help to predict each j.
    """
    owners = np.ix_(*[np.repeat(np.arange(len(data.names)), data.widths)] * 2)

    def select(is_open: Bools, is_given: Bools) -> Floats:
        steps = most + int((data.widths @ is_given).max())
        masks, children = (is_open.T[owners], is_given.T[owners]), np.arange(len(data.columns))
        ranks = forward_selection(data.correlations, children, *masks, _RELEVANT / rows, steps)
        return data.by_variable(ranks.T)

    blanket = select(allowed, np.zeros_like(allowed))
    correlated = data.strengths
    # Each reason holds where its mask does, and its whole number ranks it among the reasons.
    reasons: list[tuple[Bools, Floats | float]] = [
        (correlated * rows > 2 * _RELEVANT, correlated),
        (blanket.T > 0, 1 + blanket.T),
        (blanket > 0, 3 + blanket),
        # Correlations within environments cannot see these.
        (data.describes_environment[:, None], 4.0),
    ]
    if found is not None:
        is_edge = found > 0.5
        further = select(allowed & earlier, is_edge)
        # To turn an edge around, each end must be able to take the other's parents.
        via_neighbour = is_edge.astype(np.float32) @ (is_edge | is_edge.T)
        reasons += [
            (via_neighbour > 0, 2 + correlated),
            (found > 0.01, 5 + found),
            (found.T > 0.1, 6 + found.T),
            (further > 0, 7 + further),
            (found > 0.1, 8 + found),
        ]
    merit = np.zeros_like(blanket)
    for holds, value in reasons:
        np.maximum(merit, value, out=merit, where=holds)
    return merit * allowed, np.count_nonzero(blanket, axis=0)
