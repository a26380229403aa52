"""The effects of a discovery's plausible causes."""

import numpy as np
from matplotlib.figure import Figure

from causalinv.icp.result import Discovery
from causalinv.icp.wording import by_interest
from causalinv.output.plots import COLOURS, new_figure, short_label

_MOST_SHOWN = 20
_LONGEST_NAME = 36
_KINDS = {"cause": COLOURS[0], "probable cause": COLOURS[1], "adjusted for": COLOURS[2]}


def interval_figure(discovery: Discovery) -> Figure | None:
    """Draw the plausible causes' effects, per standard deviation so that they share one axis.

    The most probable come first. There is no figure if no effect was estimated.
    """
    probable, moments = discovery.probable, discovery.probable.table.moments
    spreads = dict(zip(moments.columns, np.sqrt(np.diag(moments.pooled.covariances[0])), strict=True))
    effects = [
        (name, column, np.multiply(numbers, spreads[column]))
        for name in by_interest(discovery)
        for column, numbers in probable.effects.get(name, {}).items()
        if np.isfinite(numbers).all()
    ]
    if not (shown := effects[:_MOST_SHOWN]):
        return None
    figure, axes = new_figure(size=(7.5, 1.3 + 0.3 * len(shown)))
    axes.axvline(0, color="black", linewidth=0.6)
    verdicts = [discovery.verdicts[name] for name, _, _ in shown]
    kinds = np.where(np.isin(verdicts, list(_KINDS)), verdicts, "possible cause")
    numbers = np.array([own for _, _, own in shown])
    for kind in dict.fromkeys(kinds):
        rows, colour = np.flatnonzero(kinds == kind), _KINDS.get(kind, COLOURS[-1])
        reach = np.abs(numbers[rows, 1:] - numbers[rows, :1]).T
        axes.errorbar(numbers[rows, 0], rows, xerr=reach, fmt="o", color=colour, capsize=3, label=kind)
    axes.set_yticks(range(len(shown)), [short_label(column, _LONGEST_NAME) for _, column, _ in shown])
    axes.set_ylim(len(shown) - 0.5, -0.5)
    omitted = f" (the first {len(shown)} of {len(effects):,})" if len(effects) > len(shown) else ""
    axes.set_xlabel(f"effect × the predictor's standard deviation{omitted}")
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure
