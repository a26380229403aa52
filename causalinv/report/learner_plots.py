"""Figures of the learners' coefficients and risks."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from causalinv._support.errors import InputError, quote_all
from causalinv.learners.compare.result import Comparison
from causalinv.output.plots import COLOURS, label, new_figure

_DASHES = ("-", "--", "-.", ":")
_PARAMETER_SYMBOLS = {"gamma": "γ", "penalty": "penalty λ"}


def plot_comparison(comparison: Comparison) -> Figure:
    """Draw each method's risk in every held-out or unseen environment, and mark its worst.

    Where no environment could be held out, the training risks are drawn.
    """
    is_held_out = len(comparison.environments) > 0
    risks = comparison.losses.T if is_held_out else np.array([fit.risks for fit in comparison.fits.values()])
    rows = np.arange(len(risks))
    figure, axes = new_figure(size=(6.4, 1.5 + 0.32 * len(risks)))
    axes.hlines(rows, risks.min(axis=1), risks.max(axis=1), color=COLOURS[-1], linewidth=1, zorder=1)
    each = risks.ravel(), np.repeat(rows, risks.shape[1])
    axes.scatter(*each, s=22, color=COLOURS[0], alpha=0.6, linewidths=0, label="one environment")
    axes.scatter(risks.max(axis=1), rows, s=40, color=COLOURS[3], marker="D", label="the worst")
    if is_held_out and comparison.loss_errors is not None:
        worst = rows, risks.argmax(axis=1)
        reach, name = 2 * comparison.loss_errors.T[worst], "± 2 standard errors"
        axes.errorbar(risks[worst], rows, xerr=reach, fmt="none", color=COLOURS[3], capsize=3, label=name)
    axes.set_yticks(rows, [label(name) for name in comparison.fits])
    axes.set_ylim(len(risks) - 0.5, -0.5)
    axes.set_xlabel(f"{comparison.loss} in {'new' if is_held_out else 'training'} environments")
    axes.set_xscale(_scale(risks))
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def plot_risk_against_strength(comparison: Comparison, strength: str = "intervention strength") -> Figure:
    """Draw each method's risk against the labels of the unseen environments, which must be numbers.

    Parameters
    ----------
    comparison
        From `compare_on_model`.
    strength
        What the numbers are, for the horizontal axis.
    """
    strengths = _numbers(comparison.environments, "The environments' labels must be the strengths")
    figure, axes = new_figure()
    # Lines that coincide can both be seen if their dashes differ.
    styles = zip(cycle(COLOURS[:-1]), cycle(_DASHES))
    for name, risks, (colour, dash) in zip(comparison.fits, comparison.losses.T, styles, strict=False):
        axes.plot(strengths, risks, label=label(name), color=colour, linestyle=dash)
    axes.set(xlabel=label(strength), ylabel=comparison.loss, yscale=_scale(comparison.losses))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def plot_coefficient_path(path: pd.DataFrame) -> Figure:
    """Draw each coefficient against a parameter, in standard units, so that columns can be compared.

    The largest are named, and infinity is marked at the right.

    Parameters
    ----------
    path
        From `coefficient_path`: a row per value of the parameter, and a column per coefficient.
    """
    values = _numbers(path.index, "A path's index must hold the parameter's values")
    order, units = np.argsort(values), path.attrs.get("standard_units", {})
    values, coefs = values[order], path.to_numpy()[order] * [units.get(name, 1) for name in path.columns]
    is_finite = np.isfinite(values)
    named = np.argsort(-np.abs(coefs).max(axis=0), kind="stable")[: len(COLOURS) - 1]
    figure, axes = new_figure()
    axes.axhline(0, color="black", linewidth=0.5)
    for column in np.setdiff1d(np.arange(coefs.shape[1]), named):
        axes.plot(values[is_finite], coefs[is_finite, column], color=COLOURS[-1], linewidth=0.7)
    for column, colour in zip(np.sort(named), COLOURS, strict=False):
        own, edge = coefs[:, column], axes.get_yaxis_transform()
        axes.plot(values[is_finite], own[is_finite], color=colour, label=label(path.columns[column]))
        if not is_finite[-1]:
            axes.plot(1, own[-1], ">", color=colour, transform=edge, clip_on=False)
            axes.update_datalim([(values[0], own[-1])])
    _scale_parameter(axes, values[is_finite])
    name = label(_PARAMETER_SYMBOLS.get(path.index.name, path.index.name or "parameter"))
    axes.set(xlabel=name if is_finite[-1] else f"{name} (arrows: the limit at ∞)")
    axes.set_ylabel("coefficient in standard units" if units else "coefficient")
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _numbers(values: Any, requirement: str) -> np.ndarray:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{requirement}, as numbers, not {quote_all(values, 3)}.") from None


def _scale(values: np.ndarray) -> str:
    known = values[np.isfinite(values)]
    return "log" if len(known) and known.min() > 0 and known.max() > 30 * known.min() else "linear"


def _scale_parameter(axes: Any, values: np.ndarray) -> None:
    positive = values[values > 0]
    if _scale(positive) == "log" and len(positive) < len(values):
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive[0])), linscale=0.5)
        axes.set_xlim(left=values[0])
    else:
        axes.set_xscale(_scale(positive))
