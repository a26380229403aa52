"""Arrays, data frames and lists of them to a Table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from causalinv._support.errors import InputError, quote_all
from causalinv.core.rows import SIDE_KEYWORDS
from causalinv.core.table import Table
from causalinv.core.weights import with_weights
from causalinv.data.building import stream_table
from causalinv.data.candidates import check_target_copies
from causalinv.data.frames.containers import column_name, data_sets, is_dask
from causalinv.data.frames.frame_sheet import DataSet, is_name
from causalinv.data.options import FitOptions, ReadOptions
from causalinv.data.stream import BlockStream
from causalinv.data.target_order import with_target_order


def as_table(X: Any, y: Any, environments: Any = None, *, has_classes: bool = False, **options: Any) -> Table:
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
    has_classes
        Whether a target of text holds labels even if they all spell numbers.
    **options
        Those of `ReadOptions`, such as `keep_environments` and `drop_missing`. And the side columns of `fit`,
        such as `clusters`, each as one value per row or the name of a column in X.
    """
    if y is None:
        raise InputError("A fit requires y to be passed, but the target y is None.")
    return read_frames(X, y, environments, *_split(options), has_classes=has_classes)


def frame_table(
    frame: Any,
    target: str,
    environment: str | None = None,
    predictors: Sequence[str] | None = None,
    **options: Any,
) -> Table:
    """Check a frame, or one per environment, that holds the target and the predictors. See `as_table`."""
    if predictors is not None:
        predictors = [column_name(name) for name in ([predictors] if is_name(predictors) else predictors)]
    return as_table(frame, target, environment, predictors=predictors, **options)


def variables_table(frame: Any, environments: Any = None, **options: Any) -> Table:
    """Check a frame in which every column is a variable and none is the target. See `as_table`."""
    return read_frames(frame, None, environments, *_split(options))


def read_frames(
    X: Any, y: Any, environments: Any, options: ReadOptions, side: Any = (), has_classes: bool = False
) -> Table:
    """See `as_table`. Here `y` may be None, and `side` has the values of side columns, by role."""
    sets = data_sets(X)
    for role in side if sets or is_dask(X) else ():
        raise InputError(f"X comes in several parts, so {SIDE_KEYWORDS[role]} must name one of its columns.")
    if sets:
        if environments is not None and not is_name(environments):
            raise InputError("X has one data set per environment, so leave out environments.")
        targets = _targets(y, sets)
        parts = [DataSet(sets[label], targets[label], environments, label, has_classes) for label in sets]
    else:
        parts = [DataSet(X, y, environments, None, has_classes, dict(side))]
    if any(is_dask(data) for part in parts for data in part[:3]):
        from causalinv.data.frames.dask_frames import dask_table

        table = dask_table(parts, options)
    else:
        sheets, named = zip(*(part.sheet(options) for part in parts), strict=True)
        table = stream_table(BlockStream(sheets, named[0]))
        table = with_target_order(table, options.order, sheets[0].target_order())
        if sheets[0].given.is_numbered:
            return with_weights(replace(table, is_named=False), options.weight_kind)
    # A fit of y = 2x is a fair first try of a learner. The search for causes refuses that too.
    check_target_copies(table, only_identical=options.is_picked)
    return with_weights(table, options.weight_kind)


def _split(options: dict[str, Any]) -> tuple[FitOptions, dict[str, Any]]:
    """The options, with the side columns that were named, and those that were given as values."""
    given = {role: options.pop(keyword, options.get(role)) for role, keyword in SIDE_KEYWORDS.items()}
    named: dict[str, Any] = {role: column_name(own) for role, own in given.items() if is_name(own)}
    values = {role: column for role, column in given.items() if column is not None and role not in named}
    return FitOptions(**options | named), values


def _targets(y: Any, sets: Mapping[Hashable, Any]) -> Mapping[Hashable, Any]:
    if y is None or is_name(y):
        return dict.fromkeys(sets, y)
    if isinstance(y, Mapping) and y.keys() == sets.keys():
        return y
    if isinstance(y, list | tuple) and len(y) == len(sets):
        return dict(zip(sets, y, strict=True))
    raise InputError(
        f"X has a data set for each of {quote_all(sets)}, so y must hold a target for each, or name a column."
    )
