"""What the drawings of the learners' experiments share."""

from collections.abc import Callable, Sequence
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


def paired(experiment: Callable[..., pd.DataFrame], name: str, values: Sequence[int]) -> pd.DataFrame:
    """The experiment at each value of one setting, with the same seeds, so that a curve's points share their
    random models and differ only by the setting.
    """
    return pd.concat([experiment(**{name: [value]}) for value in values], ignore_index=True)


def summarise(runs: pd.DataFrame, by: list[str], values: list[str]) -> pd.DataFrame:
    """The mean of each value over the runs, and its standard error in a column that ends in "_se"."""
    groups = runs.groupby(by, sort=False)[values]
    return groups.mean().join(groups.sem().add_suffix("_se")).round(7).reset_index()


def draw_curves(axes: Any, means: pd.DataFrame, x: str, y: str) -> None:
    """One line per method, with a bar of one standard error."""
    for method, curve in means.groupby("method", sort=False):
        style = {"linestyle": "--", "zorder": 1} if method == "oracle" else {"marker": "o", "markersize": 4}
        style |= {"color": METHOD_COLOURS[method], "label": method}
        axes.errorbar(curve[x], curve[y], curve[f"{y}_se"], **style)


def legend_below(figure: Any, runs: int, caption: str = "") -> None:
    """One legend for all panels, under a caption that ends by saying what the bars are."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    layout = {"loc": "outside lower center", "ncols": len(entries), "frameon": False}
    legend = figure.legend(entries.values(), entries.keys(), **layout)
    legend.set_title(f"{caption}Means of {runs} runs, ± one standard error.", prop={"size": 9.5})
    legend.get_title().set_multialignment("center")
