"""`read_table`, and the same for the command line."""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from causalinv._support.errors import InputError, check_choice, quote_all
from causalinv.core.table import Table
from causalinv.core.weights import with_weights
from causalinv.data.building import stream_table
from causalinv.data.candidates import check_target_copies
from causalinv.data.files.opening import checked_files, open_sheets
from causalinv.data.files.saved_moments import saved_table
from causalinv.data.options import ReadOptions
from causalinv.data.screening.identifiers import with_ids_as_clusters
from causalinv.data.stream import BlockStream
from causalinv.data.target_order import with_target_order

_LIST_OPTIONS = [each.name for each in fields(ReadOptions) if "Sequence" in str(each.type)]


def read_table(files: Any, **options: Any) -> Table:
    """Read files as the command line does, streaming them if they are large.

    Parameters
    ----------
    files
        One or more files of rows or of saved Moments. Or a frame, or a list or dict with one per environment.
    **options
        `target`, `environment` and the other options of `ReadOptions`. Without a target, every column is a
        variable.

    Returns
    -------
    Table
        For an estimator's ``fit_table``.
    """
    for name in _LIST_OPTIONS:
        if (value := options.get(name)) is not None:
            options[name] = list(map(str, [value] if isinstance(value, str | int | float) else value))
    given = ReadOptions(**options)
    if given.decimal is not None:
        check_choice("decimal mark", given.decimal, ("point", "comma"))
    if isinstance(files, io.IOBase):
        raise InputError("Give the file's path, or a frame, in place of an open file.")
    if isinstance(files, str | os.PathLike | Iterator | set):
        files = [files] if isinstance(files, str | os.PathLike) else list(files)
    if isinstance(files, list | tuple) and all(isinstance(file, str | os.PathLike) for file in files):
        return read_files([Path(file).expanduser() for file in files], given)
    # pandas is slow to import, and files do not need it.
    from causalinv.data.frames.arguments import read_frames

    return with_ids_as_clusters(partial(read_frames, files, given.target, given.environment), given)


def read_files(
    paths: Sequence[Path], options: ReadOptions, *, needs_environments: bool = True, is_reread: bool = False
) -> Table:
    """See `read_table`. One table with no environment column is refused if it `needs_environments`.

    If the caller knows that the table `is_reread`, a large text file is parsed only once.
    """
    paths, check_unchanged = checked_files(paths)
    if any(path.suffix.lower() == ".json" for path in paths):
        return with_target_order(saved_table(paths, options), options.order)

    def read(options: ReadOptions) -> Table:
        sheets, notes = open_sheets(paths, options)
        if needs_environments and options.environment is None and len(sheets) == 1:
            raise InputError(
                f"Name the column that holds the environments with {options.remedy('environment')}, or give "
                "one file or sheet for each. The columns are "
                f"{quote_all(filter(None, sheets[0].roles.names))}."
            )
        table = stream_table(BlockStream(sheets, options, after_pass=check_unchanged), is_reread=is_reread)
        check_target_copies(table)
        table = with_target_order(table, options.order, sheets[0].target_order())
        return with_weights(replace(table, notes=(*notes, *table.notes)), options.weight_kind)

    return with_ids_as_clusters(read, options)
