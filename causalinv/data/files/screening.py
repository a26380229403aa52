"""Rows and columns that hold numbers and yet are not data: totals, IDs and row numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, quote
from causalinv.core.moments import Moments
from causalinv.data.block import Block, Labels, Place, positions_of

# In this many rows, even shuffled IDs of ten million subjects stand out.
_SCREENED_ROWS = 20_000
_SCREENED_CELLS = 4_000_000

# What a row of totals calls itself. Both Python and polars read this pattern.
TOTAL = (
    r"(?i)^\s*((.{1,60} )?(sub-?)?totals?|total .{1,20}"
    r"|sum|summe|gesamt|overall|mean|average|avg|median):?\s*$"
)
_TOTAL = re.compile(TOTAL)
_ID_NAME = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*|index|row)|.*[a-z]I[dD]")


def check_labelled_totals(labels: Labels, column: str, place: Place) -> None:
    """Refuse a rare label such as Total or Mean."""
    for code, level in enumerate(labels.levels):
        if isinstance(level, str) and _TOTAL.match(level):
            rows = np.flatnonzero(labels.codes == code)
            if 0 < len(rows) <= max(1, min(len(labels.levels), len(labels.codes) // 20)):
                raise InputError(
                    f"{quote(level)} in {place(rows[0])} looks like a row of totals. Leave it out with "
                    f"--skip-rows {quote(level.strip())}. If it is data, use --categorical {quote(column)}."
                )


def without_summed_row(blocks: Iterable[Block]) -> Iterator[Block]:
    """Pass on one table's blocks, and refuse a first or last row that is the sum of the others."""
    sums, count = np.zeros(()), 0
    ends: dict[int, Block] = {}
    for block in blocks:
        with np.errstate(all="ignore"):
            added = np.ones(len(block.values)) @ block.values
            sums = sums + (added if np.isfinite(added).all() else np.nansum(block.values, axis=0))
        count, ends = count + len(block.values), {0: ends.get(0, block), -1: block}
        yield block
    for position, block in ends.items() if count >= 6 else ():
        if _is_sum(block, position, sums):
            raise InputError(
                f"The numbers in {block.place(position)} are the totals of the other rows. "
                f"Leave it out with --skip-rows {block.place.rows[position]}."
            )


def _is_sum(block: Block, position: int, sums: Floats) -> bool:
    row = block.values[position]
    is_telling = np.array([name not in block.levels for name in block.names]) & (np.abs(row) > 0)
    with np.errstate(all="ignore"):
        # Totals are often rounded.
        is_sum = is_telling & (np.abs(sums - 2 * row) < 0.005 * np.abs(row))
    return bool(is_sum.sum() >= 2 and 3 * is_sum.sum() > 2 * is_telling.sum())


def check_lone_labels(moments: Moments, column: str) -> None:
    """Refuse an environment of one row among a few large ones: a typing slip, or a row such as SD or All."""
    if len(moments.counts) < 20 and np.median(moments.counts) >= 10:
        for position in np.flatnonzero(moments.counts == 1):
            raise InputError(
                f"Only one row has {quote(moments.environments[position])} in column {quote(column)}, so it "
                "looks like a typing slip or a row of totals. Correct it, or leave it out with --skip-rows "
                f"or --keep-environments. If it is data, use --categorical {quote(column)}."
            )


def without_identifiers(blocks: Iterator[Block]) -> Iterator[Block]:
    """Pass on one table's blocks, once its first rows show that no predictor numbers rows or subjects."""
    first: list[Block] = []
    for block in blocks:
        first.append(block)
        if sum(len(block.values) for block in first) >= min(
            _SCREENED_ROWS, _SCREENED_CELLS / len(block.names)
        ):
            break
    if first:
        _check_identifiers(first)
    yield from chain(first, blocks)


def _check_identifiers(blocks: Sequence[Block]) -> None:
    environments = list({level: None for block in blocks for level in block.environments.levels})
    codes = np.concatenate(
        [positions_of(b.environments.levels, environments)[b.environments.codes] for b in blocks]
    )
    for position, name in enumerate(blocks[0].names[:-1]):
        if labels := {level for block in blocks for level in block.levels.get(name, ())}:
            is_identifier = (
                len(labels) > 2 and name not in blocks[0].declared and bool(_ID_NAME.fullmatch(name))
            )
        else:
            is_identifier = _is_identifier(name, [block.values[:, position] for block in blocks], codes)
        if is_identifier:
            raise InputError(
                f"Column {quote(name)} of {blocks[0].place.source} looks like an ID or a row number. Leave "
                f"it out with --ignore {quote(name)}, or, if it is a real variable, list all --predictors."
            )


def _is_identifier(name: str, parts: Sequence[Floats], codes: Ints) -> bool:
    # Most columns show a fraction at once.
    if (np.abs(np.modf(parts[0][:50])[0]) > 0).any():
        return False
    values, codes = np.concatenate(parts)[:_SCREENED_ROWS], codes[:_SCREENED_ROWS]
    is_filled = np.isfinite(values)
    values, codes = values[is_filled], codes[is_filled]
    if len(values) < 2 or (values != np.rint(values)).any():
        return False
    distinct = len(np.unique(values))
    if _ID_NAME.fullmatch(name) and distinct > 2:
        return True
    # Measured whole numbers this close together would have repeated: the chance of not is below e⁻¹⁴.
    if distinct == len(values) and distinct**2 > 28 * (np.ptp(values) + 1):
        return True
    order = np.argsort(codes, kind="stable")
    steps = np.diff(values[order])[np.diff(codes[order]) == 0]
    return len(steps) >= 8 and bool((steps > 0).all() or (steps < 0).all())
