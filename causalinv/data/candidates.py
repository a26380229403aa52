"""Columns that restate something else, and so must never be named as causes."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, for_caller, option, quote, quote_all
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales
from causalinv.core.table import Rows, Table
from causalinv.data.options import real_option
from causalinv.data.screening.identifiers import ID_NAME

# The share of a rounded copy's variance that a line through its original may leave.
_ROUNDED = 5e-3
_SAMPLED_ROWS = 2000
# With fewer rows, two measurements may agree to within their rounding by chance.
_FEWEST_ROWS = 20
_CHANCE = 1e-6
_WIDE_GAP = 0.15


def causal_candidates(table: Table) -> Table:
    """The table without such columns, and with a note on each. A copy of the target is refused."""
    if table.moments.is_population:
        return table
    copies = _copies(table)
    _refuse_target_copies(table, copies)
    reasons = dict(_environment_numbers(table)) | dict(_separators(table))
    for name, original in copies.items():
        if name in table.variables and original not in reasons:
            reasons[name] = f"is {quote(original)} in other units. The two are one variable, under that name."
    reasons = {name: reason for name, reason in reasons.items() if name not in table.vouched}
    if not reasons:
        return table
    notes = [f"Column {quote(name)} is left out, because it {reason}" for name, reason in reasons.items()]
    if len(reasons) == len(table.variables):
        raise InputError(" ".join([*notes, "No other predictor is left.", _advice(list(reasons))]))
    kept = table.derive(predictors=[name for name in table.variables if name not in reasons])
    return replace(kept, notes=(*table.notes, *notes, _advice(list(reasons))))


def check_target_copies(table: Table, *, only_identical: bool = False) -> None:
    """Refuse predictors that are the target again: in any units, or `only_identical` ones."""
    if not table.has_target or not table.variables or table.moments.is_population:
        return
    copies, moments = _copies(table, of_target=True), table.moments
    if only_identical:
        sizes = np.vstack([moments.means, np.sqrt(moments.pooled.scatters[0].diagonal())])
        is_same = np.asarray(np.isclose(sizes, sizes[:, -1:], 1e-9, 1e-12 * sizes[-1, -1]).all(axis=0))
        copies = {name: copies[name] for name in copies if is_same[table.variables[name][0]]}
    _refuse_target_copies(table, copies)


def exact_copies(correlations: Floats, groups: Mapping[str, Sequence[int]]) -> dict[str, str]:
    """Each variable whose columns are those of an earlier one in other units, and which one that is."""
    is_twin = np.square(correlations) > 1 - RANK_TOLERANCE
    np.fill_diagonal(is_twin, False)
    copies: dict[str, str] = {}
    owners: dict[int, str] = {}
    for name, own in groups.items():
        twins = [owners[c] for c in np.flatnonzero(is_twin[own[0]]).tolist() if c in owners] if own else []
        if twins and len(own) == len(groups[twins[0]]) and is_twin[list(own)].any(axis=1).all():
            copies[name] = twins[0]
        else:
            owners |= dict.fromkeys(own, name)
    return copies


def _refuse_target_copies(table: Table, copies: dict[str, str]) -> None:
    copied = [name for name, original in copies.items() if table.has_target and original == table.target]
    if names := [name for name in copied if name not in table.vouched]:
        how = for_caller(python="", command=f" with {option('ignore', names)}")
        raise InputError(
            f"The target {quote(table.target)} is also among the predictors as {quote_all(names)}, "
            f"perhaps in other units. Leave that out{how}. {_advice(names)}"
        )


def _advice(names: list[str]) -> str:
    return f"To keep a real variable, use {real_option(names)}."


def _copies(table: Table, *, of_target: bool = False) -> dict[str, str]:
    """Each predictor that repeats the target or an earlier one, perhaps rounded, and what it repeats."""
    pooled, scales = table.moments.pooled, pooled_scales(table.moments)
    has_one_column = table.has_target and (not table.target_is_label or len(table.target_levels or ()) == 2)
    groups = ({table.target: (len(scales) - 1,)} if has_one_column else {}) | table.variables
    correlations = pooled.covariances[0] / np.outer(scales, scales)
    copies = exact_copies(correlations, groups) if pooled.counts[0] > 3 else {}
    names = {own[0]: name for name, own in groups.items() if len(own) == 1}
    order = np.array(list(names), dtype=int)
    unexplained = 1 - correlations[order[: int(has_one_column)] if of_target else order][:, order] ** 2
    sample = None
    for row, column in np.argwhere(np.triu(unexplained < _ROUNDED, 1)):
        first, second = order[row], order[column]
        if names[first] in copies or names[second] in copies:
            continue
        if table.has_rows:
            sample = table.spaced_rows(_SAMPLED_ROWS) if sample is None else sample
            is_copy = _differ_by_rounding(sample[:, first], sample[:, second])
        else:
            is_copy = unexplained[row, column] < 1e-6 and pooled.counts[0] > 3
        if is_copy:
            copies[names[second]] = names[first]
    return copies


def _differ_by_rounding(first: Floats, second: Floats) -> bool:
    """Whether one column is a line through the other, to within the last digits that they were saved with."""
    if len(first) < _FEWEST_ROWS or min(len(np.unique(first)), len(np.unique(second))) < 6:
        return False
    first_step, second_step = _last_digit(first), _last_digit(second)
    first, second = first - first.mean(), second - second.mean()
    slope = first @ second / (first @ first)
    # Rounding moves each value by half a step at most. The rest allows for the error of the fitted line.
    return bool(np.abs(second - slope * first).max() <= 0.65 * (second_step + abs(slope) * first_step))


def _last_digit(values: Floats) -> float:
    """The unit to which values were rounded, and at least the precision of a float32."""
    least = 1e-7 * np.abs(values).max()
    steps = (10.0**power for power in range(3, -13, -1) if 10.0**power > least)
    fitting = (step for step in steps if np.abs(values / step - np.rint(values / step)).max() < 1e-4)
    return next(fitting, least)


def _environment_numbers(table: Table) -> Iterator[tuple[str, str]]:
    """Columns with one value for each environment, unless there are enough of these to show a real trend."""
    moments, count = table.moments, len(table.moments.environments)
    varies = np.einsum("eii->i", moments.scatters) > 0
    reason = "only says which environment a row is from, and so stands for all that differs there."
    for name, columns in table.variables.items():
        if len(columns) == 1 and not varies[columns[0]]:
            values = moments.means[:, columns[0]]
            is_numbering = not (values % 1).any() and (np.ptp(values) < 2 * count or ID_NAME.fullmatch(name))
            sharing = np.unique(values, return_counts=True)[1]
            marks_one = len(sharing) == 2 and sharing.min() == 1
            if marks_one or (len(sharing) == count > 1 and (count <= 3 or is_numbering)):
                yield name, reason


def _separators(table: Table) -> Iterator[tuple[str, str]]:
    """Columns that give a class away in far more rows than chance would, as one recorded afterwards does."""
    classes = table.target_levels or ()
    if not table.has_rows or not (len(classes) == 2 or (table.target_is_label and len(classes) > 2)):
        return
    values = np.array(range(len(classes)) if table.target_is_label else classes, dtype=float)
    ranges = np.array(table.sum_over_rows(lambda rows: [_class_ranges(table, values, rows)]))
    lows, highs = ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)
    for code, label in enumerate(classes):
        # The other classes have one value, or lie well away. Classes that meet at a threshold follow a rule,
        # and whole numbers that meet are 1 apart.
        low, high = np.delete(lows, code, axis=0).min(axis=0), np.delete(highs, code, axis=0).max(axis=0)
        gap, span = np.maximum(lows[code] - high, low - highs[code]), highs.max(axis=0) - lows.min(axis=0)
        is_apart = (low == high) | ((gap > _WIDE_GAP * span) & (gap != 1))
        if (is_apart & ((lows[code] < low) | (highs[code] > high))).any():
            totals = table.sum_over_rows(partial(_count_beyond, table, values[code], low, high))
            size, chance = totals[-1], totals[-1] / table.moments.counts.sum()
            for name, beyond, apart in zip(table.variables, totals, is_apart, strict=False):
                if apart and 4 * beyond >= size and chance**beyond < _CHANCE:
                    yield name, _separation(table.target, label, int(beyond))


def _separation(target: str, label: Hashable, rows: int) -> str:
    return (
        f"separates the classes: in {rows:,} rows it takes values that occur only where {quote(target)} is "
        f"{quote(label)}, as if it were known only once the target is. Its effect would be infinite."
    )


def _class_ranges(table: Table, classes: Floats, rows: Rows) -> Floats:
    values = table.encoding.contract(rows.values)
    parts = [values[rows.values[:, -1] == value] for value in classes]
    lows = [part.min(axis=0, initial=np.inf) for part in parts]
    return np.array([lows, [part.max(axis=0, initial=-np.inf) for part in parts]])


def _count_beyond(table: Table, value: float, low: Floats, high: Floats, rows: Rows) -> Floats:
    """For each predictor, the rows of a class outside a range. Last comes the size of the class."""
    own = table.encoding.contract(rows.values)[rows.values[:, -1] == value]
    return np.append(((own < low) | (own > high)).sum(axis=0), len(own))
