"""Posing a problem: which variable is the target, which are predictors, and in which environments."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, unknown
from causalinv.core.encoding import Encoding, check_names
from causalinv.core.moments import Moments, level_columns
from causalinv.core.table import Rows, Table
from causalinv.data.block import positions_of
from causalinv.data.census import as_levels, few_values, join_values


def moments_table(moments: Moments, target: str, predictors: Sequence[str] | None = None) -> Table:
    """See `Table.from_moments`. The columns of a categorical variable stay one variable."""
    if not isinstance(moments, Moments):
        raise InputError(f"Expected Moments, not {type(moments).__name__}. For rows, use fit.")
    known = variable_names(moments)
    if predictors is None:
        predictors = [name for name in known if name != target]
    names = (predictors,) if isinstance(predictors, str) else tuple(predictors)
    for name in (target, *names):
        if name not in known:
            raise unknown("column", name, known)
    check_names(names, target)
    encoding = Encoding(names, {name: moments.levels[name] for name in names if name in moments.levels})
    return Table(
        moments=problem_moments(moments, encoding, target),
        variables=encoding.variables,
        target_levels=moments.levels.get(target),
        target_is_label=target in moments.levels,
    )


def variable_names(moments: Moments) -> list[str]:
    """The columns' names, with one name for all the columns of a categorical variable."""
    owner = {
        column: name for name, levels in moments.levels.items() for column in level_columns(name, levels)
    }
    return list(dict.fromkeys(owner.get(column, column) for column in moments.columns))


def problem_moments(moments: Moments, predictors: Encoding, target: str) -> Moments:
    """The Moments of the predictors' columns and, last, the target as one column."""
    if target not in moments.levels:
        return moments.select([*predictors.columns, target])
    target_columns = level_columns(target, moments.levels[target])
    width = len(predictors.columns)
    weights = np.eye(width + len(target_columns), width + 1)
    weights[width:, -1] = _position_weights(len(target_columns))
    selected = replace(moments.select([*predictors.columns, *target_columns]), levels=predictors.levels)
    return selected.combined(weights, [*predictors.columns, target])


def table_moments(table: Table) -> Moments:
    """A table's Moments with no column singled out: a target of labels is one more categorical variable."""
    if not table.target_is_label or table.target_levels is None:
        return table.moments
    columns = [*table.moments.columns[:-1], *level_columns(table.target, table.target_levels)]
    count, environments = len(table.target_levels), table.moments.environments
    if count <= 2:
        moments = table.moments.combined(np.eye(len(table.moments.columns), len(columns)), columns)
    else:
        moments = table.sum_over_rows(
            lambda rows: Moments.from_rows(_spread(rows.values, count), rows.codes, columns, environments)
        )
    return replace(moments, levels={**table.moments.levels, table.target: table.target_levels})


def derive(
    table: Table,
    target: str | None,
    predictors: Sequence[str] | None,
    environments: Sequence[Hashable] | None,
) -> Table:
    """See `Table.derive`."""
    target = table.target if target is None else target
    is_same_target = target == table.target
    source = table.moments if is_same_target else table_moments(table)
    if environments is not None:
        if not len(environments):
            raise InputError("No environment is left. Keep at least one.")
        source = source.keep_environments(list(dict.fromkeys(environments)))
    posed = moments_table(source, target, predictors)
    if is_same_target:
        posed = replace(posed, target_levels=table.target_levels, target_is_label=table.target_is_label)
    conversion = _Conversion(
        len(source.levels.get(table.target, ())),
        source.positions(posed.moments.columns[:-1]),
        source.positions(Encoding((target,), source.levels).columns),
        positions_of(table.moments.environments, source.environments),
    )
    derived = table.converted(conversion, **vars(posed) | {"notes": table.notes})
    if is_same_target or derived.target_is_label or not table.has_rows:
        return derived
    found = derived.sum_over_rows(lambda rows: _Values(few_values(rows.values[:, -1])))
    return replace(derived, target_levels=as_levels(found.values))


@dataclass(frozen=True)
class _Values:
    values: frozenset[float] | None

    def __add__(self, other: "_Values") -> "_Values":
        return _Values(join_values(self.values, other.values))


@dataclass(frozen=True)
class _Conversion:
    """Turns a table's rows into those of a table derived from it."""

    former_target_levels: int
    predictor_columns: list[int]
    target_columns: list[int]
    new_codes: Ints

    def __call__(self, rows: Rows) -> Rows:
        codes = self.new_codes[rows.codes]
        is_kept = codes >= 0
        values = rows.values if is_kept.all() else rows.values[is_kept]
        if self.former_target_levels:
            values = _spread(values, self.former_target_levels)
        converted = values.take([*self.predictor_columns, 0], axis=1)
        converted[:, -1] = values[:, self.target_columns] @ _position_weights(len(self.target_columns))
        return Rows(converted, codes[is_kept])


def _spread(values: Floats, levels: int) -> Floats:
    """Replace the last column, of positions, by a 0/1 column for each level but the first."""
    return np.column_stack([values[:, :-1], values[:, -1:] == np.arange(1, levels)])


def _position_weights(columns: int) -> Floats:
    """A label's position is Σ k·(column k). A number, with its one column, stays as it is."""
    return np.arange(1.0, columns + 1)
