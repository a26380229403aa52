"""The model of the synthetic experiments, as the authors ran it and as the text has it."""

from typing import Any

import numpy as np
import pandas as pd

from causalinv.output.plots import COLOURS, new_figure
from theory_checks.drawing import Drawing
from theory_checks.experiments.synthetic import draw_chain

_NODES = {"H": ("$H$", 1, 1.1), "X1": ("$X_1$", 0, 0), "Y": ("$Y$", 1, 0), "X2": ("$X_2$", 2, 0)}
_ARROW = {"arrowstyle": "-|>", "shrinkA": 22, "shrinkB": 22, "color": "k"}
_EQUATIONS = (
    r"$H = e\,N$",
    r"$X_1 = H\,W_{h1} + e\,N$",
    r"$Y = X_1 W_{1y} + H\,W_{hy} + \sigma_y N$",
    r"$X_2 = Y\,W_{y2} + H\,W_{h2} + \sigma_2 N$",
    r"Predict $\sum Y$ from $(X_1, X_2)\,S$, for $e$ = 0.2, 2 and 5.",
)
_VERSIONS = (
    ("", "The authors' script", "The text"),
    ("Block size", "5", "10"),
    ("$W_{1y}, W_{y2}$", "identity", "Gaussian"),
    ("F: fully observed", "$W_{h1} = I$, others 0", "$W_h = 0$"),
    ("P: partly observed", "$W_h$ Gaussian", "$W_h$ Gaussian"),
    ("O: homoskedastic", r"$\sigma_y = 1,\ \sigma_2 = e$", r"$\sigma_y = e,\ \sigma_2 = 1$"),
    ("E: heteroskedastic", r"$\sigma_y = e,\ \sigma_2 = 1$", r"$\sigma_y = 1,\ \sigma_2 = e$"),
    ("U: unscrambled", "$S = I$", "$S = I$"),
    ("S: scrambled", "$S$ orthogonal", "$S$ orthogonal"),
)


def block_edges() -> pd.DataFrame:
    """The edges between blocks of the simulated model, and how many weights each stands for."""
    sem = draw_chain(np.random.default_rng(0), "POU").environments[0]
    edges = [[name.partition("_")[0] for name in edge] for edge in sem.graph.edges if edge[1] != "target"]
    pairs = pd.DataFrame(edges, columns=["cause", "effect"])
    return pairs.groupby(["cause", "effect"], as_index=False).size()


def draw() -> Drawing:
    """The graph, beside its equations."""
    figure, (graph, text) = new_figure(1, 2, size=(10, 4.2), width_ratios=(5, 6))
    edges = block_edges()
    _draw_graph(graph, edges)
    for line, equation in enumerate(_EQUATIONS):
        text.text(0, 0.96 - 0.07 * line, equation)
    for line, row in enumerate(_VERSIONS):
        for left, cell in zip((0, 0.34, 0.72), row, strict=True):
            text.text(left, 0.56 - 0.067 * line, cell, weight="normal" if line else "bold")
    text.set_axis_off()
    return Drawing(figure, edges)


def _draw_graph(axes: Any, edges: pd.DataFrame) -> None:
    for name, (symbol, x, y) in _NODES.items():
        style = {"facecolor": "white", "linestyle": "--"} if name == "H" else {"facecolor": COLOURS[5]}
        axes.scatter(x, y, s=1700, edgecolor="black", **style)
        axes.text(x, y, symbol, ha="center", va="center", size=15)
    for cause, effect in zip(edges["cause"], edges["effect"], strict=True):
        start, end = np.array(_NODES[cause][1:]), np.array(_NODES[effect][1:])
        axes.annotate("", end, start, arrowprops=_ARROW)
        weight = f"$W_{{{cause[-1].lower()}{effect[-1].lower()}}}$"
        axes.text(*(start + end) / 2, weight, ha="center", va="center", bbox={"color": "white", "pad": 2})
    axes.set(xlim=(-0.35, 2.35), ylim=(-0.45, 1.45))
    axes.set_axis_off()
