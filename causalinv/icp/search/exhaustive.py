"""All 2^d subsets under a linear test: screened in compiled blocks, then fitted exactly where it matters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.threads import count_workers, worker_pool
from causalinv.icp.linear.elimination import Workspace, add_column, count_lanes, load, new_workspace
from causalinv.icp.linear.f_distribution import new_memo
from causalinv.icp.linear.kernels import MaskRange, SweepFindings, Thresholds, sweep
from causalinv.icp.linear.quartic import Quartic, coefficients, new_quartic, substitute
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.record import SearchRecord
from causalinv.output.progress import progress

# A block takes a tenth of a second, so that Ctrl-C is felt at once and few sets wait in memory.
_BLOCK_WORK = 1 << 22
_BLOCKS_PER_WORKER = 2
# A search of an eighth of a block or less runs without workers.
_SERIAL_BITS = 3
# Up to so many sets times environments, fitting every set costs no more than screening them first, and a
# small table's first run need not wait for the screen to compile.
_UNSCREENED_WORK = 1 << 12
# Bounding γ, the correction for heavy tails, costs a pass over the rows. For so few sets it is quicker to
# allow any γ, and then to test on the rows every set that this leaves in doubt.
_FEW_SETS, _ANY_GAMMA = 256, 1e12
_EXACT_BATCH_CELLS = 1 << 20


class Screening(NamedTuple):
    """The outcome of one block. Bits and columns are in the order of the `SubsetCube`."""

    accepted: int
    found: SweepFindings


@dataclass(frozen=True)
class SubsetCube:
    """The sets made of some forced columns and any of the free variables. It holds no rows, so it can travel.

    Attributes
    ----------
    columns
        Positions in `layers`: the target, the free variables' columns, then the forced ones.
    starts
        Where each free variable begins in `columns`, and where the last ends.
    quartic
        The coefficients of Σr⁴ over `columns`, or none.
    """

    counts: Floats
    layers: Floats
    means: Floats
    subtests: Floats
    columns: Ints
    starts: Ints
    quartic: Floats

    @classmethod
    def over(
        cls, sums: LinearSums, free: Sequence[Sequence[int]], forced: Sequence[int] = ()
    ) -> "SubsetCube":
        columns = np.array([-1, *(column for group in free for column in group), *forced]) + 1
        starts = np.cumsum([1, *map(len, free)])
        return cls(
            sums.counts, sums.layers, sums.means, sums.new_subtests(1)[0], columns, starts, np.empty(0)
        )

    def with_kurtosis(self, sums: LinearSums) -> "SubsetCube":
        """Once the fourth powers are tabulated: a cube that knows each set's γ, and needs no bound on it."""
        # The fourth powers have the target last, where the layers have it first.
        return replace(
            self, quartic=coefficients(sums.fourth_powers.products(self.columns - 1), len(self.columns))
        )

    def screen(self, first: int, bits: int, thresholds: Thresholds, best: Floats) -> Screening:
        """Screen the 2^`bits` sets whose masks begin at `first`."""
        width = len(self.columns)
        lanes = count_lanes(1 << min(bits, max(bits - 8, 4)), width, self.layers.shape[-1])
        block = MaskRange(self.starts, first, walked=bits - (lanes.bit_length() - 1))
        space, quartic = self.prepare(block, lanes)
        opened: list[Any] = [np.empty(1 << bits, dtype=kind) for kind in (np.int64, float, bool)]
        found = SweepFindings(best.copy(), np.full(width, np.inf), np.full(width, -np.inf), *opened)
        accepted, count = sweep(space, quartic, block, thresholds, found, self.subtests.copy(), new_memo())
        masks, ceilings, is_accepted = (array[:count].copy() for array in opened)
        return Screening(accepted, found._replace(masks=masks, ceilings=ceilings, is_accepted=is_accepted))

    def prepare(self, block: MaskRange, lanes: int) -> tuple[Workspace, Quartic]:
        """Add the forced columns, and in each lane those of the bits that are not walked."""
        width, top = len(self.columns), int(self.starts[block.walked])
        space = new_workspace(self.counts, width, self.layers.shape[-1], lanes, revisited=top - 1)
        quartic = new_quartic(self.quartic, width, lanes, revisited=top - 1)
        load(space, self.layers, self.means, np.tile(self.columns, (lanes, 1)), width)
        masks = block.first + (np.arange(lanes) << block.walked)
        for column in range(width - 1, top - 1, -1):
            bit = np.searchsorted(self.starts, column, side="right") - 1
            space.included[:] = column >= self.starts[-1] or masks >> bit & 1
            add_column(space, column + 1, column)
            substitute(quartic, space.slopes, column + 1, column)
        space.included[:] = True
        return space, quartic


