"""What every method fits: Moments over predictors and a target, and the rows behind them if there are any."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, for_caller, quote, unknown
from causalinv.core.encoding import Encoding, check_names, position_weights
from causalinv.core.labels import positions_of
from causalinv.core.moments import Moments
from causalinv.core.rows import SIDE_KEYWORDS, Rows
from causalinv.core.target import FewValues, with_target_last

# Rows × columns that a method may load from a streamed table: 2 GB.
MAX_LOADED_CELLS = 250_000_000

Total = TypeVar("Total")


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """Checked data. This base has Moments alone; its subclasses also reach the rows.

    Attributes
    ----------
    moments
        Over the predictors' columns and, last, the target.
    variables
        Each predictor's positions among the columns: one, or, if categorical, one per level but the first.
    target_levels
        The target's sorted distinct values, or None if there are many or they are not known.
    target_is_label
        Whether the target was text or booleans. Its column then holds positions in `target_levels`.
    target_order
        The `target_levels` from the lowest to the highest, if the target is ordinal.
    notes
        What the reader left out or changed, for the user to see.
    has_target
        If not, as for a graph, `variables` covers every column. `derive` then picks a target.
    is_named
        Whether the predictors came with names, which an array's lack.
    vouched
        The columns that the user has called real variables, whatever they look like.
    side
        The name of each side column, such as the clusters', by its role. Its values are in the rows' `side`.
        Survey weights enter the means and covariances of `moments`, whose counts are still those of rows.
    reach
        How many rows apart undeclared dependence was seen: 0 for none, and None if nobody has looked.
    own_intercepts
        Whether tests and graphs let every environment have its own level, and compare only the rest.
    environments_are_clusters
        Whether the user named them so. An effect is then only as sure as the environments agree on it.
    """

    moments: Moments
    variables: dict[str, tuple[int, ...]]
    target_levels: tuple[Hashable, ...] | None = None
    target_is_label: bool = False
    target_order: tuple[Hashable, ...] | None = None
    notes: tuple[str, ...] = ()
    has_target: bool = True
    is_named: bool = True
    vouched: frozenset[str] = frozenset()
    side: Mapping[str, str] = field(default_factory=dict)
    reach: int | None = None
    own_intercepts: bool = False
    environments_are_clusters: bool = False

    @staticmethod
    def from_moments(
        moments: Moments, target: str | None, predictors: Sequence[str] | None = None
    ) -> "Table":
        """Pose the problem of predicting `target` from `predictors`, by default every other variable."""
        if not isinstance(moments, Moments):
            raise InputError(f"Expected Moments, not {type(moments).__name__}. For rows, use fit.")
        known = moments.variables
        if predictors is None:
            predictors = [name for name in known if name != target]
        names = (predictors,) if isinstance(predictors, str) else tuple(predictors)
        for name in names if target is None else (target, *names):
            if name not in known:
                raise unknown("column", name, known)
        check_names(names, target)
        encoding = Encoding(names, {name: moments.levels[name] for name in names if name in moments.levels})
        if target is None:
            return Table(
                moments=moments.select(encoding.columns), variables=encoding.variables, has_target=False
            )
        is_label = target in moments.levels
        return Table(
            moments=with_target_last(moments, encoding, target),
            variables=encoding.variables,
            target_levels=moments.levels[target] if is_label else moments.select([target]).binary.get(target),
            target_is_label=is_label,
        )

    @property
    def target(self) -> str:
        if not self.has_target:
            raise InputError("This method needs a target, and the table was read without one.")
        return self.moments.columns[-1]

    @property
    def has_rows(self) -> bool:
        return type(self) is not Table

    @property
    def has_design(self) -> bool:
        """Whether the rows are dependent or have survey weights, so that `core.units` is needed."""
        return bool(self.reach or self.side.keys() & {"cluster", "time", "weight"})

    @property
    def levels(self) -> dict[str, tuple[Hashable, ...]]:
        """Each categorical predictor's sorted levels."""
        return {name: self.moments.levels[name] for name in self.variables if name in self.moments.levels}

    @property
    def encoding(self) -> Encoding:
        """How predictors became this table's columns, to do the same to new data."""
        return Encoding(tuple(self.variables), self.levels, self.is_named)

    def derive(
        self,
        *,
        target: str | None = None,
        predictors: Sequence[str] | None = None,
        environments: Sequence[Hashable] | None = None,
    ) -> "Table":
        """Pose another problem on the same data.

        Parameters
        ----------
        target
            A predictor to explain instead. The present target then becomes a predictor.
        predictors
            The variables to keep, by default all but the target.
        environments
            The labels of the environments to keep, by default all.
        """
        is_new_target = target is not None and not (self.has_target and target == self.target)
        source = self.without_target() if is_new_target else self
        moments = source.moments
        if environments is not None:
            if not len(environments):
                raise InputError("No environment is left. Keep at least one.")
            moments = moments.keep_environments(list(dict.fromkeys(environments)))
        target = source.target if source.has_target else target
        posed = Table.from_moments(moments, target, predictors)
        convert = partial(
            _selected,
            predictors=moments.positions(posed.encoding.columns),
            target=None if target is None else moments.positions(Encoding((target,), moments.levels).columns),
            new_codes=positions_of(self.moments.environments, moments.environments),
        )
        changed = {"moments", "variables"}
        if is_new_target:
            changed |= {"has_target", "target_levels", "target_is_label"}
        derived = source.converted(convert, **{name: getattr(posed, name) for name in changed})
        if not is_new_target or derived.target_is_label or not self.has_rows:
            return derived
        found = derived.sum_over_rows(lambda rows: FewValues.of(rows.values[:, -1]))
        return replace(derived, target_levels=found.levels)

    def without_target(self) -> "Table":
        """The same data with no column singled out: a target of labels is one more categorical variable."""
        if not self.has_target:
            return self
        names, moments = (*self.variables, self.target), self.moments
        roles: dict[str, Any] = {"has_target": False, "target_levels": None, "target_is_label": False}
        roles["target_order"] = None
        if not self.target_is_label or self.target_levels is None:
            return replace(self, variables=Encoding(names, self.levels).variables, **roles)
        encoding = Encoding(names, {**self.levels, self.target: self.target_levels})
        spread = partial(_spread, levels=len(self.target_levels))
        if len(self.target_levels) > 2:
            return replace(self, **roles).recoded(spread, encoding, moments.environments)
        moments = moments.combined(np.eye(len(moments.columns), len(encoding.columns)), encoding.columns)
        moments = replace(moments, levels=encoding.levels)
        return self.converted(spread, moments=moments, variables=encoding.variables, **roles)

    def without_rows(self) -> "Table":
        """The Moments and the roles of the columns, which are all that a saved result may keep."""
        return Table(**{each.name: getattr(self, each.name) for each in fields(Table)})

    def recoded(
        self, convert: Callable[[Rows], Rows], encoding: Encoding, environments: Sequence[Hashable]
    ) -> "Table":
        """This table after `convert`, which gives these variables, then any target, in these environments."""
        columns = [*encoding.columns, *([self.target] if self.has_target else [])]
        moments = self.sum_over_rows(lambda rows: convert(rows).moments(columns, environments))
        if "weight" in self.side:
            counts = self.sum_over_rows(
                lambda rows: np.bincount(convert(rows).codes, minlength=len(environments))
            )
            moments = moments.recounted(
                counts[positions_of(moments.environments, environments)[:-1]].astype(float)
            )
        return self.converted(
            convert, moments=replace(moments, levels=encoding.levels), variables=encoding.variables
        )

    def require_rows(self, method: str, instead: str) -> None:
        """Refuse `method` if there are only Moments, and name what to use `instead`."""
        if not self.has_rows:
            raise InputError(f"{method} needs the rows, and Moments do not hold them. Use {instead}.")

    def allow_side(self, method: str, *honoured: str) -> None:
        """Refuse `method` if there is a side column whose role is not among those that it honours."""
        for role in self.side:
            if role not in honoured:
                given = for_caller(python=SIDE_KEYWORDS[role], command=f"--{role}")
                raise InputError(f"{method} cannot allow for {given} (the column {quote(self.side[role])}).")

    def sum_over_rows(self, summarise: Callable[[Rows], Total]) -> Total:
        """Add up `summarise` over all chunks of rows, wherever they are. This is one pass over the data."""
        return summarise(self.rows())

    def sum_over_numbered_rows(self, summarise: Callable[[Rows, int], Total]) -> Total:
        """The same, for a function that is also told how many rows come before a chunk."""
        return summarise(self.rows(), 0)

    def spaced_rows(self, about: int) -> Floats:
        """The values of about so many rows, evenly spaced."""
        stride = 1 + int(self.moments.counts.sum()) // about
        return np.concatenate(self.sum_over_rows(lambda rows: [rows.values[::stride].copy()]))

    def over_first_rows(self, summarise: Callable[[Rows], Total]) -> Total | None:
        """`summarise` of the first chunk alone, or None if no row of it is left."""
        return summarise(self.sum_over_rows(lambda rows: [rows])[0])

    def rows(self) -> Rows:
        """All rows at once, in memory. Prefer `sum_over_rows`, which also serves data larger than memory."""
        raise InputError("This method needs the rows, and Moments do not hold them.")

    def converted(self, convert: Callable[[Rows], Rows], **fields: Any) -> "Table":
        """This table with other `fields`, whose rows are ours after `convert`."""
        return replace(self, **fields)


