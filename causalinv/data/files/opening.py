"""Paths to sheets: which reader a file needs, and whether the files can be read together."""

import atexit
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from hashlib import file_digest
from pathlib import Path

from causalinv._support.errors import InputError, quote
from causalinv.data.columns.cells import as_text
from causalinv.data.files.arrow_files import SUFFIXES, ArrowSheet
from causalinv.data.files.delimited import DelimitedSheet
from causalinv.data.files.statistics_files import READERS, open_statistics_file
from causalinv.data.files.text import OPENERS
from causalinv.data.files.workbook import open_workbook
from causalinv.data.options import ReadOptions
from causalinv.data.sheet import Sheet

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_UNREAD = {
    "R data": ".rds .rda .rdata",
    "MATLAB data": ".mat",
    "an HDF5 or NetCDF file": ".h5 .hdf5 .nc",
    "a pickle": ".pkl .pickle",
    "a NumPy array": ".npy .npz",
    "a database": ".db .sqlite .sqlite3 .duckdb .mdb .accdb .dbf",
    "an archive": ".7z .rar .tar .tgz .zst",
    "a document": ".pdf .doc .docx .numbers .html .htm .xml",
    "JSON lines": ".jsonl .ndjson",
    "an ORC or Avro file": ".orc .avro",
    "a JMP, Minitab or portable SPSS file": ".jmp .mtw .por",
}


def checked_files(paths: Sequence[Path]) -> tuple[Sequence[Path], Callable[[], None]]:
    """Refuse files whose rows would count twice. Return them, and a check that they are unchanged since."""
    if not paths:
        raise InputError("Name at least one file.")
    paths = [_spooled(path) if str(path) == "-" or path.is_fifo() else path for path in paths]
    stamps = {path.resolve(): _stamp(path) for path in paths}
    for path, times in Counter(path.resolve() for path in paths).items():
        if not path.is_file() and not path.is_dir():
            raise InputError(f"{quote(path, 200)} is not a file. For standard input, write -.")
        if times > 1:
            raise InputError(f"{quote(path.name, 200)} is named twice, which would count its rows twice.")
    sizes = Counter(size for size, _ in stamps.values())
    first: dict[bytes, Path] = {}
    for path, (size, _) in stamps.items():
        if size and sizes[size] > 1 and path.is_file() and os.access(path, os.R_OK):
            with path.open("rb") as stream:
                twin = first.setdefault(file_digest(stream, "sha256").digest(), path)
            if twin != path:
                raise InputError(
                    f"{quote(path, 200)} is a copy of {quote(twin, 200)}, whose rows would count twice."
                )
    return paths, partial(_check_unchanged, stamps)


def open_sheets(paths: Sequence[Path], options: ReadOptions) -> tuple[list[Sheet], list[str]]:
    """The sheets of all the files, and notes on how they were read."""
    if options.sheet and not any(path.suffix.lower() in _WORKBOOKS for path in paths):
        raise InputError(f"{options.remedy('sheet')} is for workbooks, and none is given.")
    sheets: list[Sheet] = []
    notes: list[str] = []
    for path, label in zip(paths, _file_labels(paths), strict=True):
        if path.suffix.lower() in _WORKBOOKS:
            found, left_out = open_workbook(path, label, options)
            if len(found) > 1 and len(paths) > 1:
                found = [replace(sheet, label=f"{label}/{sheet.label}") for sheet in found]
            sheets += found
            notes += left_out
        elif path.suffix.lower() in SUFFIXES or path.is_dir():
            sheets.append(ArrowSheet.open(path, label, options))
        elif path.suffix.lower() in READERS:
            sheets.append(open_statistics_file(path, label, options))
        else:
            _check_format(path)
            sheets.append(text := DelimitedSheet.open(path, label, options))
            if not options.encoding and not text.encoding.lower().startswith("utf-8"):
                notes.append(
                    f"{text.name} was read as {text.encoding}. If a name or label looks wrong, give the "
                    f"right encoding with {options.remedy('encoding')}."
                )
    return sheets, notes


def _check_format(path: Path) -> None:
    inner = Path(path.stem) if path.suffix.lower() in OPENERS else path
    for kind, suffixes in _UNREAD.items():
        if inner.suffix.lower() in suffixes.split():
            raise InputError(
                f"{quote(path.name, 200)} is {kind}, which causalinv does not read. Save the table as CSV."
            )


def _spooled(path: Path) -> Path:
    """A pipe's or standard input's bytes in a private file, since they may be needed more than once."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    is_standard = str(path) == "-"
    copy = folder / ("standard input" if is_standard else path.name)
    with (
        nullcontext(sys.stdin.buffer) if is_standard else path.open("rb") as source,
        copy.open("wb") as saved,
    ):
        shutil.copyfileobj(source, saved)
    return copy


def _stamp(path: Path) -> tuple[int, int]:
    """What changes when a file does."""
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {quote(path, 200)}: {error.strerror}.") from None
    return status.st_size, status.st_mtime_ns


def _check_unchanged(stamps: dict[Path, tuple[int, int]]) -> None:
    for path, opened in stamps.items():
        if _stamp(path) != opened:
            raise InputError(f"{quote(path.name, 200)} changed while it was being read. Run again.")


def _file_labels(paths: Sequence[Path]) -> list[str]:
    """The files' names, with as much of their paths as tells them apart."""
    stems = [as_text(Path(path.stem).stem if path.suffix.lower() in OPENERS else path.stem) for path in paths]
    folders = [as_text(path.resolve().parent.name) for path in paths]
    longer = [f"{folder}/{stem}" for folder, stem in zip(folders, stems, strict=True)]
    common = os.path.commonpath([path.resolve().parent for path in paths])
    choices = stems, folders, longer, [str(path.resolve().relative_to(common)) for path in paths]
    return next(labels for labels in choices if len(set(labels)) == len(paths))
