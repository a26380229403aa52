"""The options that say where a command's data are."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from causalinv._support.errors import InputError, quote
from causalinv.data.options import ReadOptions
from causalinv.output.files import check_html
from causalinv.output.summary import export_format

if TYPE_CHECKING:
    from causalinv.core.table import Table

# Nothing, or UTF-8's mark and a heading in a row of its own, as Excel never writes them.
_SUMMARY_START = re.compile(rb'\Z|\xef\xbb\xbf("[^\n]*"|[^,\n]*)\r?\n\r?\n')


@dataclass(frozen=True)
class _Files:
    """A base of its own puts the files before the options, where they can be positional.

    Parameters
    ----------
    data
        Text, Excel, Parquet, Feather, Stata, SPSS or SAS files, saved Moments, or - for standard input: one
        table, or one file or sheet per environment.
    """

    data: list[Path]


@dataclass(frozen=True)
class _FileOptions(ReadOptions, _Files):
    def read(self, *, needs_environments: bool = True, is_reread: bool = False) -> "Table":
        """Read the files: see `read_files`."""
        from causalinv.data.reading import read_files

        return read_files(self.data, self, needs_environments=needs_environments, is_reread=is_reread)

    def check_output(self, path: Path | None, suffixes: Sequence[str] = (".html", ".htm")) -> None:
        """Refuse, before any work is done, an output that would destroy data or cannot be written."""
        # A link, or a way through a folder that is yet to be made, may lead to a file that exists.
        if path is None or not (path := Path(os.path.realpath(path))).exists():
            return
        if path.is_dir():
            raise InputError(f"{quote(path, 200)} is a folder. Name a file to write.")
        for source in self.data:
            if source.exists() and (path.samefile(source) or source.resolve() in path.resolve().parents):
                raise InputError(f"Writing {quote(path, 200)} would overwrite the data. Choose another name.")
        # In "--report a.csv b.csv", the first file was meant as data.
        if path.suffix.lower() in (".html", ".htm"):
            check_html(path)
        if path.is_file() and path.suffix.lower() not in suffixes:
            raise InputError(
                f"Writing {quote(path, 200)} would overwrite another kind of file. "
                f"Choose a name that ends in {suffixes[0]}."
            )

    def check_export(self, path: Path | None) -> None:
        """As `check_output`, for a summary. It replaces a CSV file only if that starts as a summary does."""
        if path is not None:
            self.check_output(path, [suffix := export_format(path)])
            if suffix == ".csv" and path.is_file() and os.access(path, os.R_OK):
                with path.open("rb") as file:
                    if not _SUMMARY_START.match(file.read(4000)):
                        raise InputError(f"{quote(path, 200)} holds other data. Choose another name.")


_as_flags = Parameter(name="*", group="Data", consume_multiple=True, show_default=False)


@_as_flags
@dataclass(frozen=True)
class DataOptions(_FileOptions):
    """Where the data are, how to read them, and which column is the target."""

    target: str = field(kw_only=True)


@_as_flags
@dataclass(frozen=True)
class VariableOptions(_FileOptions):
    """Where the data are and how to read them, for a command that singles out no target."""

    target: Annotated[None, Parameter(parse=False)] = field(default=None, kw_only=True)
    order: Annotated[None, Parameter(parse=False)] = field(default=None, kw_only=True)


_Unused = Annotated[Any, Parameter(parse=False)]


@_as_flags
@dataclass(frozen=True, kw_only=True)
class NewRowsOptions(_FileOptions):
    """Where new rows are and how to read them. A saved predictor says which columns count, and as what."""

    target: _Unused = None
    environment: _Unused = None
    cluster: _Unused = None
    time: _Unused = None
    weight: _Unused = None
    weight_kind: _Unused = None
    independent: _Unused = False
    exposure: _Unused = None
    event: _Unused = None
    predictors: _Unused = None
    ignore: _Unused = ()
    categorical: _Unused = ()
    order: _Unused = None
    bins: _Unused = None
    keep_environments: _Unused = None
    drop_missing: _Unused = False
    merge_labels: _Unused = False
