"""Fourth powers of residuals: the one thing that `robust` needs and Moments do not hold."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from causalinv.arrays import Floats
from causalinv.tables.table import Rows, Table

_BLOCK_CELLS = 1 << 15
# The table of products of pairs has width⁴ / 4 entries.
_WIDEST_TABLE = 64
# What squaring and summing one residual costs, in multiplications of a matrix product.
_SQUARING_COST = 20


class FourthPowers:
    """Σ(z'w)⁴ over a table's rows z, centred and scaled, for any weights w.

    Parameters
    ----------
    table
        The rows.
    centres
        What is subtracted from each environment's rows, shape (K, p).
    scales
        What each column is then divided by.
    scatter
        Σzz'.
    """

    def __init__(self, table: Table, centres: Floats, scales: Floats, scatter: Floats) -> None:
        self._table, self._centres = table, centres
        spreads, axes = np.linalg.eigh(scatter)
        lengths = np.sqrt(np.maximum(spreads, 1e-14 * table.moments.counts.sum()))
        self._scales = scales
        self._whiten, self._unwhiten = axes / lengths / scales[:, None], axes * lengths
        self._pair_products: Floats | None = None
        self._sets_seen = 0

    @cached_property
    def leverage_scatter(self) -> Floats:
        """H = Σ h·zz', where h is a row's leverage, so that Σ(z'w)⁴ ≤ Σ(z'w)² · w'Hw."""
        whitened = self._table.sum_over_rows(partial(_leverage_scatter, self._centres, self._whiten))
        return self._unwhiten @ whitened @ self._unwhiten.T

    def __call__(self, weights: Floats) -> Floats:
        """One sum per row of `weights`, in at most one pass over the data."""
        self._sets_seen += len(weights)
        if self._pair_products is None and self._is_table_cheaper():
            self._pair_products = self._table.sum_over_rows(
                partial(_pair_products, self._centres, self._whiten)
            )
        if self._pair_products is None:
            return self._table.sum_over_rows(
                partial(_fourth_powers, self._centres, (weights / self._scales).T)
            )
        left, right = np.triu_indices(weights.shape[1])
        sums = []
        for block in np.array_split(weights @ self._unwhiten, 1 + len(weights) // 512):
            pairs = block[:, left] * block[:, right] * np.where(left == right, 1.0, 2.0)
            sums.append(np.einsum("ij,ij->i", pairs @ self._pair_products, pairs))
        return np.concatenate(sums)

    def _is_table_cheaper(self) -> bool:
        """Whether to sum all products of four columns once, after which no set needs the rows."""
        width, rows = len(self._scales), self._table.moments.counts.sum()
        entries = (width * (width + 1) // 2) ** 2
        directly = self._sets_seen * rows * (width + _SQUARING_COST)
        return bool(width <= _WIDEST_TABLE and entries * (rows + self._sets_seen) < directly)


def _blocks(centres: Floats, rows: Rows, size: int) -> Iterator[Floats]:
    for start in range(0, len(rows.codes), size):
        yield rows.values[start : start + size] - centres[rows.codes[start : start + size]]


def _leverage_scatter(centres: Floats, whiten: Floats, rows: Rows) -> Floats:
    total = np.zeros_like(whiten)
    for block in _blocks(centres, rows, 1024):
        whitened = block @ whiten
        whitened *= np.sqrt(np.einsum("ij,ij->i", whitened, whitened))[:, None]
        total += whitened.T @ whitened
    return total


def _pair_products(centres: Floats, whiten: Floats, rows: Rows) -> Floats:
    left, right = np.triu_indices(len(whiten))
    total = np.zeros((len(left), len(left)))
    for block in _blocks(centres, rows, 256):
        whitened = whiten.T @ block.T
        pairs = whitened[left] * whitened[right]
        total += pairs @ pairs.T
    return total


def _fourth_powers(centres: Floats, weights: Floats, rows: Rows) -> Floats:
    total = np.zeros(weights.shape[1])
    for block in _blocks(centres, rows, 1024):
        step = max(_BLOCK_CELLS // len(block), 64)
        for start in range(0, len(total), step):
            squares = weights[:, start : start + step].T @ block.T
            squares *= squares
            total[start : start + step] += np.vecdot(squares, squares)
    return total
