"""Parquet and Feather files, read a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from causalinv._support.errors import InputError, quote
from causalinv.data.columns.arrow import from_arrow, ordered_labels
from causalinv.data.columns.cells import as_label
from causalinv.data.columns.faults import Fault, refuse
from causalinv.data.columns.roles import Roles
from causalinv.data.options import ReadOptions
from causalinv.data.sheet import Piece, Sheet

_FEATHER = (".feather", ".arrow")
SUFFIXES = (".parquet", ".pq", ".parq", *_FEATHER)
BATCH_CELLS = 1 << 20


@dataclass(kw_only=True)
class ArrowSheet(Sheet):
    """A Feather or Parquet file, or a folder of Parquet files as Dask and Spark write it."""

    path: Path
    schema: Any

    @classmethod
    def open(cls, path: Path, label: str, options: ReadOptions) -> "ArrowSheet":
        name = quote(path.name or path, 200)
        advice = " To read the files in a folder, name them all." if path.is_dir() else ""
        try:
            schema = _schema(path)
            if any(b"ARROW:extension:name" in (field.metadata or {}) for field in schema):
                # This teaches Arrow the types of pandas, such as periods.
                import pandas.core.arrays.arrow.extension_types  # noqa: F401

                schema = _schema(path)
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"Cannot read {name} as {_format(path)}.{advice} ({error})") from None
        if not schema.names:
            raise InputError(f"{name} holds no {_format(path)} data.{advice}")
        roles = Roles.of(schema.names, options, name)
        nested = [own for own in map(schema.field, roles.used) if pa.types.is_nested(own.type)]
        problem = "which is neither numbers nor labels"
        refuse({own.name: Fault(f"of {name} holds {own.type}, {problem}") for own in nested}, options)
        return cls(name, as_label(label), roles, path=path, schema=schema)

    def target_order(self) -> list[Any]:
        targets = [own for p, own in enumerate(self.schema) if p == self.roles.target]
        if not targets or not getattr(targets[0].type, "ordered", False):
            return []
        from pyarrow import dataset

        source = dataset.dataset(self.path, format=_format(self.path).lower())
        return ordered_labels(source.head(1, columns=[targets[0].name])[0])

    def pieces(self) -> Iterator[Piece]:
        names = {position: self.roles.names[position] for position in self.roles.used}
        request = {"columns": list(names.values()), "batch_size": max(BATCH_CELLS // len(names), 1)}
        # An environment column of text is quickest to read in the codes that Parquet stores it in.
        texts = [own.name for own in self.schema if own.type in (pa.string(), pa.large_string())]
        coded = [name for p, name in names.items() if p == self.roles.environment and name in texts]
        # Parquet itself keeps only the categories of text, but pandas notes them all.
        described = (self.schema.pandas_metadata or {}).get("columns", ())
        categories = {own["name"]: True for own in described if own["pandas_type"] == "categorical"}
        is_declared, number, keys = dict.fromkeys(coded, False) | categories, 1, ()

        def column(array: Any, position: int) -> Any:
            if names[position] not in keys:
                return from_arrow(array, position in self.roles.labelled, is_declared.get(names[position]))
            # The names of folders have no types.
            return from_arrow(array).mapped(as_label)

        try:
            if self.path.is_dir():
                folder = _dataset(self.path)
                count, batches = folder.count_rows(), _folder_batches(folder, request)
                keys = folder.partitioning.schema.names
            elif _format(self.path) == "Feather":
                file = _feather(self.path)
                batches = map(file.get_batch, range(file.num_record_batches))
                count = file.num_record_batches and file.num_record_batches * len(file.get_batch(0))
            else:
                file = _file(self.path, read_dictionary=coded)
                count, batches = file.metadata.num_rows, file.iter_batches(**request)
            for batch in batches:
                columns = {p: column(batch[name], p) for p, name in names.items()}
                yield Piece(columns, range(number, number + len(batch)), len(batch) / max(count, 1))
                number += len(batch)
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"Cannot read {self.name} as {_format(self.path)}: {error}") from None


def _format(path: Path) -> str:
    return "Feather" if path.suffix.lower() in _FEATHER and not path.is_dir() else "Parquet"


def _feather(path: Path) -> Any:
    return pa.ipc.open_file(pa.memory_map(str(path)))


def _schema(path: Path) -> Any:
    if _format(path) == "Feather":
        return _feather(path).schema
    return _dataset(path).schema if path.is_dir() else _file(path).schema_arrow


def _file(path: Path, **options: Any) -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20, **options)


def _dataset(path: Path) -> Any:
    """A folder with the columns of all its files, where pyarrow would take those of the first."""
    from pyarrow import dataset

    files = list(dataset.dataset(path, format="parquet", partitioning="hive").get_fragments())
    stored = {field.name: field for file in files for field in file.physical_schema}
    # As integers, site=01 and site=1 would be one site.
    names = [key for file in files for key in dataset.get_partition_keys(file.partition_expression)]
    keys = {name: pa.field(name, pa.string()) for name in names}
    partitioning = dataset.partitioning(pa.schema(keys.values()), flavor="hive")
    schema = pa.schema((stored | keys).values(), files[0].physical_schema.metadata if files else None)
    return dataset.dataset(path, schema, format="parquet", partitioning=partitioning)


def _folder_batches(folder: Any, request: dict[str, Any]) -> Iterator[Any]:
    """Read each file in its own types: a cast to another's could round numbers, or make them all true."""
    keys = folder.partitioning.schema.names
    for file in folder.get_fragments():
        own = {field.name: field for field in file.physical_schema if field.name not in keys}
        schema = pa.schema([own.get(field.name, field) for field in folder.schema])
        yield from file.to_batches(schema=schema, batch_readahead=1, **request)
