"""Forward selection by pooled least squares, on a scatter matrix."""

import math
from collections.abc import Iterator

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.icp.units import RANK_TOLERANCE


def forward_selection(
    scatter: Floats, variables: dict[str, tuple[int, ...]], targets: int, rows: float
) -> Iterator[str]:
    """The variables, best first for the last `targets` standardised columns by Schwarz's criterion."""
    left, floor = sorted(variables), RANK_TOLERANCE * rows

    def given(name: str, others: range) -> tuple[Floats, Floats]:
        columns = [*variables[name], *others]
        return partial_out(scatter[np.ix_(columns, columns)], len(variables[name]), floor)

    def criterion(name: str) -> float:
        rest, rank = given(name, range(-targets, 0))
        return round(math.log(max(np.trace(rest), floor)) + math.log(rows) * float(rank) / rows, 11)

    while left:
        best = min(left, key=criterion)
        yield best
        left.remove(best)
        scatter = given(best, range(len(scatter)))[0]


def partial_out(scatters: Floats, width: int, floor: float) -> tuple[Floats, Floats]:
    """The scatters of the other columns, given the first `width`, and the ranks of those."""
    ranks = np.zeros(scatters.shape[:-2])
    for _ in range(width):
        pivots, links = scatters[..., :1, :1], scatters[..., 1:, :1]
        ratios = links / np.where(pivots > floor, pivots, np.inf)
        ranks += pivots[..., 0, 0] > floor
        scatters = scatters[..., 1:, 1:] - ratios * np.swapaxes(links, -1, -2)
    return scatters, ranks
