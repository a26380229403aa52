"""Files to a Table: held in memory if they are small, and else streamed."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from hashlib import file_digest
from itertools import chain
from pathlib import Path
from typing import Any

from causalinv._support.errors import InputError, check_choice, quote, quote_all
from causalinv.core.moments import Moments
from causalinv.core.table import Table, add
from causalinv.data.block import Block
from causalinv.data.building import Tally, check_not_environment, chunked_table, held_table
from causalinv.data.census import RowFilter
from causalinv.data.files.blocks import FileBlocks, stamp
from causalinv.data.files.cells import as_label, as_text
from causalinv.data.files.delimited import DelimitedSheet
from causalinv.data.files.header import Header
from causalinv.data.files.options import ReadOptions
from causalinv.data.files.screening import check_lone_labels
from causalinv.data.files.sheet import Sheet
from causalinv.data.files.text import OPENERS
from causalinv.data.limits import HELD_CELLS

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq", ".parq")

PathLike = str | os.PathLike[str]


def read_table(files: PathLike | Sequence[PathLike], **options: Any) -> Table:
    """Read files as the command line does, streaming them if they are large.

    Parameters
    ----------
    files
        One or more CSV, TSV, Excel or Parquet files, or files of saved Moments.
    **options
        `target`, `environment` and the other options of `ReadOptions`.

    Returns
    -------
    Table
        For an estimator's ``fit_table``.
    """
    paths = [Path(files)] if isinstance(files, str | os.PathLike) else [Path(file) for file in files]
    return read_files(paths, ReadOptions(**{name: _as_typed(name, value) for name, value in options.items()}))


def read_files(paths: Sequence[Path], options: ReadOptions, *, needs_environments: bool = True) -> Table:
    """See `read_table`. One table with no environment column is refused if it `needs_environments`."""
    stamps = _check_paths(paths)
    if options.decimal is not None:
        check_choice("decimal mark", options.decimal, ("point", "comma"))
    if any(path.suffix.lower() == ".json" for path in paths):
        table = _saved_table(paths, options)
        return table if options.target is not None else table.without_target()
    if options.bins is not None and options.environment is None:
        raise InputError("--bins needs --environment, the column to cut.")
    sheets, notes = _open(paths, options)
    if needs_environments and options.environment is None and len(sheets) == 1:
        raise InputError(
            "Name the column that holds the environments with --environment, or give one file or "
            f"sheet for each. The columns are {quote_all(filter(None, sheets[0].header.names))}."
        )
    blocks = FileBlocks(sheets, stamps)
    if options.bins is not None:
        blocks.cut_into_bins(options.bins)
    row_filter = RowFilter(_kept(options, blocks.bins.names if blocks.bins else ()), options.drop_missing)
    table = _one_pass(blocks, row_filter, notes)
    header = sheets[0].header
    if header.environment not in (None, *header.categorical) and not (options.bins or options.drop_missing):
        check_lone_labels(table.moments, str(options.environment))
    if options.predictors is None:
        advice = (
            "Make it the --environment, or leave it out with --ignore, or, if it is a real variable, "
            "list all --predictors."
        )
        check_not_environment(table, table.levels, advice)
    return table if options.target is not None else table.without_target()


def _as_typed(name: str, value: Any) -> Any:
    """A list option as the command line would give it."""
    is_list = name in ("predictors", "ignore", "categorical", "keep_environments", "skip_rows", "sheet")
    if not is_list or value is None:
        return value
    return [str(item) for item in ([value] if isinstance(value, str | int) else value)]


def _check_paths(paths: Sequence[Path]) -> dict[Path, tuple[int, int]]:
    if not paths:
        raise InputError("Name at least one file.")
    stamps = {path.resolve(): stamp(path) for path in paths}
    for path, times in Counter(path.resolve() for path in paths).items():
        if not path.is_file() and not path.is_dir():
            raise InputError(
                "The data must be in a file, not a pipe, because they may be read more than once."
            )
        if times > 1:
            raise InputError(f"{quote(path.name, 200)} is named twice, which would count its rows twice.")
    _check_no_copies({path: size for path, (size, _) in stamps.items() if size and path.is_file()})
    return stamps


def _check_no_copies(sizes: Mapping[Path, int]) -> None:
    times = Counter(sizes.values())
    first: dict[bytes, Path] = {}
    for path in (path for path, size in sizes.items() if times[size] > 1 and os.access(path, os.R_OK)):
        with path.open("rb") as stream:
            twin = first.setdefault(file_digest(stream, "sha256").digest(), path)
        if twin != path:
            raise InputError(
                f"{quote(path, 200)} is a copy of {quote(twin, 200)}, whose rows would count twice."
            )


def _open(paths: Sequence[Path], options: ReadOptions) -> tuple[list[Sheet], list[str]]:
    sheets: list[Sheet] = []
    notes: list[str] = []
    for path, label in zip(paths, _file_labels(paths), strict=True):
        if path.suffix.lower() in _WORKBOOKS:
            from causalinv.data.files.workbook import open_workbook

            found, left_out = open_workbook(path, label, options)
            is_nested = len(found) > 1 and len(paths) > 1
            sheets += [
                replace(sheet, label=f"{label}/{sheet.label}") if is_nested else sheet for sheet in found
            ]
            notes += left_out
        elif path.suffix.lower() in _PARQUET or path.is_dir():
            from causalinv.data.files.parquet import ParquetSheet

            sheets.append(ParquetSheet.open(path, label, options))
        else:
            sheets.append(DelimitedSheet.open(path, label, options))
    if options.sheet and not any(path.suffix.lower() in _WORKBOOKS for path in paths):
        raise InputError("--sheet is for workbooks, and none is given.")
    return sheets, notes


def _file_labels(paths: Sequence[Path]) -> list[str]:
    """The files' names, with as much of their paths as tells them apart."""
    stems = [as_text(Path(path.stem).stem if path.suffix.lower() in OPENERS else path.stem) for path in paths]
    folders = [as_text(path.resolve().parent.name) for path in paths]
    longer = [f"{folder}/{stem}" for folder, stem in zip(folders, stems, strict=True)]
    choices = stems, folders, longer, [str(path) for path in paths]
    return next(labels for labels in choices if len(set(labels)) == len(paths))


