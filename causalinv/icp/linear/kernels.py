"""The compiled loops: over listed sets, and over a range of all subsets.

A set is a *mask*, an integer with one bit for each variable. docs/icp-search.md defines the other terms.
"""

import math
from typing import NamedTuple

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.compiling import hot, step
from causalinv.icp.linear.elimination import NORM, POOLED, Workspace, add_column, load, negligible
from causalinv.icp.linear.quartic import Quartic, fourth_power_range, substitute
from causalinv.icp.linear.subtests import excess, fill_subtests, pvalue_range, rough_pvalue_range


class SweepFindings(NamedTuple):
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


class Thresholds(NamedTuple):
    """The level, the intervals' z, a bound on γ for want of a Quartic, and the largest set worth listing."""

    alpha: float
    z: float
    most_gamma: float
    listed_size: int


class MaskRange(NamedTuple):
    """Consecutive sets, whose masks begin at `first`.

    Bit v of a mask stands for the columns from ``starts[v]`` up to ``starts[v + 1]``. The lowest `walked`
    bits are walked depth first, and those just above them tell the lanes apart.
    """

    starts: Ints
    first: int
    walked: int


@hot
def sweep(
    space: Workspace,
    quartic: Quartic,
    block: MaskRange,
    thresholds: Thresholds,
    found: SweepFindings,
    subtests: Floats,
    memo: Floats,
) -> tuple[int, int]:
    """Screen a block whose higher bits are added already. Return how many sets are accepted and left open."""
    starts, bits, lanes = block.starts, len(block.starts) - 1, len(space.included)
    floor = thresholds.alpha
    for bit in range(bits):
        floor = min(floor, found.best[bit])
    accepted = opened = 0
    for walk in range(1 << block.walked):
        # Counting up sets one bit and clears those below it, so each set is one step from a stored slot.
        bit = _lowest_bit(walk | 1 << block.walked)
        slot = starts[_lowest_bit(walk & (walk - 1) | 1 << block.walked)]
        for column in range(starts[bit + 1] - 1 if walk else 0, starts[bit] - 1, -1):
            add_column(space, slot, column)
            substitute(quartic, space.slopes, slot, column)
            slot = column
        for lane in range(lanes):
            fill_subtests(space, slot, lane, subtests)
            least_gamma, most_gamma = _gamma_range(space, quartic, slot, lane, thresholds.most_gamma)
            low, high = rough_pvalue_range(subtests, least_gamma, most_gamma, memo, floor)
            if high <= floor:
                continue
            mask, to_beat, size = block.first + (lane << block.walked) + walk, 1.0, 0
            for bit in range(bits):
                size += mask >> bit & 1
                to_beat = min(to_beat, found.best[bit] + (mask >> bit & 1))
            if low <= thresholds.alpha < high or low <= to_beat < high:
                low, high = pvalue_range(subtests, least_gamma, most_gamma)
            is_accepted = low > thresholds.alpha
            if is_accepted:
                accepted += 1
                _widen(space, slot, lane, thresholds.z, found.low, found.high)
            if high > to_beat or (
                high > thresholds.alpha and (size <= thresholds.listed_size or not is_accepted)
            ):
                found.masks[opened], found.ceilings[opened], found.is_accepted[opened] = (
                    mask,
                    high,
                    is_accepted,
                )
                opened += 1
                for bit in range(bits if low > to_beat else 0):
                    if not mask >> bit & 1:
                        found.best[bit] = max(found.best[bit], low)
    return accepted, opened


@hot
def fit_sets(
    space: Workspace,
    layers: Floats,
    means: Floats,
    members: Bools,
    columns: Ints,
    subtests: Floats,
    rss: Floats,
    coef: Floats,
    stderr: Floats,
) -> None:
    """Fit each row of `members`, whose column j is column j + 1 of `layers`. `columns` is scratch space."""
    lanes = len(space.included)
    for first in range(0, len(members), lanes):
        rows = min(lanes, len(members) - first)
        width = _list_columns(members[first : first + rows], columns)
        load(space, layers, means, columns, width)
        for x in range(width - 1, 0, -1):
            for lane in range(lanes):
                space.included[lane] = columns[lane, x] > 0
            add_column(space, x + 1, x)

        slot = 1  # where the target alone is left
        for lane in range(rows):
            row, residual = first + lane, space.forms[space.form_start[slot], :, lane]
            fill_subtests(space, slot, lane, subtests[row])
            rss[row] = residual[POOLED] if residual[POOLED] > negligible(space.total, residual[NORM]) else 0.0
            noise = _noise_variance(space, slot, lane)
            for x in range(1, width):
                if columns[lane, x]:
                    coef[row, columns[lane, x] - 1] = -space.vectors[space.vector_start[slot], x, lane]
                    stderr[row, columns[lane, x] - 1] = math.sqrt(noise * space.variances[slot, x, lane])


@hot
def pvalues(subtests: Floats, kurtosis: Floats, out: Floats) -> None:
    """Each set's p-value, given its residuals' kurtosis."""
    for row in range(len(subtests)):
        gamma = excess(kurtosis[row])
        out[row] = pvalue_range(subtests[row], gamma, gamma)[0]


@step
def _list_columns(members: Bools, columns: Ints) -> int:
    """Give each lane the target, 0, and then its set's columns, padded with 0. Return the longest list."""
    width = 1
    for lane in range(len(columns)):
        size = 1
        for column in range(members.shape[1] if lane < len(members) else 0):
            if members[lane, column]:
                columns[lane, size] = column + 1
                size += 1
        width = max(width, size)
        for place in range(size, columns.shape[1]):
            columns[lane, place] = 0
    return width


@step
def _lowest_bit(mask: int) -> int:
    bit = 0
    while not mask >> bit & 1:
        bit += 1
    return bit


@step
def _gamma_range(
    space: Workspace, quartic: Quartic, slot: int, lane: int, most: float
) -> tuple[float, float]:
    if not quartic.terms.shape[1]:
        return 0.0, most
    residual = space.forms[space.form_start[slot], :, lane]
    low, high = fourth_power_range(quartic, slot, lane, residual[NORM])
    scale = space.total / residual[POOLED] ** 2
    return excess(low * scale), excess(high * scale)


@step
def _noise_variance(space: Workspace, slot: int, lane: int) -> float:
    """Never zero, so that an undetermined coefficient keeps its infinite standard error in an exact fit."""
    freedom = space.total - 1 - space.ranks[slot, POOLED, lane]
    return (
        max(space.forms[space.form_start[slot], POOLED, lane], 1e-150) / freedom if freedom > 0 else math.inf
    )


@step
def _widen(space: Workspace, slot: int, lane: int, z: float, low: Floats, high: Floats) -> None:
    scale = z * z * _noise_variance(space, slot, lane)
    for column in range(len(low)):
        coef, variance = (
            -space.vectors[space.vector_start[slot], column, lane],
            space.variances[slot, column, lane],
        )
        room = min(coef - low[column], high[column] - coef)
        if room < 0 or room * room < scale * variance:
            margin = math.sqrt(scale * variance) if variance else 0.0
            low[column], high[column] = min(low[column], coef - margin), max(high[column], coef + margin)
