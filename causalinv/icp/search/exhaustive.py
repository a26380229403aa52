"""All 2^d subsets under a linear test: screened in compiled blocks, then fitted exactly where it matters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalinv.arrays import Bools, Floats, Ints
from causalinv.icp.linear import LinearTest
from causalinv.icp.linear.elimination import add_column, load, new_workspace
from causalinv.icp.linear.kernels import Findings, Rules, sweep
from causalinv.icp.linear.tails import new_memo
from causalinv.icp.search.tally import Tally
from causalinv.output.progress import progress

# A block takes some tens of milliseconds, so that Ctrl-C is felt at once and few sets wait in memory.
_BLOCK_WORK = 1 << 21
_BLOCKS_PER_WORKER = 4
_EXACT_BATCH_CELLS = 1 << 20


class Screening(NamedTuple):
    """The outcome of one block. Bits and columns are in the order of the `Cube`."""

    accepted: int
    found: Findings


@dataclass(frozen=True)
class Cube:
    """The sets made of some forced columns and any of the free variables. It holds no rows, so it can travel.

    Attributes
    ----------
    columns
        Positions in `layers`: the target, the free variables' columns, then the forced ones.
    starts
        Where each free variable begins in `columns`, and where the last ends.
    """

    counts: Floats
    layers: Floats
    means: Floats
    parts: Floats
    columns: Ints
    starts: Ints

    @classmethod
    def over(cls, test: LinearTest, free: Sequence[Sequence[int]], forced: Sequence[int] = ()) -> "Cube":
        columns = np.array([-1, *(column for group in free for column in group), *forced]) + 1
        starts = np.cumsum([1, *map(len, free)])
        return cls(test.counts, test.bounding_layers, test.means, test.new_parts(1)[0], columns, starts)

    def screen(self, first: int, stop: int, rules: Rules, best: Floats) -> Screening:
        """Screen the sets whose masks run from `first` to `stop`."""
        width, root = len(self.columns), int(self.starts[-1])
        work = new_workspace(self.counts, width, self.layers.shape[-1], revisited=root - 1)
        load(work, self.layers, self.means, self.columns, width)
        for column in range(width - 1, root - 1, -1):
            add_column(work, column + 1, column)
        room = stop - first
        opened = np.empty(room, dtype=np.int64), np.empty(room), np.empty(room, dtype=bool)
        found = Findings(best.copy(), np.full(width, np.inf), np.full(width, -np.inf), *opened)
        accepted, count = sweep(work, self.starts, first, stop, rules, found, self.parts.copy(), new_memo())
        return Screening(accepted, Findings(*found[:3], *(array[:count].copy() for array in opened)))


def bits_of(masks: Ints, bits: int) -> Bools:
    """Each mask as a row of booleans, its lowest bit first."""
    octets = masks.astype("<i8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=bits, bitorder="little").view(bool)


def search_all(test: LinearTest, tally: Tally, n_jobs: int | None) -> None:
    """Add every subset of the variables to `tally`."""
    cube = Cube.over(test, tally.groups)
    total = 1 << len(tally.groups)
    with progress("Testing subsets", total) as advance:
        for covered, screenings in _rounds(cube, tally, total, n_jobs):
            _settle(test, tally, cube, screenings)
            advance(covered)


def _rounds(
    cube: Cube, tally: Tally, total: int, n_jobs: int | None
) -> Iterator[tuple[int, list[Screening]]]:
    """Screen a few blocks per worker at a time, each round under the thresholds that the last one raised."""
    block = max(_BLOCK_WORK // (4 + len(cube.counts)), 1)

    def jobs(first: int, stop: int) -> list[tuple[int, int, Rules, Floats]]:
        rules = Rules(tally.alpha, tally.z, np.inf, tally.size_to_list())
        return [(start, min(start + block, stop), rules, tally.best) for start in range(first, stop, block)]

    if total <= block:  # starting workers would take longer
        yield total, [cube.screen(*job) for job in jobs(0, total)]
        return

    from joblib import Parallel, delayed, effective_n_jobs

    n_jobs = -1 if n_jobs is None else n_jobs
    step = block * _BLOCKS_PER_WORKER * effective_n_jobs(n_jobs)
    with Parallel(n_jobs=n_jobs, prefer="threads", batch_size=1) as parallel:
        for first in range(0, total, step):
            stop = min(first + step, total)
            yield stop - first, parallel(delayed(cube.screen)(*job) for job in jobs(first, stop))


def _settle(test: LinearTest, tally: Tally, cube: Cube, screenings: list[Screening]) -> None:
    """Merge the blocks, and fit exactly those open sets that can still change the answer."""
    position = np.argsort(cube.columns)[1:]
    for accepted, found in screenings:
        tally.n_accepted += accepted
        tally.best = np.maximum(tally.best, found.best)
        tally.widen(found.low[position] * test.units, found.high[position] * test.units)
    masks, ceilings, is_accepted = (
        np.concatenate([s.found[field] for s in screenings]) for field in (3, 4, 5)
    )
    sizes = np.bitwise_count(masks)
    listed_size = tally.size_to_list(sizes[is_accepted])
    matters = np.where(is_accepted, sizes <= listed_size, ceilings > tally.alpha)
    for bit, best in enumerate(tally.best):
        matters |= (ceilings > best) & (masks & (1 << bit) == 0)
    masks, is_accepted = masks[matters], is_accepted[matters]

    step = max(_EXACT_BATCH_CELLS // (len(tally.owners) + cube.parts.size), 1)
    for start in range(0, len(masks), step):
        sets = bits_of(masks[start : start + step], len(tally.groups))
        tally.add(sets, test.fit_sets(sets[:, tally.owners]), is_accepted[start : start + step])
