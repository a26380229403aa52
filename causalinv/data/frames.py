"""Arrays, data frames and lists of them to a Table."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causalinv._support.errors import InputError, quote, quote_all, unknown
from causalinv.core.encoding import check_distinct, check_names
from causalinv.core.table import Table
from causalinv.data.block import Block, Labels
from causalinv.data.building import check_not_environment, held_table
from causalinv.data.census import RowFilter
from causalinv.data.columns import as_labels, as_variable
from causalinv.data.containers import Columns, as_vector, column_name, data_sets, is_dask
from causalinv.data.limits import check_size


def as_table(
    X: Any,
    y: Any,
    environments: Any = None,
    *,
    keep_environments: Sequence[Hashable] | None = None,
    drop_missing: bool = False,
) -> Table:
    """Check predictors, a target and environment labels.

    Parameters
    ----------
    X
        An array, a pandas, polars or Dask frame, or a list or dict with one of these per environment.
        A column of text or of a category dtype is one categorical variable.
    y
        The target's values, given as X is, or the name of its column in X.
    environments
        One label per row, or the name of their column in X. Without labels, all rows are one environment.
    keep_environments
        The labels of the environments to use, by default all.
    drop_missing
        Whether to leave out incomplete rows, which are otherwise refused.
    """
    return _table(X, y, environments, None, RowFilter(keep_environments, drop_missing))


def frame_table(
    frame: Any,
    target: str,
    environment: str | None = None,
    predictors: Sequence[str] | None = None,
    *,
    keep_environments: Sequence[Hashable] | None = None,
    drop_missing: bool = False,
) -> Table:
    """Check a frame, or one per environment, that holds the target and the predictors. See `as_table`."""
    predictors = [predictors] if isinstance(predictors, str) else predictors
    return _table(frame, target, environment, predictors, RowFilter(keep_environments, drop_missing))


def variables_table(frame: Any, environments: Any = None) -> Table:
    """Check a frame in which every column is a variable and none is the target. See `as_table`."""
    first = next(iter(data_sets(frame).values()), frame)
    names = [column_name(name) for name in first.columns] if is_dask(first) else Columns(first).names
    if not (names := [name for name in names if not (_is_name(environments) and name == environments)]):
        raise InputError("The frame has no column but the environment's.")
    return as_table(frame, names[-1], environments).without_target()


def _table(
    X: Any, y: Any, environments: Any, predictors: Sequence[str] | None, row_filter: RowFilter
) -> Table:
    if y is None:
        raise InputError("A fit requires y to be passed, but the target y is None.")
    if sets := data_sets(X):
        if environments is not None and not _is_name(environments):
            raise InputError("X has one data set per environment, so leave out environments.")
        targets = _targets(y, sets)
        parts = [DataSet(sets[label], targets[label], environments, predictors, label) for label in sets]
    else:
        parts = [DataSet(X, y, environments, predictors)]
    if any(is_dask(data) for part in parts for data in part[:3]):
        from causalinv.data.cluster import dask_table

        return dask_table(parts, row_filter)
    blocks = [part.block() for part in parts]
    table = held_table([block.ordered_like(blocks[0]) for block in blocks], row_filter)
    if predictors is None:
        advice = "Leave it out of X or, if it is a real variable, give it a category dtype."
        check_not_environment(
            table, [name for name in table.levels if name not in blocks[0].declared], advice
        )
    return table


class DataSet(NamedTuple):
    """Rows as the user gave them. `y` and `environments` are values, or name columns of X.

    If X is one of several data sets, `label` is its key, which is its environment unless a column says so.
    """

    X: Any
    y: Any
    environments: Any
    predictors: Sequence[str] | None
    label: Hashable = None

    def block(self, part: str = "") -> Block:
        """Read the rows. Messages name them as rows of `part`."""
        sources = (part, "" if self.label is None else f"data set {quote(self.label)}")
        given = Columns(self.X, " of ".join(filter(None, sources)))
        check_distinct(given.names)
        y = _vector(self.y, given, "the target y")
        environments = (
            None if self.environments is None else _vector(self.environments, given, "environments")
        )
        _check_aligned(given, {"y": y, "environments": environments})

        positions = self._predictor_positions(given)
        names = [given.names[position] for position in positions]
        target = column_name(self.y) if _is_name(self.y) else _target_name(self.y, y, given)
        check_names(names, target)
        if (name := _own_name(self.environments)) in names and _repeats(environments, name, given):
            raise InputError(f"The environment {quote(name)} cannot also be a predictor. Leave it out of X.")
        check_size(len(names) + 1)
        columns = [given.matrix(positions)]
        if columns[0] is None:
            columns = [as_variable(given[p], given.names[p], given.place) for p in positions]
        columns.append(as_variable(y, target, given.place, is_target=True))
        if environments is None:
            labels = Labels.constant(0 if self.label is None else self.label, len(given))
        else:
            labels = as_labels(environments, "the environment labels")
        return Block.from_columns([*names, target], columns, labels, given.place)

    def _predictor_positions(self, given: Columns) -> list[int]:
        taken = [_find(name, given) for name in (self.y, self.environments) if _is_name(name)]
        if len(set(taken)) < len(taken):
            raise InputError(f"The target and the environment are the same column, {quote(self.y)}.")
        if self.predictors is None:
            return [position for position in range(len(given.names)) if position not in taken]
        if _is_name(self.environments) and self.environments in self.predictors:
            raise InputError(f"The environment {quote(self.environments)} cannot also be a predictor.")
        return [_find(name, given) for name in self.predictors]


def _targets(y: Any, sets: Mapping[Hashable, Any]) -> Mapping[Hashable, Any]:
    if _is_name(y):
        return dict.fromkeys(sets, y)
    if isinstance(y, Mapping) and y.keys() == sets.keys():
        return y
    if isinstance(y, list | tuple) and len(y) == len(sets):
        return dict(zip(sets, y, strict=True))
    raise InputError(
        f"X has a data set for each of {quote_all(sets)}, so y must hold a target for each, or name a column."
    )


def _own_name(column: Any) -> str:
    name = column.columns[0] if hasattr(column, "columns") else getattr(column, "name", None)
    return name if isinstance(name, str) else ""


def _target_name(y: Any, values: Any, given: Columns) -> str:
    # A target that was worked out from a predictor, as in 2 * X["a"] + noise, inherits its name.
    if (name := _own_name(y)) and (name not in given.names or _repeats(values, name, given)):
        return name
    return next((name for name in ("y", "target") if name not in given.names), "the target")


def _repeats(values: Any, name: str, given: Columns) -> bool:
    """Whether X's column of this name holds these very values."""
    ours, theirs = (pd.Series(np.asarray(column)) for column in (values, given[given.names.index(name)]))
    return len(ours) > 0 and ours.equals(theirs)


def _is_name(given: Any) -> bool:
    return isinstance(given, str | Integral)


def _find(name: Hashable, given: Columns) -> int:
    if column_name(name) not in given.names:
        raise unknown(
            f"column of {given.place.source}" if given.place.source else "column", name, given.names
        )
    return given.names.index(column_name(name))


def _vector(column: Any, given: Columns, role: str) -> Any:
    return given[_find(column, given)] if _is_name(column) else as_vector(column, role)


def _check_aligned(given: Columns, vectors: Mapping[str, Any]) -> None:
    where = f" in {given.place.source}" if given.place.source else ""
    first_role, first_index = "X", given.index
    for role, vector in vectors.items():
        if vector is not None and len(vector) != len(given):
            raise InputError(
                f"The numbers of rows are inconsistent{where}: "
                f"X has {len(given):,} and {role} has {len(vector):,}."
            )
        if not isinstance(vector, pd.Series):
            continue
        if first_index is None:
            first_role, first_index = role, vector.index
        elif not vector.index.equals(first_index):
            raise InputError(
                f"{first_role} and {role} have different pandas indexes{where}, so their rows may not match. "
                f"Align them, or pass {role}.to_numpy() to match rows by position."
            )
