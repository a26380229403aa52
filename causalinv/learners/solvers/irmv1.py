"""IRMv1 by Newton's method along a path of rising λ."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, check_choice, quote, unknown
from causalinv._support.parameters import check_number
from causalinv.core.newton import newton, rising
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.discriminants import changing_directions
from causalinv.learners.solvers.irm.solve import search_irm
from causalinv.learners.solvers.irmv1_minibatch import descend_on_minibatches
from causalinv.learners.table_risks import CrossEntropyRisks, TableRisks

PENALTIES = (0.0, *(10.0**power for power in range(-1, 7)))
# With two environments, holding one out leaves one, where every λ gives ERM.
TWO_ENVIRONMENT_PENALTY = 100.0
MAX_FOLDS = 5
# So large a λ holds a classifier at an invariant start, against features that separate the classes.
_HOLDING_PENALTY = 1e9
# Central differences over this step are exact for squared loss, and good to 1e-8 for cross-entropy.
_STEP = 1e-4
# A fit with no more risk than this has no penalty either, so no λ moves it.
_INTERPOLATED = 1e-7


def solve_irmv1(
    risks: TableRisks,
    penalty: float | str | Sequence[float] = "auto",
    form: str = "scalar",
    criterion: str = "invariance",
    *,
    held_out: Sequence[Hashable] | None = None,
    batch_size: int | None = None,
    random_state: Any = 0,
) -> LinearFit:
    """Minimise the risk plus λ times the squared derivative in a dummy classifier. See `causalinv.IRMv1`."""
    dummies, (penalties, is_choice) = _dummies(risks, form), _penalties(penalty)
    check_choice("criterion", criterion, ("invariance", "risk"))
    folds = _folds(risks, held_out)
    path, converged = _path(risks, risks.shares, dummies, penalties)
    chosen, scores, notes = len(penalties) - 1, None, []
    # A user who says how to choose λ gets that choice.
    is_free = penalties[-1] and held_out is None and criterion == "invariance"
    start = _start_without_changes(risks) if is_free else None
    if start is not None:
        if isinstance(penalty, str):
            penalties, chosen = np.append(penalties, _HOLDING_PENALTY), len(penalties)
            path, converged = [*path, start], [*converged, False]
        objective = _Objective(risks, risks.shares, dummies, penalties[-1])
        second = newton(objective, objective.hessian, start)
        if is_choice or objective(second[0])[0] < objective(path[-1])[0]:
            path[-1], converged[-1] = second
            notes = [f"The fit is at λ = {penalties[-1]:g}, starting from IRM's solution."]
    elif is_choice and folds:
        by_fold = [_held_out_scores(risks, fold, dummies, penalties, criterion) for fold in folds]
        scores = np.hstack(by_fold).max(axis=1)
        chosen = int(np.argmax(scores <= scores.min() * (1 + 1e-6) + 1e-12))
        notes = [f"λ = {penalties[chosen]:g} did best by {criterion} in the worst held-out environment."]
    elif is_choice:
        chosen = int(np.abs(np.log((penalties + 1e-9) / TWO_ENVIRONMENT_PENALTY)).argmin())
        notes = [f"Choosing λ on held-out environments takes three, so λ = {penalties[chosen]:g} was used."]
    weights, has_converged = path[chosen], converged[chosen] if batch_size is None else None
    if batch_size is not None:
        weights = descend_on_minibatches(risks, dummies, penalties[chosen], batch_size, random_state)
    details = {
        "penalty": float(penalties[chosen]),
        "converged": has_converged,
        "path_penalties": penalties,
        "path_coefs": np.array([risks.predictor(each)["coef"] for each in path]),
        "held_out_scores": scores,
    }
    return risks.fit("IRMv1", weights, details=details, notes=notes, converged=has_converged)


@dataclass
class _Objective:
    """Σ_e share_e·[R_e(V) + λ·Σ_A ⟨V·A, ∇R_e(V)⟩²], over the directions A in which the dummy can move."""

    risks: TableRisks
    shares: Floats
    dummies: Floats
    penalty: float
    # Newton's method asks for the Hessian where it last asked for the value, so those passes are kept.
    _last: tuple[Floats, list[tuple[Floats, Floats]]] | None = None

    def __call__(self, weights: Floats) -> tuple[float, Floats]:
        values, gradients = self.risks.evaluate(weights)
        value, gradient = self.shares @ values, self.shares @ gradients
        self._last = weights, [self._derivatives(weights, gradients, dummy) for dummy in self.dummies]
        for derivatives, rates in self._last[1]:
            value += self.penalty * self.shares @ derivatives**2
            gradient += 2 * self.penalty * (self.shares * derivatives) @ rates
        return float(value), gradient

    def hessian(self, weights: Floats) -> Floats:
        if self._last is None or not np.array_equal(self._last[0], weights):
            self(weights)
        assert self._last is not None
        # The ridge keeps still any direction that only the held-out environments vary along.
        hessian = self.risks.hessian(weights, self.shares) + 1e-12 * np.eye(len(weights))
        for dummy, (derivatives, rates) in zip(self.dummies, self._last[1], strict=True):
            move, mixture = _STEP * _apply(weights, dummy), self.shares * derivatives
            ahead, behind = (self.risks.hessian(weights + sign * move, mixture) for sign in (1, -1))
            turned = _apply((ahead + behind) / 2, dummy.T)
            bending = turned + turned.T + (ahead - behind) / (2 * _STEP)
            hessian += 2 * self.penalty * ((rates.T * self.shares) @ rates + bending)
        return hessian

    def _derivatives(self, weights: Floats, gradients: Floats, dummy: Floats) -> tuple[Floats, Floats]:
        """Each environment's derivative in the dummy, and its gradient in the weights."""
        direction = _apply(weights, dummy)
        ahead, behind = (self.risks.evaluate(weights + sign * _STEP * direction)[1] for sign in (1, -1))
        return gradients @ direction, _apply(gradients, dummy.T) + (ahead - behind) / (2 * _STEP)


