"""Error against the number of environments: two can be enough, or seven can be needed."""

import pandas as pd

from causalinv.output.plots import new_figure
from theory_checks.drawing import Drawing
from theory_checks.drawing._curves import draw_curves, legend_below, summarise
from theory_checks.experiments.synthetic import weight_errors
from theory_checks.experiments.unit_tests import shuffled_errors


def draw(runs: int = 3) -> Drawing:
    """Setup FES, whose gradients span one direction, and unit test 3s, whose gradients span five."""
    chain = weight_errors(["FES"], methods=("ERM", "IRMv1", "IRM"), environments=(2, 3, 5, 7, 10), runs=runs)
    chain = chain.assign(problem="FES", error=(chain["causal"] + chain["non_causal"]) / 2)
    counts = (2, 4, 5, 6, 7, 8, 10)
    margin = shuffled_errors(["3s"], ("ERM", "IRM", "oracle"), rows=2000, environments=counts, runs=runs)
    means = summarise(pd.concat([chain, margin]), ["problem", "environments", "method"], ["error"])

    figure, (left, right) = new_figure(1, 2, size=(10, 4))
    for axes, problem in (left, "FES"), (right, "3s"):
        draw_curves(axes, means[means["problem"] == problem], "environments", "error")
        axes.set(xlabel="environments", xticks=range(2, 11))
    left.set(yscale="log", ylabel=f"mean squared error of the weights ({runs} runs)")
    left.set_title("Setup FES: one direction to discard", fontsize=11)
    right.set(ylabel=f"test error rate ({runs} runs)", ylim=(0, 0.55))
    right.set_title("Unit test 3s: five directions to discard", fontsize=11)
    legend_below(figure)
    return Drawing(figure, means)
