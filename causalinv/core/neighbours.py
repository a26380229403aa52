"""Whether neighbouring rows are alike, as in a time series or in one subject's visits, and how far."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.errors import InputError, for_caller, option
from causalinv.core.least_squares import least_squares
from causalinv.core.rows import Rows
from causalinv.core.table import MAX_LOADED_CELLS, Table

# The first rows stand for all: so many, or fewer of a wide table.
_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 6000, 200_000, 30
# Each row is compared with the sum of so many before it. Weak dependence in long runs shows only in many.
_WINDOWS = (1, 4, 16)
# Independent rows pass this many standard errors in well under 1% of tables.
_EVIDENCE = 3.1
# Dependence that adds less than this share to a mean's variance is harmless.
_HARMLESS = 0.2
_MOST_REACH = 400
# How often unrelated environments are taken to share their shocks.
_SHARING_LEVEL = 0.02


def with_neighbours(table: Table) -> Table:
    """The table with its `reach` settled, and with a note if rows turn out to depend on their neighbours."""
    if table.reach is not None or not table.has_rows or table.side.keys() & {"cluster", "time"}:
        return table
    reach = table.over_first_rows(partial(_reach_in_file, has_target=table.has_target))
    if not reach:
        return replace(table, reach=0)
    if table.moments.counts.sum() * len(table.moments.columns) > MAX_LOADED_CELLS:
        raise InputError(
            "Neighbouring rows are alike, as in a time series, and to allow for that the rows must fit in "
            f"memory: {MAX_LOADED_CELLS:,} cells at most. Average runs of rows, or to take them as "
            f"independent, read them with {option('independent', True)}."
        )
    advice = for_caller(
        python="Name the subjects with clusters, the order with time, or use read_table(independent=True).",
        command="Name the subjects with --cluster, the order with --time, or use --independent.",
    )
    note = (
        f"Rows up to about {reach:,} apart are alike, as in a time series or repeated measures. Tests and "
        f"intervals allow for that. {advice}"
    )
    return replace(table, reach=reach, notes=(*table.notes, note))


def reach_in_time(rows: Rows) -> int:
    """How many rows apart, in the order of their times, dependence is still seen."""
    rows = rows.take(np.lexsort([rows.side["time"], rows.codes])[: 10 * _MOST_ROWS])
    centred, _ = _centred(rows.values[:, -(_MOST_CELLS // _MOST_ROWS) :], rows.codes)
    return _reach(_noises(centred, np.zeros(centred.shape[1], dtype=bool), [-1]))


def share_shocks(rows: Rows, has_target: bool) -> bool:
    """Whether the noise of different environments moves together from one time to the next.

    If they are seldom observed at the same times, that cannot be seen, and is assumed where they overlap.
    """
    rows = rows.take(np.lexsort([rows.side["time"], rows.codes]))
    times, is_last = rows.side["time"], np.diff(rows.codes, append=-1) != 0
    is_step = ~is_last[:-1] & (np.diff(times) > 0)
    _, places, counts = np.unique(times[1:][is_step], return_inverse=True, return_counts=True)
    if counts[counts > 1].sum() <= len(places) / 2:
        return bool((np.sort(times[np.roll(is_last, 1)])[1:] < np.sort(times[is_last])[:-1]).any())
    centred, _ = _centred(rows.values[:, -(_MOST_CELLS // _MOST_ROWS) :], rows.codes)
    watched = [-1] if has_target else list(range(centred.shape[1]))
    noises = _noises(centred, np.zeros(centred.shape[1], dtype=bool), watched)[:, len(watched) :]
    steps = np.diff(noises, axis=0)[is_step] * (counts > 1)[places, None]
    together = [np.square(np.bincount(places, own)).sum() for own in steps.T]
    # Successive steps overlap, so three are worth two.
    freedom = np.count_nonzero(counts > 1) * 2 / 3
    bar = scipy.special.chdtri(freedom, _SHARING_LEVEL / len(watched)) / freedom
    return bool(np.any(together > bar * np.square(steps).sum(axis=0)))


def _reach_in_file(rows: Rows, has_target: bool) -> int:
    rows = rows.take(slice(min(_MOST_ROWS, max(_MOST_CELLS // rows.values.shape[1], 500))))
    width = rows.values.shape[1]
    if len(rows.codes) < _FEWEST_ROWS:
        return 0
    is_mixed = np.count_nonzero(np.diff(rows.codes)) > len(rows.codes) / 4
    rows = rows.take(order := np.argsort(rows.codes, kind="stable"))
    if has_target and "event" in rows.side:
        times, events = rows.values[:, -1], rows.side["event"]
        if _sort_keys(rows.with_values(np.column_stack([times, events]))).any():
            return 0
        # Those who join a study late are all censored early, which makes their times alike and nothing else.
        rows = rows.with_values(np.column_stack([rows.values[:, :-1], _excess_events(times, events)]))
    centred, sizes = _centred(rows.values, rows.codes)
    is_key = _sort_keys(rows)
    watched = [j for j in ([width - 1] if has_target else range(width)) if not is_key[j]]
    if not watched:
        return 0
    series = _noises(centred, is_key, watched)
    bar, is_sorted = np.sqrt(_EVIDENCE**2 + 2 * np.log(len(watched) * (1 + is_mixed))), is_key.any()
    reach = _seen(series, np.searchsorted(rows.codes, rows.codes), sizes, bar, is_sorted)
    if not reach and is_mixed:
        # In a panel by year, a person's rows are neighbours in the file and in no environment.
        reach = _seen(series[np.argsort(order)], 0, len(series), bar, is_sorted)
    return reach


def _excess_events(times: Floats, events: Floats) -> Floats:
    """Each row's events, less those expected in its time at risk (by Nelson and Aalen's estimate)."""
    _, places, counts = np.unique(times, return_inverse=True, return_counts=True)
    return events - np.cumsum(np.bincount(places, events) / np.cumsum(counts[::-1])[::-1])[places]


def _seen(series: Floats, firsts: Ints | int, sizes: Ints | int, bar: float, is_sorted: Any) -> int:
    """The reach, or 0 if there is no sure sign of dependence. Each row's run begins at its `firsts`."""
    sums, places = np.zeros((len(series) + 1, series.shape[1])), np.arange(len(series))
    np.cumsum(series, axis=0, out=sums[1:])
    is_dependent = np.zeros(series.shape[1], dtype=bool)
    for window in _WINDOWS:
        starts = np.maximum(places - window, firsts)
        near = sums[:-1] - sums[starts]
        if is_sorted:
            # Sorting leaves a smooth trend, in which rows a little further back are just as alike.
            far = sums[starts] - sums[np.maximum(places - 2 * window, firsts)]
            products = series * (near - far) * (places - 2 * window >= firsts)[:, None]
        else:
            # Centring makes independent rows slightly unlike.
            products = series * (near + series * ((places - starts) / np.maximum(sizes - 1, 1))[:, None])
        total = products.sum(axis=0)
        is_sure = total > bar * np.sqrt(np.square(products).sum(axis=0))
        is_dependent |= is_sure & (2 * total > _HARMLESS * len(series))
    return _reach(series[:, is_dependent]) if is_dependent.any() else 0


