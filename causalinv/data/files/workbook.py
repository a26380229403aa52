"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from causalinv._support.errors import InputError, quote, quote_all, unknown
from causalinv.data.columns.arrow import from_cells
from causalinv.data.columns.cells import as_label, as_text, fold
from causalinv.data.columns.roles import Roles
from causalinv.data.files.header import SEARCHED_ROWS, check_header, header_names, likeliest_header
from causalinv.data.limits import MAX_WORKBOOK_BYTES, check_extent
from causalinv.data.options import ReadOptions
from causalinv.data.sheet import Piece, Sheet

# A sheet so named repeats or sums up the others.
_OVERVIEWS = {"all", "alldata", "combined", "merged", "overview", "pooled", "summary", "total", "totals"}

_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c [^>]*)t="e"')
# Where the cells that hold something are. An empty cell closes its own tag.
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d+)"[^>/]*>')
_DISTANT_CELL = re.compile(rb' r="[A-Z](?:[A-Z]|\d{6})')

Cells = Sequence[Sequence[Any]]


@dataclass
class Worksheet(Sheet):
    """One sheet, held in memory."""

    rows: Cells
    first_number: int
    # Cells cannot slip in a workbook, so notes beside the chosen predictors do no harm.
    has_notes: bool

    is_typed = False
    is_held = True

    def pieces(self) -> Iterator[Piece]:
        columns = list(zip(*self.rows, strict=True))[: len(self.roles.names) if self.has_notes else None]
        typed = {position: self._column(position, cells) for position, cells in enumerate(columns)}
        if typed:
            yield Piece(typed, np.arange(len(self.rows)) + self.first_number)

    def _column(self, position: int, cells: Sequence[Any]) -> Any:
        types = set(map(type, cells))
        if types <= {float, int} and position not in self.roles.labelled:
            return np.array(cells, dtype=float)
        # True equals 1, so it is told apart as text.
        if bool in types:
            cells = [str(cell) if isinstance(cell, bool) else cell for cell in cells]
        return from_cells(cells)


def open_workbook(path: Path, label: str, options: ReadOptions) -> tuple[list[Sheet], list[str]]:
    """The sheets that hold data, and notes on those that are left out."""
    name = quote(path.name, 200)
    contents, hidden = _load(path, options)
    found = {title: likeliest_header(rows, options) for title, rows in contents.items()}
    complete = [title for title in found if found[title][0][0] == len(options.landmarks)]
    # A sheet of notes may mention the target too, but under a header with fewer names.
    widest = max((found[title][0][1] for title in complete), default=0)
    titles = [title for title in complete if 2 * found[title][0][1] > widest]
    titles = list(contents) if options.sheet else titles or [max(found, key=lambda title: found[title][0])]

    def open_sheet(title: str) -> Worksheet:
        rows, position = contents[title], found[title][1]
        source = f"sheet {quote(title)} of {name}" if len(contents) > 1 else name
        if not options.landmarks:
            check_header(rows[position], rows[position + 1 :], source)
        roles = Roles.of(header_names(rows[position]), options, source)
        own_label = as_label(label if len(titles) == 1 else title)
        has_notes = options.predictors is not None
        return Worksheet(source, own_label, roles, rows[position + 1 :], position + 2, has_notes)

    sheets = [open_sheet(title) for title in titles]
    others = [title for title in contents if title not in titles]
    for title in others:
        if _resembles(contents[title], sheets[0].roles):
            raise InputError(
                f"Sheet {quote(title)} of {name} has most of the columns, but not all of "
                f"{quote_all(options.landmarks)}. Correct its header, or choose sheets with "
                f"{options.remedy('sheet')}."
            )
    if len(sheets) > 1 and not options.sheet and _may_overlap(sheets):
        raise InputError(
            f"The sheets {quote_all(titles)} of {name} all have the columns, and may repeat each "
            f"other's rows. Name the one or more to use with {options.remedy('sheet')}."
        )
    notes = [f"Sheets of {name} left out: {quote_all(others + hidden)}."] if others or hidden else []
    return list(sheets), notes


def _load(path: Path, options: ReadOptions) -> tuple[dict[str, Cells], list[str]]:
    """The cells of the sheets to consider, and the titles of the hidden ones."""
    name = quote(path.name, 200)
    try:
        book = CalamineWorkbook.from_filelike(_prepared(io.BytesIO(path.read_bytes()), name))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        titles = {fold(sheet.name): sheet.name for sheet in sheets}
        for title in options.sheet:
            if fold(title) not in titles:
                raise unknown("sheet", title, titles.values())
        hidden = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]
        shown = [title for title in titles.values() if title not in hidden]
        chosen = [titles[fold(title)] for title in options.sheet] or shown
        # calamine knows no merged cells in OpenDocument files.
        load = partial(book.get_sheet_by_name, load_merged_cells=path.suffix.lower() != ".ods")
        contents = {title: _cells(load(title)) for title in chosen}
    except (OSError, CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {name} as a workbook: {error}.") from None
    if not any(contents.values()):
        raise InputError(f"{name} is empty.")
    return {title: rows for title, rows in contents.items() if rows}, [] if options.sheet else hidden


def _prepared(saved: io.BytesIO, name: str) -> io.BytesIO:
    """Check an xlsx file's size before calamine sets memory aside for it, filled or not.

    Cells such as #DIV/0! are marked as text, which calamine would otherwise read as empty.
    """
    if saved.getvalue().startswith(b"PK"):
        with zipfile.ZipFile(saved) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"{name} unpacks to more than {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV.")
            parts = {name: archive.read(name) for name in archive.namelist()}
        sheets = [part for title, part in parts.items() if "worksheets/" in title]
        for part in filter(_DISTANT_CELL.search, sheets):
            rows, letters = 0, b""
            for cell in _FILLED_CELL.finditer(part):
                rows, letters = max(rows, int(cell[2])), max(letters, cell[1].rjust(3, b"@"))
            columns = sum((letter - ord("@")) * 26**power for power, letter in enumerate(letters[::-1]))
            check_extent(f"A sheet of {name}", rows, columns)
        if any(b't="e"' in part for part in parts.values()):
            with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
                for name, part in parts.items():
                    archive.writestr(name, _ERROR_CELL.sub(rb'\1t="str"', part))
    saved.seek(0)
    return saved


def _cells(sheet: Any) -> Cells:
    """A sheet's cells. One that is merged over several rows, such as a site's name, belongs to each."""
    last_row, last_column = sheet.end or (0, 0)
    check_extent(f"Sheet {quote(sheet.name)}", last_row + 1, last_column + 1)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = rows[top][column]
    return rows


def _resembles(rows: Cells, roles: Roles) -> bool:
    names = {fold(name) for name in roles.names if name}
    return any(2 * len(names.intersection(map(fold, row))) > len(names) for row in rows[:SEARCHED_ROWS])


def _may_overlap(sheets: Sequence[Worksheet]) -> bool:
    if sheets[0].roles.environment is None:
        return any(fold(sheet.label) in _OVERVIEWS for sheet in sheets)
    labels = [{as_text(row[sheet.roles.environment or 0]) for row in sheet.rows} - {""} for sheet in sheets]
    return len(set().union(*labels)) < sum(map(len, labels))