def bits_of(masks: Ints, bits: int) -> Bools:
    """Each mask as a row of booleans, its lowest bit first."""
    octets = masks.astype("<i8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=bits, bitorder="little").view(bool)


def search_all(sums: LinearSums, record: SearchRecord, n_jobs: int | None) -> None:
    """Add to `record` every set that holds its forced variables."""
    free = list(compress(record.groups, ~record.forced))
    total = 1 << len(free)
    if total * len(sums.counts) <= _UNSCREENED_WORK:
        _fit_exactly(sums, record, np.arange(total), np.zeros(total, dtype=bool))
        return
    cube = SubsetCube.over(sums, free, np.flatnonzero(record.forced[record.owners]).tolist())
    most_gamma = 0.0
    if sums.needs_rows and sums.fourth_powers.tabulate_for(total):
        cube = cube.with_kurtosis(sums)
    elif sums.needs_rows:
        most_gamma = _ANY_GAMMA if total <= _FEW_SETS else sums.most_gamma
    with progress("Testing subsets", total) as advance:
        for covered, screenings in _rounds(cube, record, most_gamma, n_jobs):
            _settle(sums, record, cube, screenings)
            advance(covered)


def _rounds(
    cube: SubsetCube, record: SearchRecord, most_gamma: float, n_jobs: int | None
) -> Iterator[tuple[int, list[Screening]]]:
    """Screen a few blocks per worker at a time, each round under the thresholds that the last one raised."""
    variables, is_free = len(cube.starts) - 1, ~record.forced
    bits = (_BLOCK_WORK // (1 + len(cube.counts))).bit_length() - 1

    def thresholds() -> Thresholds:
        return Thresholds(
            record.alpha, record.z, most_gamma, record.size_to_list() - int(record.forced.sum())
        )

    if variables <= bits - _SERIAL_BITS:  # starting workers would take longer
        yield 1 << variables, [cube.screen(0, variables, thresholds(), record.best[is_free])]
        return

    from joblib import delayed

    workers = count_workers(n_jobs)
    bits = max(min(bits, variables - (workers - 1).bit_length()), 0)
    firsts = range(0, 1 << variables, 1 << bits)
    with worker_pool(n_jobs, batch_size=1) as parallel:
        for start in range(0, len(firsts), workers * _BLOCKS_PER_WORKER):
            taken = firsts[start : start + workers * _BLOCKS_PER_WORKER]
            jobs = [delayed(cube.screen)(first, bits, thresholds(), record.best[is_free]) for first in taken]
            yield len(taken) << bits, parallel(jobs)


def _settle(sums: LinearSums, record: SearchRecord, cube: SubsetCube, screenings: list[Screening]) -> None:
    """Merge the blocks, and fit exactly those open sets that can still change the answer."""
    position, is_free = np.argsort(cube.columns)[1:], ~record.forced
    for accepted, found in screenings:
        record.n_accepted += accepted
        record.best[is_free] = np.maximum(record.best[is_free], found.best)
        record.widen(found.low[position] * sums.units, found.high[position] * sums.units)
    masks = np.concatenate([found.masks for _, found in screenings])
    ceilings = np.concatenate([found.ceilings for _, found in screenings])
    is_accepted = np.concatenate([found.is_accepted for _, found in screenings])
    sizes = np.bitwise_count(masks) + record.forced.sum()
    listed_size = record.size_to_list(sizes[is_accepted])
    matters = np.where(is_accepted, sizes <= listed_size, ceilings > record.alpha)
    for bit, best in enumerate(record.best[is_free]):
        matters |= (ceilings > best) & (masks & (1 << bit) == 0)
    _fit_exactly(sums, record, masks[matters], is_accepted[matters])


def _fit_exactly(sums: LinearSums, record: SearchRecord, masks: Ints, is_accepted: Bools) -> None:
    is_free = ~record.forced
    step = max(_EXACT_BATCH_CELLS // (len(record.owners) + sums.new_subtests(1).size), 1)
    for start in range(0, len(masks), step):
        sets = np.tile(record.forced, (len(taken := masks[start : start + step]), 1))
        sets[:, is_free] = bits_of(taken, int(is_free.sum()))
        record.add(sets, sums.fit_sets(sets[:, record.owners]), is_accepted[start : start + step])
