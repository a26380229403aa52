"""Each effect in each environment."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from causalinv.icp.diagnosis.explanation import FittedICP, as_discovery
from causalinv.icp.result import Discovery
from causalinv.icp.wording import by_interest, effect_scale
from causalinv.output.plots import COLOURS, new_figure, short_label
from causalinv.output.summary import pvalue_text

_MOST_PANELS, _ACROSS, _MOST_NAMED = 6, 3, 24


def forest_figure(result: Discovery | FittedICP) -> Figure | None:
    """Draw each plausible cause's effect by environment, with the p-value of its being the same in all.

    The band is the interval of the effect in the summary. There is no figure if no effect was estimated.

    Parameters
    ----------
    result
        A fitted `ICP`, or its ``discovery_``.
    """
    found = as_discovery(result)
    probable, by_column = found.probable, dict(list(found.probable.by_environment.groupby("column")))
    effects = {
        column: numbers
        for name in by_interest(found)
        for column, numbers in probable.effects.get(name, {}).items()
        if np.isfinite(probable.heterogeneity.get(column, np.nan))
    }
    if not (shown := list(effects)[:_MOST_PANELS]):
        return None
    across = 2 if len(shown) == 4 else min(len(shown), _ACROSS)
    count = len(probable.table.moments.environments)
    down = -(-len(shown) // across)
    size = 2 + 2.8 * across, 0.5 + down * (1.2 + 0.2 * min(count + 1, _MOST_NAMED))
    figure, axes = new_figure(down, across, size=size, sharey=True, squeeze=False)
    for panel, column in zip(axes.flat, shown, strict=False):
        _draw(panel, by_column[column], effects[column])
        pvalue = pvalue_text(probable.heterogeneity[column])
        panel.set_title(f"{short_label(column, 30)}\nthe same in all: {pvalue}", fontsize="medium")
    for panel in axes.flat[len(shown) :]:
        panel.remove()
    omitted = f" (the first {len(shown)} of {len(effects):,})" * (len(effects) > len(shown))
    title = short_label(f"what one unit adds to {effect_scale(found)}{omitted}", 90)
    figure.supxlabel(title, fontsize="medium")
    return figure


def _draw(panel: Any, own: pd.DataFrame, common: tuple[float, float, float]) -> None:
    count, is_crowded = len(own), len(own) > _MOST_NAMED
    own = own.sort_values("effect") if is_crowded else own
    places, last = np.arange(count), count + (count / 20 if is_crowded else 0)
    panel.axvline(0, color="black", linewidth=0.6)
    panel.axvspan(*common[1:], color=COLOURS[1], alpha=0.2, linewidth=0)
    panel.hlines(places, own["low"], own["high"], color=COLOURS[0], linewidth=0.4 if is_crowded else 1.2)
    # As is usual, a square's area shows how precise the estimate is.
    precisions = (own["high"] - own["low"]) ** -2.0
    areas = (3 if is_crowded else 10) * (1 + 4 * precisions / precisions.max())
    panel.scatter(own["effect"], places, s=areas, marker="s", color=COLOURS[0], zorder=3)
    panel.errorbar(common[0], last, xerr=common[2] - common[0], fmt="D", color=COLOURS[3])
    if is_crowded:
        panel.set_yticks([count / 2, last], [f"{count:,}, in order\nof effect", "all"])
    else:
        panel.set_yticks([*places, last], [*map(short_label, own["environment"]), "all"])
        for place in places[own["effect"].isna()]:
            style = {"color": "0.45", "fontsize": "small", "ha": "center", "va": "center"}
            panel.text(0.5, place, "no estimate", transform=panel.get_yaxis_transform(), **style)
    # One vague environment would squeeze all the others.
    reach = 3 * (own["high"] - own["low"]).median()
    widest = min(own["effect"].min(), 0) - reach, max(own["effect"].max(), 0) + reach
    panel.set_xlim(*np.clip(panel.get_xlim(), *widest))
    panel.locator_params(axis="x", nbins=5)
    panel.set_ylim(last + 0.7 + is_crowded * count / 30, -0.7)
