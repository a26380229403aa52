"""A result in words and tables, which prints as text, renders as HTML and exports to other formats."""

import csv
import io
import math
import os
import re
import sys
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from numbers import Integral, Real
from pathlib import Path

from causalinv._support.errors import InputError, quote
from causalinv.output import markup
from causalinv.output.files import replacing

EXPORTS = (".csv", ".md", ".tex")
_TEXT_WIDTH = 100
_FORMULA = re.compile(r"\s*(?![-+][0-9]*\.?[0-9]+\Z)[-+=@]")
_SPELLED_OUT = str.maketrans(
    {"α": "alpha", "γ": "gamma", "λ": "lambda", "−": "-", "≤": "<=", "≥": ">=", "→": "->", "↔": "<->"}
)


class Probability(float):
    """A number that a table shows to two decimals, and never as certain."""


class PValue(float):
    """A number that a table shows to two digits, and never as 0."""


@dataclass(frozen=True)
class Grid:
    """A table. Numbers are rounded for reading, and None or NaN is left blank."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def text(self) -> str:
        from rich.cells import cell_len

        lines = self.lines()
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        for column, is_numeric in enumerate(self.numeric_columns()):
            for line in lines:
                space = " " * (widths[column] - cell_len(line[column]))
                line[column] = space + line[column] if is_numeric else line[column] + space
        return "\n".join("  ".join(line).rstrip() for line in lines)

    def html(self) -> str:
        sides = ["right" if is_numeric else "left" for is_numeric in self.numeric_columns()]

        def line(tag: str, row: Sequence[object]) -> str:
            cells = (
                f'<{tag} style="text-align:{side}">{escape(format_cell(cell))}</{tag}>'
                for cell, side in zip(row, sides, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "\n".join(line("td", row) for row in self.rows)
        return f"<table><thead>{line('th', self.header)}</thead>\n<tbody>{body}</tbody></table>"

    def lines(self) -> list[list[str]]:
        """The header and the rows, as a reader sees them."""
        return [[format_cell(cell) for cell in row] for row in (self.header, *self.rows)]

    def numeric_columns(self) -> list[bool]:
        return [any(isinstance(row[column], Real) for row in self.rows) for column in range(len(self.header))]


@dataclass(frozen=True)
class Section:
    """Paragraphs and tables under a heading. All text is plain: nothing in it is read as markup."""

    heading: str
    blocks: Sequence[str | Grid]

    def text(self) -> str:
        heading = printable(self.heading)
        blocks = [block.text() if isinstance(block, Grid) else _wrap(block) for block in self.blocks]
        return f"{heading}\n{'=' * min(len(heading), _TEXT_WIDTH)}\n" + "\n\n".join(blocks)

    def html(self) -> str:
        blocks = [b.html() if isinstance(b, Grid) else f"<p>{escape(printable(b))}</p>" for b in self.blocks]
        return "\n".join([f"<section><h2>{escape(printable(self.heading))}</h2>", *blocks, "</section>"])


@dataclass(frozen=True, repr=False)
class Summary:
    """Sections that print as text in a terminal and as HTML in a notebook or a report."""

    sections: Sequence[Section]

    def __repr__(self) -> str:
        return _fit_for_stdout("\n\n".join(section.text() for section in self.sections))

    def _repr_html_(self) -> str:
        # The classes stop notebooks from typesetting a name like $x$.
        body = "\n".join(section.html() for section in self.sections)
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def to_csv(self) -> str:
        """For a spreadsheet: a row for each heading and paragraph, and the tables with every digit."""
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        for section in self.sections:
            for block in (section.heading, *section.blocks):
                rows = (block.header, *block.rows, ()) if isinstance(block, Grid) else ([block], ())
                writer.writerows(map(_spreadsheet_cell, row) for row in rows)
        return text.getvalue()

    def to_markdown(self) -> str:
        """With tables as GitHub and Pandoc read them."""
        return self._marked_up("## {}", markup.markdown_text, markup.markdown_table)

    def to_latex(self) -> str:
        """The body of a document, which needs no package."""
        body = self._marked_up(r"\subsection*{{{}}}", markup.latex_text, markup.latex_table)
        return markup.latex_document(body)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the format that the name gives: .csv, .md or .tex."""
        suffix = export_format(path)
        text = dict(zip(EXPORTS, (self.to_csv, self.to_markdown, self.to_latex), strict=True))[suffix]()
        with replacing(path) as scratch:
            # Without the mark, Excel would take UTF-8 for its own encoding.
            scratch.write_text(text, encoding="utf-8-sig" if suffix == ".csv" else "utf-8")

    def _marked_up(self, heading: str, text: Callable[[str], str], table: Callable[..., str]) -> str:
        parts = []
        for section in self.sections:
            parts.append(heading.format(text(printable(section.heading))))
            parts += [
                table(block.lines(), block.numeric_columns())
                if isinstance(block, Grid)
                else text(printable(block))
                for block in section.blocks
            ]
        return "\n\n".join(parts) + "\n"


