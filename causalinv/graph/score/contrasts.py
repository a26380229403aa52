"""A categorical child as several two-class problems: each class against the commonest.

Under a multinomial logistic mechanism each such pair follows an ordinary logistic one, whatever the other
classes do. No such thing holds for one class against all the rest.
"""

import numpy as np

from causalinv._support.arrays import Floats


def commonest(shares: Floats, rows: Floats) -> int:
    """The class with most rows, given the share in each environment of every class but the first."""
    totals = shares @ rows
    return int(np.argmax(np.round([rows.sum() - totals.sum(), *totals], 6)))


def contrasts(covariances: Floats, means: Floats, width: int, rows: Floats) -> tuple[Floats, Floats, Floats]:
    """For each pair of classes, the covariances, means and share of the rows that are in those two.

    The last `width` columns are the child's, and environments are in the last axis. In the results, the first
    of those columns tells the two classes apart. The parents are taken to vary alike within every class.
    """
    count, blocks = len(means) - width, covariances.transpose(2, 0, 1)
    # By class and environment: its share, and how far the parents' mean lies from that in the first class.
    shares = np.maximum(np.vstack([1 - means[count:].sum(axis=0), means[count:]]), 1e-9)
    gaps = np.linalg.solve(blocks[:, count:, count:], blocks[:, count:, :count])
    within = (blocks[:, :count, :count] - blocks[:, :count, count:] @ gaps).transpose(1, 2, 0)
    gaps = np.concatenate([np.zeros((1, count, len(rows))), gaps.transpose(1, 2, 0)])
    centres = means[:count] + gaps - np.sum(shares[:, None] * gaps, axis=0)
    base = commonest(means[count:], rows)
    others = np.delete(np.arange(width + 1), base)
    in_pair = shares[others] + shares[base]
    odds_share, apart = shares[others] / in_pair, centres[others] - centres[base]
    # Within a pair, every column is its class's mean plus the spread within classes.
    steps = np.concatenate([apart, np.ones((width, width, len(rows)))], axis=1)
    paired = (odds_share * (1 - odds_share))[:, None, None] * steps[:, :, None] * steps[:, None]
    paired[:, :count, :count] += within
    origin = np.vstack([centres[base], np.zeros((width, len(rows)))])
    return paired, origin + odds_share[:, None] * steps, in_pair
