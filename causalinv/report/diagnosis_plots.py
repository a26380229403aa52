"""The residuals of a diagnosis, by environment."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from causalinv._support.arrays import Floats
from causalinv.icp.diagnosis import Diagnosis
from causalinv.icp.diagnosis.departures import fit_each_environment
from causalinv.icp.diagnosis.residuals import Residuals
from causalinv.icp.wording import set_name
from causalinv.output.plots import COLOURS, new_figure, short_label

_MOST_NAMED = 16
_DOTS = 3000
_ORDINARY, _DEPARTING = COLOURS[0], COLOURS[3]


def residual_figure(diagnosis: Diagnosis) -> Figure:
    """Draw the best set's residuals by environment, and each environment's trend along one predictor.

    The environments that depart most are orange. Dots are a sample of the rows, if they are at hand.
    """
    fit = diagnosis.residuals[0]
    departing = {own.kind: own.environment for own in diagnosis.departures if own.set == fit.variables}
    labels = fit.moments.environments
    figure, axes = new_figure(1, 2 if fit.variables else 1, size=(10, 4.2), sharey=True, squeeze=False)
    dots = _sample(fit)
    marked = np.array([name in departing.values() for name in labels])
    _draw_spreads(axes[0, 0], fit, dots, np.where(marked, _DEPARTING, _ORDINARY))
    if fit.variables:
        steepest = labels.index(departing["slope"]) if "slope" in departing else None
        _draw_trends(axes[0, 1], fit, dots, steepest)
    axes[0, 0].set_ylabel(f"residual of {short_label(fit.outcome)}")
    if len(dots):
        # One wild residual would flatten everything else.
        low, high = np.quantile(dots[:, -2], [0.002, 0.998])
        means, sds = fit.moments.means[:, -1], np.sqrt(np.abs(fit.moments.covariances[:, -1, -1]))
        low, high = min(low, (means - sds).min()), max(high, (means + sds).max())
        if high > low:
            axes[0, 0].set_ylim(low - (high - low) / 20, high + (high - low) / 20)
    for panel in figure.axes:
        panel.axhline(0, color="black", linewidth=0.6, zorder=1)
    figure.suptitle(f"Residuals given {short_label(set_name(fit.variables), 90)}")
    return figure


def _sample(fit: Residuals) -> Floats:
    """About as many rows from each environment, with its position as a last column."""
    if fit.rows is None:
        return np.empty((0, len(fit.moments.columns) + 1))
    values, codes = fit.rows
    chances = _DOTS / len(fit.moments.counts) / fit.moments.counts
    kept = np.random.default_rng(0).random(len(codes)) < chances[codes]
    return np.column_stack([values[kept], codes[kept]])


def _draw_spreads(panel: Any, fit: Residuals, dots: Floats, colours: Any) -> None:
    labels, places = fit.moments.environments, np.arange(len(colours))
    means, sds = fit.moments.means[:, -1], np.sqrt(np.abs(fit.moments.covariances[:, -1, -1]))
    is_crowded = len(labels) > _MOST_NAMED
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(dots))
    panel.scatter(dots[:, -1] + jitter, dots[:, -2], s=4, color="0.75", linewidths=0, rasterized=True)
    widths = np.where(is_crowded & (colours == _ORDINARY), 0.3, 2.0)
    panel.vlines(places, means - sds, means + sds, colors=colours, linewidths=widths)
    panel.scatter(places, means, s=15 * widths, c=colours, zorder=3)
    if is_crowded:
        panel.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    else:
        panel.set_xticks(places)
    panel.xaxis.set_major_formatter(lambda x, _: short_label(labels[int(x)]) if x in places else "")
    if sum(len(short_label(name)) + 2 for name in labels) > 50:
        for tick in panel.get_xticklabels():
            tick.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
    panel.set_title("mean ± standard deviation, by environment", fontsize="medium")


def _range(fit: Residuals, column: int) -> tuple[Any, Any]:
    """A column's least and greatest value in each environment, as far as they are known."""
    if fit.rows is None:
        return fit.moments.binary.get(fit.moments.columns[column], (-np.inf, np.inf))
    low, high = np.full((2, len(fit.moments.counts)), [[np.inf], [-np.inf]])
    np.minimum.at(low, fit.rows.codes, fit.rows.values[:, column])
    np.maximum.at(high, fit.rows.codes, fit.rows.values[:, column])
    return low[:, None], high[:, None]


def _draw_trends(panel: Any, fit: Residuals, dots: Floats, departing: int | None) -> None:
    moments, own = fit.moments, fit_each_environment(fit.moments)
    column = int(np.argmax(own.evidence.sum(axis=0) if departing is None else own.evidence[departing]))
    centres, sds = moments.means[:, [column]], np.sqrt(moments.covariances[:, [column], column])
    xs = np.clip(centres + 2 * sds * [-1, 1], *_range(fit, column))
    # A line ends where it leaves the values that the residuals take.
    xs = xs[:, :1] + np.diff(xs) * np.linspace(0, 1, 50)
    ys, (low, high) = moments.means[:, [-1]] + own.slopes[:, [column]] * (xs - centres), _range(fit, -1)
    ys = np.where((low <= ys) & (ys <= high), ys, np.nan)
    panel.scatter(dots[:, column], dots[:, -2], s=4, color="0.75", linewidths=0, rasterized=True)
    panel.plot(xs.T, ys.T, color=_ORDINARY, linewidth=0.2 if len(xs) > _MOST_NAMED else 1.2)
    if departing is not None:
        name = short_label(moments.environments[departing])
        panel.plot(xs[departing], ys[departing], color=_DEPARTING, linewidth=2.5, label=name)
        panel.legend(frameon=False)
    panel.set_xlabel(short_label(moments.columns[column], 50))
    held = ", other predictors held fixed" if len(moments.columns) > 2 else ""
    panel.set_title(f"each environment's trend{held}", fontsize="medium")
