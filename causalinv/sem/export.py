"""Samples as CSV, TSV or Parquet files."""

import csv
import gzip
import io
import re
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from causalinv._support.errors import InputError, quote
from causalinv.output.files import replacing
from causalinv.output.summary import as_spreadsheet_text
from causalinv.sem.environments import (
    LABEL_COLUMN,
    Environments,
    as_environments,
    sample_arrays,
    table_columns,
)
from causalinv.sem.streams import RandomState

_FORMATS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")


def check_format(path: Path) -> None:
    if not path.name.lower().endswith(_FORMATS):
        raise InputError(f"The output's name must end in {', '.join(_FORMATS)}, but is {quote(path.name)}.")


def sample_table(
    environments: Environments, n: int, random_state: RandomState, *, include_hidden: bool
) -> pa.Table:
    """The table that `sample` gives, with the labels as text."""
    models = as_environments(environments)
    names = table_columns(models, include_hidden)
    values, codes = sample_arrays(models, n, random_state, include_hidden=include_hidden)
    labels = pa.DictionaryArray.from_arrays(codes.astype(np.int32), [str(label) for label in models])
    return pa.table([*values.T, labels], names=[*names, LABEL_COLUMN])


def write_table(table: pa.Table, path: Path) -> None:
    """Write a sample whole or not at all, in the format that the name gives."""
    name = path.name.lower()
    with replacing(path) as scratch, scratch.open("wb") as file:
        delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        if name.endswith(".parquet"):
            from pyarrow import parquet

            parquet.write_table(table, file, use_dictionary=[LABEL_COLUMN])
        elif name.endswith(".gz"):
            # Random digits gain little from harder compression. Without a name or time, runs are identical.
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
                write_csv(table, packed, delimiter)
        else:
            write_csv(table, file, delimiter)


def write_csv(table: pa.Table, file: IO[bytes] | gzip.GzipFile, delimiter: str = ",") -> None:
    """Write numbers with all their digits, and names so that they stay text."""
    header = io.StringIO()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(
        map(as_spreadsheet_text, table.column_names)
    )
    file.write(header.getvalue().encode())
    column = table[LABEL_COLUMN].chunk(0)
    labels = [as_spreadsheet_text(label) for label in column.dictionary.to_pylist()]
    table = table.set_column(
        table.num_columns - 1, LABEL_COLUMN, pa.DictionaryArray.from_arrays(column.indices, labels)
    )
    quoting = "needed" if any(re.search('[,;"]', label) for label in labels) else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=quoting)
    pyarrow.csv.write_csv(table, file, options)
