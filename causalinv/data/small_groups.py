"""Pooling or dropping the groups whose rows could be read back from saved Moments."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.encoding import Encoding
from causalinv.core.labels import in_order, level_columns, positions_of
from causalinv.core.moments import Group
from causalinv.core.table import Rows, Table


def without_small_groups(table: Table, min_rows: int, *, pool: bool) -> Table:
    """Pool or drop small groups in a table without a target. A binary number cannot be pooled, and stays."""
    table.require_rows("Pooling or dropping a group", "the files of rows")
    before, notes = table.moments.counts.sum(), []
    while groups := table.moments.small_groups(min_rows):
        if not pool:
            table = _recoded(table, {}, groups)
            continue
        sizes = {group.variable: _sizes(table, group.variable) for group in groups}
        merges: dict[str | None, dict[Hashable, Hashable]] = {}
        # Pooling environments may be all that their levels need.
        for name in [None] if None in sizes else sizes:
            pooled = {g.environment if name is None else g.value for g in groups if g.variable == name}
            # The name of a rare level may itself say too much.
            shown = list(map(str, in_order(pooled))) if name is None else ["other"]
            if len(pooled) == 1 and (others := [label for label in sizes[name] if label not in pooled]):
                pooled.add(partner := min(others, key=sizes[name].__getitem__))
                shown.insert(0, str(partner))
            if sizes[name] and len(pooled) > 1:
                merges[name] = dict.fromkeys(pooled, " + ".join(shown))
                where = f" in {quote(name)}" if name else ""
                notes.append(f"Pooled {quote_all(in_order(pooled))}{where}.")
        if not merges:
            break
        table = _recoded(table, merges, [])
    if dropped := int(before - table.moments.counts.sum()):
        notes.append(f"Rows dropped with their small groups: {dropped:,} of {before:,.0f}.")
    return replace(table, notes=(*table.notes, *notes))


def _sizes(table: Table, name: str | None) -> dict[Hashable, float]:
    """The rows of each environment, or of each level of a variable."""
    if name is None:
        return dict(zip(table.moments.environments, table.moments.counts, strict=True))
    if name not in table.levels:
        return {}
    pooled = table.moments.pooled
    shares = pooled.means[0, pooled.positions(level_columns(name, table.levels[name]))]
    return dict(zip(table.levels[name], pooled.counts * np.r_[1 - shares.sum(), shares], strict=True))


def _recoded(
    table: Table, merges: Mapping[str | None, Mapping[Hashable, Hashable]], dropped: Sequence[Group]
) -> Table:
    """The table with labels merged and groups dropped. A label that no row keeps goes without trace."""
    old: dict[Any, Any] = {None: table.moments.environments, **table.levels}
    names = [None, *table.variables]

    def kept(rows: Rows) -> np.ndarray:
        """The environment and each variable as one column, in the rows that stay."""
        values = np.column_stack([rows.codes, table.encoding.contract(rows.values)])
        is_kept = np.ones(len(values), dtype=bool)
        for _, environment, name, value in dropped:
            is_in = rows.codes == old[None].index(environment)
            if name is not None:
                wanted: Any = old[name].index(value) if name in old else value
                is_in &= np.isclose(values[:, names.index(name)], wanted)
            is_kept &= ~is_in
        return values[is_kept]

    def count(rows: Rows) -> np.ndarray:
        columns = dict(zip(names, kept(rows).T, strict=True))
        counts = [np.bincount(columns[name].astype(int), minlength=len(own)) for name, own in old.items()]
        return np.concatenate(counts)

    counts = iter(table.sum_over_rows(count))
    renamed = {
        name: [merges.get(name, {}).get(label, label) if next(counts) else None for label in own]
        for name, own in old.items()
    }
    new = {name: in_order(set(labels) - {None}) for name, labels in renamed.items()}
    if not new[None]:
        raise InputError("Every row is in a small group. Leave out the columns that have rare values.")
    encoding = Encoding(tuple(table.variables), {name: new[name] for name in table.levels})

    def convert(rows: Rows) -> Rows:
        values = kept(rows)
        for name in old:
            column = values[:, names.index(name)]
            column[:] = positions_of(renamed[name], new[name])[column.astype(int)]
        return Rows(encoding.expand(values[:, 1:]), values[:, 0].astype(int))

    return table.recoded(convert, encoding, new[None])
