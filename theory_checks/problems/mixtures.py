"""Logistic risks without sampling, for models that are Gaussian once their discrete variables are fixed."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from causalinv._support.arrays import Floats, weights_array
from causalinv._support.errors import InputError
from causalinv.core.risks import Risks
from causalinv.sem import SEM, joint_distribution, population
from causalinv.sem.equations.noise import Normal
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.rational import Rationals, nearest_fractions

_MOST_GAUSSIANS = 32
_MOST_POINTS = 4096


class Mixture(NamedTuple):
    """Components of (X, Y): masses (k,), means (k, d), covariances (k, d, d), and values of Y (k,)."""

    masses: Floats
    means: Floats
    covariances: Floats
    targets: Floats

    def with_constant(self) -> "Mixture":
        """The same, with a last predictor that is always 1."""
        means = np.pad(self.means, ((0, 0), (0, 1)), constant_values=1)
        return self._replace(means=means, covariances=np.pad(self.covariances, ((0, 0), (0, 1), (0, 1))))


def is_gaussian(sem: SEM) -> bool:
    """Whether a model is linear, with normal noise."""
    noises = (noise for node in sem.nodes for noise in sem.mechanism(node).noises)
    return sem.is_linear and all(isinstance(noise.family, Normal) for noise in noises)


def as_mixture(sem: SEM, predictors: Sequence[str], target: str, deadline: Deadline) -> Mixture | None:
    """The law of a model with a discrete target, if it is a small mixture of Gaussians or of points."""
    discrete: list[str] = []
    for node in sem.order:
        if set(sem.parents(node)) <= set(discrete):
            with suppress(InputError):
                joint_distribution(sem, [node], watch=deadline.check)
                discrete.append(node)
    if target not in discrete:
        return None
    try:
        joint = joint_distribution(sem, discrete, watch=deadline.check)
    except InputError:
        return None
    if len(joint) > (_MOST_POINTS if len(discrete) == len(sem.nodes) else _MOST_GAUSSIANS):
        return None
    parts = []
    for row, mass in deadline.watch(joint.items()):
        values = dict(zip(discrete, row, strict=True))
        if not is_gaussian(fixed := sem.given(values)):
            return None
        moments = population(fixed).select(predictors)
        parts.append((float(mass), moments.means[0], moments.covariances[0], float(values[target])))
    return Mixture(*map(np.array, zip(*parts, strict=True)))


def calibration_quadrics(mixtures: Sequence[Mixture]) -> tuple[Rationals, Rationals] | None:
    """For equally likely classes N(±μ, Σ), the best multiple of v is 2v'μ/v'Σv. It is 1 on a quadric."""
    blocks = []
    for masses, means, covariances, targets in mixtures:
        if sorted(targets) != [0, 1] or masses[0] != masses[1] or means.sum(axis=0).any():
            return None
        # Undo the round-off of decimal parameters, so that what the environments share stays equal.
        floats = [np.column_stack([matrix, 2 * means[targets.argmax()]]) for matrix in covariances]
        blocks.append(nearest_fractions(floats[0], 10**7))
        if not np.allclose(blocks[-1].astype(float), floats, rtol=1e-15, atol=0):
            return None
    return np.array(blocks)[:, :, :-1], np.array(blocks)[:, :, -1]


class MixtureRisks(Risks):
    """R_e(v) = E[log(1 + exp(v'X)) − Y·v'X], for one `Mixture` per environment with Y either 0 or 1.

    Within a component v'X is normal. The logistic curve is an average of normal curves of many widths
    (Stefanski, 1991), and each of those has a normal expectation in closed form. The error is under 1e-12.
    """

    def __init__(self, mixtures: Sequence[Mixture]) -> None:
        self._all = Mixture(*map(np.concatenate, zip(*mixtures, strict=True)))
        owners = np.repeat(np.arange(len(mixtures)), [len(mixture.masses) for mixture in mixtures])
        self._shares = (owners == np.arange(len(mixtures))[:, None]) * self._all.masses
        self.dimension = self._all.means.shape[1]

    def evaluate(self, v: Floats) -> tuple[Floats, Floats]:
        centres, bends, (loss, chance, slope, _, _) = self._expectations(v)
        gradients = (chance - self._all.targets)[..., None] * self._all.means + slope[..., None] * bends
        return (loss - self._all.targets * centres) @ self._shares.T, self._shares @ gradients

    def hessians(self, v: ArrayLike) -> Floats:
        _, bends, expected = self._expectations(weights_array("v", v, self.dimension))
        _, _, first, second, third = (part[..., None, None] for part in expected)
        means, bends = self._all.means[:, :, None], bends[..., None]
        terms = first * (means * means.mT + self._all.covariances) + third * (bends * bends.mT)
        terms += second * (means * bends.mT + bends * means.mT)
        return np.einsum("ek,...kij->...eij", self._shares, terms, optimize=True)

    def hessian(self, v: Floats, mixture: Floats) -> Floats:
        return np.tensordot(mixture, self.hessians(v), 1)

    def _expectations(self, v: Floats) -> tuple[Floats, Floats, list[Floats]]:
        """By component: E[v'X], Cov(X, v'X), and the means of log(1 + exp) and four derivatives at v'X."""
        variances, chances = _widths()
        centres, bends = v @ self._all.means.T, np.tensordot(v, self._all.covariances, (-1, -1))
        sds = np.sqrt(np.maximum(bends @ v[..., None], 0) + variances)
        z = centres[..., None] / sds
        below, density = ndtr(z), np.exp(-z * z / 2) / (np.sqrt(2 * np.pi) * sds)
        curves = (sds * (z * below + sds * density), below, density, -z * density / sds)
        return centres, bends, [curve @ chances for curve in (*curves, (z * z - 1) * density / sds**2)]


@cache
def _widths() -> tuple[Floats, Floats]:
    """A logistic variable is N(0, 4K²) for a Kolmogorov variable K. These are 4K² and its chances."""
    k, j = np.exp(np.linspace(np.log(0.18), np.log(4.3), 28)), np.arange(1, 40)[:, None]
    chances = k**2 * ((-1.0) ** (j - 1) * j**2 * np.exp(-2 * (j * k) ** 2)).sum(axis=0)
    return 4 * k**2, chances / chances.sum()
