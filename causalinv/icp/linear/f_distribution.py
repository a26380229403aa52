"""Upper tails of the F distribution, for compiled code: numba cannot cache a call into SciPy."""

import math

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.compiling import hot, step

_MEMO_SIZE = 1 << 15
_BINS_PER_SD = 32
_LAST_BIN = 16 * _BINS_PER_SD
# Past this many degrees of freedom, Student's t is bracketed by this one and the normal distribution.
_NEARLY_NORMAL = 512.0


@hot
def f_tail(statistic: float, df1: float, df2: float) -> float:
    """P(F > statistic). With infinite `df2`, this is the tail of χ²(df1) / df1, for a whole `df1`."""
    if statistic <= 0:
        return 1.0
    if statistic == math.inf:
        return 0.0
    if df2 == math.inf:
        return _chi_square_tail(statistic * df1, df1)
    a, b, odds = df2 / 2, df1 / 2, df1 * statistic / df2
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(b * math.log(odds) - (a + b) * math.log1p(odds) - log_beta)
    x = 1 / (1 + odds)
    # The continued fraction converges fast on one side of the mean; symmetry gives the other.
    if x < (a + 1) / (a + b + 2):
        return front / a * _beta_fraction(x, a, b)
    return 1 - front / b * _beta_fraction(odds * x, b, a)


def new_memo() -> Floats:
    """An empty table for `tail_bracket`, whose rows are df1, df2, a bin, and the tails at its two edges."""
    return np.zeros((_MEMO_SIZE, 5))


@step
def tail_bracket(memo: Floats, least: float, most: float, df1: float, df2: float) -> tuple[float, float]:
    """Bounds below and above `f_tail` for any statistic from `least` to `most`, at the cost of a lookup."""
    most_df2 = df2
    if df1 == 1:
        # Welch's degrees of freedom differ from set to set, and t's tail only shrinks as they grow.
        df2 = min(np.floor(df2), _NEARLY_NORMAL)
        most_df2 = math.inf if df2 == _NEARLY_NORMAL else df2 + 1
    scale = _BINS_PER_SD * math.sqrt(2 * min(df1, df2))
    curve, below, above = int(977 * df1 + 3571 * min(df2, 1e12)), 0.0, -1.0
    last = min(np.floor((math.sqrt(max(most, 0.0)) - 1) * scale), _LAST_BIN)
    bin_ = min(np.floor((math.sqrt(max(least, 0.0)) - 1) * scale), _LAST_BIN)
    while True:
        row = (curve + int(bin_)) & (_MEMO_SIZE - 1)
        if memo[row, 0] != df1 or memo[row, 1] != df2 or memo[row, 2] != bin_:
            memo[row, 0], memo[row, 1], memo[row, 2] = df1, df2, bin_
            memo[row, 3] = 0.0 if bin_ == _LAST_BIN else f_tail((1 + (bin_ + 1) / scale) ** 2, df1, most_df2)
            memo[row, 4] = f_tail(max(1 + bin_ / scale, 0.0) ** 2, df1, df2)
        below, above = memo[row, 3], max(above, memo[row, 4])
        if not bin_ < last:
            return below, above
        bin_ = last


@step
def _beta_fraction(x: float, a: float, b: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method."""
    upper, lower = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    value = lower
    for term in range(2, 1_000_000):
        m = term // 2
        numerator = -(a + m) * (a + b + m) if term % 2 else m * (b - m)
        coefficient = numerator * x / ((a + term - 1) * (a + term))
        lower, upper = 1 / (1 + coefficient * lower), 1 + coefficient / upper
        value *= lower * upper
        if term % 2 and abs(lower * upper - 1) < 1e-14:
            break
    return value


@step
def _chi_square_tail(statistic: float, df: float) -> float:
    """The finite sum that whole degrees of freedom allow, in logarithms so that no term overflows."""
    half = statistic / 2
    order = 0.5 if df % 2 else 0.0
    tail = math.erfc(math.sqrt(half)) if order else 0.0
    log_half = math.log(half)
    log_term = order * log_half - half - math.lgamma(order + 1)
    while order < df / 2:
        tail += math.exp(log_term)
        order += 1
        log_term += log_half - math.log(order)
    return min(tail, 1.0)