def _kept(options: ReadOptions, bin_names: Sequence[str]) -> list[Hashable] | None:
    if options.keep_environments is None:
        return None
    by_number: dict[Hashable, Hashable] = dict(enumerate(bin_names, start=1))
    labels = [as_label(as_text(label)) for label in options.keep_environments]
    return [by_number.get(label, label) for label in labels]


def _one_pass(blocks: FileBlocks, row_filter: RowFilter, notes: Sequence[str]) -> Table:
    stream = iter(blocks)
    held: list[Block] = []
    cells = 0
    for block in stream:
        held.append(block)
        if (cells := cells + block.values.size) > HELD_CELLS:
            # Each held block is let go as soon as it is counted.
            earlier = (held.pop(0) for _ in range(len(held)))
            tally = reduce(add, (Tally.take(batch, row_filter) for batch in _batches(chain(earlier, stream))))
            return chunked_table(blocks, tally, row_filter, notes)
    return held_table(held, row_filter, notes)


def _batches(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Group blocks until their rows outweigh the Moments that they will be reduced to."""
    batch: list[Block] = []
    for block in blocks:
        batch.append(block)
        fixed_cost = len(block.environments.levels) * (len(block.names) ** 2 + 10_000)
        if sum(part.values.size for part in batch) > min(fixed_cost, HELD_CELLS):
            yield batch
            batch = []
    if batch:
        yield batch


def _saved_table(paths: Sequence[Path], options: ReadOptions) -> Table:
    if others := [path.name for path in paths if path.suffix.lower() != ".json"]:
        raise InputError(
            f"Saved Moments cannot be mixed with the rows of {quote_all(others)}. Save those too."
        )
    for name in ("categorical", "bins", "skip_rows", "merge_labels"):
        if getattr(options, name):
            raise InputError(f"--{name.replace('_', '-')} needs the rows, and Moments do not hold them.")
    moments = _merged(paths)
    names = moments.variables
    header = Header.of(names, replace(options, environment=None), "the saved Moments")
    *predictors, target = (names[position] for position in header.variables.values())
    table = Table.from_moments(moments, target, predictors)
    if options.keep_environments is None:
        return table
    by_text = {str(label): label for label in moments.environments}
    return table.derive(environments=[by_text.get(label, label) for label in options.keep_environments])


def _merged(paths: Sequence[Path]) -> Moments:
    total, seen = None, set()
    for path in paths:
        part, name = Moments.load(path), quote(path.name, 200)
        if (content := hash((part.environments, part.means.tobytes(), part.scatters.tobytes()))) in seen:
            raise InputError(f"{name} is a copy of an earlier file, whose rows would count twice.")
        seen.add(content)
        try:
            total = add(total, part)
        except InputError as error:
            raise InputError(f"Cannot merge {name}: {error}") from None
    assert total is not None
    return total
