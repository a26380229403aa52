"""Adding one column to a regression, at a cost that depends only on the columns still to come.

Column 0 is the target, and columns are added from the highest down. Adding column x takes it out of columns
0 … x − 1, and stores what is left of them in *slot* x. So a depth-first walk over subsets shares all its work
but the last step, and most steps have only the target left to update.

Each pair of remaining columns has one number per *layer*. The first layers follow the pooled regression;
`robust` has further layers that each follow a regression of their own.

Many regressions advance in step, one per *lane*. Lanes are the last axis of every array, so that the
innermost loops are long and the processor's vector units do the work.
"""

from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import hot, step
from causalinv.core.precision import RANK_TOLERANCE

POOLED = 0  # the scatter of all rows
NORM = 1  # the identity, which tracks the squared length of the weights, and so the round-off
SCATTERS = 2  # each environment's scatter; then, for `robust`, their sum and each of them again

# A residual is a weighted sum of columns, and its round-off grows with the weights' squared length. Past a
# squared length of 1,000, this share of it replaces the rank tolerance.
_LONG_WEIGHTS_TOLERANCE = 1e-13

_MOST_LANES = 64
_MOST_CELLS = 1 << 21


class Workspace(NamedTuple):
    """The slots of one walk over p columns and K environments. Slot p holds the columns as they are.

    Attributes
    ----------
    counts, total
        Rows per environment, and in all.
    forms
        From ``form_start[slot]`` on, the packed lower triangle of the remaining columns, by layer.
    vectors
        From ``vector_start[slot]`` on, each remaining column's p weights, then its K means.
    variances
        By slot, each coefficient's variance per unit of noise variance.
    ranks
        By slot and layer: the rank so far or, for an environment's scatter, its share of the leverage.
    included
        Which lanes take the next column. The others pass over it.
    inverses, slopes
        Of the last step: one over each layer's pivot, and each remaining column's slope on the added one.
    """

    counts: Floats
    total: float
    forms: Floats
    vectors: Floats
    variances: Floats
    ranks: Floats
    included: Bools
    inverses: Floats
    slopes: Floats
    form_start: Ints
    vector_start: Ints


