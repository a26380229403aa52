"""The report: one HTML page that needs no other file, no network and no script."""

import base64
import io
import os
import warnings
from html import escape
from importlib.resources import files
from string import Template

import numpy as np
from matplotlib import rc_context

from causalinv import __version__
from causalinv._support.errors import InputError
from causalinv.core.table import Table
from causalinv.graph.result import LearnedGraph
from causalinv.graph.roles import KnownRoles
from causalinv.icp.diagnosis import Diagnosis, diagnose
from causalinv.icp.result import Discovery
from causalinv.icp.wording import headline
from causalinv.learners.compare.result import Comparison
from causalinv.output.files import check_html, replacing
from causalinv.output.summary import Grid, Section, counted, format_cell, printable
from causalinv.report import parts
from causalinv.report.parts import Item, Part, Picture


def write_report(
    path: str | os.PathLike[str],
    *,
    table: Table,
    discovery: Discovery | Diagnosis | None = None,
    comparison: Comparison | None = None,
    command: str = "",
) -> None:
    """Write one self-contained page with the verdict, its evidence and its assumptions.

    Parameters
    ----------
    path
        The HTML file, which is written whole or not at all.
    table
        The data, such as a fitted ICP's ``discovery_.table``.
    discovery, comparison
        The results. If one is left out, it is computed with default settings, provided that is quick.
        The discovery's diagnosis will do in its place, and spares working that out again.
    command
        The command or call that made the results, for the reader to repeat.
    """
    if discovery is None and comparison is None:
        raise InputError("A report needs a discovery, a comparison or both.")
    given = parts.quick_discovery(table) if discovery is None else discovery
    found = given.discovery if isinstance(given, Diagnosis) else given
    known = found.probable.known if isinstance(found, Discovery) else KnownRoles()
    compared = parts.quick_comparison(table, known) if comparison is None else comparison

    about_causes, cards = [parts.causes_part(found)], []
    if isinstance(found, Discovery):
        tone = "found" if found.causes else "caution" if found.probable.causes else "open"
        cards.append(_card(tone, "Verdict", headline(found)))
        about_causes.append(parts.residuals_part(given if isinstance(given, Diagnosis) else diagnose(found)))
    about_methods = [parts.comparison_part(compared, table)]
    if discovery is None:
        assert comparison is not None
        title, cards = f"Predicting {table.target}", [_comparison_card(comparison), *cards]
        chapters = about_methods + about_causes
    else:
        title, chapters = f"Causes of {table.target}", about_causes + about_methods
    chapters += [parts.data_part(table), parts.assumptions_part(table, found, compared)]
    _write_page(path, title, table, cards, chapters, command)


def write_graph_report(
    path: str | os.PathLike[str], graph: LearnedGraph, *, target: str | None = None, command: str = ""
) -> None:
    """Write one self-contained page with a learned graph: its drawing, its edges and its assumptions."""
    opening, *sections = graph.summary().sections
    chapters = [
        Part("Graph", [parts.graph_picture(graph, target), *opening.blocks[1:], *sections]),
        Part("Assumptions", [parts.GRAPH_ASSUMPTIONS]),
    ]
    card = _card("found", "Verdict", opening.blocks[0])
    _write_page(path, "Causal graph", graph.table, [card], chapters, command)


def _write_page(
    path: str | os.PathLike[str],
    title: str,
    table: Table,
    cards: list[str],
    chapters: list[Part],
    command: str,
) -> None:
    check_html(path)
    assets = files(__package__)
    page = Template(assets.joinpath("page.html").read_text(encoding="utf-8")).substitute(
        style=assets.joinpath("page.css").read_text(encoding="utf-8"),
        title=_text(title),
        size=_text(_size(table)),
        cards="\n".join(cards),
        contents="\n".join(f'<a href="#{_anchor(part)}">{part.title}</a>' for part in chapters),
        parts="\n".join(map(_part, chapters)),
        command=f"<pre>{_text(command)}</pre>" if command else "",
        version=__version__,
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _text(text: object) -> str:
    return escape(printable(text))


def _size(table: Table) -> str:
    moments = table.moments
    rows = "exact moments" if moments.is_population else counted(moments.counts.sum(), "row")
    noun = "predictor" if table.has_target else "variable"
    others = counted(len(moments.environments), "environment"), counted(len(table.variables), noun)
    return " · ".join([rows, *others])


def _card(tone: str, heading: str, text: object) -> str:
    return f'<div class="card {tone}"><strong>{_text(heading)}</strong><p>{_text(text)}</p></div>'


def _comparison_card(comparison: Comparison) -> str:
    worst = comparison.losses.max(axis=0, initial=-np.inf)
    if len(comparison.environments) < 3 or not np.isfinite(worst).any():
        text = f"These data cannot rank the methods in new environments. {comparison.protocol}"
        return _card("open", "Prediction", text)
    names, lowest = list(comparison.fits), np.nanmin(worst)
    best = [name for name, risk in zip(names, worst, strict=True) if risk <= lowest * (1 + 1e-4)]
    text = f"The lowest worst-case {comparison.loss} in a left-out environment is {format_cell(lowest)}"
    text += f", from {', '.join(best)}"
    if len(best) < len(names):
        text += f". That of the other methods is up to {format_cell(np.nanmax(worst))}"
    return _card("found", "Prediction", f"{text}.")


def _anchor(part: Part) -> str:
    return part.title.split()[0].lower()


def _part(part: Part) -> str:
    items = "\n".join(map(_item, part.items))
    return f'<section id="{_anchor(part)}"><h2>{part.title}</h2>\n{items}\n</section>'


def _item(item: Item) -> str:
    if isinstance(item, Picture):
        caption = _text(item.caption)
        image = f'<img src="{_data_address(item)}" alt="{caption}">'
        return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"
    if isinstance(item, Section):
        return "\n".join([f"<h3>{_text(item.heading)}</h3>", *map(_item, item.blocks)])
    return f'<div class="grid">{item.html()}</div>' if isinstance(item, Grid) else f"<p>{_text(item)}</p>"


def _data_address(picture: Picture) -> str:
    image = io.BytesIO()
    # The text stays text, for the browser to draw: it has fonts for scripts that matplotlib lacks.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "causalinv"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        picture.figure.savefig(image, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
