"""Whether a table's environments can be compared at all."""

from dataclasses import replace

from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.table import Table

MIN_ROWS = 3
# Among this many environments, a few tiny ones are to be expected. Among fewer, one is likely a typing error.
_MANY_ENVIRONMENTS = 20


def comparable(table: Table) -> Table:
    """Return `table` if it has two environments or more and none is too small, and else say why not.

    When there are many environments, and most are large enough, the tiny ones are left out with a note.
    """
    moments = table.moments
    labels = moments.environments
    if len(labels) < 2:
        raise InputError(
            f"All rows are in one environment, {quote(labels[0])}. Invariance compares two or more."
        )
    sizes = dict(zip(labels, moments.counts, strict=True))
    small = [label for label in labels if sizes[label] < MIN_ROWS and not moments.is_population]
    if not small:
        return table
    if len(labels) < _MANY_ENVIRONMENTS or 2 * len(small) > len(labels):
        others = f" Also too small: {quote_all(small[1:])}." if small[1:] else ""
        raise InputError(
            f"Environment {quote(small[0])} has too few rows: {sizes[small[0]]:.0f}, where at least "
            f"{MIN_ROWS} are needed.{others} Check the labels, or merge or leave out the small environments."
        )
    kept = table.derive(environments=[label for label in labels if sizes[label] >= MIN_ROWS])
    note = f"Environments with fewer than {MIN_ROWS} rows were left out: {quote_all(small)}."
    return replace(kept, notes=(*kept.notes, note))
