"""Telling a two-valued column from its means and variances alone, so that no file has to say so."""

import math

import numpy as np

from causalinv._support.arrays import Floats


def two_values(counts: Floats, means: Floats, variances: Floats) -> tuple[float, float] | None:
    """The two values that a column takes, given its count, mean and variance in each environment, or None.

    A column that is always a or b has variance (mean − a)(b − mean) in every environment, and a whole number
    of rows at b. Other data meet both conditions only by a coincidence of many digits.
    """
    mean = float(counts @ means / counts.sum())
    square = float(counts @ (variances + means**2) / counts.sum())
    candidates = [(math.floor(mean) + 0.0, math.floor(mean) + 1.0)]
    # A standardised column has the moments of a fair ±1.
    if np.abs(means).max() > 1e-9:
        candidates += [(-1.0, 1.0), (0.0, square / (mean or 1))]
    # Two environments with different means determine a + b, and with it a and b.
    low, high = means.argmin(), means.argmax()
    if (gap := means[high] - means[low]) > 1e-9 * math.sqrt(square):
        middle = (means[low] + means[high] + (variances[high] - variances[low]) / gap) / 2
        half = math.sqrt(variances[low] + (means[low] - middle) ** 2)
        candidates.append((middle - half, middle + half))
    for pair in candidates:
        a, b = sorted(float(f"{value:.6g}") for value in pair)
        if a < b:
            shares = (means - a) / (b - a)
            misfits = (
                variances / (b - a) ** 2 - shares * (1 - shares),
                shares - np.rint(shares * counts) / counts,
            )
            if np.abs(misfits).max() < 1e-11 and 0.5 < shares @ counts < counts.sum() - 0.5:
                return (int(a), int(b)) if a.is_integer() and b.is_integer() else (a, b)
    return None
