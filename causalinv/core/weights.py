"""A column of weights, put into effect: as frequencies or as survey weights."""

from dataclasses import replace
from functools import partial

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, check_choice, for_caller, quote
from causalinv.core.labels import positions_of
from causalinv.core.rows import Rows
from causalinv.core.table import Table

# Rows × columns after each row is repeated as often as it occurred: 400 MB.
_MOST_REPEATED_CELLS = 50_000_000
_FREQUENCY_NAMES = ("freq", "frequency", "count", "n")


def with_weights(table: Table, kind: str | None = None) -> Table:
    """Repeat each row by its frequency, or scale survey weights to a mean of 1. Rows of weight 0 go.

    Unless `kind` says which, whole numbers are frequencies if a tenth are 0 or 1, or their name says so.
    Survey weights are the cautious reading of all others, since their size adds nothing to the evidence.
    """
    if "weight" not in table.side:
        return table
    check_choice("kind of weight", kind or "survey", ("frequency", "survey"))
    name, labels = quote(table.side["weight"]), table.moments.environments
    masses, counts, fractions, small = table.sum_over_rows(partial(_tally, len(labels)))
    if not masses.any():
        raise InputError(f"The weights {name} are all zero. At least one must be a non-zero number.")
    if kind == "frequency" and fractions.any():
        raise InputError(f"Frequencies are whole numbers, and {name} has others.")
    is_counted = 10 * small.sum() >= counts.sum() or table.side["weight"].casefold() in _FREQUENCY_NAMES
    is_frequency = kind == "frequency" or (kind is None and not fractions.any() and is_counted)
    other = for_caller(python='read_table(weight_kind="{}")', command="--weight-kind {}")
    if is_frequency:
        if masses.sum() * len(table.moments.columns) > _MOST_REPEATED_CELLS:
            raise InputError(
                f"As frequencies, {name} stands for {masses.sum():,.0f} rows, which is past the limit of "
                f"{_MOST_REPEATED_CELLS:,} cells. For survey weights, use {other.format('survey')}."
            )
        note = f"The weights {name} are taken as frequencies, which makes {masses.sum():,.0f} rows."
        # Copies of a row are alike, and yet each is an observation of its own.
        side = {role: column for role, column in table.side.items() if role != "weight"}
        table = replace(table, side=side, reach=0 if masses.sum() > counts.sum() else table.reach)
    else:
        note = f"The weights {name} are taken as survey weights."
    if kind is None and not fractions.any():
        note += f" If they are not, use {other.format('survey' if is_frequency else 'frequency')}."
    kept = [label for label, mass in zip(labels, masses, strict=True) if mass]
    factor = None if is_frequency else counts.sum() / masses.sum()
    table = table.recoded(partial(_weighted, positions_of(labels, kept), factor), table.encoding, kept)
    return replace(table, notes=(*table.notes, note))


def _tally(environments: int, rows: Rows) -> Floats:
    weights = rows.side["weight"]
    parts = weights, weights > 0, weights % 1 > 0, weights <= 1
    return np.array([np.bincount(rows.codes, part, environments) for part in parts])


def _weighted(new_codes: np.ndarray, factor: float | None, rows: Rows) -> Rows:
    side = dict(rows.side)
    weights = side.pop("weight")
    if factor is not None:
        side["weight"] = weights * factor
    repeats = (weights if factor is None else weights > 0).astype(int)
    return Rows(rows.values, new_codes[rows.codes], side).take(np.repeat(np.arange(len(weights)), repeats))
