"""Theorem 3.3: which linear predictors v are Φ'w for a classifier w that is best in every environment."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from causalinv._support.arrays import Floats, weights_array
from causalinv._support.errors import InputError, quote
from causalinv._support.parameters import check_level
from causalinv.core.risks import Risks
from causalinv.core.whitening import whitening_basis
from causalinv.output.summary import Section, Summarised, Summary
from theory_checks.sampling_error import allowance, gradient_covariances, orthogonality_pvalue


@dataclass(frozen=True, eq=False, repr=False)
class _Check(Summarised):
    subject: ClassVar[str]

    is_invariant: bool
    reason: str
    pvalue: float | None = field(default=None, kw_only=True)
    is_undecided: bool = field(default=False, kw_only=True)

    def summary(self) -> Summary:
        """The verdict and its reason."""
        verdict = "may be" if self.is_undecided else "is" if self else "is not"
        return Summary([Section(f"The {self.subject} {verdict} invariant", [self.reason])])

    def __bool__(self) -> bool:
        return self.is_invariant


@dataclass(frozen=True, eq=False, repr=False)
class PredictorCheck(_Check):
    """Whether a predictor is invariant in the sense of Theorem 3.3. True in a condition if it is.

    Attributes
    ----------
    is_invariant, reason
        Whether v'∇R_e(v) = 0 in every environment, or a sample does not reject that; and why, in words.
    residuals
        v'∇R_e(v), shape (m,).
    ranks
        The ranks that Φ can have. Empty unless `is_invariant`.
    pvalue, is_undecided
        For a sample, that of the test; and whether Moments alone would reject if the noise did not grow.
    """

    subject = "predictor"

    residuals: Floats
    ranks: range


@dataclass(frozen=True, eq=False, repr=False)
class RepresentationCheck(_Check):
    """Whether one classifier on top of Φ is best in every environment. True in a condition if one is.

    Attributes
    ----------
    is_invariant, reason, pvalue, is_undecided
        As for `PredictorCheck`, of whether Ker Φ is orthogonal to `v` and contains every ∇R_e(v).
    v, w
        The predictor that was tested, and a classifier that brings Φ'w as near to it as can be.
    rank
        The rank of Φ.
    """

    subject = "representation"

    v: Floats
    w: Floats
    rank: int


class Decomposition(NamedTuple):
    """A representation `phi` of shape (rank, d), and the classifier `w` on top of it."""

    phi: Floats
    w: Floats


def check_predictor(
    risks: Risks, v: ArrayLike, *, tolerance: float = 1e-9, alpha: float = 0.05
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
        return PredictorCheck(False, reason, residuals, range(0))
    spanned = int(np.linalg.matrix_rank(gradients, tol=tolerance * len(gradients) ** 0.5))
    ranks = range(int(v.any()), risks.dimension - spanned + 1)
    reason = f"v'∇R(v) = 0 in every environment, and Φ can have any rank from {ranks[0]} to {ranks[-1]}."
    return PredictorCheck(True, reason, residuals, ranks)


def decompose(
    risks: Risks, v: ArrayLike, rank: int = 1, *, tolerance: float = 1e-9, alpha: float = 0.05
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
    risks: Risks, phi: ArrayLike, v: ArrayLike | None = None, *, tolerance: float = 1e-9, alpha: float = 0.05
) -> RepresentationCheck:
    """Test whether Ker Φ is orthogonal to v and contains every ∇R_e(v).

    `phi` has shape (p, d). By default `v` is the best predictor on top of Φ over all environments, which
    passes if any does. The other arguments are as for `check_predictor`.
    """
    check_level(alpha)
    is_fitted = v is None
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
    found = partial(RepresentationCheck, v=v, w=w, rank=len(basis))
    if not has_minimum:
        return found(False, "No classifier on top of Φ is best: the risk falls without end.")
    if np.linalg.norm(scaled - basis.T @ (basis @ scaled)) > tolerance * np.linalg.norm(scaled):
        return found(False, "Ker Φ is not orthogonal to v, so no w gives Φ'w = v.")
    if risks.counts is not None:
        test = partial(orthogonality_pvalue, risks, v, basis / units, is_fitted=is_fitted)
        claim = "Ker Φ contains every gradient"
        return found(**_verdict(test, gradient_covariances(risks, v), allowance(risks), alpha, claim))
    if gaps.max() > tolerance:
        return found(False, f"Ker Φ lacks the gradient of environment {_label(risks, int(gaps.argmax()))}.")
    return found(True, "Ker Φ is orthogonal to v and contains every gradient.")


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
    test, claim = partial(orthogonality_pvalue, risks, v, v[None]), "v'∇R(v) = 0 in every environment"
    verdict = _verdict(test, covariances, allowance(risks), alpha, claim)
    if not verdict["is_invariant"]:
        return PredictorCheck(**verdict, residuals=residuals, ranks=range(0))
    phi, top = np.vstack([v[None][:least], _spare_features(risks, v, predictor_units(risks))]), least
    while top < len(v) and orthogonality_pvalue(risks, v, phi[: top + 1], covariances) >= alpha:
        top += 1
    verdict["reason"] += f" Φ can have any rank from {least} to {top}."
    return PredictorCheck(**verdict, residuals=residuals, ranks=range(least, top + 1))


def _verdict(
    test: Callable[[Floats], float], covariances: Floats, allowed: float, alpha: float, claim: str
) -> dict[str, Any]:
    """The fields of a `_Check`, from a `test` of `claim` whose covariances hold the factor `allowed`."""
    pvalue = test(covariances)
    is_undecided = allowed > 1 and test(covariances / allowed) < alpha <= pvalue
    outcome = "rejects" if pvalue < alpha else "does not reject"
    reason = f"The sample {outcome} that {claim} (p = {pvalue:.2g})."
    if is_undecided:
        reason = f"Undecided: Moments reject that {claim} unless the noise grows with the predictors, "
        reason += "which only the rows can show."
    return {"is_invariant": pvalue >= alpha, "reason": reason, "pvalue": pvalue, "is_undecided": is_undecided}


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
