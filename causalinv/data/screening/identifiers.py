"""Columns that number the rows or the subjects, and so measure nothing."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, quote
from causalinv.core.table import Table
from causalinv.data.block import Block
from causalinv.data.columns.column_types import FEW_LEVELS
from causalinv.data.columns.faults import Fault, as_cluster, as_real
from causalinv.data.options import ReadOptions

ID_NAME = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*)|.*[a-z]I[dD]")
_COUNTER_NAME = re.compile(
    r"(?i)(.*[\W_])?(no|nr|num|number|row(names?)?|index|obs|case|record|subject|patient|participant|#)\.?"
)
_QUANTITY_NAME = re.compile(
    r"(?i).*(year|month|week|day|date|hour|minute|time|period|dose|age\b|jahr).*|t|yr"
)


class RepeatedId(InputError):
    """The column of this name says which subject a row is from, and so must be read as the clusters."""


def with_ids_as_clusters(read: Callable[[ReadOptions], Table], options: ReadOptions) -> Table:
    """Call `read`, and again with clusters if it comes upon an ID that repeats."""
    try:
        return read(options)
    except RepeatedId as found:
        name = found.args[0]
    table = read(replace(options, cluster=name))
    note = (
        f"Column {quote(name)} is an ID that repeats, so rows that share it are taken as a cluster. If they "
        f"are unrelated, use {options.remedy('ignore', [name])}; if its values are real, "
        f"{options.remedy('real', [name])}."
    )
    return replace(table, notes=(note, *table.notes))


def check_repeated_id(block: Block) -> None:
    """Raise `RepeatedId` if just one column is a plain case of it. Doubtful ones stay faults."""
    names = [name for name, fault in block.faults.items() if as_cluster(name) in fault.remedies]
    if len(names) == 1 and (ID_NAME.fullmatch(names[0]) or _COUNTER_NAME.fullmatch(names[0])):
        # Zeros stand in for a column with more labels than any category has.
        distinct = len(np.unique(block.values[:, block.names.index(names[0])]))
        if distinct == 1 or distinct > max(FEW_LEVELS, 2 * len(block.environments.levels)):
            raise RepeatedId(names[0])


def identifiers(block: Block, exempt: Collection[str | None]) -> dict[str, Fault]:
    """The predictors that a sheet's first block shows to be IDs or row numbers."""
    # Most columns show a fraction at once.
    fractions = (np.abs(np.modf(block.values[:50])[0]) > 0).sum(axis=0)
    faults = {}
    for position, name in enumerate(block.names):
        if fractions[position] or name in exempt:
            continue
        values, is_named = block.values[:, position], ID_NAME.fullmatch(name) or _COUNTER_NAME.fullmatch(name)
        if labels := block.labels.get(name):
            # A few labels in a column such as division_id are a category.
            most = 2 if name.lower() == "id" else FEW_LEVELS
            is_identifier = bool(is_named) and len(labels.levels) > most and not labels.is_declared
        else:
            is_identifier = _numbers_rows(name, values, block.environments.codes)
        if is_identifier:
            # One that repeats says that rows are related. One that is merely dense may be a rank or an index.
            repeats = len(np.unique(values)) < len(values)
            is_dense = bool(is_named) and np.nanmax(values) - np.nanmin(values) < 2 * len(values)
            is_counter = bool(ID_NAME.fullmatch(name) or is_dense or (np.diff(values) == 1).all())
            remedies = (as_cluster(name), as_real(name)) if repeats else (as_real(name),)
            faults[name] = Fault("looks like an ID or a row number", remedies, is_counter and not repeats)
    return faults


def _numbers_rows(name: str, values: Floats, codes: Ints) -> bool:
    is_filled = np.isfinite(values)
    values, codes = values[is_filled], codes[is_filled]
    if len(values) < 2 or (values != np.rint(values)).any():
        return False
    distinct = len(np.unique(values))
    if ID_NAME.fullmatch(name):
        return distinct > 2
    if _QUANTITY_NAME.fullmatch(name) or 1500 < values.min() <= values.max() < 2100:
        return False
    # Measured whole numbers this close together would have repeated: the chance of not is below e⁻¹⁴.
    if distinct == len(values) and distinct**2 > 28 * (np.ptp(values) + 1):
        return True
    # A count that starts again in each environment could be a dose or a day, unless its name says otherwise.
    if not _COUNTER_NAME.fullmatch(name):
        return False
    order = np.argsort(codes, kind="stable")
    steps = np.diff(values[order])[np.diff(codes[order]) == 0]
    return len(steps) >= 8 and bool((steps > 0).all())
