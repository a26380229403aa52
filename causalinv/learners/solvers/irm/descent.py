"""Newton's method over the directions that a representation discards.

Φ is the orthogonal complement of a thin kernel U. Each environment's best fit on Φ, and the best shared fit,
are then least squares under the constraint U'v = 0, so the objective is a function of U alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.lapack import dposv

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv.learners.solvers.irm.expansion import Loss, Quadratics, for_outputs, invert, times

_MAX_STEPS = 25
_MAX_REFITS = 12
# A step is not worth taking if it promises less than a negligible χ² plus a slight share of J.
_NEGLIGIBLE = 0.01
_SLIGHT = 3e-3


@dataclass
class Points:
    """Representations and the fits on them, one for each start.

    Attributes
    ----------
    kernels
        Orthonormal, shape (S, 1 + d, k). The intercept's row is zero, so Φ always keeps it.
    fits
        Each environment's own best weights on Φ and, last, the shared ones. Shape (S, K + 1, size).
    risks, own_risks
        Under the shared and the own weights, shape (S, K).
    slopes
        Half of each environment's gradient at the shared weights, shape (S, K, size).
    deviance, statistic
        The shared fit's deviance L, and J, its excess over that of the own fits.
    """

    kernels: Floats
    fits: Floats
    risks: Floats
    own_risks: Floats
    slopes: Floats
    deviance: Floats
    statistic: Floats
    # What the derivatives need of each fit, with P its inverse Gram matrix: the shared P, P·U, (U'PU)⁻¹ and
    # the Lagrange multipliers.
    shared_inverse: Floats
    reaches: Floats
    stiffness: Floats
    multipliers: Floats

    def __len__(self) -> int:
        return len(self.kernels)

    def __getitem__(self, starts: Ints | Bools | list[int]) -> Self:
        return type(self)(*(array[starts] for array in vars(self).values()))

    def __setitem__(self, starts: Ints, other: Self) -> None:
        for name, array in vars(self).items():
            array[starts] = getattr(other, name)

    @property
    def predictors(self) -> Floats:
        return self.fits[:, -1]


@dataclass(frozen=True)
class Objective:
    """L + λ·J, with each environment weighted by its entry of `counts`."""

    loss: Loss
    counts: Floats

    def at(self, quadratics: Quadratics, kernels: Floats, near: Floats | None = None) -> Points:
        """Fit on each kernel's complement. `near` holds the risks nearby, which weigh the shared fit."""
        grams, optima = quadratics.grams, quadratics.optima
        constraints = for_outputs(kernels, self.loss.outputs)
        own = _constrain(quadratics.inverses, optima, constraints)
        offsets = own[0] - optima
        own_risks = quadratics.least + np.vecdot(offsets, times(grams, offsets))

        weights = self._weights(own_risks if near is None else near)
        gram = (weights[:, None] @ grams.reshape(*grams.shape[:2], -1)).reshape(-1, 1, *grams.shape[2:])
        inverse = invert(gram)
        shared = _constrain(inverse, times(inverse, weights[:, None] @ times(grams, optima)), constraints)

        # Measuring each gap directly keeps J exact where subtracting two risks would leave round-off.
        offsets = shared[0] - own[0]
        gaps = np.vecdot(offsets, times(grams, offsets))
        risks = own_risks + gaps
        excess = np.log1p(gaps / own_risks) if self.loss.is_scale_free else gaps
        fits, *for_derivatives = (np.concatenate(pair, 1) for pair in zip(own, shared, strict=True))
        slopes = times(grams, shared[0] - optima)
        deviance = (np.log(risks) if self.loss.is_scale_free else risks) @ self.counts
        totals = deviance, excess @ self.counts
        return Points(kernels, fits, risks, own_risks, slopes, *totals, inverse, *for_derivatives)

    def fit_on(self, kernels: Floats, near: Points | None = None) -> tuple[Quadratics, Points]:
        """Fit on each kernel's complement, expanding the risks anew until the predictors stop moving."""
        zero = np.zeros((len(kernels), self.loss.size))
        predictors, risks = (zero, None) if near is None else (near.predictors, near.risks)
        for _ in range(_MAX_REFITS):
            anchors = self.loss.rein_in(predictors)
            quadratics = self.loss.around(anchors)
            points = self.at(quadratics, kernels, risks)
            predictors, risks = points.predictors, points.risks
            moves = predictors - anchors
            if np.all(np.vecdot(moves, moves) < 1e-4 * (1 + np.vecdot(predictors, predictors))):
                break
        return quadratics, points

    @cached_property
    def constant(self) -> Points:
        """The fit with every column discarded."""
        return self.fit_on(np.eye(1 + self.loss.columns)[None, :, 1:])[1]

    def descend(self, quadratics: Quadratics, points: Points, penalties: Floats) -> Bools:
        """Move `points` to local minima by damped Newton steps, and say which of them got there."""
        moving = np.arange(len(points))
        damping = np.full(len(points), 1e-7)
        for _ in range(_MAX_STEPS):
            here, local, penalty = points[moving], quadratics[moving], penalties[moving]
            gradients, hessians = self._derivatives(local, here, penalty)
            solved = map(_damped_step, gradients, hessians, damping[moving])
            steps, promised, damping[moving] = map(np.array, zip(*solved, strict=True))
            trial = self.at(local, turn(here.kernels, steps), here.risks)
            gained = here.deviance - trial.deviance + penalty * (here.statistic - trial.statistic)
            points[moving[gained > 0]] = trial[gained > 0]
            damping[moving] *= np.where(gained > 0.7 * promised, 0.2, np.where(gained > 0.2 * promised, 1, 8))
            moving = moving[promised > penalty * (_NEGLIGIBLE + _SLIGHT * here.statistic)]
            if not len(moving):
                break
        return ~np.isin(np.arange(len(points)), moving)

    def _weights(self, risks: Floats) -> Floats:
        """The derivative of the deviance in each risk."""
        return self.counts / (risks if self.loss.is_scale_free else np.ones_like(risks))

    def _derivatives(
        self, quadratics: Quadratics, points: Points, penalties: Floats
    ) -> tuple[Floats, Floats]:
        """The gradient and Hessian in the k × d matrix Δ that turns the kernel to U − Δ'."""
        starts, terms = points.fits.shape[:2]
        outputs, discarded = self.loss.outputs, points.kernels.shape[2]
        # L + λJ = (1 + λ)·(the shared fit's deviance) − λ·(the own fits' deviance).
        own_scales = -penalties[:, None] * self._weights(points.own_risks)
        shared_scales = (1 + penalties[:, None]) * self._weights(points.risks)

        fits = points.fits[..., outputs:].reshape(starts, terms, -1, outputs)
        forces = -points.multipliers.reshape(starts, terms, discarded, outputs)
        escapes = points.reaches @ points.stiffness
        own_inverses = np.broadcast_to(quadratics.inverses, (starts, *quadratics.inverses.shape[1:]))
        inverses = np.concatenate([own_inverses, points.shared_inverse], axis=1)
        inverses -= escapes @ points.reaches.mT
        couplings = for_outputs(points.kernels, outputs)[:, None] - escapes
        scales = np.column_stack([own_scales, 1 + penalties])
        bends = points.stiffness, inverses[..., outputs:, outputs:], couplings[..., outputs:, :]
        hessians = _constrained_hessian(scales, fits, forces, *bends)

        own_rates = 2 * forces[:, :-1] @ fits[:, :-1].mT
        outward = (points.slopes @ escapes[:, -1]).reshape(forces[:, :-1].shape)
        inward = (points.slopes @ inverses[:, -1, :, outputs:]).reshape(fits[:, :-1].shape)
        shared_rates = 2 * (outward @ fits[:, -1:].mT - forces[:, -1:] @ inward.mT)
        rates = np.concatenate([own_rates, shared_rates], axis=1).reshape(starts, 2 * terms - 2, -1)
        scales = np.hstack([own_scales, shared_scales])
        if self.loss.is_scale_free:
            hessians -= (rates.mT * (scales / np.hstack([points.own_risks, points.risks]))[:, None]) @ rates
        return times(rates.mT, scales), hessians


