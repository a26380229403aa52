"""A table whose target counts only by its order: a censored time, or a grade."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.errors import InputError, quote
from causalinv.core.ranks.base import RankModel
from causalinv.core.ranks.cox import Cox
from causalinv.core.ranks.ordinal import ProportionalOdds
from causalinv.core.rows import Rows
from causalinv.core.table import Table


def rank_family(table: Table) -> str | None:
    """The family "survival" if there are events, "ordinal" if the target's levels have an order, or None."""
    return "survival" if "event" in table.side else "ordinal" if table.target_order else None


def with_normal_scores(table: Table) -> Table:
    """The table with a stand-in for such a target, on which least squares makes sense. Any other is kept.

    Imagine a standard normal variable in the same order as the target. A row's *normal score* is its mean
    over the stretch of that order where the row may lie: that of its ties, or, if it was censored, all that
    comes later. The stretches are those of Kaplan and Meier (1958). The times or grades themselves move to
    the side column "rank", for `rank_model`.
    """
    if rank_family(table) is None:
        return table
    if "event" in table.side and (table.target_is_label or table.target_order):
        raise InputError(f"With events, the target must be a time, but {quote(table.target)} holds labels.")
    grades = _grades(table)
    ranks = table.sum_over_rows(lambda rows: [_ranks(grades, rows)])
    times, events = (np.concatenate(part) for part in zip(*ranks, strict=True))
    if not events.any():
        raise InputError(f"Every row is censored: {quote(table.side['event'])} marks no event.")
    distinct, places, counts = np.unique(times, return_inverse=True, return_counts=True)
    later = np.cumprod(1 - np.bincount(places, events) / np.cumsum(counts[::-1])[::-1])
    shares = np.append(1, later)
    heights = np.exp(-(ndtri(shares) ** 2) / 2) / np.sqrt(2 * np.pi)
    scores = np.array([heights[1:], -np.diff(heights)]) / np.maximum([later, -np.diff(shares)], 1e-300)
    side = {role: name for role, name in table.side.items() if role != "event"} | {"rank": table.target}
    convert = partial(_scored, grades, distinct, scores)
    scored = table.recoded(convert, table.encoding, table.moments.environments)
    return replace(scored, target_levels=None, target_is_label=False, target_order=None, side=side)


def rank_model(rows: Rows, strata: Ints, used: Bools | bool = True) -> RankModel:
    """The model for the `used` rows of `with_normal_scores`, with a baseline for each of the `strata`."""
    ranks, strata = rows.side["rank"], np.unique(strata, return_inverse=True)[1]
    weights = rows.side.get("weight", np.ones(len(ranks))) * used
    if "event" in rows.side:
        return Cox(ranks, rows.side["event"] > 0, strata, weights)
    return ProportionalOdds(ranks, strata, weights)


def _grades(table: Table) -> tuple[Floats, Floats] | None:
    """The values in an ordinal target's column, and each one's place in its order."""
    levels, order = table.target_levels, table.target_order
    if levels is None or order is None:
        return None
    values = range(len(levels)) if table.target_is_label else levels
    return np.array(values, dtype=float), np.array([order.index(level) for level in levels], dtype=float)


def _ranks(grades: tuple[Floats, Floats] | None, rows: Rows) -> tuple[Floats, Floats]:
    """Each row's time or grade, and whether that was seen and not censored."""
    target = rows.values[:, -1].copy()
    events = rows.side.get("event", np.ones(len(target)))
    return (target if grades is None else np.interp(target, *grades)), events


def _scored(grades: tuple[Floats, Floats] | None, distinct: Floats, scores: Floats, rows: Rows) -> Rows:
    ranks, events = _ranks(grades, rows)
    own = scores[events.astype(int), np.searchsorted(distinct, ranks)]
    return Rows(np.column_stack([rows.values[:, :-1], own]), rows.codes, {**rows.side, "rank": ranks})
