"""Categories that were saved as 1, 2, 3. A line through such codes can make an effect look like a cause."""

from dataclasses import replace

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import option, quote
from causalinv.core.encoding import Encoding
from causalinv.core.ranks.target import rank_family, with_normal_scores
from causalinv.core.table import Rows, Table

# Codes are whole numbers from 0 to this.
_LARGEST_CODE = 12
_MOST_TARGET_CODES = 5
_LEVEL = 1e-4
# Of the differences between the codes' mean targets, the share that a line must miss to matter.
_MISSED_SHARE = 0.1


def with_codes_as_categories(table: Table, *, target_too: bool) -> Table:
    """Make categories of the predictors with a few whole values in which the target is clearly not linear.

    Nothing is lost if they were measurements, since a category's effects can lie on a line. If `target_too`,
    a target of 1, 2, …, or of 0, 1, 2, becomes classes.
    """
    if not table.has_rows:
        return table
    codes, target_too = _nonlinear_codes(with_normal_scores(table)), target_too and not rank_family(table)
    levels = {name: own for name, own in codes.items() if name not in table.vouched}
    notes = [
        f"Column {quote(name)} has only the values {', '.join(map(str, own))}, and the target is not "
        "linear in them, so it is taken as a category."
        for name, own in levels.items()
    ]
    classes = () if table.target_is_label or not target_too else table.target_levels or ()
    is_coded = classes == (0, 1, 2) or (
        2 < len(classes) <= _MOST_TARGET_CODES and classes == tuple(range(1, len(classes) + 1))
    )
    if is_coded:
        notes.append(
            f"The target has only the values {', '.join(map(str, classes))}, and these are taken as classes. "
            f"If they are grades, use {option('family', 'ordinal')}, and for a line through them "
            f"{option('family', 'continuous')}."
        )
    if not notes:
        return table
    old, names = table.encoding, list(table.variables)
    new = Encoding(old.names, {**old.levels, **levels})

    def convert(rows: Rows) -> Rows:
        values = old.contract(rows.values).copy()
        for name, own in levels.items():
            values[:, names.index(name)] = np.searchsorted(own, values[:, names.index(name)])
        target = rows.values[:, -1] - (classes[0] if is_coded else 0)  # type: ignore[operator]
        return rows.with_values(np.column_stack([new.expand(values), target]))

    is_label = table.target_is_label or is_coded
    table = table.recoded(convert, new, table.moments.environments)
    return replace(table, target_is_label=is_label, notes=(*table.notes, *notes))


def _nonlinear_codes(table: Table) -> dict[str, tuple[int, ...]]:
    moments = table.moments
    sums = moments.means * moments.counts[:, None]
    misfits = ((np.abs(sums - np.rint(sums)) > 1e-4) | (np.abs(moments.means) > _LARGEST_CODE)).sum(axis=0)
    numeric = {name: own[0] for name, own in table.variables.items() if name not in table.levels}
    columns = {name: column for name, column in numeric.items() if not misfits[column]}
    if not columns or (table.target_is_label and len(table.target_levels or ()) > 2):
        return {}
    centre, pooled = moments.pooled.means[0, -1], moments.pooled.scatters[0]

    def by_code(rows: Rows) -> Floats:
        """Rows, and sums of the target, by code. The last slot is for every other value."""
        found, target = [], rows.values[:, -1] - centre
        for column in rows.values.T[list(columns.values())]:
            is_code = (column >= 0) & (column <= _LARGEST_CODE) & (column == np.rint(column))
            slots = np.where(is_code, column, _LARGEST_CODE + 1).astype(int)
            found.append([np.bincount(slots, weights, _LARGEST_CODE + 2) for weights in (None, target)])
        return np.array(found)

    levels = {}
    for (name, column), (counts, totals) in zip(columns.items(), table.sum_over_rows(by_code), strict=True):
        codes = np.flatnonzero(counts)
        if len(codes) < 3 or counts[-1] or counts[codes].min() < 5:
            continue
        between = (totals[codes] ** 2 / counts[codes]).sum()
        missed, within = between - pooled[column, -1] ** 2 / pooled[column, column], pooled[-1, -1] - between
        is_bent = missed > _MISSED_SHARE * between and _lacks_fit(missed, within, len(codes), counts.sum())
        means = centre + totals[codes] / counts[codes]
        if is_bent and not _is_linear_by_link(table, codes, means, counts[codes]):
            levels[name] = tuple(codes.tolist())
    return levels


def _is_linear_by_link(table: Table, codes: Ints, means: Floats, counts: Floats) -> bool:
    """Whether the log odds of a binary target, or the log of a count's mean, lie near a line."""
    values = range(2) if table.target_is_label else np.array(table.target_levels or (), dtype=float)
    if len(values) == 2:
        shares = ((means - values[0]) / (values[1] - values[0]) * counts + 0.5) / (counts + 1)
        linked, weights = np.log(shares / (1 - shares)), counts * shares * (1 - shares)
    elif len(values) and values[0] == 0:
        linked, weights = np.log(means + 0.5 / counts), counts * means + 0.5
    else:
        return False
    covariance = np.cov(codes, linked, aweights=weights)
    return bool(covariance[0, 1] ** 2 > (1 - _MISSED_SHARE) * covariance[0, 0] * covariance[1, 1])


def _lacks_fit(missed: float, within: float, codes: int, rows: float) -> bool:
    """Fisher's F test of a line against a mean for each code."""
    from scipy.special import fdtri

    return bool(missed / (codes - 2) > fdtri(codes - 2, rows - codes, 1 - _LEVEL) * within / (rows - codes))
