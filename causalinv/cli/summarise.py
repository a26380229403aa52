"""``causalinv summarise``: save Moments, to share in place of rows."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from causalinv._support.errors import InputError, quote
from causalinv.cli.data_options import DataOptions
from causalinv.output.summary import printable


def summarise(
    data: DataOptions, *, output: Annotated[Path, Parameter(alias="-o")], label: str | None = None
) -> None:
    """Save each environment's count, means and scatter matrix, which `discover` and `fit` accept as data.

    Parameters
    ----------
    output
        The file to write, ending in .json.
    label
        The environment's name, if all rows are from one.
    """
    from causalinv.data.columns.cells import as_label

    if output.suffix.lower() != ".json":
        raise InputError(f"Moments are saved as JSON, so the name {quote(output, 200)} must end in .json.")
    data.check_output(output, [".json"])
    table = data.read(needs_environments=label is None)
    moments = table.without_target().moments
    if label is not None:
        if len(moments.environments) > 1:
            raise InputError(
                f"--label names one environment, and the data have {len(moments.environments):,}."
            )
        moments = replace(moments, environments=(as_label(label),))
    moments.save(output)
    for line in (*table.notes, f"Saved {moments!r} to {output}."):
        print(printable(line))
