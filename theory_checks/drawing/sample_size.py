"""Error in the weights against the rows per environment, in the authors' model."""

from causalinv.output.plots import new_figure
from theory_checks.drawing import Drawing
from theory_checks.drawing._curves import draw_curves, legend_below, summarise
from theory_checks.experiments.synthetic import weight_errors

_SETUPS = ("FOS", "FES", "PES")


def draw(runs: int = 4) -> Drawing:
    """One panel for each of three setups."""
    errors = weight_errors(
        _SETUPS, methods=("ERM", "IRMv1", "IRM"), rows=(100, 300, 1000, 3000, 10_000), runs=runs
    )
    errors["error"] = (errors["causal"] + errors["non_causal"]) / 2
    means = summarise(errors, ["setup", "rows", "method"], ["error"])
    figure, panels = new_figure(1, len(_SETUPS), size=(11, 3.8), sharey=True)
    for axes, setup in zip(panels, _SETUPS, strict=True):
        draw_curves(axes, means[means["setup"] == setup], "rows", "error")
        axes.set(xscale="log", yscale="log", xlabel="rows per environment", title=setup)
    panels[0].set_ylabel(f"mean squared error of the weights ({runs} runs)")
    legend_below(figure)
    return Drawing(figure, means)
