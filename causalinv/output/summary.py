"""A result in words and tables, which prints as text and renders as HTML."""

import math
import re
import sys
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from numbers import Integral, Real

_TEXT_WIDTH = 100
_FORMULA = re.compile(r"\s*(?![-+][0-9]*\.?[0-9]+\Z)[-+=@]")
_SPELLED_OUT = str.maketrans(
    {"α": "alpha", "γ": "gamma", "λ": "lambda", "−": "-", "≤": "<=", "≥": ">=", "→": "->", "↔": "<->"}
)


class Probability(float):
    """A number that a table shows to two decimals, and never as certain."""


@dataclass(frozen=True)
class Grid:
    """A table. Numbers are rounded for reading, and None or NaN is left blank."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def text(self) -> str:
        from rich.cells import cell_len

        lines = [[format_cell(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        layout = list(zip(widths, self._numeric_columns(), strict=True))

        def pad(cell: str, width: int, is_numeric: bool) -> str:
            space = " " * (width - cell_len(cell))
            return space + cell if is_numeric else cell + space

        return "\n".join(
            "  ".join(pad(cell, *column) for cell, column in zip(line, layout, strict=True)).rstrip()
            for line in lines
        )

    def html(self) -> str:
        sides = ["right" if is_numeric else "left" for is_numeric in self._numeric_columns()]

        def line(tag: str, row: Sequence[object]) -> str:
            cells = (
                f'<{tag} style="text-align:{side}">{escape(format_cell(cell))}</{tag}>'
                for cell, side in zip(row, sides, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "\n".join(line("td", row) for row in self.rows)
        return f"<table><thead>{line('th', self.header)}</thead>\n<tbody>{body}</tbody></table>"

    def _numeric_columns(self) -> list[bool]:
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


class Summarised(ABC):
    """A result that a terminal or a notebook shows as its summary."""

    @abstractmethod
    def summary(self) -> Summary:
        """The result in words and tables."""

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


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
    if isinstance(cell, Probability):
        return (
            "" if math.isnan(cell) else ">0.99" if cell > 0.99 else "<0.01" if cell < 0.01 else f"{cell:.2f}"
        )
    if isinstance(cell, Integral):
        return f"{int(cell):,}"
    if isinstance(cell, Real):
        number = float(cell) + 0.0
        if 1e4 <= abs(number) < 1e9:
            return f"{number:,.0f}"
        return "" if math.isnan(number) else f"{number:.4g}"
    return "" if cell is None else printable(cell)


def _fit_for_stdout(text: str) -> str:
    """Spell out what `print` could not write, as to a file or a pipe on Windows."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if text.encode(encoding, "replace").decode(encoding) == text:
        return text
    return text.translate(_SPELLED_OUT).encode(encoding, "backslashreplace").decode(encoding)


def _wrap(paragraph: str) -> str:
    return textwrap.fill(printable(paragraph), _TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)
