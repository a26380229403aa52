"""Intervals that cover those of every set in a branch."""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.icp.linear import LinearTest
from causalinv.icp.linear.elimination import negligible
from causalinv.icp.search.ball import Ball


def covering_intervals(test: LinearTest, ball: Ball, columns: list[int], z: float) -> tuple[Floats, Floats]:
    """Bounds on each coefficient ± z standard errors. The ball is of the pooled fits on `columns`."""
    rss = ball.most_rss + negligible(ball.rows, ball.centre @ ball.centre)  # an exact fit's is round-off
    freedom = ball.rows - 1 - ball.basis.shape[1]
    margin = ball.radius * np.linalg.norm(ball.axes, axis=1)
    margin += z * np.sqrt(rss / max(freedom, 1)) * np.linalg.norm(ball.basis, axis=1)
    margin[ball.is_aliased | (freedom <= 0 or not ball.is_clear)] = np.inf
    centres, margins = np.zeros((2, len(test.units)))
    centres[columns], margins[columns] = -ball.centre[:-1], margin[:-1]
    low, high, free = centres - margins, centres + margins, columns[ball.forced :]
    low[free], high[free] = np.minimum(low[free], 0), np.maximum(high[free], 0)
    return low * test.units, high * test.units
