"""``causalinv summarise``: save Moments, to share in place of rows."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from causalinv._support.errors import InputError, option, quote
from causalinv.cli.data_options import DataOptions
from causalinv.output.summary import printable

if TYPE_CHECKING:
    from causalinv.core.table import Table


def summarise(
    data: DataOptions,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    label: str | None = None,
    rare: Literal["refuse", "pool", "drop"] = "refuse",
    min_rows: int = 5,
) -> None:
    """Save each environment's count, means and scatter matrix, which `discover` and `fit` accept as data.

    Parameters
    ----------
    output
        The file to write, ending in .json.
    label
        The environment's name, if all rows are from one.
    rare
        What to do about an environment, level or binary value with so few rows that they could be read back
        from the file: refuse, pool it with the next smallest, or drop its rows.
    min_rows
        The fewest rows that such a group may have in an environment.
    """
    from causalinv.data.columns.cells import as_label
    from causalinv.data.small_groups import without_small_groups

    if output.suffix.lower() != ".json":
        raise InputError(f"Moments are saved as JSON, so the name {quote(output, 200)} must end in .json.")
    data.check_output(output, [".json"])
    table = data.read(needs_environments=label is None)
    _check_independent(table, data)
    if label is not None and (count := len(table.moments.environments)) > 1:
        raise InputError(f"--label names one environment, and the data have {count:,}.")
    table = table.without_target()
    if rare != "refuse":
        table = without_small_groups(table, min_rows, pool=rare == "pool")
    moments = table.moments if label is None else replace(table.moments, environments=(as_label(label),))
    moments.save(output, min_rows=min_rows)
    for line in (*table.notes, f"Saved {moments!r} to {output}."):
        print(printable(line))


def _check_independent(table: "Table", data: DataOptions) -> None:
    """Whoever reads Moments must take their rows as independent, and can no longer see if they were not."""
    from causalinv.core.neighbours import with_neighbours

    opening = "Moments cannot show that rows depend on each other, so tests on them would be wrong."
    if "cluster" in table.side and data.cluster is None:
        name = table.side["cluster"]
        raise InputError(
            f"{opening} Column {quote(name)} is an ID that repeats. Keep or average to one row for each, or "
            f"if rows that share it are unrelated, use {option('ignore', [name])}."
        )
    table.allow_side("A file of Moments")
    if reach := with_neighbours(table).reach:
        raise InputError(
            f"{opening} Here rows up to about {reach:,} apart are alike, as in a time series or repeated "
            "measures. Average runs of rows, or to take them as independent, use --independent."
        )
