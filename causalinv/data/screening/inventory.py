"""What blocks of rows hold: their labels and their gaps. It adds up over blocks, and is then checked once."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote, quote_all, unknown
from causalinv.core.labels import MAX_LEVELS, in_order
from causalinv.core.moments import Moments
from causalinv.core.target import FewValues
from causalinv.data.bins import bin_number
from causalinv.data.block import Block
from causalinv.data.columns.cells import as_text
from causalinv.data.columns.column_types import FEW_LEVELS, are_codes, are_quantities, many_labels
from causalinv.data.columns.faults import Fault, ReadAgain, Remedy, as_category, refuse
from causalinv.data.limits import bins_advice, check_size
from causalinv.data.options import ReadOptions
from causalinv.data.screening.missing_codes import Extremes, target_follows
from causalinv.data.screening.spelling import misspelling

_NO_LABEL = "(no label)"


def wanted_rows(block: Block, options: ReadOptions) -> Block:
    """The rows of the environments to keep, and those with no label, which may belong to one."""
    if options.keep_environments is None:
        return block
    names = options.keep_environments
    is_kept = [any(_means(name, label) for name in names) for label in block.environments.levels]
    return block.keep(block.environments.where(is_kept, empty=True))


def complete_rows(block: Block, options: ReadOptions) -> Block:
    """The wanted rows that lack nothing."""
    block = wanted_rows(block, options)
    gaps, is_labelled = block.gaps(), block.environments.codes >= 0
    for column in block.side.values():
        is_labelled &= ~np.isnan(column)
    return block.keep(is_labelled if gaps is None else is_labelled & ~gaps.any(axis=1))


@dataclass(frozen=True)
class Inventory:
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
        For each column, the rows that count by label, or None if it holds numbers.
    declared
        The columns whose labels or values the user vouches for. None stands for the environment's.
    target_values
        Those of the last column.
    """

    seen: Counter[Hashable] = field(default_factory=Counter)
    kept: Counter[Hashable] = field(default_factory=Counter)
    dropped: Counter[Hashable] = field(default_factory=Counter)
    missing: Counter[str | None] = field(default_factory=Counter)
    first_gap: str = ""
    levels: dict[str, Counter[Hashable] | None] = field(default_factory=dict)
    declared: frozenset[str | None] = frozenset()
    target_values: FewValues = field(default=FewValues(frozenset()))
    faults: dict[str, Fault] = field(default_factory=dict)
    extremes: Extremes = field(default_factory=Extremes)

    @classmethod
    def take(cls, block: Block, options: ReadOptions) -> tuple["Inventory", Block]:
        """Count a block, and return with that its rows that count."""
        seen: Counter[Hashable] = Counter(block.environments.counts())
        check_size(1, len(seen))
        complete = complete_rows(block, options)
        kept = seen if complete is block else Counter(complete.environments.counts())
        dropped: Counter[Hashable] = Counter()
        missing: Counter[str | None] = Counter()
        first_gap = ""
        if complete is not block and len((wanted := wanted_rows(block, options)).values) > kept.total():
            columns = wanted.values, *wanted.side.values()
            gaps = np.column_stack([*map(np.isnan, columns), wanted.environments.codes < 0])
            names = [*block.names, *(options.side[role] for role in block.side), None]
            missing = +Counter(dict(zip(names, gaps.sum(axis=0).tolist(), strict=True)))
            dropped = Counter(wanted.environments.counts()) + Counter({_NO_LABEL: missing[None]}) - kept
            first_gap = wanted.place(gaps.any(axis=1).argmax())
        levels = {
            name: Counter(complete.labels[name].counts()) if name in block.labels else None
            for name in (block.names if kept else ())
        }
        labelled = [(None, block.environments), *block.labels.items()]
        declared = block.vouched | {name for name, labels in labelled if labels.is_declared}
        of_values = FewValues.of(complete.values[:, -1]), dict(block.faults), Extremes.of(complete)
        return cls(seen, kept, dropped, missing, first_gap, levels, declared, *of_values), complete

    def __add__(self, other: "Inventory") -> "Inventory":
        levels, declared = self.levels | other.levels, self.declared | other.declared
        for name in self.levels.keys() & other.levels.keys() - self.faults.keys() - other.faults.keys():
            levels[name] = _joined(name, self.levels[name], other.levels[name], name in declared)
        check_size(1, len(seen := self.seen + other.seen))
        return Inventory(
            seen,
            self.kept + other.kept,
            self.dropped + other.dropped,
            self.missing + other.missing,
            self.first_gap or other.first_gap,
            levels,
            declared,
            self.target_values + other.target_values,
            other.faults | self.faults,
            self.extremes + other.extremes,
        )

    def sorted_levels(self) -> dict[str, tuple[Hashable, ...]]:
        """The levels of the categorical columns."""
        return {name: in_order(found) for name, found in self.levels.items() if found is not None}

    def check_part(self, options: ReadOptions) -> None:
        """Refuse what no further rows could mend, before memory is spent on it."""
        if self.faults or any(len(found or ()) > MAX_LEVELS for found in self.levels.values()):
            refuse(self._column_faults(options), options, self.levels)
        check_size(sum(len(found) - 1 if found else 1 for found in self.levels.values()), len(self.kept))

    def check(self, options: ReadOptions) -> None:
        """Refuse data that cannot be taken as they are."""
        for name in () if self.faults else options.keep_environments or ():
            if not any(_means(name, label) for label in self.seen):
                raise unknown("environment", name, in_order(self.seen))
        refuse(self._column_faults(options), options, self.levels)
        if self.missing and not (options.drop_missing and self.kept):
            raise self._missing_error(options)
        rows = self.kept.total()
        if not rows:
            raise InputError("There are no rows of data (0 samples).")
        if len(self.kept) > max(rows / 2, min(10, rows - 1), 2):
            raise InputError(
                f"The environment labels take {len(self.kept):,} different values in {rows:,} rows, "
                f"and an environment needs several rows. {bins_advice()}"
            )
        if None not in self.declared and (fault := self._environment_fault(options)):
            refuse({str(options.environment): fault}, options)
        self.check_part(options)

    def notes(self, options: ReadOptions) -> list[str]:
        """What was left out or decided."""
        notes = []
        if self.dropped:
            counts = _list_counts([(quote(label), self.dropped[label]) for label in in_order(self.dropped)])
            notes.append(f"Rows dropped for missing values: {self.dropped.total():,} ({counts}).")
        if unused := [label for label in in_order(self.seen) if label not in self.kept]:
            notes.append(f"Environments left out: {quote_all(unused)}.")
        if notes:
            read, used = self.seen.total() + self.missing[None], self.kept.total()
            rest = read - used - (dropped := self.dropped.total())
            others = f", {rest:,} in environments that were not chosen" if rest > 0 else ""
            notes.append(f"Rows read: {read:,} ({used:,} used, {dropped:,} incomplete{others}).")
        for name, levels in self.levels.items():
            is_mixed = levels and len({isinstance(level, str) for level in levels}) > 1
            if levels and (is_mixed or len(levels) > FEW_LEVELS) and name not in self.declared:
                count = len(levels)
                notes.append(
                    f"Column {quote(name)} holds text, and is taken as a category of {count} levels."
                )
        return notes

    def interventions(self, moments: Moments, options: ReadOptions) -> list[str]:
        """A note on each code that fills whole environments. It is refused unless the target bears it out."""
        notes, faults = [], {}
        for name, fault, filled in self._coded():
            if options.target in (None, name) or not target_follows(moments, filled):
                faults[name] = fault
            notes.append(
                f"Column {quote(name)} {fault.problem}. As these rows are whole environments, where the "
                "target is far off too, it is taken as an intervention. If it is a code, use "
                f"{options.remedy('missing', fault.remedies[0].value)}."
            )
        refuse(faults, options)
        return notes

    def _coded(self) -> list[tuple[str, Fault, list[Hashable]]]:
        found = self.extremes.judge(list(self.levels), self.kept)
        return [(name, fault, filled) for name, fault, filled in found if name not in self.declared]

    def _column_faults(self, options: ReadOptions) -> dict[str, Fault]:
        faults, rows = dict(self.faults), self.kept.total()
        for name, levels in self.levels.items():
            if levels is None or name in faults or are_codes(levels):
                continue
            if name in self.declared and len(levels) <= MAX_LEVELS:
                continue
            most = min(max(rows / 4, min(FEW_LEVELS, rows - 1), 3), MAX_LEVELS)
            if len(levels) > most or are_quantities(levels):
                faults[name] = many_labels(name, levels)
            elif fault := misspelling(name, levels):
                faults[name] = fault
        return {name: fault for name, fault, filled in self._coded() if not filled} | faults

    def _environment_fault(self, options: ReadOptions) -> Fault | None:
        name = str(options.environment)
        if fault := misspelling(name, self.seen):
            return fault
        # One row among a few large environments is a typing slip, or a row such as SD or All.
        sizes = [self.seen[label] for label in self.kept]
        lone = [label for label in self.kept if self.seen[label] == 1 and isinstance(label, str)]
        if lone and not options.is_picked and len(sizes) < 20 and np.median(sizes) >= 10:
            label = lone[0]
            skip = Remedy("Correct it, or leave the row out with", "skip_rows", [label])
            problem = f"has {quote(label)} in only one row, like a typing slip or a row of totals"
            return Fault(problem, (skip, as_category(name)))
        return None

    def _missing_error(self, options: ReadOptions) -> InputError:
        counts = [
            ("the environment labels" if name is None else f"column {quote(name)}", count)
            for name, count in self.missing.most_common()
        ]
        needed = (None, options.target, *options.side.values())
        emptiest = [name for name, _ in self.missing.most_common(3) if name not in needed]
        share = f"{self.dropped.total():,} of {(self.dropped + self.kept).total():,}"
        advice = f"Leave out the incomplete rows ({share}) with {options.remedy('drop_missing', True)}."
        advice = advice if self.kept else "No row is complete."
        if self.kept and self.dropped.total() <= 3 and 2 * len(self.missing) > len(self.levels):
            advice += f" For a row that is not data, such as units, use {options.remedy('skip_rows')}."
        elif emptiest:
            advice += f" To leave out the emptiest columns, use {options.remedy('ignore', emptiest)}."
        if not options.is_picked and any(self.levels.get(name) for name in self.missing if name):
            advice += f" If NA or ? is a label, name its column in {options.remedy('categorical')}."
        return InputError(
            f"Values are missing (empty, NaN or the like): {_list_counts(counts)}. "
            f"The first is in {self.first_gap}. {advice}"
        )


def _joined(name: str, left: Any, right: Any, is_declared: bool) -> Any:
    """The counted labels of two parts of a column, or None if both hold numbers.

    Each part was typed alone. If the whole would have been typed otherwise, the reading must start again.
    """
    if left is None and right is None:
        return None
    is_mixed = left is None or right is None
    if is_mixed or (not is_declared and any(map(are_codes, (left, right))) and not are_codes(left + right)):
        raise ReadAgain(frozenset([name]), {})
    return left + right


def _means(name: Hashable, label: Hashable) -> bool:
    """Whether the user's name for an environment, which is text on the command line, means this one."""
    return name == label or as_text(name) in (as_text(label), bin_number(label))


def _list_counts(counts: Sequence[tuple[str, int]], limit: int = 20) -> str:
    shown = ", ".join(f"{count:,} in {place}" for place, count in counts[:limit])
    rest = counts[limit:]
    return f"{shown}, and {sum(count for _, count in rest):,} in {len(rest):,} others" if rest else shown
