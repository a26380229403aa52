"""The compiled loops: over listed sets, and over a range of all subsets."""

import math
from typing import NamedTuple

from causalinv.arrays import Bools, Floats, Ints
from causalinv.compiling import hot
from causalinv.icp.linear.elimination import POOLED, Workspace, add_column, load, negligible
from causalinv.icp.linear.parts import excess, fill_parts, pvalue_range, rough_pvalue_range


class Findings(NamedTuple):
    """What `sweep` knows before it starts, and adds to.

    Attributes
    ----------
    best
        By bit: a p-value that some set without that variable is known to reach.
    low, high
        By column: the hull of the intervals of the sets that are surely accepted.
    masks, ceilings, is_accepted
        The sets to fit exactly, a bound above each p-value, and whether `sweep` counted it as accepted.
    """

    best: Floats
    low: Floats
    high: Floats
    masks: Ints
    ceilings: Floats
    is_accepted: Bools


class Rules(NamedTuple):
    """What `sweep` looks for: the level, the intervals' z, a bound on γ, and the largest set worth listing."""

    alpha: float
    z: float
    most_gamma: float
    listed_size: int


@hot
def sweep(
    work: Workspace,
    starts: Ints,
    first: int,
    stop: int,
    rules: Rules,
    found: Findings,
    parts: Floats,
    memo: Floats,
) -> tuple[int, int]:
    """Screen the sets with masks from `first` to `stop`, and return how many are accepted and left open.

    Bit v stands for columns ``starts[v]`` up to ``starts[v + 1]``; slot ``starts[-1]`` is filled already.
    Counting up sets one bit and clears those below it, so each set is one step from a stored slot.
    """
    bits = len(starts) - 1
    floor = rules.alpha
    for bit in range(bits):
        floor = min(floor, found.best[bit])
    accepted = opened = 0
    for mask in range(first, stop):
        slot = starts[bits]
        for bit in range(bits - 1 if mask == first else _lowest_bit(mask, bits), -1, -1):
            if mask >> bit & 1:
                slot = starts[_lowest_bit(mask >> (bit + 1) << (bit + 1), bits)]
                for column in range(starts[bit + 1] - 1, starts[bit] - 1, -1):
                    add_column(work, slot, column)
                    slot = column

        most_gamma = min(fill_parts(work, slot, parts), rules.most_gamma)
        low, high = rough_pvalue_range(parts, most_gamma, memo, floor)
        if high <= floor:
            continue
        to_beat, size = 1.0, 0
        for bit in range(bits):
            size += mask >> bit & 1
            to_beat = min(to_beat, found.best[bit] + (mask >> bit & 1))
        if low <= rules.alpha < high and most_gamma == 0:
            low, high = pvalue_range(parts, 0.0, 0.0)
        is_accepted = low > rules.alpha
        if is_accepted:
            accepted += 1
            _widen(work, slot, rules.z, found.low, found.high)
        if high > to_beat or (high > rules.alpha and (size <= rules.listed_size or not is_accepted)):
            found.masks[opened], found.ceilings[opened], found.is_accepted[opened] = mask, high, is_accepted
            opened += 1
            for bit in range(bits):
                if not mask >> bit & 1:
                    found.best[bit] = max(found.best[bit], low)
    return accepted, opened


@hot
def fit_sets(
    work: Workspace,
    layers: Floats,
    means: Floats,
    members: Bools,
    columns: Ints,
    parts: Floats,
    rss: Floats,
    coef: Floats,
    stderr: Floats,
) -> None:
    """Fit each row of `members`, whose column j is column j + 1 of `layers`. `columns` is scratch space."""
    for row in range(len(members)):
        width = 1
        for column in range(members.shape[1]):
            if members[row, column]:
                columns[width] = column + 1
                width += 1
        load(work, layers, means, columns, width)
        for x in range(width - 1, 0, -1):
            add_column(work, x + 1, x)
        fill_parts(work, 1, parts[row])
        residual = work.forms[work.form_start[1]]
        rss[row] = residual[POOLED] if residual[POOLED] > negligible(work, residual) else 0.0
        noise = _noise_variance(work, 1)
        for x in range(1, width):
            coef[row, columns[x] - 1] = -work.vectors[work.vector_start[1], x]
            stderr[row, columns[x] - 1] = math.sqrt(noise * work.variances[1, x])


@hot
def pvalues(parts: Floats, kurtosis: Floats, out: Floats) -> None:
    """Each set's p-value, given its residuals' kurtosis."""
    for row in range(len(parts)):
        gamma = excess(kurtosis[row])
        out[row] = pvalue_range(parts[row], gamma, gamma)[0]


@hot
def _lowest_bit(mask: int, bits: int) -> int:
    bit = 0
    while bit < bits and not mask >> bit & 1:
        bit += 1
    return bit


@hot
def _noise_variance(work: Workspace, slot: int) -> float:
    """Never zero, so that an undetermined coefficient keeps its infinite standard error in an exact fit."""
    freedom = work.total - 1 - work.tallies[slot, POOLED]
    return max(work.forms[work.form_start[slot], POOLED], 1e-150) / freedom if freedom > 0 else math.inf


@hot
def _widen(work: Workspace, slot: int, z: float, low: Floats, high: Floats) -> None:
    weights, variances = work.vectors[work.vector_start[slot]], work.variances[slot]
    scale = z * z * _noise_variance(work, slot)
    for column in range(len(low)):
        margin = math.sqrt(scale * variances[column]) if variances[column] else 0.0
        low[column] = min(low[column], -weights[column] - margin)
        high[column] = max(high[column], -weights[column] + margin)
