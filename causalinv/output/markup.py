"""Plain text and tables in Markdown and LaTeX, in which no name can act as markup."""

import re
import unicodedata
from collections.abc import Sequence

# Signs that are markup anywhere, and what opens a list or a rule at the start of a paragraph.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|#$~&^@]|:(?=//)|^[-+=]|(?<=www)\.")
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    # After a line break, LaTeX would read [ or * as its option.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\`{}",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "→": r"$\to$",
    "↔": r"$\leftrightarrow$",
    "∘": r"$\circ$",
    "≈": r"$\approx$",
    "∞": r"$\infty$",
    "≠": r"$\ne$",
    "∈": r"$\in$",
    "√": r"$\surd$",
    **{c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθκμνξπρστφχψω"},
    "λ": r"$\lambda$",
    "Φ": r"$\Phi$",
    "Σ": r"$\Sigma$",
    "Δ": r"$\Delta$",
    "Ω": r"$\Omega$",
}


def markdown_text(text: str) -> str:
    return re.sub(r"^\d+(?=[.)] )", r"\g<0>\\", _MARKDOWN.sub(r"\\\g<0>", text.strip()))


def markdown_table(lines: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> str:
    """The first line is the header."""
    rows = [[markdown_text(cell).replace("\\-", "-") for cell in line] for line in lines]
    rows.insert(1, ["--:" if numeric else "---" for numeric in is_numeric])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def latex_text(text: str) -> str:
    text = re.sub(r"-(?=-)", "-{}", "".join(_LATEX.get(sign, sign) for sign in text))
    return re.sub(r'"([^"]*)"', r"``\1''", text)


def latex_table(lines: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> str:
    """The first line is the header. It needs no package."""
    header, *rows = (
        " & ".join(re.sub(r"^-(?=\d)", "$-$", latex_text(cell)) for cell in line) + r" \\" for line in lines
    )
    sides = "".join("r" if numeric else "l" for numeric in is_numeric)
    return "\n".join(
        [
            rf"\noindent\begin{{tabular}}{{{sides}}}",
            r"\hline",
            header,
            r"\hline",
            *rows,
            r"\hline",
            r"\end{tabular}",
        ]
    )
