"""Assumption A.3, nonlinear general position, for a featurizer with free parameters."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import Any

import sympy

from causalinv._support.errors import InputError, quote_all
from causalinv.output.summary import Grid
from causalinv.sem import SEM, Model
from causalinv.sem.equations.expressions import Constant, Expression, Name
from causalinv.sem.equations.mechanism import as_number, blaming
from causalinv.sem.polynomial import as_polynomial
from theory_checks.algebra.deadline import Deadline, OutOfTime
from theory_checks.algebra.determinants import Polynomial, minors, multiply
from theory_checks.algebra.rational import as_fraction
from theory_checks.algebra.real_roots import real_roots
from theory_checks.findings import TIME_LIMIT, Finding, show_vector, time_limited
from theory_checks.problems import exact_inputs
from theory_checks.problems.exact_inputs import Moment, moments_of, parse_features, predictors_of, target_of

Point = tuple[Any, ...]
# Real solutions, and whether they are all.
Roots = tuple[list[Point], bool]
# The best linear classifier in one environment, by Cramer's rule: numerators over a determinant.
Classifier = tuple[list[Polynomial], Polynomial]

_MOST_FEATURES = 4
_MOST_PARAMETERS = 6
_SLICE_VALUES = (0, 1, -1, 2)


@dataclass(frozen=True, eq=False, repr=False)
class JacobianCondition(Finding):
    """F(θ) stacks E[ΦΦ']⁻¹·E[ΦY] − w over the environments, wherever those inverses exist.

    Attributes
    ----------
    features, parameters, w
        The featurizer's p equations, its q free names θ, and the fixed classifier.
    verdict
        The whole assumption: "holds", "fails" or "undecided".
    rank_condition, witness
        Whether ∇F has full rank at every real θ, and a θ where it has not.
    is_overdetermined
        Whether p·m > q, as Theorem A.4 needs.
    features_have_full_rank
        Whether ∇ₓΦ has full rank at every x and θ, which the assumption takes for granted.
    solutions
        Every θ with F(θ) = 0, or None if they could not be listed.
    invariant_points
        Every θ at which the environments share some best w, not only this one; or None.
    """

    heading = "Nonlinear general position (Assumption A.3, Theorem A.4)"

    features: tuple[str, ...]
    parameters: tuple[str, ...]
    w: Point
    verdict: str
    rank_condition: str
    witness: Point | None
    is_overdetermined: bool
    features_have_full_rank: str
    solutions: list[Point] | None
    invariant_points: list[Point] | None

    def blocks(self) -> list[str | Grid]:
        verdict = {"undecided": "is undecided"}.get(self.verdict, self.verdict)
        phi, theta, w = map(show_vector, (self.features, self.parameters, self.w))
        rank = self.rank_condition + (f" at θ = {show_vector(self.witness)}" if self.witness else "")
        rows = [
            ["∇F has full rank at every θ", rank],
            ["∇ₓΦ has full rank everywhere", self.features_have_full_rank],
            ["More equations than parameters", "yes" if self.is_overdetermined else "no"],
            ["θ that are invariant with this w", _listed(self.solutions)],
            ["θ that are invariant with some w", _listed(self.invariant_points)],
        ]
        lead = f"The assumption {verdict} for Φ = {phi}, θ = {theta} and w = {w}."
        blocks: list[str | Grid] = [lead, Grid(["Question", "Answer"], rows)]
        if self.solutions is not None and len(self.invariant_points or ()) > len(self.solutions):
            blocks.append("The assumption fixes w, so it cannot rule out a θ invariant with another.")
        return blocks


@time_limited
def jacobian_condition(
    model: Model,
    features: Sequence[str],
    parameters: Sequence[str],
    w: Sequence[Any] | None = None,
    *,
    time_limit: float = TIME_LIMIT,
) -> JacobianCondition:
    """Decide Assumption A.3 exactly, for features that are polynomials in the predictors and the parameters.

    Parameters
    ----------
    model
        A polynomial or a discrete model. A linear one may have any noise if the features are linear too.
    features
        The equations of Φ, such as ``["X1 + t * X2"]``.
    parameters
        The names in them that are free, such as ``["t"]``.
    w
        The fixed linear classifier. By default, all ones.
    time_limit
        Seconds of processor time. A question that does not fit is "undecided".
    """
    target, deadline = target_of(model), Deadline(time_limit)
    texts, free = (tuple([names] if isinstance(names, str) else names) for names in (features, parameters))
    with blaming("w"):
        weights = (1,) * len(texts) if w is None else tuple(map(as_number, w))
    _check_sizes(model, texts, free, weights)
    parsed = parse_features(model.sem, target, texts, free)
    used = [name for name in predictors_of(model) if any(name in f.parents for f in parsed)]
    names = [*free, *used, target]
    whole, theta = (sympy.ring(f"u:{count}", sympy.QQ)[0] for count in (len(names), len(free)))
    generators: dict[Expression, Polynomial] = dict(zip(map(Name, names), whole.gens, strict=True))
    with blaming("the features"):
        phi = [as_polynomial(feature.simplified, whole, generators, deadline.check) for feature in parsed]
    fixed = [as_polynomial(Constant(weight), theta, {}) for weight in weights]
    nodes = [*used, target]
    classifiers = [_best_classifier(sem, phi, nodes, theta, deadline) for sem in model.environments.values()]
    poles = list(dict.fromkeys(denominator for _, denominator in classifiers))
    if not all(poles):
        raise InputError("The features are linearly dependent in some environment, so F is nowhere defined.")

    def solve(equations: Callable[..., list[Polynomial]], avoid: list[Polynomial], share: float) -> Roots:
        try:
            part = deadline.share(share)
            return _real_points(equations(part), avoid, part)
        except OutOfTime:
            return [], False

    gaps = [n - weight * d for tops, d in classifiers for n, weight in zip(tops, fixed, strict=True)]
    at_w = solve(lambda _: gaps, poles, 0.3)
    deficient = solve(lambda part: minors(_jacobian(classifiers, part), part), poles, 0.6)
    at_any = solve(lambda part: _disagreements(classifiers, part), poles, 0.6)
    slopes = [[feature.diff(x) for x in whole.gens[len(free) : -1]] or [whole.zero] for feature in phi]
    flat = solve(lambda part: minors(slopes, part), [], 1)

    is_overdetermined, rank_condition = len(phi) * len(classifiers) > len(free), _none_exist(*deficient)
    # The assumption's second part: isolated solutions of an overdetermined system number at most one.
    unique = _none_exist(at_w[0][1:], True) if at_w[1] else "undecided"
    parts = [rank_condition, unique] if is_overdetermined else [rank_condition]
    verdict = next(word for word in ("fails", "undecided", "holds") if word in parts)
    solutions, invariant = (points if is_complete else None for points, is_complete in (at_w, at_any))
    conditions = rank_condition, next(iter(deficient[0]), None), is_overdetermined, _none_exist(*flat)
    return JacobianCondition(texts, free, weights, verdict, *conditions, solutions, invariant)


def _check_sizes(model: Model, features: Sequence[str], parameters: Sequence[str], w: Sequence[Any]) -> None:
    if not 0 < len(features) <= _MOST_FEATURES or not 0 < len(parameters) <= _MOST_PARAMETERS:
        limits = f"1 to {_MOST_FEATURES} features and 1 to {_MOST_PARAMETERS} free parameters"
        raise InputError(f"A featurizer needs {limits}, not {len(features)} and {len(parameters)}.")
    if len(w) != len(features):
        raise InputError(f"w needs a number for each of {len(features)} features, but has {len(w)}.")
    if taken := [name for i, name in enumerate(parameters) if name in (*model.sem.nodes, *parameters[:i])]:
        raise InputError(f"The featurizer's parameter {quote_all(taken)} needs a name of its own.")


def _best_classifier(
    sem: SEM, phi: list[Polynomial], nodes: list[str], theta: Any, deadline: Deadline
) -> Classifier:
    degree = max((sum(powers[theta.ngens :]) for feature in phi for powers in feature), default=0)
    moment = _low_moments(sem, nodes, deadline) if degree <= 1 else moments_of(sem, nodes, deadline)
    products = ([multiply(a, b, deadline) for a in phi] for b in (*phi, phi[0].ring.gens[-1]))
    *gram, cross = ([_expectation(entry, nodes, moment, theta) for entry in row] for row in products)
    numerators = [minors([*gram[:i], cross, *gram[i + 1 :]], deadline)[0] for i in range(len(phi))]
    return numerators, minors(gram, deadline)[0]


def _low_moments(sem: SEM, nodes: list[str], deadline: Deadline) -> Moment:
    """Moments up to the second, which a linear model has for any noise."""
    matrix: Any = exact_inputs.second_moments(sem, nodes, deadline)
    row = {name: i for i, name in enumerate(nodes, 1)}
    return lambda powers: matrix[(*map(row.get, Counter(powers).elements()), 0, 0)[:2]]


def _expectation(polynomial: Polynomial, nodes: list[str], moment: Moment, theta: Any) -> Polynomial:
    """Average out the later generators, which are `nodes`, and leave a polynomial in θ."""
    terms: dict[tuple[int, ...], Any] = {}
    for powers, coefficient in polynomial.items():
        kept, value = powers[: theta.ngens], moment(dict(zip(nodes, powers[theta.ngens :], strict=True)))
        terms[kept] = terms.get(kept, 0) + coefficient * theta.domain(*value.as_integer_ratio())
    return theta.from_dict(terms)


def _jacobian(classifiers: list[Classifier], deadline: Deadline) -> list[list[Polynomial]]:
    """∇F with each row times its squared denominator, which leaves the rank as it is."""
    return [
        [multiply(n.diff(t), d, deadline) - multiply(n, d.diff(t), deadline) for t in d.ring.gens]
        for numerators, d in classifiers
        for n in numerators
    ]


def _disagreements(classifiers: list[Classifier], deadline: Deadline) -> list[Polynomial]:
    first, bottom = classifiers[0]
    return [
        multiply(n, bottom, deadline) - multiply(reference, d, deadline)
        for numerators, d in classifiers
        for n, reference in zip(numerators, first, strict=True)
    ]


def _real_points(equations: list[Polynomial], poles: list[Polynomial], deadline: Deadline) -> Roots:
    """Common real zeros that are no poles, and whether they are all. Planes cut an infinite set down."""
    gens = equations[0].ring.gens
    for count in range(len(gens) + 1):
        for fixed, values in product(combinations(gens, count), product(_SLICE_VALUES, repeat=count)):
            planes = [generator - value for generator, value in zip(fixed, values, strict=True)]
            points = _finite_points(equations + planes, poles, deadline)
            if points or (points is not None and not count):
                return points, not count
    return [], False


def _finite_points(
    equations: list[Polynomial], poles: list[Polynomial], deadline: Deadline
) -> list[Point] | None:
    ring = equations[0].ring
    roots = real_roots([dict(equation) for equation in equations], ring.symbols, deadline)
    if roots is not None and (not poles or all(root.exact for root in roots)):
        points = [root.coordinates for root in roots]
        return sorted(point for point in points if all(_value(pole, point) for pole in poles))
    if not poles:
        return None
    # One more unknown u with u · Π poles = 1 removes the poles exactly.
    barrier = ring.one
    for pole in poles:
        barrier = multiply(barrier, pole, deadline)
    lifted = [{(*powers, 0): value for powers, value in equation.items()} for equation in equations]
    lifted.append({(*powers, 1): value for powers, value in barrier.items()} | {(0,) * (ring.ngens + 1): -1})
    roots = real_roots(lifted, [*ring.symbols, sympy.Symbol("inverse")], deadline)
    return None if roots is None else sorted(root.coordinates[:-1] for root in roots)


def _value(polynomial: Polynomial, point: Point) -> Any:
    return sum(as_fraction(c) * prod(map(pow, point, powers)) for powers, c in polynomial.items())


def _none_exist(points: list[Point], is_complete: bool) -> str:
    return "fails" if points else "holds" if is_complete else "undecided"


def _listed(points: list[Point] | None) -> str:
    if points is None:
        return "not a finite set, or undecided"
    return ", ".join(map(show_vector, points)) or "none"
