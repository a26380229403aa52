"""The order of a target's labels, which makes it ordinal."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Real

from causalinv._support.errors import InputError, for_caller, option, quote, quote_all
from causalinv.core.table import Table
from causalinv.data.columns.cells import as_text


def with_target_order(table: Table, given: Sequence[str] | None, declared: Sequence[Hashable] = ()) -> Table:
    """Order the target's levels as the user has `given` them, or else as its ordered category type does."""
    order = [as_text(label) for label in (declared if given is None else given)]
    levels = table.target_levels or ()
    unlisted = [level for level in levels if as_text(level) not in order]
    if given is None:
        if unlisted or len(levels) < 3:
            return table
    elif not levels:
        raise InputError(f"{option('order')} needs a target with a few distinct values.")
    elif unlisted:
        raise InputError(
            f"{option('order')} must list every value of {quote(table.target)}, from the lowest to the "
            f"highest, and it lacks {quote_all(unlisted)}."
        )
    elif repeated := sorted({label for label in order if order.count(label) > 1}):
        raise InputError(f"{option('order')} lists {quote_all(repeated)} more than once.")
    return replace(table, target_order=tuple(sorted(levels, key=lambda level: order.index(as_text(level)))))


def ordered_for(table: Table, family: str) -> Table:
    """The table with an order of its target's levels if `family` is ordinal, and with none for another."""
    if family != "ordinal":
        return table if family == "auto" else replace(table, target_order=None)
    levels = table.target_levels or ()
    if table.target_order is None and len(levels) > 2 and not all(isinstance(own, Real) for own in levels):
        how = for_caller(python="make it an ordered pandas Categorical", command=f"use {option('order')}")
        raise InputError(
            f"An ordinal target needs the order of its labels, and {quote(table.target)} has "
            f"{quote_all(levels)}. To list them from the lowest to the highest, {how}."
        )
    return replace(table, target_order=table.target_order or table.target_levels)
