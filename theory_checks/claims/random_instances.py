"""Random problems that satisfy a theorem's hypotheses, for its trials and for property tests."""

from fractions import Fraction
from typing import Any

import numpy as np
from scipy.special import expit

from causalinv._support.arrays import Floats, Ints
from causalinv.core.logistic import LogisticRisks
from causalinv.core.risks import QuadraticRisks
from causalinv.sem import SEM, Model

_ROWS = 40


def integer_moments(rng: np.random.Generator, dimension: int, environments: int) -> tuple[Ints, Ints]:
    """Positive definite Σ_e and vectors b_e, from so many integers that coincidences are rare."""
    factors = rng.integers(-30, 31, size=(environments, dimension, dimension + 2))
    return factors @ factors.mT + np.eye(dimension, dtype=int), rng.integers(-999, 1000, factors.shape[:2])


def risks_with_optimum(
    rng: np.random.Generator, phi: Floats, w: Floats, environments: int, loss: str = "squared"
) -> QuadraticRisks | LogisticRisks:
    """Environments in which w is best on top of Φ, as their residuals are orthogonal to its features."""
    rows = rng.normal(size=(environments, _ROWS, phi.shape[1]))
    rows *= rng.uniform(0.5, 2, (environments, 1, phi.shape[1]))
    features, noise = rows @ phi.T, rng.normal(size=(environments, _ROWS, 1))
    residuals, scores = (noise - features @ np.linalg.pinv(features) @ noise)[..., 0], features @ w
    if loss == "logistic":
        rows /= (reach := np.abs(scores).max(axis=1, keepdims=True))[..., None] / 2
        shifts = 0.1 * residuals / np.abs(residuals).max(axis=1, keepdims=True)
        return LogisticRisks([*rows], [*(expit(2 * scores / reach) + shifts)])
    targets = scores + residuals
    second_moments, cross_moments = rows.mT @ rows / _ROWS, (targets[:, None] @ rows)[:, 0] / _ROWS
    return QuadraticRisks(second_moments, cross_moments, (targets**2).mean(axis=1))


def random_law(rng: np.random.Generator, *shape: int) -> dict[Any, Fraction]:
    """Exact probabilities of every index tuple of an array of this shape, none of them zero."""
    counts = rng.integers(1, 1000, size=shape)
    return {cell: Fraction(int(counts[cell]), int(counts.sum())) for cell in np.ndindex(shape)}


def scrambled_model(rng: np.random.Generator, causes: int, effects: int, environments: int) -> Model:
    """Theorem 3.8's setting: Y = H·γ + ε and X = S(H, Z). Everything but γ and S varies by environment."""
    nodes = causes + 1 + effects
    names = [*(f"H{i}" for i in range(causes)), "Y", *(f"Z{i}" for i in range(effects))]
    gamma, size = rng.choice([-2, -1, 1, 2], size=causes), nodes - 1
    lower = np.tril(rng.integers(-1, 2, (size, size)), -1)
    upper = np.triu(rng.integers(-1, 2, (size, size)), 1)
    mixing = (np.eye(size, dtype=int) + lower) @ (np.eye(size, dtype=int) + upper)

    def environment() -> SEM:
        weights = np.triu(rng.integers(-4, 5, size=(nodes, nodes)), 1)
        weights[:causes, causes] = gamma
        sem = SEM.from_weights(weights, sd=rng.integers(1, 6, nodes), names=names)
        return sem.scramble(mixing, [name for name in names if name != "Y"])

    sems = [environment() for _ in range(environments)]
    return Model(sems[0], dict(enumerate(sems)), "Y")
