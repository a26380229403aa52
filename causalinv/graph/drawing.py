"""A learned graph as a figure. Graphviz lays it out, and matplotlib draws it like every other figure."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch, Polygon
from matplotlib.path import Path

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, check_choice
from causalinv.graph.result import LearnedGraph
from causalinv.graph.wording import SHOWN
from causalinv.output.plots import COLOURS, label
from causalinv.output.summary import printable

MOST_DRAWN = 150
# Lengths are in points, as both libraries have them.
_FONT, _MARGIN, _LEGEND = 10, 8, 42
_INK, _FAINT, _CHANGED = "#1c2530", "#9aa4af", "#FCE7BD"
_STYLES = {"doubtful": (_FAINT, "--"), "confounded": (COLOURS[3], ":")}


class _Edge(NamedTuple):
    source: str
    target: str
    verdict: str
    probability: float


def graph_figure(graph: LearnedGraph, target: str | None = None) -> Figure:
    """Draw the edges, each as heavy as it is probable, and tint the variables that an environment changes."""
    if target is not None:
        check_choice("variable", target, graph.table.variables)
    edges = [
        _Edge(e.source, e.target, e.verdict, e.probability + e.reverse * (e.verdict == "direction unknown"))
        for e in graph.edges.drop_duplicates(["source", "target"]).itertuples()
        if e.probability + e.reverse > SHOWN
    ]
    edges = [edge for edge in edges if edge[:2] not in graph.confounded]
    edges += [_Edge(*pair, "confounded", chance) for pair, chance in graph.confounded.items()]
    linked = {name for edge in edges for name in edge[:2]} | {target}
    names = list(graph.table.variables)
    alone = [name for name in names if name not in linked]
    if len(alone) > 3 and len(alone) < len(names):
        names = [name for name in names if name in linked]
    if len(names) > MOST_DRAWN:
        raise InputError(
            f"A drawing holds at most {MOST_DRAWN} variables, not {len(names):,}. Write a .graphml file."
        )
    texts = {name: textwrap.fill(printable(name), 18, max_lines=3, placeholder="…") for name in names}
    boxes, routes, (width, height) = _lay_out(texts, edges)

    footnote = "" if len(names) == len(graph.table.variables) else _footnote(alone, max(width, 420))
    left, below = max(420 - width, 0) / 2 + _MARGIN, _LEGEND + 12 * (footnote.count("\n") + bool(footnote))
    figure = Figure(figsize=((width + 2 * left) / 72, (height + _MARGIN + below) / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-left, width + left), ylim=(-below, height + _MARGIN))
    axes.set_axis_off()
    for edge, (tip, curve) in zip(edges, routes, strict=True):
        _draw_edge(axes, edge, tip, curve, is_marked=edge.target == target)
    is_changed = graph.changes.max() > 0.5
    for name, (x, y, w, h) in boxes.items():
        outline: dict[str, Any] = {"ec": COLOURS[0], "lw": 2.2} if name == target else {"ec": _INK, "lw": 0.8}
        fill = _CHANGED if is_changed[name] else "white"
        axes.add_patch(
            FancyBboxPatch((x - w / 2, y - h / 2), w, h, "round,pad=0,rounding_size=6", fc=fill, **outline)
        )
        text = "\n".join(map(label, texts[name].splitlines()))
        upright = "center" if "\n" in text else "center_baseline"
        axes.text(x, y, text, ha="center", va=upright, size=_FONT, color=_INK)
    axes.text(width / 2, 6 - below, footnote, ha="center", va="bottom", size=8, color="#5b6775")
    keys = _legend({edge.verdict for edge in edges}, bool(is_changed[names].any()))
    axes.legend(
        handles=keys, loc="upper center", bbox_to_anchor=(width / 2, -8), bbox_transform=axes.transData,
        ncols=5 if width > 560 else 3, frameon=False, fontsize=8, columnspacing=1.2, handlelength=1.6,
    )  # fmt: skip
    return figure


def _lay_out(
    texts: dict[str, str], edges: Sequence[_Edge]
) -> tuple[dict[str, Floats], list[tuple[Floats | None, Floats]], Floats]:
    """Each box's centre and size, each edge's arrow tip and Bézier points, and the size of the whole."""
    from pygraphviz import AGraph
    from rich.cells import cell_len

    # Graphviz sees only numbers, so no name can be read as its syntax.
    layout = AGraph(directed=True, ranksep=0.6, nodesep=0.3)
    number = {name: k for k, name in enumerate(texts)}
    sizes = {}
    for name, text in texts.items():
        lines = text.splitlines() or [""]
        sizes[name] = max(0.66 * _FONT * max(map(cell_len, lines)) + 14, 34), 1.25 * _FONT * len(lines) + 11
        width, height = np.divide(sizes[name], 72)
        layout.add_node(number[name], label="", shape="box", fixedsize="true", width=width, height=height)
    for edge in edges:
        direction = "forward" if edge.verdict in ("probable", "doubtful") else "none"
        weight = 1 if edge.verdict in _STYLES else 3
        layout.add_edge(number[edge.source], number[edge.target], dir=direction, arrowsize=0.8, weight=weight)
    layout.layout("dot")

    def numbers(text: str) -> Floats:
        return np.array(text.removeprefix("e,").split(","), dtype=float)

    boxes = {
        name: np.append(numbers(layout.get_node(k).attr["pos"]), sizes[name]) for name, k in number.items()
    }
    routes: list[tuple[Floats | None, Floats]] = []
    for edge in edges:
        route = layout.get_edge(number[edge.source], number[edge.target]).attr["pos"]
        points = np.array([numbers(point) for point in route.split()])
        routes.append((points[0], points[1:]) if route.startswith("e,") else (None, points))
    return boxes, routes, numbers(layout.graph_attr["bb"])[2:]


def _draw_edge(axes: Any, edge: _Edge, tip: Floats | None, curve: Floats, *, is_marked: bool) -> None:
    colour, style = _STYLES.get(edge.verdict, (COLOURS[0] if is_marked and tip is not None else _INK, "-"))
    path = Path(curve, [Path.MOVETO] + [Path.CURVE4] * (len(curve) - 1))
    axes.add_patch(PathPatch(path, fill=False, ec=colour, ls=style, lw=0.5 + 0.8 * edge.probability**2))
    if tip is not None:
        across = (tip - curve[-1])[::-1] * (0.36, -0.36)
        axes.add_patch(Polygon([tip, curve[-1] + across, curve[-1] - across], color=colour, lw=0.5))
    if edge.probability < 0.95:
        # The middle of the middle one of the cubic pieces.
        piece = curve[3 * (len(curve) // 6) :][:4] if len(curve) > 4 else curve
        x, y = np.array([1, 3, 3, 1]) @ piece / 8
        backing = {"fc": "white", "ec": "none", "pad": 0.8}
        axes.text(x, y, f"{edge.probability:.2f}", ha="center", va="center", size=7, color=_INK, bbox=backing)


def _legend(verdicts: set[str], has_changes: bool) -> list[Any]:
    keys: dict[str, Any] = {
        "probable": Line2D(
            [0, 1], [0, 0], color=_INK, marker=">", markevery=[-1], ms=4, label="probable edge"
        ),
        "direction unknown": Line2D([], [], color=_INK, label="direction unknown"),
        "doubtful": Line2D([], [], color=_FAINT, ls="--", lw=0.8, label="doubtful"),
        "confounded": Line2D([], [], color=COLOURS[3], ls=":", label="hidden common cause"),
    }
    changed = [Patch(fc=_CHANGED, ec=_INK, lw=0.8, label="changed by an environment")] if has_changes else []
    return [key for verdict, key in keys.items() if verdict in verdicts] + changed


def _footnote(alone: list[str], width: float) -> str:
    text = f"No edges: {', '.join(map(printable, alone))}"
    return "\n".join(map(label, textwrap.wrap(text, int(width / 5), max_lines=3, placeholder=" …")))