def count_lanes(sets: int, width: int, layers: int) -> int:
    """As many lanes as `sets` can fill and memory allows: a power of two."""
    return 1 << (max(min(sets, _MOST_LANES, _MOST_CELLS // (width**2 * layers)), 1).bit_length() - 1)


def new_workspace(counts: Floats, width: int, layers: int, lanes: int, revisited: int = 0) -> Workspace:
    """Room for `width` columns, of which the walk returns to slots up to `revisited` and the one above."""
    slots = np.arange(width + 1)
    form_start, forms = lay_out(slots * (slots + 1) // 2, revisited)
    vector_start, vectors = lay_out(slots, revisited)
    return Workspace(
        counts=np.array(counts),
        total=float(counts.sum()),
        forms=np.zeros((forms, layers, lanes)),
        vectors=np.zeros((vectors, width + len(counts), lanes)),
        variances=np.zeros((width + 1, width, lanes)),
        ranks=np.zeros((width + 1, layers, lanes)),
        included=np.ones(lanes, dtype=bool),
        inverses=np.zeros((layers, lanes)),
        slopes=np.zeros((width, lanes)),
        form_start=form_start,
        vector_start=vector_start,
    )


def lay_out(sizes: Ints, revisited: int) -> tuple[Ints, int]:
    """Where slots of these sizes start, and their end. Those above `revisited` take turns in two places."""
    slots = np.arange(len(sizes))
    kept = np.where(slots <= revisited, sizes, 0)
    starts = np.cumsum(kept) - kept + (slots > revisited) * (slots % 2) * sizes[-1]
    return starts, int((starts + sizes).max())


@hot
def load(space: Workspace, layers: Floats, means: Floats, columns: Ints, width: int) -> None:
    """Fill slot `width` from a table's matrices. Row i of `columns` picks the columns of lane i."""
    entry, first_mean, lanes = space.form_start[width], space.variances.shape[1], len(space.included)
    for a in range(width):
        for b in range(a + 1):
            for lane in range(lanes):
                for layer in range(layers.shape[2]):
                    space.forms[entry, layer, lane] = layers[columns[lane, a], columns[lane, b], layer]
            entry += 1
        vector = space.vectors[space.vector_start[width] + a]
        for i in range(len(vector)):
            for lane in range(lanes):
                vector[i, lane] = (i == a) if i < first_mean else means[columns[lane, a], i - first_mean]
    for lane in range(lanes):
        for column in range(first_mean):
            space.variances[width, column, lane] = 0
        for layer in range(layers.shape[2]):
            space.ranks[width, layer, lane] = 0


@step
def negligible(total: float, norm: float) -> float:
    """The scatter below which a column counts as explained in full, given its weights' squared length."""
    return total * max(RANK_TOLERANCE, _LONG_WEIGHTS_TOLERANCE * norm)


@hot
def add_column(space: Workspace, parent: int, x: int) -> None:
    """Add column x to the regressions in slot `parent`, and store the results in slot x."""
    crosses = space.form_start[parent] + x * (x + 1) // 2
    _count_pivots(space, parent, x, space.forms[crosses + x])
    for a in range(x):
        for lane in range(len(space.included)):
            space.slopes[a, lane] = space.forms[crosses + a, POOLED, lane] * space.inverses[POOLED, lane]
    _update_forms(space, space.form_start[parent], crosses, x)
    _update_weights(space, parent, x)


@step
def _count_pivots(space: Workspace, parent: int, x: int, pivot: Floats) -> None:
    """Invert the pivots that are more than round-off, and update the ranks and the shares of leverage."""
    old, new, inverses = space.ranks[parent], space.ranks[x], space.inverses
    lanes, environments = len(space.included), len(space.counts)
    for lane in range(lanes):
        is_new = space.included[lane] & (pivot[POOLED, lane] > negligible(space.total, pivot[NORM, lane]))
        inverses[POOLED, lane] = is_new / (pivot[POOLED, lane] if is_new else 1.0)
        new[POOLED, lane] = old[POOLED, lane] + is_new
    within = SCATTERS + environments
    for layer in range(within, len(new)):
        room = space.total - environments
        if layer > within:
            room, scatter = space.counts[layer - within - 1] - 1, layer - environments - 1
            for lane in range(lanes):
                new[scatter, lane] = old[scatter, lane] + pivot[scatter, lane] * inverses[POOLED, lane]
        for lane in range(lanes):
            is_large = pivot[layer, lane] > negligible(space.total, pivot[NORM, lane])
            is_new = (inverses[POOLED, lane] > 0) & is_large & (old[layer, lane] < room)
            inverses[layer, lane] = is_new / (pivot[layer, lane] if is_new else 1.0)
            new[layer, lane] = old[layer, lane] + is_new


@step
def _update_forms(space: Workspace, source: int, crosses: int, x: int) -> None:
    forms, target, lanes = space.forms, space.form_start[x], len(space.included)
    for a in range(x):
        for b in range(a + 1):
            slope_a, slope_b = space.slopes[a], space.slopes[b]
            for layer in range(forms.shape[1]):
                cross_a, cross_b = forms[crosses + a, layer], forms[crosses + b, layer]
                old, new = forms[source, layer], forms[target, layer]
                if layer < SCATTERS + len(space.counts):
                    pivot = forms[crosses + x, layer]
                    for lane in range(lanes):
                        left_of_a = cross_a[lane] - slope_a[lane] * pivot[lane]
                        new[lane] = old[lane] - slope_a[lane] * cross_b[lane] - slope_b[lane] * left_of_a
                else:
                    inverse = space.inverses[layer]
                    for lane in range(lanes):
                        new[lane] = old[lane] - cross_a[lane] * cross_b[lane] * inverse[lane]
            source += 1
            target += 1


@step
def _update_weights(space: Workspace, parent: int, x: int) -> None:
    added, lanes = space.vectors[space.vector_start[parent] + x], len(space.included)
    for a in range(x):
        old, new = space.vectors[space.vector_start[parent] + a], space.vectors[space.vector_start[x] + a]
        for i in range(len(new)):
            for lane in range(lanes):
                new[i, lane] = old[i, lane] - space.slopes[a, lane] * added[i, lane]
    old, new, inverse = space.variances[parent], space.variances[x], space.inverses[POOLED]
    is_dependent = False
    for lane in range(lanes):
        is_dependent |= space.included[lane] & (inverse[lane] == 0)
    for i in range(len(new)):
        for lane in range(lanes):
            new[i, lane] = old[i, lane] + added[i, lane] * added[i, lane] * inverse[lane]
        # No coefficient that takes part in a linear dependence can be determined.
        for lane in range(lanes if is_dependent else 0):
            if space.included[lane] and inverse[lane] == 0 and abs(added[i, lane]) > 1e-6:
                new[i, lane] = np.inf