def _centred(values: Floats, codes: Ints) -> tuple[Floats, Ints]:
    """Standardised columns less their environments' means, and each row's environment's size."""
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    sizes = np.diff(starts, append=len(codes))
    values = values - values[0]
    centred = values - np.repeat(np.add.reduceat(values, starts) / sizes[:, None], sizes, axis=0)
    return _standardised(centred, 1e-9 * np.abs(values).max(axis=0)), np.repeat(sizes, sizes)


def _standardised(centred: Floats, round_off: Floats | float) -> Floats:
    sds = np.sqrt(np.square(centred).mean(axis=0))
    return centred / np.where(sds > round_off, sds, np.inf)


def _sort_keys(rows: Rows) -> Bools:
    """The columns that the rows are sorted by, first or within another: they seldom step the other way."""
    steps = np.diff(rows.values, axis=0)[np.diff(rows.codes) == 0]
    ups, downs = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    environments = len(rows.codes) - len(steps)
    is_one_way = np.minimum(ups, downs) <= (ups + downs) / 8
    # A category's column steps both ways, but only a few times, unless it is rare.
    is_in_runs = ups + downs <= np.minimum(6 * environments, len(steps) / 20)
    return np.asarray(is_one_way | is_in_runs)


def _noises(centred: Floats, is_key: Bools, watched: list[int]) -> Floats:
    """What is left of each watched column beside the sort keys, and beside all other columns."""
    gram = centred.T @ centred / len(centred)
    alone = np.eye(len(gram))[:, watched]
    given_all = np.linalg.solve(gram + 1e-9 * np.eye(len(gram)), alone)
    given_all /= np.sum(given_all * alone, axis=0)
    if is_key.any():
        alone[is_key] -= least_squares(gram[np.ix_(is_key, is_key)], gram[watched][:, is_key]).T
    series = _standardised(centred @ np.hstack([alone, given_all]), 1e-6)
    # One outlier must not hide the rest.
    return np.clip(series, -4, 4)


def _reach(series: Floats) -> int:
    """The first lag from which the most persistent series' autocorrelation is lost in chance.

    That is averaged up to twice the lag, since a weak one that reaches far dips to 0 by chance long before.
    """
    rows = len(series)
    spectrum = np.abs(np.fft.rfft(series, 2 * rows, axis=0)) ** 2
    sums = np.fft.irfft(spectrum, axis=0)[:rows].cumsum(axis=0)
    lags = np.arange(1, min(rows // 4, _MOST_REACH) + 2)
    means = (sums[np.minimum(2 * lags, rows) - 1] - sums[lags - 1]) / lags[:, None]
    is_lost = means <= sums[0] * np.maximum(1 / np.sqrt(rows * lags), 0.02)[:, None]
    is_lost[-1] = True
    return int(lags[is_lost.argmax(axis=0).max()])
