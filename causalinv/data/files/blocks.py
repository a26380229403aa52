"""The sheets of all files as one stream of blocks, which can be read again for each pass."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote
from causalinv._support.threads import one_blas_thread
from causalinv.core.table import add
from causalinv.data.bins import Bins
from causalinv.data.block import Block, Labels, Place, fold
from causalinv.data.files.cells import as_label
from causalinv.data.files.screening import check_labelled_totals, without_identifiers, without_summed_row
from causalinv.data.files.sheet import Piece, Sheet, labels_of, raw_labels
from causalinv.output.progress import progress

# In bytes. The parsers then need every core.
_LONG_READ = 1 << 27


@dataclass
class FileBlocks:
    """The rows of some sheets, with the columns of the first.

    Attributes
    ----------
    stamps
        Each file's size and time when it was opened.
    spellings
        By column, the first spelling met of each label, if labels are to be merged.
    """

    sheets: Sequence[Sheet]
    stamps: dict[Path, tuple[int, int]]
    bins: Bins | None = None
    spellings: dict[tuple[str | None, str], Hashable] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Block]:
        template = None
        is_long = sum(size for size, _ in self.stamps.values()) > _LONG_READ
        with progress("Reading", len(self.sheets)) as advance, one_blas_thread(when=is_long):
            for sheet in self.sheets:
                blocks = without_summed_row(self._blocks(sheet, advance))
                for block in blocks if sheet.options.predictors else without_identifiers(blocks):
                    template = template or block.keep(np.zeros(len(block.values), bool))
                    yield _named_like(block, template)
        for path, opened in self.stamps.items():
            if stamp(path) != opened:
                raise InputError(f"{quote(path.name, 200)} changed while it was being read. Run again.")

    def total(self, summarise: Callable[[Block], Any]) -> Any:
        total = None
        for block in self:
            total = add(total, summarise(block))
        return total

    def cut_into_bins(self, count: int) -> None:
        """Go through the environment column, and hold just that, to find bins of equal size."""
        parts = [sheet.ordered_values(piece) for sheet in self.sheets for piece in _pieces(sheet)]
        parts = [part for part in parts if not np.isnan(part).all()] or [np.empty(0)]
        if len({part.dtype.kind == "M" for part in parts}) > 1:
            raise InputError(
                "The environment column holds numbers in one part of the data and times in another."
            )
        self.bins = Bins.of(np.concatenate(parts), count)

    def _blocks(self, sheet: Sheet, advance: Callable[[float], None]) -> Iterator[Block]:
        names = list(sheet.header.variables)
        numeric: set[str] = set()
        count = 0
        for piece in _pieces(sheet):
            place = Place(piece.rows, sheet.name)
            for position in {0, sheet.header.environment or 0} - sheet.header.categorical:
                column = piece.columns.get(position)
                if column is not None and sheet.plain_numbers(column) is None:
                    check_labelled_totals(raw_labels(column), sheet.header.names[position], place)
            columns = [self._merged(name, sheet.variable(piece, name, numeric), sheet) for name in names]
            block = Block.from_columns(names, columns, self._environments(sheet, piece), place)
            block = _without_blank_rows(block, has_labels=sheet.header.environment is not None)
            advance(piece.share)
            count += len(block.values)
            if len(block.values):
                yield block
        if not count:
            raise InputError(f"There are no rows of data below the header of {sheet.name}.")

    def _environments(self, sheet: Sheet, piece: Piece) -> Labels:
        position = sheet.header.environment
        if position is None:
            return Labels.constant(as_label(sheet.label), len(piece.rows))
        if self.bins is not None:
            return self.bins.labels(sheet.ordered_values(piece))
        labels = labels_of(piece.columns[position], is_declared=position in sheet.header.categorical)
        return self._merged(None, labels, sheet)

    def _merged(self, name: str | None, column: Any, sheet: Sheet) -> Any:
        if not sheet.options.merge_labels or not isinstance(column, Labels) or column.is_declared:
            return column
        key = name and fold(name)
        return column.renamed(
            [self.spellings.setdefault((key, fold(level)), level) for level in column.levels]
        )


def stamp(path: Path) -> tuple[int, int]:
    """What changes when a file does."""
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {quote(path, 200)}: {error.strerror}.") from None
    return status.st_size, status.st_mtime_ns


def _pieces(sheet: Sheet) -> Iterator[Piece]:
    for piece in sheet.pieces():
        sheet.find_mark(piece)
        yield piece


def _without_blank_rows(block: Block, *, has_labels: bool) -> Block:
    is_blank = np.isnan(block.values[:, -1])
    if has_labels:
        is_blank &= block.environments.codes < 0
    is_blank[is_blank] = np.isnan(block.values[is_blank]).all(axis=1)
    return block.keep(~is_blank)


def _named_like(block: Block, template: Block) -> Block:
    """A block with the template's spelling and order of the column names."""
    if block.names == template.names:
        return block
    spelling = {fold(name): name for name in template.names if name not in block.names}
    renamed = {
        name: name if name in template.names else spelling.pop(fold(name), name) for name in block.names
    }
    levels = {renamed[name]: levels for name, levels in block.levels.items()}
    declared = frozenset(renamed[name] for name in block.declared)
    return replace(block, names=tuple(renamed.values()), levels=levels, declared=declared).ordered_like(
        template
    )
