"""``causalinv simulate``."""

import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def simulate(
    model: str,
    /,
    *,
    rows: Annotated[int, Parameter(name=["--rows", "-n"])] = 1000,
    seed: int = 0,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    include_hidden: bool = False,
) -> None:
    """Draw data from a model's environments.

    The table has a column for each observed variable, and the labels in the column "environment".

    Parameters
    ----------
    model
        A TOML model file, or an example's name: example-2.1, example-2.4, chain, xor or slides.
    rows
        Rows per environment.
    seed
        The same seed gives the same data.
    output
        A .csv, .tsv, .csv.gz, .tsv.gz or .parquet file. By default, CSV goes to standard output.
    include_hidden
        Give hidden variables columns too.
    """
    from causalinv._support.errors import quote, quote_all
    from causalinv.output.summary import is_formula
    from causalinv.sem import load_model
    from causalinv.sem.export import check_format, sample_table, write_csv, write_table

    if output is not None:
        check_format(output)
    environments = load_model(model).environments
    table = sample_table(environments, rows, seed, include_hidden=include_hidden)
    if output is None:
        try:
            write_csv(table, sys.stdout.buffer)
            sys.stdout.flush()
        except BrokenPipeError:
            # A reader such as `head` has had enough. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    else:
        write_table(table, output)
        print(f"Wrote {len(table):,} rows from {len(environments):,} environment(s) to {quote(output, 200)}.")
    marked = [name for name in (*table.column_names, *environments) if is_formula(name)]
    if marked and (output is None or output.suffix.lower() != ".parquet"):
        print(
            f"An apostrophe was put before {quote_all(marked)}, so that no spreadsheet runs it.",
            file=sys.stderr,
        )
