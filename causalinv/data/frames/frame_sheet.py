"""X, y and the environments as one sheet."""

import sys
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causalinv._support.errors import InputError, quote
from causalinv.core.encoding import check_distinct, check_names
from causalinv.core.rows import SIDE_KEYWORDS
from causalinv.data.columns.arrow import ordered_labels
from causalinv.data.columns.cells import as_number
from causalinv.data.columns.labels import Labels
from causalinv.data.columns.roles import Roles
from causalinv.data.frames.containers import Columns, as_column, as_vector, column_name
from causalinv.data.options import ReadOptions
from causalinv.data.sheet import Piece, Sheet

# A status column may tell several causes of death apart.
_MOST_CODES = 10
_FEWEST_ROWS = 20_000


@dataclass
class FrameSheet(Sheet):
    """The columns of X and then the `vectors`: y, the environments and side columns, unless X holds them."""

    given: Columns
    vectors: list[Any]
    has_classes: bool = False
    piece_cells: int = sys.maxsize

    is_held = True

    def pieces(self) -> Iterator[Piece]:
        if not len(self.given):
            return
        roles = self.roles
        predictors = [position for position in roles.variables.values() if position != roles.target]
        is_shared = not set(predictors).isdisjoint(roles.side.values())
        is_plain = not (roles.categorical or roles.missing or roles.defined or is_shared)
        matrix = self.given.matrix(predictors) if is_plain else None
        positions = roles.used if matrix is None else set(roles.used) - set(predictors)
        whole = Piece({p: self._column(p) for p in positions}, self.given.place.rows, predictors=matrix)
        count, step = len(self.given), max(self.piece_cells // len(roles.used), _FEWEST_ROWS)
        if count <= step:
            yield whole
        else:
            for start in range(0, count, step):
                yield whole.keep(slice(start, start + step))._replace(share=step / count)

    def target_order(self) -> list[Any]:
        if self.roles.target is None:
            return []
        vector = self._vector(self.roles.target)
        if isinstance(vector.dtype, pd.ArrowDtype):
            return ordered_labels(getattr(vector, "array", vector).__arrow_array__())
        return vector.dtype.categories.tolist() if getattr(vector.dtype, "ordered", False) else []

    def _vector(self, position: int) -> Any:
        beyond = position - len(self.given.names)
        return self.vectors[beyond] if beyond >= 0 else self.given[position]

    def _column(self, position: int) -> Any:
        vector = self._vector(position)
        role = f"column {quote(self.roles.names[position])}"
        column = as_column(vector, role, as_labels=position in self.roles.labelled)
        # A classifier must predict the very labels that it was given, even if they spell numbers.
        is_classes = self.has_classes and position == self.roles.target and isinstance(column, Labels)
        if is_classes and all(isinstance(c, str) and as_number(c, ".") is not None for c in column.levels):
            return column._replace(is_declared=True)
        return column


class DataSet(NamedTuple):
    """Rows as the user gave them. `y` and `environments` are values, names of columns of X, or None.

    If X is one of several data sets, `label` is its key, which is its environment unless a column says so.
    `side` has the values of side columns, by role.
    """

    X: Any
    y: Any
    environments: Any
    label: Hashable = None
    has_classes: bool = False
    side: Mapping[str, Any] = {}

    def sheet(self, options: ReadOptions, part: str = "") -> tuple[FrameSheet, ReadOptions]:
        """The sheet, whose rows messages call those of `part`, and the options with its columns' names."""
        data_set = "" if self.label is None else f"data set {quote(self.label)}"
        source = " of ".join(filter(None, (part, data_set)))
        given = Columns(self.X, source)
        check_distinct(given.names)
        names, vectors = list(given.names), {}
        target, environment = (column_name(v) if is_name(v) else None for v in (self.y, self.environments))
        if target is None and self.y is not None:
            vectors["y"] = as_vector(self.y, "the target y")
            target = _own_name(self.y)
            # A target that was worked out from a predictor, as in 2 * X["a"] + noise, inherits its name.
            if not target or (target in names and not _repeats(vectors["y"], given[names.index(target)])):
                target = next((name for name in ("y", "target") if name not in names), "the target")
            check_names(names, target)
            names.append(target)
        if environment is None and self.environments is not None:
            vectors["environments"] = as_vector(self.environments, "environments")
            _check_apart("environment", vectors["environments"], _own_name(self.environments), given)
            names.append(environment := "environments" if "environments" not in names else "the environments")
        for role, values in self.side.items():
            keyword = SIDE_KEYWORDS[role]
            vectors[keyword], name = as_vector(values, keyword), _own_name(values)
            _check_apart(role, vectors[keyword], name, given)
            names.append(next(own for own in (name, keyword, f"the {keyword}") if own and own not in names))
            options = replace(options, **{role: names[-1]})  # type: ignore[arg-type]
        _check_aligned(given, vectors)
        options = replace(options, target=target, environment=environment)
        roles = Roles.of(names, options, source)
        label = 0 if self.label is None else self.label
        return FrameSheet(source, label, roles, given, list(vectors.values()), self.has_classes), options


def is_name(given: Any) -> bool:
    return isinstance(given, str | Integral)


def _own_name(column: Any) -> str:
    name = column.columns[0] if hasattr(column, "columns") else getattr(column, "name", None)
    return name if isinstance(name, str) else ""


def _check_apart(role: str, vector: Any, name: str, given: Columns) -> None:
    """Refuse values for a role if X still holds the column that they came from. A time may be a predictor."""
    is_same = _recodes if role == "event" else _repeats
    if role != "time" and name in given.names and is_same(vector, given[given.names.index(name)]):
        raise InputError(f"The {role} {quote(name)} cannot also be a predictor. Leave it out of X.")


def _repeats(values: Any, column: Any) -> bool:
    return len(values) > 0 and pd.Series(np.asarray(values)).equals(pd.Series(np.asarray(column)))


def _recodes(values: Any, column: Any) -> bool:
    """Whether the values follow from a few codes in the column, as ``status == 2`` does."""
    ours, theirs = pd.Series(np.asarray(values)), pd.Series(np.asarray(column))
    if len(ours) != len(theirs) or not 1 < theirs.nunique() <= _MOST_CODES:
        return False
    return bool(ours.groupby(theirs, sort=False).nunique().max() == 1)


def _check_aligned(given: Columns, vectors: Mapping[str, Any]) -> None:
    where = f" in {given.place.source}" if given.place.source else ""
    first_role, first_index = "X", given.index
    for role, vector in vectors.items():
        if len(vector) != len(given):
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
