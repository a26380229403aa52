"""A summary in other formats."""

import csv
import io
import re
from html import unescape

import pytest
from markdown_it import MarkdownIt

from causalinv._support.errors import InputError
from causalinv.output.summary import Grid, Section, Summary

NAMES = [
    "=SUM(A1)",
    "a|b",
    "*x* _y_",
    "<b>",
    "[a](b)",
    r"\input{x}",
    "50% & $5 #1 ~^",
    "1. one",
    "- two",
    "`c`",
]
SUMMARY = Summary([Section("<i>", [*NAMES, Grid(["name", "value"], [[name, -1 / 3] for name in NAMES])])])


def test_csv_keeps_every_digit_and_runs_no_formula():
    rows = [row for row in csv.reader(io.StringIO(SUMMARY.to_csv())) if len(row) == 2][1:]
    assert [float(value) for _, value in rows] == [-1 / 3] * len(NAMES)
    assert [name.removeprefix("'") for name, _ in rows] == NAMES
    assert not any(name.startswith(("=", "-")) for name, _ in rows)


def test_markdown_renders_names_as_they_are():
    page = MarkdownIt().enable("table").render(SUMMARY.to_markdown())
    for tag, expected in {"h2": ["<i>"], "p": NAMES, "td": NAMES}.items():
        assert list(map(unescape, re.findall(f"<{tag}>([^<]*)</{tag}>", page))) == expected


def test_latex_fits_the_page_and_needs_no_package_for_any_script():
    header = ["Доза", *(f"environment {k}" for k in range(9))]
    text = Summary([Section("Wide", [Grid(header, [["é", *range(9)]] * 50)])]).to_latex()
    assert text.startswith(r"\providecommand{\glyph}")
    assert text.count(r"\glyph{Д}{414}") == text.count(r"\begin{tabular}") == 4
    assert text.count("é & ") == 100


def test_latex_holds_no_command_of_a_name():
    text = SUMMARY.to_latex()
    layout = {"subsection", "begin", "end", "hline", "footnotesize", "setlength", "tabcolsep", "allowbreak"}
    ours = layout | {"textbackslash", "textasciitilde", "textasciicircum"}
    assert set(re.findall(r"\\([a-z]+)", text)) <= ours
    assert r"50\% \& \$5 \#1 \textasciitilde{}\textasciicircum{} & $-$0.3333 \\" in text


def test_the_ending_picks_the_format(tmp_path):
    SUMMARY.save(tmp_path / "a.TEX")
    assert (tmp_path / "a.TEX").read_text() == SUMMARY.to_latex()
    with pytest.raises(InputError, match=r"\.csv, \.md and \.tex"):
        SUMMARY.save(tmp_path / "a.docx")
