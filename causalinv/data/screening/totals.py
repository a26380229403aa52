"""Rows that hold numbers and yet are not data: totals, subtotals and means."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv._support.errors import InputError, quote
from causalinv.data.block import Block
from causalinv.data.columns.labels import Labels, Place
from causalinv.data.options import ReadOptions
from causalinv.data.sheet import Piece, Sheet

# What such a row calls itself. The words in the last group are also ordinary labels.
_TOTAL = re.compile(
    r"(?i)\s*((.{1,60} )?(sub-? ?)?totals?|(sub-?)?total .{1,20}|sum|(zwischen)?summe|gesamt"
    r"|(?P<ordinary>overall|mean|average|avg|median)):?\s*"
)
_as_total = lru_cache(maxsize=1 << 14)(_TOTAL.fullmatch)
_FEWEST_ROWS = 6


def check_labelled_totals(piece: Piece, sheet: Sheet, environments: Labels, options: ReadOptions) -> None:
    """Refuse a rare label such as Total or Mean, in any column, even one that is not used."""
    for position, column in piece.columns.items():
        if not isinstance(column, Labels) or column.is_declared or position in sheet.roles.categorical:
            continue
        found = [_as_total(cell) if isinstance(cell, str) else None for cell in column.levels]
        if not any(found):
            continue
        rows = np.flatnonzero(column.where([bool(match) for match in found]))
        labels = [match[0].strip() for match in found if match]
        is_rare = 0 < len(rows) <= max(1, len(piece.rows) // 4)
        is_plain = any(match and not match["ordinary"] for match in found)
        # Labels such as "total hip" are data, and lie anywhere. A summary opens or closes its environment.
        is_placed = _is_at_end(environments)[rows].all() or (
            is_plain and rows[-1] == len(piece.rows) - 1 and len(rows) <= len(piece.rows) // 10
        )
        if is_rare and is_placed:
            name = sheet.roles.names[position : position + 1]
            raise InputError(
                f"{quote(labels[0])} in {_rows(Place(piece.rows, sheet.name), rows)} looks like a row of "
                f"totals. Leave such rows out with {options.remedy('skip_rows', labels[:20])}."
                + (f" If they are data, use {options.remedy('categorical', name)}." if any(name) else "")
            )


def without_summed_rows(blocks: Iterable[Block], options: ReadOptions) -> Iterator[Block]:
    """Pass on one sheet's blocks, and refuse rows that are the sum of their environment, or of the sheet."""
    sums, count = np.zeros(()), 0
    ends: dict[int, Block] = {}
    for block in blocks:
        # Environments that began in an earlier block cannot be added up in this one.
        if not ends or set(block.environments.levels) - set(ends[-1].environments.levels):
            _refuse_sums(block, _subtotals(block), options)
        with np.errstate(all="ignore"):
            sums = sums + (block.sums if np.isfinite(block.sums).all() else np.nansum(block.values, axis=0))
        count, ends = count + len(block.values), {0: ends.get(0, block), -1: block}
        yield block
    for row, block in ends.items() if count >= _FEWEST_ROWS else ():
        _refuse_sums(block, [row] if _is_sum(block, row, sums) else [], options)


def _subtotals(block: Block) -> list[int]:
    """The rows that sum up their environment, if most environments have one."""
    numeric = [position for position, name in enumerate(block.names) if name not in block.labels]
    codes = block.environments.codes + 1
    if len(numeric) < 2 or len(block.environments.levels) < 2:
        return []
    # One column singles out the few rows that are worth a look: a total is half of the sum with it.
    column = np.ascontiguousarray(block.values[:, numeric[-1]])
    column = column if np.isfinite(block.sums[numeric[-1]]) else np.where(np.isfinite(column), column, 0)
    sums = np.bincount(codes, column)
    suspects = np.flatnonzero(np.abs(column) > 0.49 * np.abs(sums[sums != 0]).min(initial=np.inf))
    suspects = suspects[_adds_up(column[suspects], sums[codes[suspects]])]
    suspects = suspects[np.unique(codes[suspects], return_index=True)[1]] if len(suspects) else suspects
    needed = max(2, len(block.environments.levels) // 2)
    found = []
    for row in suspects.tolist() if len(suspects) >= needed else ():
        own = block.values[codes == codes[row]]
        if len(own) > 3 and _is_sum(block, row, np.nansum(own, axis=0)):
            found.append(row)
    return sorted(found) if len(found) >= needed else []


def _is_sum(block: Block, position: int, sums: Floats) -> bool:
    row = block.values[position]
    is_telling = np.array([name not in block.labels for name in block.names]) & (np.abs(row) > 0)
    is_sum = is_telling & _adds_up(row, sums)
    # Small whole numbers add up by chance.
    is_rare = (np.abs(row) > 5) | (row != np.rint(row))
    return bool((is_sum & is_rare).sum() >= 2 and 3 * is_sum.sum() > 2 * is_telling.sum())


def _adds_up(values: Floats, sums: Any) -> Bools:
    """Where a value is half of a sum that includes it. Totals are often rounded."""
    with np.errstate(all="ignore"):
        return np.abs(sums - 2 * values) < 0.005 * np.abs(values)


def _is_at_end(environments: Labels) -> Bools:
    """Which rows are among the first two or the last three of their environment, where summaries go."""
    order = np.argsort(environments.codes, kind="stable")
    codes = np.pad(environments.codes[order], 3, constant_values=-2)
    is_at_end = np.empty(len(order), dtype=bool)
    is_at_end[order] = (codes[1:-5] != codes[3:-3]) | (codes[6:] != codes[3:-3])
    return is_at_end


def _refuse_sums(block: Block, rows: list[int], options: ReadOptions) -> None:
    if rows:
        numbers = [str(block.place.rows[row]) for row in rows]
        raise InputError(
            f"The numbers in {_rows(block.place, rows)} are the totals of other rows. "
            f"Leave such rows out with {options.remedy('skip_rows', numbers)}."
        )


def _rows(place: Place, rows: Any) -> str:
    more = ", ".join(str(place.rows[row]) for row in rows[1:12]) + (", …" if len(rows) > 12 else "")
    return place(rows[0]) + (f" (also {more})" if more else "")
