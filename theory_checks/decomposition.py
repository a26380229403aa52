"""Theorem 3.3: which linear predictors v are Φ'w for a classifier w that is best in every environment."""

from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from causalinv._support.arrays import Floats, weights_array
from causalinv._support.errors import InputError, quote
from causalinv._support.parameters import check_level
from causalinv.core.risks import Risks
from causalinv.core.whitening import whitening_basis
from causalinv.output.summary import Section, Summarised, Summary
from theory_checks.sampling_error import gradient_covariances, orthogonality_pvalue

_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class PredictorCheck(Summarised):
    """Whether a predictor is invariant in the sense of Theorem 3.3. True in a condition if it is.

    Attributes
    ----------
    is_invariant
        Whether v'∇R_e(v) = 0 in every environment.
    residuals
        v'∇R_e(v), shape (m,).
    ranks
        The ranks that Φ can have. Empty unless `is_invariant`.
    reason
        The verdict in words.
    pvalue
        For a sample, that of the test that decided.
    """

    is_invariant: bool
    residuals: Floats
    ranks: range
    reason: str
    pvalue: float | None = None

    def summary(self) -> Summary:
        """The verdict and its reason."""
        return Summary([Section(f"The predictor is {'' if self else 'not '}invariant", [self.reason])])

    def __bool__(self) -> bool:
        return self.is_invariant


class Decomposition(NamedTuple):
    """A representation `phi` of shape (rank, d), and the classifier `w` on top of it."""

    phi: Floats
    w: Floats


@dataclass(frozen=True, eq=False, repr=False)
class RepresentationCheck(Summarised):
    """Whether one classifier on top of Φ is best in every environment. True in a condition if one is.

    Attributes
    ----------
    is_invariant
        Whether Ker Φ is orthogonal to `v` and contains every ∇R_e(v).
    v, w
        The predictor that was tested, and a classifier that brings Φ'w as near to it as can be.
    rank
        The rank of Φ.
    reason
        The verdict in words.
    pvalue
        For a sample, that of the test that decided.
    """

    is_invariant: bool
    v: Floats
    w: Floats
    rank: int
    reason: str
    pvalue: float | None = None

    def summary(self) -> Summary:
        """The verdict and its reason."""
        return Summary([Section(f"The representation is {'' if self else 'not '}invariant", [self.reason])])

    def __bool__(self) -> bool:
        return self.is_invariant


def check_predictor(
    risks: Risks, v: ArrayLike, *, tolerance: float = _TOLERANCE, alpha: float = 0.05
) -> PredictorCheck:
    """Test whether v'∇R_e(v) = 0 in every environment.

    Parameters
    ----------
    risks
        The environments, such as a `QuadraticRisks` or a `LogisticRisks`.
    v
        The predictor, shape (d,).
    tolerance
        What counts as zero, relative to the size of the terms. Units of measurement do not affect it.
    alpha
        The level of the test that takes its place if the risks are a sample's.
    """
    check_level(alpha)
    v = _vector(risks, v)
    if risks.counts is not None:
        return _test_predictor(risks, v, alpha)
    units = predictor_units(risks)
    residuals = risks.gradients(v) @ v
    gradients = _relative_gradients(risks, v, units)
    gaps = np.abs(gradients @ (v * units))
    if gaps.max() > tolerance * np.linalg.norm(v * units):
        worst = int(gaps.argmax())
        reason = f"v'∇R(v) is {residuals[worst]:.4g}, not 0, in environment {_label(risks, worst)}."
        return PredictorCheck(False, residuals, range(0), reason)
    spanned = int(np.linalg.matrix_rank(gradients, tol=tolerance * len(gradients) ** 0.5))
    ranks = range(int(v.any()), risks.dimension - spanned + 1)
    reason = f"v'∇R(v) = 0 in every environment, and Φ can have any rank from {ranks[0]} to {ranks[-1]}."
    return PredictorCheck(True, residuals, ranks, reason)


def decompose(
    risks: Risks, v: ArrayLike, rank: int = 1, *, tolerance: float = _TOLERANCE, alpha: float = 0.05
) -> Decomposition:
    """Construct Φ of a given rank and w, such that Φ'w = v and w minimises every R_e(Φ'w).

    The first row of Φ is v itself, unless v = 0. The others are orthogonal to every gradient.
    Arguments are as for `check_predictor`, which gives the admissible ranks.
    """
    check = check_predictor(risks, v, tolerance=tolerance, alpha=alpha)
    if not check:
        raise InputError(f"v has no invariant decomposition: {check.reason}")
    if not isinstance(rank, Integral) or rank not in check.ranks:
        raise InputError(f"Φ can have rank {check.ranks[0]} to {check.ranks[-1]} here, not {quote(rank)}.")
    v = _vector(risks, v)
    others = _spare_features(risks, v, predictor_units(risks))
    if not v.any():
        return Decomposition(others[:rank], np.zeros(rank))
    return Decomposition(np.vstack([v, others[: rank - 1]]), np.eye(rank)[0])