class Summarised(ABC):
    """A result that a terminal or a notebook shows as its summary."""

    @abstractmethod
    def summary(self) -> Summary:
        """The result in words and tables."""

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def export_format(path: str | os.PathLike[str]) -> str:
    """The ending of a file that a summary can be saved to."""
    if (suffix := Path(path).suffix.lower()) not in EXPORTS:
        raise InputError(f"A summary is saved as {some_of(EXPORTS)}, and {quote(path, 200)} is none of them.")
    return suffix


def pvalue_text(pvalue: float) -> str:
    """Such as "p = 0.03". Far out in the tail, the digits mean nothing."""
    return "p < 1e-12" if pvalue <= 1e-12 else f"p = {pvalue:.2g}"


def printable(text: object) -> str:
    """Spell out control characters, so that a name cannot drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def as_spreadsheet_text(text: object) -> str:
    """A name for a CSV file, behind an apostrophe if a spreadsheet would run it."""
    return "'" * is_formula(text) + printable(text)


def is_formula(text: object) -> bool:
    """Whether a spreadsheet would take a cell for a formula."""
    return bool(_FORMULA.match(str(text)))


def counted(count: float, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def sample_size(rows: float, environments: int, *, is_population: bool) -> str:
    """Such as "900 rows in 3 environments"."""
    size = "the exact moments of" if is_population else f"{rows:,.0f} rows in"
    return f"{size} {counted(environments, 'environment')}"


def some_of(names: Iterable[object], most: int = 12) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    *first, last = map(str, names)
    if len(first) >= most:
        first, last = first[: most - 1], f"{len(first) - most + 2:,} more"
    return f"{', '.join(first)} and {last}" if first else last


def format_cell(cell: object) -> str:
    """A value as it is shown to a reader: four significant digits, or a whole number."""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if cell is None or (isinstance(cell, Real) and not isinstance(cell, Integral) and math.isnan(cell)):
        return ""
    if isinstance(cell, Probability):
        return ">0.99" if cell > 0.99 else "<0.01" if cell < 0.01 else f"{cell:.2f}"
    if isinstance(cell, PValue):
        return "<1e-12" if cell <= 1e-12 else f"{cell:.2g}"
    if isinstance(cell, Integral):
        return f"{int(cell):,}"
    if isinstance(cell, Real):
        number = float(cell) + 0.0
        return f"{number:,.0f}" if 1e4 <= abs(number) < 1e9 else f"{number:.4g}"
    return printable(cell)


def _spreadsheet_cell(cell: object) -> object:
    if isinstance(cell, Real) and not isinstance(cell, bool) and math.isfinite(cell):
        return int(cell) if isinstance(cell, Integral) else float(cell)
    return as_spreadsheet_text(format_cell(cell))


def _fit_for_stdout(text: str) -> str:
    """Spell out what `print` could not write, as to a file or a pipe on Windows."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if text.encode(encoding, "replace").decode(encoding) == text:
        return text
    return text.translate(_SPELLED_OUT).encode(encoding, "backslashreplace").decode(encoding)


def _wrap(paragraph: str) -> str:
    return textwrap.fill(printable(paragraph), _TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)
