"""Parquet files, read a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from causalinv._support.errors import InputError, quote
from causalinv.data.block import Labels
from causalinv.data.files.header import Header
from causalinv.data.files.options import ReadOptions
from causalinv.data.files.sheet import Piece, Sheet

BATCH_CELLS = 1 << 19


@dataclass(kw_only=True)
class ParquetSheet(Sheet):
    """A Parquet file, or a folder of them as Dask and Spark write it."""

    path: Path
    stored_names: list[str]

    @classmethod
    def open(cls, path: Path, label: str, options: ReadOptions) -> "ParquetSheet":
        name = quote(path.name or path, 200)
        advice = " To read the files in a folder, name them all." if path.is_dir() else ""
        try:
            schema = _dataset(path).schema if path.is_dir() else _file(path).schema_arrow
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"Cannot read {name} as Parquet.{advice} ({error})") from None
        if not schema.names:
            raise InputError(f"{name} holds no Parquet data.{advice}")
        if options.skip_rows:
            raise InputError(f"--skip-rows is for text files and workbooks, and {name} is Parquet.")
        header = Header.of(schema.names, options, name)
        for position in header.used:
            if pa.types.is_nested(schema.types[position]):
                raise InputError(
                    f"Column {quote(schema.names[position])} of {name} holds {schema.types[position]}, "
                    "which is neither numbers nor labels. Leave it out with --ignore."
                )
        return cls(name, label, header, options, path=path, stored_names=schema.names)

    def pieces(self) -> Iterator[Piece]:
        names = {position: self.stored_names[position] for position in self.header.used}
        request = {"columns": list(names.values()), "batch_size": max(BATCH_CELLS // len(names), 1)}
        number = 1
        try:
            if self.path.is_dir():
                folder = _dataset(self.path)
                count, batches = folder.count_rows(), _folder_batches(folder, request)
            else:
                file = _file(self.path)
                count, batches = file.metadata.num_rows, file.iter_batches(**request)
            for batch in batches:
                columns = {position: _column(batch[name]) for position, name in names.items()}
                yield Piece(
                    columns, np.arange(number, number + batch.num_rows), batch.num_rows / max(count, 1)
                )
                number += batch.num_rows
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"Cannot read {self.name} as Parquet: {error}") from None


def _file(path: Path) -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20)


def _dataset(path: Path) -> Any:
    """A folder with the columns of all its files, where pyarrow would take those of the first."""
    from pyarrow import dataset

    files = list(dataset.dataset(path, format="parquet", partitioning="hive").get_fragments())
    stored = {field.name: field.type for file in files for field in file.physical_schema}
    # As integers, site=01 and site=1 would be one site.
    keys = {
        key: pa.string() for file in files for key in dataset.get_partition_keys(file.partition_expression)
    }
    partitioning = dataset.partitioning(pa.schema(keys), flavor="hive")
    return dataset.dataset(path, pa.schema(stored | keys), format="parquet", partitioning=partitioning)


def _folder_batches(folder: Any, request: dict[str, Any]) -> Iterator[Any]:
    """Read each file in its own types: a cast to another's could round numbers, or make them all true."""
    keys = folder.partitioning.schema.names
    for file in folder.get_fragments():
        own = {field.name: field for field in file.physical_schema if field.name not in keys}
        schema = pa.schema([own.get(field.name, field) for field in folder.schema])
        yield from file.to_batches(schema=schema, batch_readahead=1, **request)


def _column(array: Any) -> Any:
    kind = array.type
    if pa.types.is_decimal(kind):
        return _numbers(array.cast(pa.float64()))
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return _numbers(array)
    encoded = array if pa.types.is_dictionary(kind) else array.dictionary_encode()
    codes = np.nan_to_num(_numbers(encoded.indices), nan=-1).astype(np.int64)
    # Only the cells that occur may decide what the column is.
    is_used = np.bincount(codes + 1, minlength=len(encoded.dictionary) + 1)[1:] > 0
    found = encoded.dictionary.to_pylist()
    return Labels(codes, found).renamed(
        [cell if used else None for cell, used in zip(found, is_used, strict=True)]
    )


def _numbers(array: Any) -> Any:
    # to_numpy imports pandas, so it is kept for the arrays that need NaN filled in.
    return array.to_numpy(zero_copy_only=False) if array.null_count else np.from_dlpack(array)
