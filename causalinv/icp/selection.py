"""Forward selection by pooled least squares, on a scatter matrix."""

import math
from collections.abc import Iterator

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.least_squares import partial_out
from causalinv.core.precision import RANK_TOLERANCE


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
