"""A landscape as four panels."""

import textwrap
from itertools import product
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator, SymmetricalLogLocator
from matplotlib.transforms import Bbox

from causalinv._support.arrays import Bools, Floats
from causalinv.output.plots import COLOURS, label, new_figure
from theory_checks.landscapes.slice import Mark, Slice

_POLE_COLOUR, _ACCEPTED_COLOUR = COLOURS[3], COLOURS[4]
_HOLLOW = {"linestyle": "", "markerfacecolor": "white", "markeredgecolor": "black", "zorder": 4}
_SOLUTION = _HOLLOW | {"marker": "o", "markersize": 7}
_REPRESENTATION = _HOLLOW | {"marker": "*", "markersize": 13}
_LANDMARK = {"linestyle": "", "marker": "o", "ms": 4.5, "mfc": "k", "mec": "white", "mew": 0.4, "zorder": 5}
_LABEL_BOX = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}


def draw_panels(view: Slice) -> Figure:
    """The two penalties of Φ above, and the penalty and the objective of IRMv1 below."""
    is_line = len(view.axes) == 1
    figure, grid = new_figure(2, 2, size=(9.6, 6.6 if is_line else 7.8), sharex=True, sharey=not is_line)
    ridge = f", ridge {view.ridge:g}" if view.ridge else ""
    titles = {"d_dist": r"$D_\mathrm{dist}$" + ridge} if "d_dist" in view.values else {"risk": "Risk"}
    titles |= {"d_lin": r"$D_\mathrm{lin}$", "irmv1": "IRMv1 penalty"}
    titles |= {"objective": f"Risk + {view.penalty_weight:g} × IRMv1 penalty"}
    marked, places = np.array([mark.point for mark in view.marks]).reshape(-1, len(view.axes)), []
    for axes, (name, title) in zip(grid.flat, titles.items(), strict=True):
        (_draw_line if is_line else _draw_plane)(axes, view, name)
        is_of_phi = name in ("d_dist", "d_lin")
        zeros = view.invariant_representations if is_of_phi else view.solutions
        style = _REPRESENTATION if is_of_phi else _SOLUTION
        # Many zeros trace a continuum, which large marks would hide.
        style = style | {"markersize": 3, "markeredgewidth": 0.3} if len(zeros) > 12 else style
        axes.plot(*_spots(axes, view, name, zeros).T, clip_on=False, in_layout=False, **style)
        places.append(_spots(axes, view, name, marked))
        axes.plot(*places[-1].T, clip_on=False, in_layout=False, **_LANDMARK)
        axes.set_title(title)
    for axes in grid[-1]:
        axes.set_xlabel(_wrapped(view.labels[0], 56))
    for axes in grid[:, 0][: 0 if is_line else 2]:
        axes.set_ylabel(_wrapped(view.labels[1], 34))
    figure.legend(handles=_legend(view), loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(_wrapped(view.title, 90))
    # Labels go where there is room, which is known once the panels are laid out.
    figure.draw_without_rendering()
    for axes, spots in zip(grid.flat, places, strict=True):
        _label_marks(axes, view.marks, spots)
    return figure


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(label(text), width, max_lines=3, placeholder=" …")


def _legend(view: Slice) -> list[Any]:
    zero = "accepted as a zero" if "pvalue" in view.values else "zero"
    handles: list[Any] = [
        Line2D([], [], label=rf"{zero} of $D_\mathrm{{lin}}$ (an invariant Φ)", **_REPRESENTATION),  # type: ignore[arg-type]
        Line2D([], [], label=f"{zero} of the IRMv1 penalty (Theorem 3.3)", **_SOLUTION),  # type: ignore[arg-type]
    ]
    if len(view.poles):
        handles.append(Line2D([], [], color=_POLE_COLOUR, linestyle=":", label=r"pole of $D_\mathrm{dist}$"))
    if "pvalue" in view.values:
        level = 100 * (1 - view.alpha)
        handles.append(Patch(color=_ACCEPTED_COLOUR, alpha=0.6, label=f"{level:g}% confidence region"))
    return handles


def _spots(axes: Any, view: Slice, name: str, points: Floats) -> Floats:
    """Where points go in a panel: on the curve of a line, but never above its top."""
    if len(view.axes) == 2 or not len(points):
        return points.reshape(-1, 2)

    def is_at(others: Floats) -> Bools:
        return np.abs(points - others.T).min(axis=1, initial=np.inf) < 1e-5 * np.ptp(view.axes[0])

    heights = view.at(points)[name]
    if name == "d_dist" and not view.ridge:
        # A zero's coordinate has round-off, which the pole beside it would magnify.
        heights = np.where(is_at(view.invariant_representations) & is_at(view.poles), 0, heights)
    return np.column_stack([points[:, 0], np.minimum(heights, axes.get_ylim()[1])])


def _draw_line(axes: Any, view: Slice, name: str) -> None:
    s, values = view.axes[0], view.values[name]
    poles = view.poles[:, 0] if name == "d_dist" else np.zeros(0)
    is_clear = np.abs(s[:, None] - poles).min(axis=1, initial=np.inf) > np.ptp(s) / 1000
    top = values[is_clear].max(initial=0) * (1 if len(poles) else 1.5) or 1
    # The curve is followed up each side of a pole until it leaves the panel, and is broken at the pole.
    steps = np.ptp(s) * np.geomspace(1e-7, 1e-2, 30)
    near = (poles[:, None] + np.append(-steps, steps)).ravel()
    x = np.concatenate([s[is_clear], near, poles])
    y = np.concatenate([values[is_clear], view.at(near[:, None])[name] if len(poles) else [], poles * np.nan])
    if name == "d_dist":
        y[y < 1e-12 * np.median(values)] = np.nan
    axes.plot(np.sort(x), y[np.argsort(x)], color=COLOURS[0])
    for pole in poles:
        axes.axvline(pole, color=_POLE_COLOUR, linestyle=":", linewidth=1.2)
    if name == "objective":
        axes.plot(s, view.values["risk"], "--", color=COLOURS[1], label="risk alone")
        axes.legend(frameon=False, loc="upper center")
    if name == "irmv1" and "pvalue" in view.values:
        is_accepted, whole = view.values["pvalue"] >= view.alpha, axes.get_xaxis_transform()
        axes.fill_between(s, 0, 1, where=is_accepted, transform=whole, color=_ACCEPTED_COLOUR, alpha=0.4)
    # Logarithmic but for the smallest values, so that a zero can be shown.
    width = 10 ** np.floor(np.log10(max(np.quantile(values, 0.1), 1e-9 * top)))
    axes.set_yscale("asinh", linear_width=width / 2)
    # A tick below `width` would be printed over the 0.
    ticks = SymmetricalLogLocator(linthresh=width, base=10).tick_values(0, top)
    axes.set_yticks([0, *(tick for tick in ticks if tick > width / 2)])
    axes.yaxis.set_minor_locator(NullLocator())
    axes.set(ylim=(0, top), xlim=(s[0], s[-1]))
    axes.locator_params(axis="x", nbins=5)


def _draw_plane(axes: Any, view: Slice, name: str) -> None:
    first, second = view.axes
    values = view.values[name]
    # A range for a logarithmic scale that neither a pole nor a zero can stretch.
    positive = values[values > 1e-14 * np.quantile(values, 0.9)]
    low, high = np.quantile(positive, [0.002, 0.995]) if len(positive) else (1e-3, 1)
    high = max(high, 2 * low)
    if name == "d_dist" and len(view.poles):
        # On a pole itself D_dist has an ordinary value, which would be drawn as a valley.
        table = np.pad(values.reshape(len(first), -1), 1, mode="reflect")
        across, along = (np.minimum(t[2:, 1:-1], t[:-2, 1:-1]) for t in (table, table.T))
        if (is_low := np.maximum(across, along.T).ravel() >= values).any():
            beside = view.coordinates[is_low] + 1e-7 * np.array([np.ptp(first), np.ptp(second) / 2.7])
            values = values.copy()
            values[is_low] = view.at(beside)[name]
        axes.plot(*view.poles.T, ".", color=_POLE_COLOUR, markersize=2.5)
    image = axes.imshow(
        np.clip(values, low, high).reshape(len(first), len(second)).T,
        extent=(*_edges(first), *_edges(second)),
        norm=LogNorm(low, high),
        cmap="viridis",
        origin="lower",
        aspect="auto",
        interpolation="bilinear",
        interpolation_stage="rgba",
    )
    if name == "irmv1" and (view.values.get("pvalue", np.zeros(1)) >= view.alpha).any():
        surprise = np.sqrt(-np.log(np.maximum(view.values["pvalue"], 1e-300))).reshape(len(first), -1).T
        levels = [-1, np.sqrt(-np.log(view.alpha))]
        axes.contourf(first, second, surprise, levels, colors=[_ACCEPTED_COLOUR], alpha=0.8)
    axes.set(xlim=_edges(first), ylim=_edges(second))
    axes.figure.colorbar(image, ax=axes, extend="both")


def _edges(axis: Floats) -> tuple[float, float]:
    half_step = (axis[1] - axis[0]) / 2
    return axis[0] - half_step, axis[-1] + half_step


def _label_marks(axes: Any, marks: list[Mark], spots: Floats) -> None:
    """Put each name at the nearest place that is inside the panel and clear of other marks and names."""
    frame, scale = axes.get_window_extent(), axes.figure.dpi / 72
    taken = [Bbox([pixel - 5 * scale, pixel + 5 * scale]) for pixel in axes.transData.transform(spots)]
    for (name, _), spot in zip(marks, spots, strict=True):
        text = axes.annotate(label(name), spot, (0, 0), textcoords="offset points", annotation_clip=False)
        text.set(ha="center", va="center", fontsize=9, bbox=_LABEL_BOX, zorder=6, in_layout=False)
        box = text.get_window_extent().padded(2 * scale)
        options = [
            np.array([x * (box.width / 2 + gap * scale), y * (box.height / 2 + gap * scale)])
            for gap in (5, 14, 26)
            for y, x in product((1, 0, -1), (1, -1, 0))
            if x or y
        ]

        def flaws(offset: Floats, box: Bbox = box) -> tuple[bool, int]:
            moved = box.translated(*offset)
            is_inside = all(frame.contains(*corner) for corner in moved.get_points())
            return not is_inside, moved.count_overlaps(taken)

        offset = min(options, key=flaws)
        text.set_position(offset / scale)
        taken.append(box.translated(*offset))
