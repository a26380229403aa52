"""What the drawings of the learners' experiments share."""

from typing import Any

import pandas as pd

from causalinv.output.plots import COLOURS

METHOD_COLOURS = {
    "IRM": COLOURS[0],
    "ERM": COLOURS[1],
    "IRMv1": COLOURS[5],
    "ICP": COLOURS[2],
    "oracle": COLOURS[7],
    "least norm": COLOURS[1],
    "discard, then least norm": COLOURS[2],
}


def summarise(runs: pd.DataFrame, by: list[str], values: list[str]) -> pd.DataFrame:
    """The mean of each value over the runs, and its standard error in a column that ends in "_se"."""
    groups = runs.groupby(by, sort=False)[values]
    return groups.mean().join(groups.sem(), rsuffix="_se").round(7).reset_index()


def draw_curves(axes: Any, means: pd.DataFrame, x: str, y: str) -> None:
    """One line per method, with a bar of one standard error."""
    for method, curve in means.groupby("method", sort=False):
        style = {"linestyle": "--", "zorder": 1} if method == "oracle" else {"marker": "o", "markersize": 4}
        axes.errorbar(
            curve[x], curve[y], curve[f"{y}_se"], color=METHOD_COLOURS[method], label=method, **style
        )


def legend_below(figure: Any) -> None:
    """One legend for all panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    figure.legend(
        entries.values(), entries.keys(), loc="outside lower center", ncols=len(entries), frameon=False
    )
