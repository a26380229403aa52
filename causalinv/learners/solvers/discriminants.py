"""The directions in which the classes differ by environment, as a start for the classifiers' searches.

Fisher's discriminant estimates a logistic fit's slopes in closed form, and stays precise where the classes
are far apart. It is exact only for Gaussian classes, so it guides a search and decides nothing.
"""

from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.learners.table_risks import CrossEntropyRisks

# Keeps a discriminant finite where a whitened column is constant within the classes.
_RIDGE = 1e-6
# Slopes that differ by less than this share of their size may do so for want of Gaussian classes.
_SLIGHT = 0.05


class ChangingDirections(NamedTuple):
    """An orthonormal basis of z, with a zero row for the intercept, whose first `changed` vectors change.

    Features orthogonal to the first k are uncorrelated, within classes, with the k combinations of columns
    whose weights differ most between the environments.
    """

    basis: Floats
    changed: int


def changing_directions(risks: CrossEntropyRisks) -> ChangingDirections:
    """Compare the discriminants of the environments that have every class."""
    width, outputs = risks.shape[0] - 1, risks.shape[1]
    slopes, spreads, precisions = [], [], []
    for design, indicators, masses in risks.parts:
        sizes = indicators.sum(axis=1, keepdims=True)
        if sizes.min() and len(design) > width + len(sizes) + 3:
            means = indicators * masses @ design[:, 1:] / (indicators @ masses)[:, None]
            within = design[:, 1:] - indicators.T @ means
            spreads.append(within.T * masses @ within + _RIDGE * np.eye(width))
            gaps = (risks.contrasts @ means).T / np.linalg.norm(risks.contrasts[0])
            slopes.append(np.linalg.solve(spreads[-1], gaps))
            # The variance of a slope on a column with unit variance within the classes.
            precisions.append(1 / (np.max(1 / sizes) + np.vdot(gaps, slopes[-1]) / len(design)))
    if len(slopes) < 2:
        return ChangingDirections(np.eye(1 + width)[:, 1:], 0)
    root = np.linalg.cholesky(np.mean(spreads, axis=0))
    weights = precisions / np.linalg.eigvalsh(root.T @ np.linalg.inv(spreads) @ root)[:, -1]
    typical = root.T @ np.average(slopes, axis=0, weights=weights)
    gaps = root.T @ np.array(slopes) - typical
    strengths, axes = np.linalg.eigh(-np.tensordot(weights, gaps @ gaps.mT, 1))
    # Noise alone rarely gives a random matrix a singular value above the first bound (Davidson and Szarek).
    by_chance = (np.sqrt(width) + np.sqrt((len(slopes) - 1) * outputs) + 2) ** 2
    count = np.sum(-strengths > max(by_chance, _SLIGHT**2 * weights.sum() * np.vdot(typical, typical)))
    return ChangingDirections(np.vstack([np.zeros(width), np.linalg.qr(root @ axes)[0]]), int(count))
