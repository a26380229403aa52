"""Test errors on the three linear unit tests, beside the best published ones."""

import pandas as pd

from causalinv.output.plots import new_figure
from theory_checks.drawing import Drawing
from theory_checks.drawing._curves import METHOD_COLOURS, legend_below, summarise
from theory_checks.experiments.unit_tests import PUBLISHED, shuffled_errors

_CAPTION = "1s is a regression, 2s is cows and camels, and 3s has a small invariant margin; s is scrambled.\n"


def draw(runs: int = 5) -> Drawing:
    """One panel for each problem."""
    figure, panels = new_figure(1, len(PUBLISHED), size=(11, 3.9))
    tables = []
    for axes, (problem, environments, best, _) in zip(panels, PUBLISHED.to_numpy(), strict=True):
        errors = shuffled_errors([problem], environments=[environments], runs=runs)
        means = summarise(errors, ["problem", "environments", "method"], ["error"])
        colours = [METHOD_COLOURS[method] for method in means["method"]]
        bars = axes.bar(means["method"], means["error"], yerr=means["error_se"], color=colours)
        digits, unit, top = ("%.1f", "squared error", 16) if problem == "1s" else ("%.3f", "error rate", 0.6)
        axes.bar_label(bars, fmt=digits, size=9, padding=3, bbox={"color": "white", "pad": 0.5})
        axes.axhline(best, color="black", linestyle=":", zorder=0, label="best published")
        axes.set(ylabel=unit, ylim=(0, top))
        axes.set_title(f"{problem}, {environments} environments", fontsize=11)
        tables.append(means)
    figure.suptitle("Error once the spurious features are shuffled", size=11)
    legend_below(figure, runs, _CAPTION)
    return Drawing(figure, pd.concat(tables, ignore_index=True))
