"""Telling a two-valued column from its means and variances alone, so that no file has to say so."""

import numpy as np

from causalinv._support.arrays import Floats

# With fewer rows, ordinary whole numbers often have the moments of a constant and one exception.
_FEWEST_ROWS = 20


def two_values(counts: Floats, means: Floats, variances: Floats) -> dict[int, tuple[float, float]]:
    """The positions of the columns that take just two values, with those values.

    The arguments have a row for each environment. A column that is always a or b has variance
    (mean − a)(b − mean) in every environment, and a whole number of rows at b. Other data meet both
    conditions only by a coincidence of many digits.
    """
    with np.errstate(all="ignore"):
        pairs = np.sort(_candidates(counts, means, variances), axis=1)
        steps = 10 ** (np.floor(np.log10(np.abs(pairs) + (pairs == 0))) - 5)
        pairs = np.rint(pairs / steps) * steps
        lows, gaps = pairs[:, :1], pairs[:, 1:] - pairs[:, :1]
        shares = (means - lows) / gaps
        misfits = np.maximum(
            np.abs(variances / gaps**2 - shares * (1 - shares)),
            # Under survey weights no count is whole, so values that are 1 apart are let off.
            np.abs(shares - np.rint(shares * counts) / counts) * (np.abs(gaps - 1) > 1e-12),
        )
        at_high = (shares * counts).sum(axis=1)
    fits = (misfits.max(axis=1) < 1e-11) & (at_high > 0.5) & (at_high < counts.sum(axis=0) - 0.5)
    found = {}
    for column in np.flatnonzero(fits.any(axis=0)).tolist():
        a, b = (float(f"{value:.6g}") for value in pairs[fits[:, column].argmax(), :, column])
        found[column] = (int(a), int(b)) if a.is_integer() and b.is_integer() else (a, b)
    return found


def _candidates(counts: Floats, means: Floats, variances: Floats) -> Floats:
    """Pairs of values to try, shape (pairs, 2, columns). NaN stands for none."""
    rows, columns = counts.sum(axis=0), np.arange(means.shape[1])
    mean, square = (counts * means).sum(axis=0) / rows, (counts * (variances + means**2)).sum(axis=0) / rows
    # A standardised column has the moments of a fair ±1.
    one = np.where(np.abs(means).max(axis=0) > 1e-9, 1.0, np.nan)
    pairs = [(np.floor(mean), np.floor(mean) + 1), (-one, one), (0 * one, square / mean)]
    if len(means) == 1:
        # One row apart from the rest, on either side.
        ratio = np.where(rows >= _FEWEST_ROWS, np.sqrt(rows - 1), np.nan)
        spread = np.sqrt(variances[0])
        return np.array([*pairs, *((mean - side / ratio, mean + side * ratio) for side in (spread, -spread))])
    # Two environments with different means determine a + b, and with it a and b.
    low, high = (means.argmin(axis=0), columns), (means.argmax(axis=0), columns)
    gap = np.where(means[high] - means[low] > 1e-9 * np.sqrt(square), means[high] - means[low], np.nan)
    middle = (means[low] + means[high] + (variances[high] - variances[low]) / gap) / 2
    half = np.sqrt(variances[low] + (means[low] - middle) ** 2)
    return np.array([*pairs, (middle - half, middle + half)])
