"""A landscape as four panels."""

from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, SymmetricalLogLocator

from causalinv._support.arrays import Floats
from causalinv.output.plots import COLOURS, label, new_figure
from theory_checks.landscapes.landscape import Landscape

_SOLUTION = {"marker": "o", "label": "zero of the IRMv1 penalty (Theorem 3.3)", "s": 45}
_REPRESENTATION = {"marker": "*", "label": r"zero of $D_\mathrm{lin}$ (an invariant Φ)", "s": 150}


def draw_panels(landscape: Landscape) -> Figure:
    """The two penalties of Φ above, and the penalty and the objective of IRMv1 below."""
    is_line = len(landscape.axes) == 1
    figure, grid = new_figure(2, 2, size=(9.6, 6.2 if is_line else 7.6), sharex=True, sharey=not is_line)
    ridge = f", ridge {landscape.ridge:g}" if landscape.ridge else ""
    panels = [
        ("d_dist", r"$D_\mathrm{dist}$" + ridge, landscape.invariant_representations, _REPRESENTATION),
        ("d_lin", r"$D_\mathrm{lin}$", landscape.invariant_representations, _REPRESENTATION),
        ("irmv1", "IRMv1 penalty", landscape.solutions, _SOLUTION),
        ("objective", f"Risk + {landscape.penalty_weight:g} × IRMv1 penalty", landscape.solutions, _SOLUTION),
    ]
    handles = []
    for axes, (name, title, marks, style) in zip(grid.flat, panels, strict=True):
        spots = (_draw_line if is_line else _draw_plane)(axes, landscape, name, marks)
        handles.append(
            axes.scatter(*spots, color="white", edgecolors="black", zorder=3, clip_on=False, **style)
        )
        if is_line:
            axes.set_ylabel(title)
        else:
            axes.set_title(title)
    for axes in grid[-1]:
        axes.set_xlabel(label(landscape.labels[0]))
    for axes in grid[:, 0][: 0 if is_line else 2]:
        axes.set_ylabel(label(landscape.labels[1]))
    figure.legend(handles=handles[1:3], loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(label(landscape.title))
    return figure


def _limits(values: Floats) -> tuple[float, float]:
    """A range for a logarithmic scale that neither a pole nor a zero can stretch."""
    positive = values[values > 1e-14 * np.quantile(values, 0.9)]
    low, high = np.quantile(positive, [0.002, 0.995]) if len(positive) else (1e-3, 1)
    return low, max(high, 2 * low)


def _draw_line(axes: Any, landscape: Landscape, name: str, marks: Floats) -> tuple[Floats, Floats]:
    values = landscape.values[name]
    is_jump = (values < 1e-12 * np.median(values)) & (name == "d_dist")
    axes.plot(landscape.axes[0], np.where(is_jump, np.nan, values), color=COLOURS[0])
    if name == "objective":
        axes.plot(landscape.axes[0], landscape.values["risk"], "--", color=COLOURS[1], label="risk alone")
        axes.legend(frameon=False)
    # Logarithmic but for the smallest values, so that a zero can be shown.
    width = 10 ** np.floor(np.log10(np.quantile(values, 0.1) or 1))
    axes.set_yscale("asinh", linear_width=width / 2)
    axes.yaxis.set_major_locator(SymmetricalLogLocator(linthresh=width, base=10))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.set_ylim(bottom=0)
    axes.locator_params(axis="x", nbins=5)
    # A mark's coordinate has round-off, which D_dist's pole would magnify.
    is_zero = name != "objective" and not (name == "d_dist" and landscape.ridge)
    return marks[:, 0], np.zeros(len(marks)) if is_zero else landscape.at(marks)[name]


def _draw_plane(axes: Any, landscape: Landscape, name: str, marks: Floats) -> tuple[Floats, Floats]:
    first, second = landscape.axes
    low, high = _limits(landscape.values[name])
    image = axes.imshow(
        np.clip(landscape.values[name], low, high).reshape(len(first), len(second)).T,
        extent=(*_edges(first), *_edges(second)),
        norm=LogNorm(low, high),
        cmap="viridis",
        origin="lower",
        aspect="auto",
        interpolation="bilinear",
        interpolation_stage="rgba",
    )
    axes.figure.colorbar(image, ax=axes, extend="both")
    return marks[:, 0], marks[:, 1]


def _edges(axis: Floats) -> tuple[float, float]:
    half_step = (axis[1] - axis[0]) / 2
    return axis[0] - half_step, axis[-1] + half_step
