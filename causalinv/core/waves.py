"""A time series' slowest cosine waves, which stand in for the independent repetitions that it lacks.

A series' sum has about the variance of its sums against these waves, and those are nearly independent
(Lazarus, Lewis, Stock and Watson, 2018, HAR inference: recommendations for practice).
"""

import numpy as np

from causalinv._support.arrays import Floats, Ints

# A wave must be long beside the reach of the dependence, or it shows too little variance.
_WAVES_PER_REACH, _MOST_WAVES = 0.4, 30
# The correlations of successive rows that `shortfall` chooses among, and the lags that they can reach.
_CORRELATIONS, _MOST_LAGS = 1 - np.geomspace(0.01, 1, 40), 500


class Waves:
    """Those of each environment. Row ``rows[i]`` counts ``loads[i]`` times in wave ``units[i]``.

    That wave is its environment's ``numbers[i]``-th, from 0. Each environment has `counts` of them, or 1.
    """

    def __init__(self, codes: Ints, times: Floats, reach: int) -> None:
        order, sizes = np.lexsort([times, codes]), np.bincount(codes)
        parts, shapes, count = [], [], 0
        for rows in np.split(order, np.cumsum(sizes)[:-1]):
            moments, steps = np.unique(times[rows], return_inverse=True)
            waves = round(np.clip(_WAVES_PER_REACH * len(rows) / reach, max(2, 6 // len(sizes)), _MOST_WAVES))
            numbers = np.arange(min(waves, len(moments) - 1))
            loads = np.cos(np.pi * (numbers[:, None] + 1) * (steps + 0.5) / len(moments))
            loads /= np.sqrt(np.square(loads).sum(axis=1, keepdims=True) * len(numbers) / len(rows))
            own = np.repeat(numbers, len(rows))
            parts.append((count + own, np.tile(rows, len(numbers)), loads.ravel(), own))
            shapes.append((len(moments), len(numbers)))
            count += len(numbers)
        self.units, self.rows, self.loads, self.numbers = map(np.concatenate, zip(*parts, strict=True))
        self._order, self._sizes, self._starts = order, sizes, np.cumsum(sizes) - sizes
        self._roughness, self._shortfalls = _autoregressive(*sorted(shapes)[len(shapes) // 2])
        self.counts = np.maximum([waves for _, waves in shapes], 1)

    def freedoms(self, shares: Floats, doubt: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """The degrees of freedom that the series' own sums, and their waves, give the variance of a total.

        The environments have these `shares` of it, by column, and unequal ones give fewer (Satterthwaite).
        Waves count for less by the `doubt` in their shortfall, and if they are so few as to be biased.
        """
        bias = 2 / self.counts @ shares
        of_waves = 1 / (1 / self.counts @ shares**2 + (doubt**2 + bias**2) / 2)
        return 1 / np.square(shares).sum(axis=0) - 1, of_waves

    def shortfall(self, series: Floats, most: float) -> tuple[Floats, Floats]:
        """By column: the variance of a sum over the waves', up to `most`, and the error of its logarithm.

        In a series that is short beside its dependence, even the slowest waves are too quick. How much they
        miss is read off the AR(1) series that is as rough: that has as large steps, beside its variance.
        """
        series, count = series[self._order], max(len(series) - len(self._sizes), 1)
        means = np.add.reduceat(series, self._starts) / self._sizes[:, None]
        squares = np.square(series - np.repeat(means, self._sizes, axis=0)).sum(axis=0)
        steps = np.delete(np.diff(series, axis=0), self._starts[1:] - 1, axis=0)
        roughness = np.minimum((np.square(steps).sum(axis=0) / 2 + 1e-300) / (squares + 1e-300), 1)
        error = np.sqrt(roughness * (2 - roughness) / count)
        nearby = roughness + np.outer([-1, 0, 1], error)
        high, found, low = np.minimum(np.interp(nearby, self._roughness, self._shortfalls), most)
        return found, np.log(high / low) / 2


def _autoregressive(length: int, waves: int) -> tuple[Floats, Floats]:
    """For AR(1) series of this length, at each of the correlations: their roughness and their shortfall."""
    if not waves:
        return np.ones(1), np.ones(1)
    lags, angles = np.arange(1, min(length, _MOST_LAGS)), np.pi * np.arange(1, waves + 1)[:, None] / length
    overlaps = ((length - lags) * np.cos(angles * lags) - np.sin(angles * lags) / np.sin(angles)).mean(axis=0)
    of_sum, of_waves = 1 + 2 / length * np.array([length - lags, overlaps]) @ _CORRELATIONS ** lags[:, None]
    return (1 - _CORRELATIONS) * (length - 1) / (length - of_sum), of_sum / of_waves
