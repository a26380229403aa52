"""The look that all figures share. Nothing here touches pyplot or matplotlib's global settings."""

import os
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from causalinv.output.files import replacing
from causalinv.output.summary import printable

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999999")

# Without these, a file would record when it was made and differ on every run.
_UNDATED: dict[str, dict[str, Any]] = {
    ".png": {"Software": None},
    ".pdf": {"CreationDate": None},
    ".svg": {"Date": None},
}


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (6.4, 4.2), **grid: Any
) -> Any:
    """Return a figure of `size` inches and its axes, as ``Figure.subplots`` shapes them."""
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(rows, columns, **grid)
    for panel in figure.axes:
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def label(text: object) -> str:
    """A user's name as a plot label: never read as mathematics, and never hidden from a legend."""
    shown = printable(text).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


def short_label(text: object, limit: int = 24) -> str:
    """A `label` of at most so many characters."""
    shown = str(text)
    return label(shown if len(shown) <= limit else shown[: limit - 1] + "…")


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a PNG, PDF or SVG file, with the same bytes on every run."""
    from matplotlib import rc_context

    with replacing(path) as scratch, rc_context({"svg.hashsalt": "causalinv"}):
        figure.savefig(scratch, dpi=150, metadata=_UNDATED.get(Path(path).suffix))
