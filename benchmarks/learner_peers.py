"""EILLS and DRIG, written from their papers' objectives, as baselines for the causal predictor.

Each returns a predictor for every γ of a grid: the coefficients, and then the intercept.
"""

from itertools import product

import numpy as np

from causalinv.core.risks import QuadraticRisks


def eills(risks: QuadraticRisks, gammas: tuple[float, ...]) -> np.ndarray:
    """Fan, Fang, Gu and Zhang (2024), over all supports.

    It minimises mean_e [R_e(v) + γ·Σ_{j: v_j ≠ 0} E_e[x_j·residual]²].
    """
    best, lowest = np.zeros((len(gammas), risks.dimension)), np.full(len(gammas), np.inf)
    for marks in product((False, True), repeat=risks.dimension - 1):
        support = np.flatnonzero([*marks, True])
        grams, crosses = risks.second_moments[:, support][:, :, support], risks.cross_moments[:, support]
        weights = np.array(gammas)[:, None]
        form = grams.mean(axis=0) + weights[..., None] * (grams @ grams).mean(axis=0)
        pull = crosses.mean(axis=0) + weights * (grams @ crosses[..., None]).mean(axis=0)[:, 0]
        v = np.linalg.solve(form, pull[..., None])[..., 0]
        values = weights[:, 0] * np.mean(np.sum(crosses**2, axis=1)) - np.vecdot(v, pull)
        for at in np.flatnonzero(values < lowest):
            lowest[at], best[at], best[at, support] = values[at], 0, v[at]
    return best


def drig(risks: QuadraticRisks, gammas: tuple[float, ...]) -> np.ndarray:
    """Shen, Bühlmann and Taeb (2023): R_0(v) + γ·mean_e [R_e(v) − R_0(v)].

    Environment 0 is the undisturbed one. An intervention that lowers a variance can leave the objective
    without a minimum, and then the last γ with one stands.
    """
    fits = []
    for gamma in gammas:
        mixture = gamma / len(risks.cross_moments) + (1 - gamma) * np.eye(len(risks.cross_moments))[0]
        gram = np.tensordot(mixture, risks.second_moments, 1)
        has_minimum = np.linalg.eigvalsh(gram)[0] > 0
        fits.append(np.linalg.solve(gram, mixture @ risks.cross_moments) if has_minimum else fits[-1])
    return np.array(fits)
