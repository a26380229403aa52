"""What blocks of rows hold: their labels and their gaps. It adds up over blocks, and is then checked once."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote, quote_all, unknown
from causalinv.core.labels import in_order
from causalinv.core.target import FewValues
from causalinv.data.block import Block, fold, positions_of
from causalinv.data.limits import BINS_ADVICE, MAX_LEVELS, check_size, too_many_levels

_NO_LABEL = "(no label)"
# Past this many labels, a text column may well be something else than a category.
_FEW_LEVELS = 10
_QUANTITY = re.compile(r"\W{0,3}\d[\d., ]*[^\d]{0,6}")


@dataclass(frozen=True)
class RowFilter:
    """Which rows count: those of the environments to keep, and perhaps only the complete ones."""

    keep_environments: Sequence[Hashable] | None = None
    drop_missing: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.keep_environments, str):
            object.__setattr__(self, "keep_environments", [self.keep_environments])

    def wanted(self, block: Block) -> Block:
        """The rows of the environments to keep, and those with no label, which may belong to one."""
        if self.keep_environments is None:
            return block
        codes, levels, _ = block.environments
        is_kept = positions_of(levels, self.keep_environments) >= 0
        return block.keep(is_kept[codes] | (codes < 0))

    def complete(self, block: Block) -> Block:
        """The wanted rows that lack nothing."""
        block = self.wanted(block)
        gaps, is_labelled = block.gaps(), block.environments.codes >= 0
        return block.keep(is_labelled if gaps is None else is_labelled & ~gaps.any(axis=1))


@dataclass(frozen=True)
class Census:
    """Counts and labels of some rows.

    Attributes
    ----------
    seen, kept, dropped
        Rows by environment: all that were read, those that count, and the incomplete ones.
    missing
        Empty cells by column. None stands for the environment's.
    first_gap
        Where the first of them is.
    levels
        For each column, its labels, or None if it holds numbers.
    declared
        The columns whose labels the user vouches for. None stands for the environment's.
    target_values
        The distinct values of a numeric target, or None if there are many.
    """

    seen: Counter[Hashable]
    kept: Counter[Hashable]
    dropped: Counter[Hashable]
    missing: Counter[str | None]
    first_gap: str
    levels: dict[str, frozenset[Hashable] | None]
    declared: frozenset[str | None]
    target_values: FewValues

    @classmethod
    def take(cls, block: Block, row_filter: RowFilter) -> tuple["Census", Block]:
        """Count a block, and return with that its rows that count."""
        seen: Counter[Hashable] = Counter(block.environments.counts())
        wanted = row_filter.wanted(block)
        complete = row_filter.complete(wanted)
        kept = seen if complete is block else Counter(complete.environments.counts())
        gaps = (Counter(), Counter(), "") if complete is wanted else _count_gaps(wanted, kept)
        levels = {
            name: frozenset(complete.labels(name).counts()) if name in block.levels else None
            for name in (block.names if kept else ())
        }
        declared = block.declared | ({None} if block.environments.is_declared else set())
        census = cls(seen, kept, *gaps, levels, declared, FewValues.of(complete.values[:, -1]))
        census._check_limits()
        return census, complete

    def __add__(self, other: "Census") -> "Census":
        levels = self.levels | other.levels
        for name in self.levels.keys() & other.levels.keys():
            levels[name] = _join_levels(name, self.levels[name], other.levels[name])
        total = Census(
            self.seen + other.seen,
            self.kept + other.kept,
            self.dropped + other.dropped,
            self.missing + other.missing,
            self.first_gap or other.first_gap,
            levels,
            self.declared | other.declared,
            self.target_values + other.target_values,
        )
        total._check_limits()
        return total

    def check(self, row_filter: RowFilter) -> None:
        """Refuse data that cannot be taken as they are."""
        for label in () if row_filter.keep_environments is None else row_filter.keep_environments:
            if label not in self.seen:
                raise unknown("environment", label, in_order(self.seen))
        if self.missing and not (row_filter.drop_missing and self.kept):
            raise self._missing_error()
        rows = self.kept.total()
        if not rows:
            raise InputError("There are no rows of data (0 samples).")
        if None not in self.declared:
            _check_spelling("The environment labels", self.seen)
        if len(self.kept) > max(rows / 2, min(10, rows - 1), 2):
            raise InputError(
                f"The environment labels take {len(self.kept):,} different values in {rows:,} rows, "
                f"and an environment needs several rows. {BINS_ADVICE}"
            )
        for name, levels in self.levels.items():
            if levels is not None and name not in self.declared:
                is_quantity = len(levels) > _FEW_LEVELS and all(map(_QUANTITY.fullmatch, map(str, levels)))
                if is_quantity or len(levels) > max(rows / 5, min(_FEW_LEVELS, rows - 1), 3):
                    raise too_many_levels(name, len(levels), in_order(levels)[0])
                _check_spelling(f"In column {quote(name)}, the labels", levels)

    def sorted_levels(self) -> dict[str, tuple[Hashable, ...]]:
        """The levels of the categorical columns."""
        return {name: in_order(found) for name, found in self.levels.items() if found is not None}

    def notes(self) -> list[str]:
        """What was left out or decided."""
        notes = []
        if self.dropped:
            counts = _list_counts([(quote(label), self.dropped[label]) for label in in_order(self.dropped)])
            notes.append(f"Rows dropped for missing values: {self.dropped.total():,} ({counts}).")
        if unused := [label for label in in_order(self.seen) if label not in self.kept]:
            notes.append(f"Environments left out: {quote_all(unused)}.")
        for name, levels in self.levels.items():
            if levels is not None and len(levels) > _FEW_LEVELS and name not in self.declared:
                notes.append(
                    f"Column {quote(name)} is text, and is taken as a category of {len(levels)} levels."
                )
        return notes

    def _check_limits(self) -> None:
        for name, levels in self.levels.items():
            if levels is not None and len(levels) > MAX_LEVELS:
                raise too_many_levels(name, len(levels), min(map(str, levels)))
        check_size(sum(len(levels) - 1 if levels else 1 for levels in self.levels.values()), len(self.kept))
        check_size(1, len(self.seen))

    def _missing_error(self) -> InputError:
        counts = [
            ("the environment labels" if name is None else f"column {quote(name)}", count)
            for name, count in self.missing.most_common()
        ]
        advice = (
            f"Leave out the incomplete rows ({self.dropped.total():,} of "
            f"{(self.dropped + self.kept).total():,}) with --drop-missing, or a column with --ignore "
            "(in Python, dropna or drop)."
            if self.kept
            else "No row is complete. Fill the emptiest columns in, or leave them out with --ignore."
        )
        if any(self.levels.get(name) for name in self.missing if name):
            advice += " If NA is a label, name its column in --categorical."
        return InputError(
            f"Values are missing (empty or NaN): {_list_counts(counts)}. "
            f"The first is in {self.first_gap}. {advice}"
        )


def _count_gaps(block: Block, kept: Counter[Hashable]) -> tuple[Counter[Any], Counter[Any], str]:
    gaps = np.column_stack([np.isnan(block.values), block.environments.codes < 0])
    missing = +Counter(dict(zip([*block.names, None], gaps.sum(axis=0).tolist(), strict=True)))
    dropped = Counter(block.environments.counts()) + Counter({_NO_LABEL: missing[None]}) - kept
    return dropped, missing, block.place(gaps.any(axis=1).argmax())


def _join_levels(
    name: str, left: frozenset[Hashable] | None, right: frozenset[Hashable] | None
) -> frozenset[Hashable] | None:
    if left is not None and right is not None:
        return left | right
    if labels := left or right:
        raise InputError(
            f"Column {quote(name)} holds numbers in one part of the data, and text such as "
            f"{quote(in_order(labels)[0])} in another."
        )
    return None


def _check_spelling(subject: str, labels: Collection[Hashable]) -> None:
    first_spelling: dict[str, Hashable] = {}
    for label in in_order(labels):
        if (twin := first_spelling.setdefault(fold(label), label)) is not label:
            raise InputError(
                f"{subject} {twin!r:.60} and {label!r:.60} differ only in letter case, spaces or type. "
                "If they are the same, use --merge-labels; if not, name the column in --categorical. "
                "In Python, correct them or give the column a category dtype."
            )


def _list_counts(counts: Sequence[tuple[str, int]], limit: int = 20) -> str:
    shown = ", ".join(f"{count:,} in {place}" for place, count in counts[:limit])
    return shown if len(counts) <= limit else f"{shown}, and more in {len(counts) - limit:,} others"