def check_representation(
    risks: Risks,
    phi: ArrayLike,
    v: ArrayLike | None = None,
    *,
    tolerance: float = _TOLERANCE,
    alpha: float = 0.05,
) -> RepresentationCheck:
    """Test whether Ker Φ is orthogonal to v and contains every ∇R_e(v).

    Parameters
    ----------
    risks
        The environments, such as a `QuadraticRisks` or a `LogisticRisks`.
    phi
        The representation, shape (p, d).
    v
        The predictor. By default the best on top of Φ over all environments, which passes if any does.
    tolerance
        What counts as zero, relative to the size of the terms.
    alpha
        The level of the test that takes its place if the risks are a sample's.
    """
    check_level(alpha)
    is_fitted, pvalue = v is None, None
    phi = np.atleast_2d(weights_array("phi", phi, risks.dimension))
    if phi.ndim != 2:
        raise InputError(f"phi must be one matrix, but has shape {phi.shape}.")
    units = predictor_units(risks)
    lengths = np.linalg.norm(phi * units, axis=1)
    lengths[lengths == 0] = 1
    rows = phi * units / lengths[:, None]
    basis = np.linalg.svd(rows)[2][: np.linalg.matrix_rank(rows, tol=tolerance) if len(rows) else 0]
    v, has_minimum = _best_predictor(risks, basis / units) if v is None else (_vector(risks, v), True)
    scaled = v * units
    w = np.linalg.lstsq(rows.T, scaled, rcond=tolerance)[0] / lengths
    gaps = np.linalg.norm(_relative_gradients(risks, v, units) @ basis.T, axis=1)
    if not has_minimum:
        flaw = "No classifier on top of Φ is best: the risk falls without end."
    elif np.linalg.norm(scaled - basis.T @ (basis @ scaled)) > tolerance * np.linalg.norm(scaled):
        flaw = "Ker Φ is not orthogonal to v, so no w gives Φ'w = v."
    elif risks.counts is not None:
        covariances = gradient_covariances(risks, v)
        pvalue = orthogonality_pvalue(risks, v, basis / units, covariances, is_fitted=is_fitted)
        flaw = f"The sample rejects that Ker Φ contains every gradient (p = {pvalue:.2g})." * (pvalue < alpha)
    elif gaps.max() > tolerance:
        flaw = f"Ker Φ lacks the gradient of environment {_label(risks, int(gaps.argmax()))}."
    else:
        flaw = ""
    reason = flaw or "Ker Φ is orthogonal to v and contains every gradient."
    reason += f" That is as far as the sample can tell (p = {pvalue or 0:.2g})." * bool(pvalue and not flaw)
    return RepresentationCheck(not flaw, v, w, len(basis), reason, pvalue)


def without_round_off(risks: Risks, v: Floats, share: float = 1e-9) -> Floats:
    """`v` with 0 for each weight whose term is under a `share` of the largest term."""
    sizes = np.abs(v) * predictor_units(risks)
    return np.where(sizes < share * sizes.max(initial=0), 0.0, v)


def predictor_units(risks: Risks) -> Floats:
    """Each predictor's scale, as the risks' curvature at 0 measures it."""
    curvatures = np.diagonal(risks.hessians(np.zeros(risks.dimension)).mean(axis=0))
    return np.sqrt(np.where(curvatures > 0, curvatures, 1))


def _relative_gradients(risks: Risks, v: Floats, units: Floats) -> Floats:
    """The gradients in standard units, each divided by the size of the terms that it is a sum of."""
    origin = np.zeros_like(v)
    terms = np.abs(risks.hessians(origin)) @ np.abs(v) + np.abs(risks.gradients(origin))
    sizes = np.linalg.norm(terms / units, axis=1, keepdims=True)
    return risks.gradients(v) / units / np.where(sizes > 0, sizes, 1)


def _spare_features(risks: Risks, v: Floats, units: Floats) -> Floats:
    """Rows that make a basis together with v, the most nearly orthogonal to every gradient first."""
    basis = whitening_basis(risks.hessians(0 * v).mean(axis=0), square=True)
    others = np.linalg.svd(np.linalg.solve(basis, v)[None])[2][int(v.any()) :] @ basis.T
    return np.linalg.svd(_relative_gradients(risks, v, units) * units @ others.T)[2][::-1] @ others


def _test_predictor(risks: Risks, v: Floats, alpha: float) -> PredictorCheck:
    """Test Φ = v', and then ever larger Φ for as long as the sample accepts them."""
    residuals, covariances, least = risks.gradients(v) @ v, gradient_covariances(risks, v), int(v.any())
    pvalue = orthogonality_pvalue(risks, v, v[None], covariances)
    if pvalue < alpha:
        reason = f"The sample rejects that v'∇R(v) = 0 in every environment (p = {pvalue:.2g})."
        return PredictorCheck(False, residuals, range(0), reason, pvalue)
    phi, top = np.vstack([v[None][:least], _spare_features(risks, v, predictor_units(risks))]), least
    while top < len(v) and orthogonality_pvalue(risks, v, phi[: top + 1], covariances) >= alpha:
        top += 1
    reason = (
        f"The sample is consistent with v'∇R(v) = 0 in every environment (p = {pvalue:.2g}), "
        f"for Φ of any rank from {least} to {top}."
    )
    return PredictorCheck(True, residuals, range(least, top + 1), reason, pvalue)


def _best_predictor(risks: Risks, basis: Floats) -> tuple[Floats, bool]:
    """Minimise the summed risk over the span of `basis`, and say whether it has a minimum."""
    origin = np.zeros(risks.dimension)
    v, converged = risks.descend(np.ones(len(risks.values(origin))), origin, basis.T)
    curvature = np.trace(basis @ risks.hessians(v).sum(axis=0) @ basis.T)
    return v, bool(converged and (curvature > 1e-12 * len(basis) or not v.any()))


def _vector(risks: Risks, v: ArrayLike) -> Floats:
    v = weights_array("v", v, risks.dimension)
    if v.ndim != 1:
        raise InputError(f"v must be one vector, but has shape {v.shape}.")
    return v


def _label(risks: Risks, position: int) -> str:
    return quote(risks.environments[position]) if risks.environments else str(position)