@dataclass(frozen=True, kw_only=True, eq=False)
class MemoryTable(Table):
    """A table whose rows are in memory."""

    held: Rows

    @classmethod
    def from_rows(
        cls, rows: Rows, columns: Sequence[str], environments: Sequence[Hashable], **details: Any
    ) -> "MemoryTable":
        """Wrap checked rows, whose codes point into sorted `environments` that all occur."""
        return cls(moments=rows.moments(columns, environments), held=rows, **details)

    def rows(self) -> Rows:
        return self.held

    def converted(self, convert: Callable[[Rows], Rows], **fields: Any) -> "Table":
        return replace(self, held=convert(self.held), **fields)


class Chunks(Protocol):
    """Data in pieces, which can be gone through again and again."""

    def total(self, convert: Callable[[Any], Rows], summarise: Callable[..., Any], numbered: bool) -> Any:
        """The `numbered_total` of the converted pieces. Unless `numbered`, the numbers may be wrong."""

    def first(self, summarise: Callable[[Any], Any]) -> Any:
        """`summarise` of the first piece."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ChunkedTable(Table):
    """A table whose rows stay in files or on a cluster. `steps` turn each chunk into Rows."""

    chunks: Chunks
    steps: tuple[Callable[[Any], Any], ...]

    def sum_over_rows(self, summarise: Callable[[Rows], Total]) -> Total:
        return self.chunks.total(partial(_as_rows, self.steps), lambda rows, _: summarise(rows), False)

    def sum_over_numbered_rows(self, summarise: Callable[[Rows, int], Total]) -> Total:
        return self.chunks.total(partial(_as_rows, self.steps), summarise, True)

    def over_first_rows(self, summarise: Callable[[Rows], Total]) -> Total | None:
        steps = self.steps

        def summarise_chunk(chunk: Any) -> Total | None:
            rows = _as_rows(steps, chunk)
            return summarise(rows) if len(rows.codes) else None

        return self.chunks.first(summarise_chunk)

    def rows(self) -> Rows:
        count, width = int(self.moments.counts.sum()), len(self.moments.columns)
        if count * width > MAX_LOADED_CELLS:
            raise InputError(
                f"This method needs all rows in memory, and {count:,} rows of {width:,} columns are past its "
                f"limit of {MAX_LOADED_CELLS:,} cells. The linear methods and tests have no such limit."
            )
        return Rows.joined(self.sum_over_rows(lambda rows: [rows])).by_row()

    def converted(self, convert: Callable[[Rows], Rows], **fields: Any) -> "Table":
        return replace(self, steps=(*self.steps, convert), **fields)


def add(left: Any, right: Any) -> Any:
    """Add two partial totals, either of which may be None."""
    if left is None or right is None:
        return right if left is None else left
    return left + right


def numbered_total(chunks: Iterable[Rows], summarise: Callable[[Rows, int], Any], first: int = 0) -> Any:
    """Add up `summarise` of each chunk that has rows, and of the number of its `first` row."""
    total = None
    for rows in chunks:
        if len(rows.codes):
            total, first = add(total, summarise(rows, first)), first + len(rows.codes)
    return total


def _as_rows(steps: Sequence[Callable[[Any], Any]], chunk: Any) -> Rows:
    for step in steps:
        chunk = step(chunk)
    return chunk


def _selected(rows: Rows, predictors: list[int], target: list[int] | None, new_codes: Ints) -> Rows:
    """The rows of a derived table: some environments, some columns, and the target's columns as one."""
    rows = replace(rows, codes=new_codes[rows.codes])
    is_kept = rows.codes >= 0
    rows = rows if is_kept.all() else rows.take(is_kept)
    values = rows.values
    selected = values.take(predictors if target is None else [*predictors, 0], axis=1)
    if target is not None:
        selected[:, -1] = values[:, target] @ position_weights(len(target))
    return rows.with_values(selected)


def _spread(rows: Rows, levels: int) -> Rows:
    """Replace the last column, of positions, by a 0/1 column for each level but the first."""
    values = rows.values
    return rows.with_values(np.column_stack([values[:, :-1], values[:, -1:] == np.arange(1, levels)]))