def _apply(flat: Floats, dummy: Floats) -> Floats:
    return (flat.reshape(*flat.shape[:-1], -1, len(dummy)) @ dummy).reshape(flat.shape)


def _dummies(risks: TableRisks, form: str) -> Floats:
    """The directions in which the dummy classifier can move, as matrices that mix the outputs.

    In (3.5), the part of Φ that w ignores can only add to the penalty. It vanishes at any minimum, which
    leaves Φ = w·V'/|w|², and so a dummy matrix on the outputs whose penalty is divided by |w|².
    """
    check_choice("form", form, ("scalar", "matrix"))
    features, outputs = 1 + risks.whitening.rank, risks.outputs
    if form == "scalar":
        return np.eye(outputs)[None]
    return np.eye(outputs**2).reshape(-1, outputs, outputs) / np.sqrt(features)


def _penalties(penalty: Any) -> tuple[Floats, bool]:
    """The λs of the path, and whether one is to be chosen."""
    if isinstance(penalty, str):
        if penalty != "auto":
            raise InputError(f"penalty must be a number, a list of numbers or 'auto', not {quote(penalty)}.")
        return np.array(PENALTIES), True
    if not isinstance(penalty, Iterable):
        return np.unique([0.0, *rising(check_number("penalty", penalty))]), False
    if not (penalties := [check_number("penalty", each) for each in penalty]):
        raise InputError("penalty is an empty list. Give at least one λ.")
    return np.unique(penalties), True


def _folds(risks: TableRisks, held_out: Any) -> list[Ints]:
    labels = risks.table.moments.environments
    if held_out is None:
        # Ordering by a property of the data keeps the folds independent of the labels.
        order = np.argsort(risks.values(risks.minimise()), kind="stable")
        return [order[fold::MAX_FOLDS] for fold in range(min(len(labels), MAX_FOLDS)) if len(labels) > 2]
    wanted = [held_out] if isinstance(held_out, str) or not isinstance(held_out, Iterable) else list(held_out)
    for label in wanted:
        if label not in labels:
            raise unknown("environment", label, labels)
    if not 0 < len(set(wanted)) < len(labels) - 1:
        raise InputError("held_out must name at least one environment, and leave at least two to fit.")
    return [np.array([labels.index(label) for label in wanted])]


def _held_out_scores(
    risks: TableRisks, fold: Ints, dummies: Floats, penalties: Floats, criterion: str
) -> Floats:
    """The score of each λ in each environment of `fold`, after fitting to the others."""
    shares = risks.shares.copy()
    shares[fold] = 0
    path = _path(risks, shares / shares.sum(), dummies, penalties)[0]
    if criterion == "risk":
        return np.array([risks.values(weights)[fold] * risks.unit for weights in path])
    return np.array([_rescaling_gains(risks, weights)[fold] for weights in path])


def _rescaling_gains(risks: TableRisks, weights: Floats) -> Floats:
    """The share of each risk that a Newton step on the scalar dummy would remove."""
    values, gradients = risks.evaluate(weights)
    curvatures = (risks.evaluate((1 + _STEP) * weights)[1] - gradients) @ weights / _STEP
    return (gradients @ weights) ** 2 / np.maximum(2 * curvatures * values, _INTERPOLATED**2)


def _path(
    risks: TableRisks, shares: Floats, dummies: Floats, penalties: Floats
) -> tuple[list[Floats], list[bool]]:
    """The solution at each λ, and whether it converged. λ never grows more than tenfold between solves."""
    weights, converged, reached = risks.minimise(shares), True, 0.0
    if risks.values(weights)[shares > 0].max() < _INTERPOLATED:
        return [weights] * len(penalties), [True] * len(penalties)
    path, flags = [], []
    for penalty in penalties:
        for strength in rising(penalty):
            if strength > reached * (1 + 1e-9):
                objective = _Objective(risks, shares, dummies, strength)
                weights, converged = newton(objective, objective.hessian, weights)
                reached = strength
        path.append(weights)
        flags.append(converged)
    return path, flags


def _start_without_changes(risks: TableRisks) -> Floats | None:
    """A classifier's `IRM` solution, if that discards something and has an environment to spare.

    Where changing features nearly separate the classes, no path leads there from ERM. Nor can held-out
    environments choose it, as it takes them all to find those features.
    """
    if not isinstance(risks, CrossEntropyRisks) or not changing_directions(risks).changed:
        return None
    try:
        found = search_irm(risks)[0]
    except InputError:  # The problem is past that search's limits.
        return None
    has_spare = 0 < found.kernel.shape[1] < (len(risks.counts) - 1) * risks.shape[1]
    return found.weights if has_spare and found.outcome and len(found.outcome.accepted) else None
