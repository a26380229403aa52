"""Numbers or times as environments: ordered bins of nearly equal size."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote
from causalinv.data.columns.labels import Labels
from causalinv.data.limits import MAX_ENVIRONMENTS


@dataclass(frozen=True)
class Bins:
    """The smallest value of each bin, and labels that sort as the bins do."""

    starts: Any
    names: list[str]

    @classmethod
    def of(cls, values: Any, count: int) -> "Bins":
        """Cut an array of floats or times into `count` bins. Equal values always share a bin."""
        if not isinstance(count, Integral) or not 2 <= count <= MAX_ENVIRONMENTS:
            raise InputError(
                f"The number of bins must be from 2 to {MAX_ENVIRONMENTS:,}, not {quote(count)}."
            )
        distinct, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
        if len(distinct) < count:
            raise InputError(
                f"{len(distinct):,} different values cannot fill {count:,} bins. Use fewer bins."
            )
        before = np.cumsum(sizes) - sizes
        firsts = [0]
        for remaining in range(count, 1, -1):
            # Share out what is left, so that one very common value does not empty the bins after it.
            ideal = before[firsts[-1]] + (before[-1] + sizes[-1] - before[firsts[-1]]) / remaining
            after = min(int(np.searchsorted(before, ideal)), len(before) - 1)
            nearest = after - int(ideal - before[after - 1] < before[after] - ideal)
            firsts.append(min(max(nearest, firsts[-1] + 1), len(distinct) - remaining + 1))
        ends = [end for first, stop in pairwise([*firsts, len(distinct)]) for end in (first, stop - 1)]
        shown = _show(distinct[ends])
        names = [
            f"{number:0{len(str(count))}}: {low}" + ("" if low == high else f" to {high}")
            for number, (low, high) in enumerate(zip(shown[::2], shown[1::2], strict=True), start=1)
        ]
        return cls(distinct[firsts], names)

    def labels(self, values: Any) -> Labels:
        """Each value's bin."""
        codes = np.searchsorted(self.starts, values, side="right") - 1
        return Labels(np.where(np.isnan(values), -1, codes), self.names, is_declared=True)


def bin_number(label: object) -> str | None:
    """The number with which a bin's label starts, by which users may name it."""
    return found[1] if isinstance(label, str) and (found := re.match(r"0*(\d+): ", label)) else None


def _show(values: Any) -> Sequence[str]:
    """The shortest text that keeps different values apart."""
    if values.dtype.kind == "M":
        is_daily = (values == values.astype("datetime64[D]")).all()
        return [text.replace("T", " ") for text in np.datetime_as_string(values, "D" if is_daily else "s")]
    for digits in range(4, 18):
        shown = [f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.{digits}g}" for value in values]
        if len(set(shown)) == len(set(values)):
            break
    return shown
