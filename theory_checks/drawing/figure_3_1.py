"""The penalties D_dist and D_lin at Φ = diag(1, c), as the authors drew them and as their caption says."""

from typing import Any

import numpy as np
import pandas as pd

from causalinv._support.arrays import Floats
from causalinv.learners.penalties import QuadraticRisks, d_dist, d_lin
from causalinv.output.plots import COLOURS, new_figure
from causalinv.sem import example
from theory_checks.drawing import Drawing

_W = (1.0, 0.0)
_HEAVY_RIDGE = 1e-2
_AUTHORS_LIGHT_RIDGE = 1e-6


def as_drawn() -> pd.DataFrame:
    """What the authors' script plots: the chain of section 3.5.1, and D_dist as a mean of unsquared norms."""
    c, phi, risks = _setting("chain", reach=1)
    light, heavy = (d_dist(risks, phi, _W, ridge=ridge) for ridge in (_AUTHORS_LIGHT_RIDGE, _HEAVY_RIDGE))
    distances = {"d_dist": np.sqrt(light).mean(axis=1), "d_dist_ridge": np.sqrt(heavy).mean(axis=1)}
    return pd.DataFrame({"version": "drawn", "c": c, **distances, "d_lin": d_lin(risks, phi, _W).sum(axis=1)})


def as_captioned() -> pd.DataFrame:
    """What the caption describes: Example 2.1, and equations (3.3) and (3.4) summed over environments."""
    c, phi, risks = _setting("example-2.1", reach=0.25)
    plain, heavy = (d_dist(risks, phi, _W, ridge=ridge).sum(axis=1) for ridge in (0, _HEAVY_RIDGE))
    curves = {"d_dist": plain, "d_dist_ridge": heavy, "d_lin": d_lin(risks, phi, _W).sum(axis=1)}
    return pd.DataFrame({"version": "caption", "c": c, **curves})


def draw() -> Drawing:
    """Both versions, side by side."""
    figure, (left, right) = new_figure(1, 2, size=(10, 4.4))
    drawn, captioned = as_drawn(), as_captioned()
    _panel(left, drawn, "As the authors drew it\nchain with σ = 1 and 2; unsquared mean distance", top=12)
    _panel(right, captioned, "As the caption describes it\nExample 2.1 with β = 10 and 20", top=60)
    figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return Drawing(figure, pd.concat([drawn, captioned], ignore_index=True))


def _setting(name: str, reach: float) -> tuple[Floats, Floats, QuadraticRisks]:
    c = reach * np.arange(-500, 501) / 500
    phi = np.eye(2) * np.column_stack([np.ones_like(c), c])[:, None]
    return c, phi, QuadraticRisks.from_moments(example(name).population(), "Y")


def _panel(axes: Any, curves: pd.DataFrame, title: str, top: float) -> None:
    c, distance = curves["c"], r"$D_\mathrm{dist}$"
    axes.plot(c, curves["d_dist"].where(c != 0), color=COLOURS[0], lw=2, label=distance)
    axes.plot(c, curves["d_dist_ridge"], "--", color=COLOURS[1], lw=2, label=f"{distance}, ridge 0.01")
    axes.plot(c, curves["d_lin"], "-.", color=COLOURS[2], lw=2, label=r"$D_\mathrm{lin}$")
    at_zero = curves.loc[c == 0, "d_dist"]
    axes.plot(0, at_zero, "o", color=COLOURS[0], clip_on=False, zorder=3, label=f"{distance} at c = 0")
    axes.set(xlabel="c, the weight that Φ = diag(1, c) gives to X₂", ylabel="penalty at w = (1, 0)")
    axes.set(ylim=(0, top), xlim=(c.min(), c.max()))
    axes.set_title(title, fontsize=11)