def complement(kernel: Floats) -> Floats:
    """An orthonormal basis of everything orthogonal to one kernel."""
    return np.linalg.qr(kernel, mode="complete")[0][:, kernel.shape[1] :]


def _constrain(inverses: Floats, optima: Floats, constraints: Floats) -> tuple[Floats, ...]:
    """Minimise quadratics subject to U'v = 0. Returns v, P·U, (U'PU)⁻¹ and the multipliers."""
    stacked = inverses.reshape(len(inverses), -1, inverses.shape[-1]) @ constraints
    reaches = stacked.reshape(len(constraints), *inverses.shape[1:3], constraints.shape[-1])
    stiffness = invert(constraints[:, None].mT @ reaches)
    multipliers = times(stiffness, optima @ constraints)
    return optima - times(reaches, multipliers), reaches, stiffness, multipliers


def _constrained_hessian(
    scales: Floats, fits: Floats, forces: Floats, stiffness: Floats, inverses: Floats, couplings: Floats
) -> Floats:
    """The Hessian in Δ of a weighted sum of constrained minima.

    With a = Δ·fit and q = Δ'·force, one minimum changes by a'·stiffness·a − q'·inverse·q − 2q'·coupling·a in
    second order.
    """
    starts, terms, columns, outputs = fits.shape
    discarded = forces.shape[2]
    batch = (starts, terms)
    weighted_fits, weighted_forces = (2 * scales[..., None, None] * part for part in (fits, forces))
    # Each part is one matrix product over the terms and outputs, as einsum alone would be far slower.
    stiffness = stiffness.reshape(*batch, discarded, outputs, discarded, outputs)
    couplings = couplings.reshape(*batch, columns, outputs, discarded, outputs)
    left = np.einsum("sejc,seickd->sijked", weighted_fits / 2, stiffness)
    left -= np.einsum("seic,sejckd->sijked", weighted_forces, couplings)
    size = discarded * columns
    half = left.reshape(starts, size * discarded, -1) @ fits.mT.reshape(starts, -1, columns)
    half = half.reshape(starts, size, size)
    pairs = np.einsum("seic,sekd->sikecd", weighted_forces, forces).reshape(starts, discarded**2, -1)
    inverses = inverses.reshape(*batch, columns, outputs, columns, outputs).transpose(0, 1, 3, 5, 2, 4)
    bending = pairs @ inverses.reshape(starts, -1, columns**2)
    bending = bending.reshape(starts, discarded, discarded, columns, columns).swapaxes(2, 3)
    hessians = half + half.mT
    hessians.reshape(bending.shape)[:] -= bending
    return hessians


def _damped_step(gradient: Floats, hessian: Floats, damping: float) -> tuple[Floats, float, float]:
    """Levenberg's step, the gain that it promises, and the damping, raised until the step is safe."""
    scale = np.abs(hessian.diagonal()).max() + np.abs(gradient).max()
    damping = max(damping, 1e-13)
    while damping < 1e9:
        damped = hessian.copy()
        damped.flat[:: len(damped) + 1] += damping * scale
        _, step, failed = dposv(damped.T, -gradient, lower=True, overwrite_a=True)
        if not failed and step @ step < 0.25:
            return step, (damping * scale * step - gradient) @ step / 2, damping
        damping *= 8 if damping > 1e-5 else 100
    return np.zeros_like(gradient), 0.0, damping


def turn(kernels: Floats, steps: Floats) -> Floats:
    """Each kernel U as U − Δ', made orthonormal, for a flat step Δ."""
    turned = np.zeros_like(kernels)
    turned[:, 1:] = np.linalg.qr(kernels[:, 1:] - steps.reshape(len(steps), kernels.shape[2], -1).mT)[0]
    return turned
