"""Section 3.6.1: interpolators lean on a spurious feature, and discarding it first, as proposed, helps."""

from causalinv.output.plots import new_figure
from theory_checks.drawing import Drawing
from theory_checks.drawing._curves import draw_curves, legend_below, summarise
from theory_checks.experiments.overparameterized import CAUSES, interpolation_errors


def draw(runs: int = 50) -> Drawing:
    """The test risk and the spurious weight, against the number of rows."""
    means = summarise(interpolation_errors(runs=runs), ["rows", "method"], ["risk", "spurious_weight"])
    figure, panels = new_figure(1, 2, size=(10, 4.4))
    labels = {"risk": "risk once Z's slope changes sign", "spurious_weight": "weight on the spurious Z"}
    for axes, (value, label) in zip(panels, labels.items(), strict=True):
        draw_curves(axes, means, "rows", value)
        axes.axvline((CAUSES + 1) / 2, color="black", linestyle=":", label="as many rows as columns")
        axes.set(xlabel="rows in each of two environments", ylabel=label)
    figure.suptitle(f"{CAUSES} causes, one effect Z, and a target without noise", size=11)
    caption = (
        "Discarding is the thesis's proposal. IRMv1 is not: its penalty is zero here, so it gives the "
        "least-norm fit to standardised columns.\n"
    )
    legend_below(figure, runs, caption)
    return Drawing(figure, means)
