"""The directions in which the classes differ by environment, as a start for the classifiers' searches.

Fisher's discriminant estimates a logistic fit's slopes in closed form, and stays precise where the classes
are far apart. It is exact only for Gaussian classes, so it guides a search or raises a doubt, and
chooses no predictor.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, expit

from causalinv._support.arrays import Floats
from causalinv.learners.table_risks import CrossEntropyRisks, TableRisks

# Keeps a discriminant finite where a whitened column is constant within the classes.
_RIDGE = 1e-6
# Slopes that differ by less than this share of their size may do so for want of Gaussian classes.
_SLIGHT = 0.05
_LEVEL = 0.001
# A class with fewer rows in an environment gives no reliable standard error.
_FEWEST_ROWS = 20
_MOST_SKEW = 0.15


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


def hidden_change(risks: TableRisks, weights: Floats, seen_from: float) -> float:
    """The relative range of two classes' discriminant slope on this logit, if it changes unseen; else 0.

    An invariant logit has slope 1 in every environment. Only rows near the boundary inform a logistic fit, so
    it can miss a change that the discriminant shows clearly. It would see one whose χ² reached `seen_from`.
    """
    if not isinstance(risks, CrossEntropyRisks) or risks.outputs > 1:
        return 0.0
    rows, skews = [], []
    for design, indicators, _ in risks.parts:
        logits, sizes = design @ weights, indicators.sum(axis=1)
        if sizes.min() >= _FEWEST_ROWS:
            means = indicators @ logits / sizes
            within = logits - means @ indicators
            spread = np.mean(within**2) + _RIDGE
            slope, masses = (means[1] - means[0]) / spread, expit(logits) * expit(-logits) + 1e-300
            variance = (np.sum(1 / sizes) + slope**2 * np.var(within**2) / spread / len(logits)) / spread
            rows.append((slope, 1 / variance, masses @ (logits - np.average(logits, weights=masses)) ** 2))
            skews.append(indicators @ within**3 / sizes / spread**1.5)
    # Strong causes cut the logit's law in two at the boundary, and such classes mislead the discriminant.
    if len(rows) < 2 or np.abs(np.mean(skews, axis=0)).max() > _MOST_SKEW:
        return 0.0
    slopes, *precisions = np.transpose(rows)
    clear, faint = (own @ (slopes - own @ slopes / (own.sum() + 1e-300)) ** 2 for own in precisions)
    is_clear = clear / risks.design_effect > chdtri(len(rows) - 1, _LEVEL) and slopes.std() > _SLIGHT
    is_hidden = is_clear and faint / risks.design_effect < seen_from
    return float(np.ptp(slopes) / np.abs(slopes).mean()) if is_hidden else 0.0
