"""Fourth powers of residuals: the one thing that `robust` needs and Moments do not hold."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv.core.table import Rows, Table

_BLOCK_CELLS = 1 << 15
_PAIR_BLOCK = 1000
# The table of products of pairs has width⁴ / 4 entries.
WIDEST_TABLE = 40
# What squaring and summing one residual costs, in multiplications of a matrix product.
_SQUARING_COST = 20


class FourthPowers:
    """Σ(z'w)⁴ over a table's rows z, centred and scaled, for any weights w.

    Parameters
    ----------
    table
        The rows. Each counts as often as its side column "repeats" says, if there is one.
    centres
        What is subtracted from each environment's rows, shape (K, p).
    scales
        What each column is then divided by.
    scatter
        Σzz'.
    """

    def __init__(self, table: Table, centres: Floats, scales: Floats, scatter: Floats) -> None:
        self._table, self._centres, self._scales = table, centres, scales
        axes, lengths = principal_axes(scatter, table.moments.counts.sum())
        self._whiten, self._unwhiten = axes / lengths / scales[:, None], axes * lengths
        self._pair_products = np.empty((0, 0))
        self._sets_seen = 0

    @cached_property
    def most_ratio(self) -> float:
        """A bound above Σr⁴ / (Σr²)² for all weights. It holds as r² ≤ leverage · Σr² in every row."""
        scatter = self._table.sum_over_rows(partial(_leverage_scatter, self._centres, self._whiten))
        return 1.01 * float(np.linalg.eigvalsh(scatter)[-1])

    def __call__(self, weights: Floats) -> Floats:
        """One sum per row of `weights`, in at most one pass over the data."""
        self._sets_seen += len(weights)
        if not self.tabulate_for(self._sets_seen):
            return self.over_rows(weights)
        left, right = np.tril_indices(weights.shape[1])
        sums = []
        for block in np.array_split(weights @ self._unwhiten, 1 + len(weights) // 512):
            pairs = block[:, left] * block[:, right] * np.where(left == right, 1.0, 2.0)
            sums.append(np.vecdot(pairs @ self._pair_products, pairs))
        return np.concatenate(sums)

    def over_rows(self, weights: Floats) -> Floats:
        """The same, always by a pass over the data."""
        return self._table.sum_over_rows(partial(_fourth_powers, self._centres, weights / self._scales))

    def tabulate_for(self, sets: int) -> bool:
        """Sum all products of four columns, if that beats going through the rows for so many sets."""
        width = len(self._scales)
        pairs = width * (width + 1) // 2
        is_cheaper = pairs * (pairs + 4 * _SQUARING_COST) < sets * (width + _SQUARING_COST)
        if not self._pair_products.size and width <= WIDEST_TABLE and is_cheaper:
            self._pair_products = self._table.sum_over_rows(
                partial(_pair_products, self._centres, self._whiten)
            )
        return bool(self._pair_products.size)

    def products(self, columns: Ints) -> Floats:
        """After `tabulate_for`: Σ z_i·z_j·z_k·z_l over these columns, by the pairs i ≥ j and k ≥ l."""
        i, j = (self._unwhiten[columns[side]] for side in np.tril_indices(len(columns)))
        a, b = np.tril_indices(len(self._scales))
        change = (i[:, a] * j[:, b] + i[:, b] * j[:, a]) / (1 + (a == b))
        return change @ self._pair_products @ change.T


def principal_axes(scatter: Floats, rows: float) -> tuple[Floats, Floats]:
    """The axes of the scatter of so many standardised rows, and its length along each.

    Not `whitening_basis`: a residual with long weights can lie along a direction that it takes for round-off,
    and bounds on fourth powers must hold there too.
    """
    spreads, axes = np.linalg.eigh(scatter)
    return axes, np.sqrt(np.maximum(spreads, 1e-14 * rows))


def _blocks(centres: Floats, rows: Rows, size: int) -> Iterator[Floats]:
    for start in range(0, len(rows.codes), size):
        part = rows.take(slice(start, start + size))
        block = part.values - centres[part.codes]
        yield block * part.side["repeats"][:, None] ** 0.25 if "repeats" in part.side else block


def _leverage_scatter(centres: Floats, whiten: Floats, rows: Rows) -> Floats:
    total = np.zeros_like(whiten)
    for block in _blocks(centres, rows, 1024):
        whitened = block @ whiten
        whitened *= np.sqrt(np.einsum("ij,ij->i", whitened, whitened))[:, None]
        total += whitened.T @ whitened
    return total


def _pair_products(centres: Floats, whiten: Floats, rows: Rows) -> Floats:
    width = len(whiten)
    ends = np.cumsum(np.arange(1, width + 1))
    # One buffer serves all blocks: fresh memory costs more than these products, above all on Dask's workers.
    total, buffer = np.zeros((ends[-1], ends[-1])), np.empty((ends[-1], _PAIR_BLOCK))
    for block in _blocks(centres, rows, _PAIR_BLOCK):
        whitened, pairs = whiten.T @ block.T, buffer[:, : len(block)]
        for column, end in enumerate(ends):
            np.multiply(whitened[column], whitened[: column + 1], out=pairs[end - column - 1 : end])
        total += pairs @ pairs.T
    return total


def _fourth_powers(centres: Floats, weights: Floats, rows: Rows) -> Floats:
    total = np.zeros(len(weights))
    for block in _blocks(centres, rows, 1024):
        step = max(_BLOCK_CELLS // len(block), 64)
        for start in range(0, len(total), step):
            squares = weights[start : start + step] @ block.T
            squares *= squares
            total[start : start + step] += np.vecdot(squares, squares)
    return total
