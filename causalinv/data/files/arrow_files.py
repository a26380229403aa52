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

FORMATS = {
    ".parquet": "Parquet",
    ".pq": "Parquet",
    ".parq": "Parquet",
    ".feather": "Feather",
    ".arrow": "Feather",
}
BATCH_CELLS = 1 << 19
_TEXTS = (pa.string(), pa.large_string())


@dataclass(kw_only=True)
class ArrowSheet(Sheet):
    """A Feather or Parquet file, or a folder of Parquet files as Dask and Spark write it."""

    path: Path
    # The columns that pandas saved as categories. Parquet itself keeps only those of text.
    categories: set[str]
    # An environment column of text, which is quickest to read in the codes that Parquet stores it in.
    stored_as_codes: list[str]
    ordered: set[str]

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
        nested = {
            schema.names[p]: Fault(f"of {name} holds {schema.types[p]}, which is neither numbers nor labels")
            for p in roles.used
            if pa.types.is_nested(schema.types[p])
        }
        refuse(nested, options)
        described = (schema.pandas_metadata or {}).get("columns", ())
        categories = {column["name"] for column in described if column["pandas_type"] == "categorical"}
        ordered = {field.name for field in schema if getattr(field.type, "ordered", False)}
        texts = [own.name for p, own in enumerate(schema) if p == roles.environment and own.type in _TEXTS]
        return cls(
            name,
            as_label(label),
            roles,
            path=path,
            categories=categories,
            stored_as_codes=texts,
            ordered=ordered,
        )

    def target_order(self) -> list[Any]:
        if self.roles.target is None or (name := self.roles.names[self.roles.target]) not in self.ordered:
            return []
        from pyarrow import dataset

        source = dataset.dataset(self.path, format=_format(self.path).lower())
        return ordered_labels(source.head(1, columns=[name])[name])

    def pieces(self) -> Iterator[Piece]:
        names = {position: self.roles.names[position] for position in self.roles.used}
        request = {"columns": list(names.values()), "batch_size": max(BATCH_CELLS // len(names), 1)}
        number, keys = 1, ()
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
                file = _file(self.path, read_dictionary=self.stored_as_codes)
                count, batches = file.metadata.num_rows, file.iter_batches(**request)
            for batch in batches:
                columns = {p: self._column(batch[name], p, is_key=name in keys) for p, name in names.items()}
                yield Piece(columns, range(number, number + len(batch)), len(batch) / max(count, 1))
                number += len(batch)
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"Cannot read {self.name} as {_format(self.path)}: {error}") from None

    def _column(self, array: Any, position: int, *, is_key: bool) -> Any:
        if is_key:
            # The names of folders have no types.
            labels = from_arrow(array)
            return labels.renamed([as_label(cell) for cell in labels.levels])
        name = self.roles.names[position]
        is_declared = name in self.categories or (False if name in self.stored_as_codes else None)
        return from_arrow(array, as_labels=position in self.roles.labelled, is_declared=is_declared)


def _format(path: Path) -> str:
    return "Parquet" if path.is_dir() else FORMATS[path.suffix.lower()]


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
    keys = {
        key: pa.field(key, pa.string())
        for file in files
        for key in dataset.get_partition_keys(file.partition_expression)
    }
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
