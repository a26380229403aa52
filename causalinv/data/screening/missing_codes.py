"""Numbers such as 999 and −99 that stand for a missing value, told by their distance from the rest."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.moments import Moments
from causalinv.core.table import add
from causalinv.core.target import FewValues
from causalinv.data.block import Block
from causalinv.data.columns.cells import as_text
from causalinv.data.columns.faults import Fault, Remedy, as_real

_DIGITS = [float("9" * nines + last) for nines in range(9) for last in "789"]
_DIGITS += [float(digit * times) for digit in "78" for times in range(2, 7)]
_DIGITS += [99.9, 99.99, 999.9, 999.99, 9999.9]
_CODES = frozenset([-1.0, *_DIGITS, *(-code for code in _DIGITS)])
# A value this often at the very edge is no chance outlier.
_REPEATED = 3
_FEWEST_ROWS = 20
_FEWEST_HELD = 5
# A target follows an intervention if it moves by so many standard deviations.
_FOLLOWING = 3
_CACHED_CELLS = 1 << 16


@dataclass(frozen=True)
class Extremes:
    """By column, the possible `codes` at either end and the range of what lies between. They add up.

    In a column with a code, `codes` counts rows by code and environment, and `between` has the other values,
    if they are few.
    """

    lows: Floats | float = np.inf
    highs: Floats | float = -np.inf
    codes: dict[int, Counter[tuple[float, Hashable]]] = field(default_factory=dict)
    between: dict[int, FewValues] = field(default_factory=dict)

    @classmethod
    def of(cls, block: Block) -> "Extremes":
        """Those of complete rows."""
        lows, highs = _ranges(block.values)
        codes: dict[int, Counter[tuple[float, Hashable]]] = {}
        between = {}
        for position, ends in enumerate(zip(lows.tolist(), highs.tolist(), strict=True)):
            if not _CODES.isdisjoint(ends) and block.names[position] not in block.labels:
                column, sites = block.values[:, position], block.environments
                while found := _CODES.intersection(ends):
                    is_code = block.values[:, position] == (code := min(found))
                    for label, rows in sites._replace(codes=sites.codes[is_code]).counts().items():
                        codes.setdefault(position, Counter())[code, label] = rows
                    column = column[column != code]
                    ends = column.min(initial=np.inf), column.max(initial=-np.inf)
                (lows[position], highs[position]), between[position] = ends, FewValues.of(column)
        return cls(lows, highs, codes, between)

    def __add__(self, other: "Extremes") -> "Extremes":
        ranges = np.minimum(self.lows, other.lows), np.maximum(self.highs, other.highs)
        between = {p: add(self.between.get(p), other.between.get(p)) for p in self.between | other.between}
        codes = {p: add(self.codes.get(p), other.codes.get(p)) for p in between}
        return Extremes(*ranges, codes, between)

    def judge(
        self, names: list[str], sizes: Mapping[Hashable, int]
    ) -> Iterator[tuple[str, Fault, list[Hashable]]]:
        """Each column with codes that lie far from its other values, in environments of these `sizes`.

        Last come the environments with such a code, if it fills them all, as an intervention's value would.
        """
        for position in sorted(self.codes) if sum(sizes.values()) >= _FEWEST_ROWS else ():
            far, low, high = self._far_codes(position)
            if set(far) - {7, 8}:
                name, shown = names[position], [as_text(code) for code in far]
                fault = Fault(
                    f"has {' and '.join(shown)} in {sum(far.values()):,} of its rows, "
                    f"far from the rest ({low:.4g} to {high:.4g}), like a code for a missing value",
                    (Remedy("If so, use", "missing", [f"{name}={code}" for code in shown]), as_real(name)),
                )
                coded = {label: rows for (code, label), rows in self.codes[position].items() if code in far}
                is_filled = all(rows == sizes[label] >= _FEWEST_HELD for label, rows in coded.items())
                yield name, fault, list(coded) if is_filled else []

    def _far_codes(self, position: int) -> tuple[dict[float, int], float, float]:
        """The rows of each of a column's distant codes, and the range of its other values."""
        counts: Counter[float] = Counter()
        for (code, _), rows in self.codes[position].items():
            counts[code] += rows
        low, high, far = np.asarray(self.lows)[position], np.asarray(self.highs)[position], {}
        # Answers are numbered 0, 1, 2, …, while doses of 0, 1, 3 and 9 skip numbers.
        is_numbered = bool((np.diff(sorted(self.between[position].values or (0, 0))) == 1).all())
        # Nearest first, since one that proves to be an ordinary value widens the range.
        for code in sorted(counts, key=abs) if low < high else ():
            if _is_far(code, counts[code], low, high, is_numbered):
                far[code] = counts[code]
            else:
                low, high = min(low, code), max(high, code)
        return far, low, high


def _is_far(code: float, count: int, low: float, high: float, is_numbered: bool) -> bool:
    gap, is_repeated = max(code - high, low - code), count >= _REPEATED
    if code == -1:
        return is_repeated and low >= 2
    is_only_negative = code < 0 <= low and (is_repeated or code <= -97)
    # One digit is also an ordinary dose, or the value at which an experiment holds a variable.
    if is_only_negative or (abs(code) < 10 and not is_numbered):
        return is_only_negative
    return gap > 3 * (high - low) or (is_repeated and gap >= high - low)


def target_follows(moments: Moments, filled: list[Hashable]) -> bool:
    """Whether the last column is far from its usual values in each of the `filled` environments.

    A cause that is held at a distant value takes the target along. Nothing else tells an intervention from a
    site that never measured the variable, and so has a code in every row.
    """
    usual = moments.keep_environments([label for label in moments.environments if label not in filled]).pooled
    shifts = moments.keep_environments(filled).means[:, -1] - usual.means[0, -1]
    return bool((shifts**2 > _FOLLOWING**2 * usual.covariances[0, -1, -1]).all())


def _ranges(values: Floats) -> tuple[Floats, Floats]:
    """Each column's least and greatest. NumPy is far faster down a few long rows than many short ones."""
    if values.flags.f_contiguous:
        return values.min(axis=0, initial=np.inf), values.max(axis=0, initial=-np.inf)
    width = values.shape[1]
    side_by_side = max(1024 // width, 1)
    step = side_by_side * max(_CACHED_CELLS // (side_by_side * width), 1)
    even = len(values) - len(values) % side_by_side
    lows, highs = [values[even:]], [values[even:]]
    for start in range(0, even, step):
        part = values[start : min(start + step, even)].reshape(-1, side_by_side * width)
        lows.append(part.min(axis=0).reshape(-1, width))
        highs.append(part.max(axis=0).reshape(-1, width))
    least, greatest = np.concatenate(lows), np.concatenate(highs)
    return least.min(axis=0, initial=np.inf), greatest.max(axis=0, initial=-np.inf)
