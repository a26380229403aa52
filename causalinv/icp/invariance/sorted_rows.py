"""Rows laid out for the tests that visit them once for every set."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv.core.moments import Moments
from causalinv.core.precision import pooled_scales
from causalinv.core.table import Rows


class SortedRows(NamedTuple):
    """Rows grouped by environment, and stored a column at a time.

    Attributes
    ----------
    design
        Shape (1 + predictors' columns, rows): ones, then each column in pooled standard deviations from
        its pooled mean.
    target
        In its own units.
    bounds
        Environment e holds the rows from ``bounds[e]`` up to ``bounds[e + 1]``.
    order
        Where each row came from.
    """

    design: Floats
    target: Floats
    bounds: Ints
    order: Ints

    def unsort(self, values: Floats) -> Floats:
        """Put `values`, whose last axis runs over these rows, back in the order that the rows came in."""
        restored = np.empty_like(values)
        restored[..., self.order] = values
        return restored


def sort_rows(rows: Rows, moments: Moments) -> SortedRows:
    """Lay out some or all of the rows behind `moments`."""
    order = np.argsort(rows.codes, kind="stable")
    design = np.ones((len(moments.columns), len(order)))
    design[1:] = rows.values[order, :-1].T
    design[1:] -= moments.pooled.means[0, :-1, None]
    design[1:] /= pooled_scales(moments)[:-1, None]
    bounds = np.searchsorted(rows.codes[order], np.arange(len(moments.environments) + 1))
    return SortedRows(design, rows.values[order, -1], bounds, order)


def with_intercept(columns: Sequence[int]) -> Ints:
    """Where the intercept and a table's `columns` lie in a design."""
    return np.array([0, *(column + 1 for column in columns)], dtype=np.int64)
