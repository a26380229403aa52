"""EILLS and DRIG, written from their papers' objectives, as baselines for the causal predictor.

`eills` and `drig` return a predictor for every γ of a grid: the coefficients, and then the intercept.
"""

from itertools import combinations

import numpy as np

from causalinv.core.risks import QuadraticRisks


def eills(risks: QuadraticRisks, gammas: tuple[float, ...]) -> np.ndarray:
    """Fan, Fang, Gu and Zhang (2024), over all supports.

    It minimises mean_e [R_e(v) + γ·Σ_{j: v_j ≠ 0} E_e[x_j·residual]²].
    """
    best, lowest = np.zeros((len(gammas), risks.dimension)), np.full(len(gammas), np.inf)
    weights, intercept = np.array(gammas)[:, None, None], risks.dimension - 1
    for size in range(risks.dimension):
        supports = np.array([(*own, intercept) for own in combinations(range(intercept), size)])
        grams = risks.second_moments[:, supports[:, :, None], supports[:, None]]
        crosses = risks.cross_moments[:, supports]
        form = grams.mean(axis=0) + weights[..., None] * (grams @ grams).mean(axis=0)
        pull = crosses.mean(axis=0) + weights * (grams @ crosses[..., None]).mean(axis=0)[..., 0]
        v = np.linalg.solve(form, pull[..., None])[..., 0]
        values = weights[..., 0] * np.sum(crosses**2, axis=2).mean(axis=0) - np.vecdot(v, pull)
        for at, own in enumerate(values.argmin(axis=1)):
            if values[at, own] < lowest[at]:
                lowest[at], best[at], best[at, supports[own]] = values[at, own], 0, v[at, own]
    return best


def chosen_eills(risks: QuadraticRisks, gammas: tuple[float, ...]) -> np.ndarray:
    """EILLS at the one γ whose worst risk is lowest when each environment is left out in turn."""
    moments, held_out = (risks.second_moments, risks.cross_moments, risks.target_moments), []
    for left_out in range(len(risks.target_moments)):
        rest = QuadraticRisks(*(np.delete(each, left_out, axis=0) for each in moments))
        held_out.append(risks.values(eills(rest, gammas))[:, left_out])
    return eills(risks, gammas)[np.max(held_out, axis=0).argmin()]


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
