"""Errors in the causal and non-causal weights of ERM, ICP, IRMv1 and IRM, in eight setups of two models."""

from typing import Any

import numpy as np
import pandas as pd

from causalinv.output.plots import new_figure
from theory_checks.drawing import Drawing
from theory_checks.drawing._curves import METHOD_COLOURS, legend_below, summarise
from theory_checks.experiments.synthetic import METHODS, MODELS, PUBLISHED, SETUPS, weight_errors

_TITLES = {"authors": "The model that the authors ran", "text": "The model in the text"}
_ERRORS = {"causal": "causal weights", "non_causal": "non-causal weights"}
_CAPTION = (
    "F, P: fully or partly observed; in P a hidden confounder reaches Y.   U, S: the predictors unscrambled, "
    "or scrambled by a rotation.\n"
    "O, E: in the authors' script, Y's noise is the same in every environment (O) or varies (E). "
    "Their text swaps the two.\n"
    "The published IRMv1 stopped at a representation of high rank. Ours descends to a minimum, of rank one.\n"
)
_BAR = 0.2
_FLOOR = 2e-5


def draw(runs: int = 20) -> Drawing:
    """A row of panels for each model, and a column for each kind of weight."""
    means = summarise(weight_errors(models=MODELS, runs=runs), ["model", "setup", "method"], list(_ERRORS))
    figure, panels = new_figure(2, 2, size=(11, 7.4), sharey=True)
    for model, row in zip(MODELS, panels, strict=True):
        for error, axes in zip(_ERRORS, row, strict=True):
            _bars(axes, means[means["model"] == model], error)
            axes.set_title(f"{_TITLES[model]}: {_ERRORS[error]}", fontsize=11)
            if model == "authors":
                _mark_published(axes, error)
        row[0].set_ylabel("mean squared error")
    legend_below(figure, runs, _CAPTION)
    return Drawing(figure, means)


def _positions(method: str) -> np.ndarray:
    return np.arange(len(SETUPS)) + _BAR * (METHODS.index(method) - 1.5)


def _bars(axes: Any, means: pd.DataFrame, error: str) -> None:
    for method, bars in means.groupby("method", sort=False):
        style = {"color": METHOD_COLOURS[method], "error_kw": {"linewidth": 0.7, "ecolor": "0.3"}}
        axes.bar(_positions(method), bars[error], _BAR, yerr=bars[f"{error}_se"], label=method, **style)
        for position in _positions(method)[bars[error] == 0]:
            axes.text(position, 1.1 * _FLOOR, "0", ha="center", color=METHOD_COLOURS[method], size=8)
    axes.set(yscale="log", ylim=(_FLOOR, 3), xticks=range(len(SETUPS)), xticklabels=SETUPS)


def _mark_published(axes: Any, error: str) -> None:
    for method, marks in PUBLISHED.replace("IRM", "IRMv1").groupby("method"):
        axes.plot(_positions(method), marks[error], "k_", ms=9, mew=2, label="published ERM and IRMv1")
