"""Plain text and tables in Markdown and LaTeX, in which no name can act as markup."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import product

# Signs that are markup anywhere, and what opens a list or a rule at the start of a paragraph.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|#$~&^@]|:(?=//)|^[-+=]|(?<=www)\.")
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#{}"},
    # After a line break, LaTeX would read [ or * as its option.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\`{}",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "≠": r"$\ne$",
    "≈": r"$\approx$",
    "∈": r"$\in$",
    "∞": r"$\infty$",
    "→": r"$\to$",
    "←": r"$\gets$",
    "↔": r"$\leftrightarrow$",
    "∘": r"$\circ$",
    "√": r"$\surd$",
    "‖": r"$\|$",
    "⟨": r"$\langle$",
    "⟩": r"$\rangle$",
    "∇": r"$\nabla$",
    "λ": r"$\lambda$",
    **{c: f"$\\{unicodedata.name(c).split()[-1].title()}$" for c in "ΓΔΘΞΠΣΦΨΩ"},
    **{c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθκμνξπρστφχψω"},
    **{digit: f"$_{unicodedata.digit(digit)}$" for digit in "₀₁₂₃₄₅₆₇₈₉"},
    "−": "$-$",
    "_": r"\_\allowbreak{}",
}
# What pdfLaTeX stops at unless it has a package. XeLaTeX and LuaLaTeX take any character.
_FOREIGN = re.compile(r"[^\x00-\u017e–—‘’“”…•€]|[«»ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų]")
_GLYPH = r"\providecommand{\glyph}[2]{\ifdefined\Umathcode#1\else{\tiny[U+#2]}\fi}"
# In characters, with 2 for each gap: the widest table that fits a page, and the widest cell. Then in rows.
_PAGE_WIDTH, _CELL_WIDTH, _PAGE_ROWS = 92, 22, 40


def markdown_text(text: str) -> str:
    return re.sub(r"^\d+(?=[.)] )", r"\g<0>\\", _MARKDOWN.sub(r"\\\g<0>", text.strip()))


def markdown_table(lines: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> str:
    """The first line is the header."""
    rows = [[markdown_text(cell).replace("\\-", "-") for cell in line] for line in lines]
    rows.insert(1, ["--:" if numeric else "---" for numeric in is_numeric])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def latex_document(body: str) -> str:
    """Define what the body uses."""
    return f"{_GLYPH}\n{body}" if r"\glyph{" in body else body


def latex_text(text: str) -> str:
    text = "".join(
        _LATEX.get(sign) or (rf"\glyph{{{sign}}}{{{ord(sign):X}}}" if _FOREIGN.match(sign) else sign)
        for sign in unicodedata.normalize("NFC", text)
    )
    return re.sub(r'"([^"]*)"', r"``\1''", re.sub(r"-(?=-)", "-{}", text))


def latex_table(lines: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> str:
    """The first line is the header. What would run off the page goes on below, beside the first column."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = [
        rf"p{{{_CELL_WIDTH / 2}em}}" if width > _CELL_WIDTH else "r" if numeric else "l"
        for width, numeric in zip(widths, is_numeric, strict=True)
    ]
    pieces = [[0]]
    for column in range(1, len(widths)):
        if sum(min(widths[c], _CELL_WIDTH) + 2 for c in (*pieces[-1], column)) > _PAGE_WIDTH:
            pieces.append([0])
        pieces[-1].append(column)
    tables = []
    for columns, start in product(pieces, range(1, max(len(lines), 2), _PAGE_ROWS)):
        header, *rows = (
            " & ".join(re.sub(r"^-(?=\d)", "$-$", latex_text(line[c])) for c in columns) + r" \\"
            for line in (lines[0], *lines[start : start + _PAGE_ROWS])
        )
        opening = rf"\begin{{tabular}}{{{''.join(sides[c] for c in columns)}}}"
        tables.append("\n".join([opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]))
    style = r"\footnotesize\setlength{\tabcolsep}{3pt}"
    return "\n".join(f"\\begin{{flushleft}}{style}\n{table}\n\\end{{flushleft}}" for table in tables)
