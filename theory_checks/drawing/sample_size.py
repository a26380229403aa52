"""Error in the weights against the rows per environment, in the authors' model."""

from functools import partial

from causalinv.output.plots import new_figure
from theory_checks.drawing import Drawing
from theory_checks.drawing._curves import draw_curves, legend_below, paired, summarise
from theory_checks.experiments.synthetic import describe, weight_errors

_SETUPS = ("FOS", "FES", "PES")


def draw(runs: int = 30) -> Drawing:
    """One panel for each of three setups."""
    experiment = partial(weight_errors, _SETUPS, methods=("ERM", "IRMv1", "IRM"), runs=runs)
    errors = paired(experiment, "rows", (100, 300, 1000, 3000, 10_000))
    errors["error"] = (errors["causal"] + errors["non_causal"]) / 2
    means = summarise(errors, ["setup", "rows", "method"], ["error"])
    figure, panels = new_figure(1, len(_SETUPS), size=(11.5, 4.2), sharey=True)
    for axes, setup in zip(panels, _SETUPS, strict=True):
        draw_curves(axes, means[means["setup"] == setup], "rows", "error")
        axes.set(xscale="log", yscale="log", xlabel="rows per environment")
        axes.set_title(describe(setup).replace(": ", "\n"), fontsize=9.5)
    panels[0].set_ylabel("mean squared error of the weights")
    legend_below(figure, runs)
    return Drawing(figure, means)
