"""Adding one column to a regression, at a cost that depends only on the columns still to come.

Column 0 is the target, and columns are added from the highest down. Adding column x takes it out of columns
0 … x − 1, and stores what is left of them in slot x. So a depth-first walk over subsets shares all its work
but the last step, and most steps have only the target left to update.

Each pair of remaining columns has one number per *layer*. The first layers follow the pooled regression;
`robust` has further layers that each follow a regression of their own.
"""

from typing import NamedTuple

import numpy as np

from causalinv.arrays import Floats, Ints
from causalinv.compiling import hot

POOLED = 0  # the scatter of all rows
NORM = 1  # the identity, which tracks the squared length of the weights, and so the round-off
LEVERAGE = 2  # the scatter weighted by leverage, which bounds the kurtosis
SCATTERS = 3  # each environment's scatter; then, for `robust`, their sum and each of them again

# A column with less than this share of its variance left depends on those already added.
RANK_TOLERANCE = 1e-10
_LONG_WEIGHTS_TOLERANCE = 1e-13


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
    tallies
        By slot and layer: the rank so far or, for an environment's scatter, its share of the leverage.
    inverses
        Scratch space: one over each layer's pivot.
    """

    counts: Floats
    total: float
    forms: Floats
    vectors: Floats
    variances: Floats
    tallies: Floats
    inverses: Floats
    form_start: Ints
    vector_start: Ints


def new_workspace(counts: Floats, width: int, layers: int, revisited: int = 0) -> Workspace:
    """Room for `width` columns. Slots above `revisited` are never returned to, so they take turns in memory."""
    slots = np.arange(width + 1)

    def lay_out(sizes: Ints) -> Ints:
        kept = np.where(slots <= revisited, sizes, 0)
        return np.cumsum(kept) - kept + (slots > revisited) * (slots % 2) * sizes[-1]

    triangles = slots * (slots + 1) // 2
    form_start, vector_start = lay_out(triangles), lay_out(slots)
    return Workspace(
        counts=np.array(counts),
        total=float(counts.sum()),
        forms=np.zeros((form_start.max() + triangles[-1], layers)),
        vectors=np.zeros((vector_start.max() + width, width + len(counts))),
        variances=np.zeros((width + 1, width)),
        tallies=np.zeros((width + 1, layers)),
        inverses=np.zeros(layers),
        form_start=form_start,
        vector_start=vector_start,
    )


@hot
def load(work: Workspace, layers: Floats, means: Floats, columns: Ints, width: int) -> None:
    """Fill slot `width` with the first `width` of `columns`, from matrices over all of a table's columns."""
    entry, first_mean = work.form_start[width], work.variances.shape[1]
    for a in range(width):
        for b in range(a + 1):
            source, form = layers[columns[a], columns[b]], work.forms[entry]
            for layer in range(len(form)):
                form[layer] = source[layer]
            entry += 1
        vector = work.vectors[work.vector_start[width] + a]
        for i in range(first_mean):
            vector[i] = i == a
        for e in range(len(work.counts)):
            vector[first_mean + e] = means[columns[a], e]
        work.variances[width, a] = 0
    for layer in range(len(work.inverses)):
        work.tallies[width, layer] = 0


@hot
def negligible(work: Workspace, form: Floats) -> float:
    """The scatter below which a column with this diagonal entry counts as explained in full."""
    return work.total * max(RANK_TOLERANCE, _LONG_WEIGHTS_TOLERANCE * form[NORM])


@hot
def add_column(work: Workspace, parent: int, x: int) -> None:
    """Add column x to the regression in slot `parent`, and store the result in slot x."""
    forms, inverses = work.forms, work.inverses
    source, target = work.form_start[parent], work.form_start[x]
    crosses = source + x * (x + 1) // 2
    pivot = forms[crosses + x]
    within = SCATTERS + len(work.counts)
    _count_pivot(work, parent, x, pivot)
    added = work.vectors[work.vector_start[parent] + x]

    entry = 0
    for a in range(x):
        cross_a = forms[crosses + a]
        slope_a = cross_a[POOLED] * inverses[POOLED]
        for b in range(a + 1):
            cross_b, old, new = forms[crosses + b], forms[source + entry], forms[target + entry]
            slope_b = cross_b[POOLED] * inverses[POOLED]
            for layer in range(within):
                left_of_a = cross_a[layer] - slope_a * pivot[layer]
                new[layer] = old[layer] - slope_a * cross_b[layer] - slope_b * left_of_a
            for layer in range(np.uint64(within), np.uint64(len(new))):
                new[layer] = old[layer] - cross_a[layer] * cross_b[layer] * inverses[layer]
            entry += 1
        old, new = work.vectors[work.vector_start[parent] + a], work.vectors[work.vector_start[x] + a]
        for i in range(len(new)):
            new[i] = old[i] - slope_a * added[i]

    old, new = work.variances[parent], work.variances[x]
    if inverses[POOLED]:
        for i in range(len(new)):
            new[i] = old[i] + added[i] * added[i] * inverses[POOLED]
    else:
        # No coefficient that takes part in the dependence can be determined.
        for i in range(len(new)):
            new[i] = np.inf if abs(added[i]) > 1e-6 else old[i]


@hot
def _count_pivot(work: Workspace, parent: int, x: int, pivot: Floats) -> None:
    """Invert the pivots that are more than round-off, and update the ranks and the shares of leverage."""
    old, new = work.tallies[parent], work.tallies[x]
    environments = len(work.counts)
    floor = negligible(work, pivot)
    is_new = pivot[POOLED] > floor
    work.inverses[POOLED] = 1 / pivot[POOLED] if is_new else 0.0
    new[POOLED] = old[POOLED] + is_new
    within = SCATTERS + environments
    for layer in range(within, len(new)):
        if layer == within:
            room = work.total - environments
        else:
            room, scatter = work.counts[layer - within - 1] - 1, layer - environments - 1
            new[scatter] = old[scatter] + pivot[scatter] * work.inverses[POOLED]
        is_new_here = is_new and pivot[layer] > floor and old[layer] < room
        work.inverses[layer] = 1 / pivot[layer] if is_new_here else 0.0
        new[layer] = old[layer] + is_new_here
