"""The intervals of a discovery."""

import numpy as np
from matplotlib.figure import Figure

from causalinv.icp.result import Discovery
from causalinv.output.plots import COLOURS, label, new_figure

_MOST_SHOWN = 20
_LONGEST_NAME = 36


def interval_figure(discovery: Discovery) -> Figure | None:
    """Draw the causal coefficients' intervals, per standard deviation so that they share one axis.

    The variables with the smallest p-values come first, then the undecided.
    There is no figure if no interval says anything.
    """
    table = discovery.table
    names = sorted(
        table.variables, key=lambda name: (discovery.pvalues[name], name not in discovery.undecided)
    )
    shown = [(name, column) for name in names for column in table.variables[name]][:_MOST_SHOWN]
    columns = [table.moments.columns[column] for _, column in shown]
    spreads = np.sqrt(np.diag(table.moments.pooled.covariances[0]))[[column for _, column in shown]]
    with np.errstate(invalid="ignore"):
        bounds = discovery.conf_int.loc[columns].to_numpy() * spreads[:, None]
    reach = np.abs(bounds[np.isfinite(bounds)]).max(initial=0)
    if not reach:
        return None
    figure, axes = new_figure(size=(7.5, 1.2 + 0.3 * len(shown)))
    axes.axvline(0, color="black", linewidth=0.6)
    is_cause = np.array([name in discovery.causes for name, _ in shown])
    is_open = np.array([name in discovery.undecided for name, _ in shown])
    # An unbounded side runs off the plot.
    ends = np.clip(bounds, -2 * reach, 2 * reach)
    for rows, colour, name in [
        (is_cause, COLOURS[0], "cause"),
        (is_open, COLOURS[1], "undecided"),
        (~is_cause & ~is_open, COLOURS[-1], "not identified"),
    ]:
        if rows.any():
            axes.hlines(np.flatnonzero(rows), *ends[rows].T, colors=colour, linewidth=5, label=name)
            # The ends are marked, so that an interval of no width shows too.
            axes.plot(ends[rows], np.flatnonzero(rows), "|", color=colour, markersize=9, markeredgewidth=2)
    finite = np.append(bounds[np.isfinite(bounds)], 0)
    axes.set_xlim(finite.min() - reach / 12, finite.max() + reach / 12)
    axes.set_yticks(range(len(shown)), [_short(column) for column in columns])
    axes.set_ylim(len(shown) - 0.5, -0.5)
    axes.set_xlabel("coefficient × the predictor's standard deviation")
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def _short(name: str) -> str:
    return label(name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…")
