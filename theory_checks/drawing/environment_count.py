"""Error against the number of environments: two can be enough, or seven can be needed."""

from functools import partial

import pandas as pd

from causalinv.output.plots import new_figure
from theory_checks.drawing import Drawing
from theory_checks.drawing._curves import draw_curves, legend_below, paired, summarise
from theory_checks.experiments.synthetic import describe, weight_errors
from theory_checks.experiments.unit_tests import shuffled_errors


def draw(runs: int = 30) -> Drawing:
    """Setup FES, whose gradients span one direction, and unit test 3s, whose gradients span five."""
    experiment = partial(weight_errors, ["FES"], methods=("ERM", "IRMv1", "IRM"), runs=runs)
    chain = paired(experiment, "environments", (2, 3, 4, 5, 7, 10))
    chain = chain.assign(problem="FES", error=(chain["causal"] + chain["non_causal"]) / 2)
    experiment = partial(shuffled_errors, ["3s"], ("ERM", "IRM", "oracle"), rows=1000, runs=runs)
    margin = paired(experiment, "environments", (2, 4, 5, 6, 7, 8, 10))
    means = summarise(pd.concat([chain, margin]), ["problem", "environments", "method"], ["error"])

    figure, (left, right) = new_figure(1, 2, size=(10, 4))
    for axes, problem in (left, "FES"), (right, "3s"):
        draw_curves(axes, means[means["problem"] == problem], "environments", "error")
        axes.set(xlabel="environments", xticks=range(2, 11))
    left.set(yscale="log", ylabel="mean squared error of the weights")
    left.set_title(f"{describe('FES')}\none direction to discard", fontsize=11)
    right.set(ylabel="test error rate", ylim=(0, 0.55))
    right.set_title("Linear unit test 3s: a small invariant margin\nfive directions to discard", fontsize=11)
    legend_below(figure, runs)
    return Drawing(figure, means)
