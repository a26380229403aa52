"""A finite family of interventions that stands for all of them, for linear and for discrete models.

`held` fixes every predictor. `leaks` also lets one variable that is no parent depend on the target.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from typing import Any, Protocol

import numpy as np

from causalinv._support.errors import InputError
from causalinv.sem import SEM, joint_distribution
from causalinv.sem.discrete import outcomes_of
from causalinv.sem.equations.functions import as_rational
from causalinv.sem.equations.mechanism import Mechanism, blaming, equation_of
from causalinv.sem.exact import exact_mechanism
from causalinv.sem.limits import check_limit
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.rational import Rationals, fractions, least_squares
from theory_checks.model_checks.exact_inputs import MAX_EXACT_VARIABLES, feature_values
from theory_checks.model_checks.laws import Law, conditionals, mean_of, merged

_MOST_INPUTS = 4096
_HAS_NOISE = "The target has noise"
_EVEN_NOISE = "Its variance is the same for all values of the parents"
_PARENTS_MATTER = "Every parent changes the target's mean"


class Probes(Protocol):
    held: list[Any]
    leaks: list[Any]
    best_worst_risk: Any

    def train(self, leak: Any) -> Any:
        """The best classifier over the held environments together, and `leak` unless it is None."""

    def identity(self) -> Any:
        """The classifier that returns the one feature."""

    def is_best(self, w: Any, environment: Any) -> bool: ...
    def is_conditional_mean(self, w: Any) -> bool: ...
    def ignores_non_parents(self) -> bool: ...
    def worst_risk(self, w: Any) -> Any: ...
    def hypotheses(self) -> dict[str, bool]: ...


class LinearProbes:
    """An environment is E[zz'] for z = (1, Φ, Y), and a classifier is its weights on (1, Φ)."""

    def __init__(self, sem: SEM, target: str, features: Sequence[Mechanism], deadline: Deadline) -> None:
        mechanism, self.deadline = exact_mechanism(sem, target), deadline
        with blaming(equation_of(target)):
            mean, self.best_worst_risk = map(as_rational, mechanism.additive_moments(exact=True))
        mentioned = {name for equation in (mechanism, *features) for name in equation.parents}
        names = [name for name in sem.observed if name in mentioned]
        check_limit(
            "The problem", max(len(names), len(features)), "predictors or features", MAX_EXACT_VARIABLES
        )

        def affine(constant: Any, equation: Mechanism) -> list[Any]:
            return [
                as_rational(value) for value in (constant, *(equation.weights.get(name, 0) for name in names))
            ]

        # Each row is an affine function of (1, x).
        rows = [[1] + [0] * len(names), *(affine(f.intercept, f) for f in features), affine(mean, mechanism)]
        self.rows = np.array(rows, dtype=object)
        self.non_parents = [i for i, name in enumerate(names, 1) if name not in mechanism.parents]
        origin, noise = self.rows[:, 0], np.eye(len(rows), dtype=int)[-1].astype(object)
        self.held = [self._moments(origin + step, noise) for step in (0, *self.rows.T[1:])]
        self.leaks = [self._moments(origin, noise + self.rows[:, i]) for i in self.non_parents]

    def _moments(self, mean: Rationals, loading: Rationals) -> Rationals:
        self.deadline.check()
        return np.outer(mean, mean) + self.best_worst_risk * np.outer(loading, loading)

    def train(self, leak: Rationals | None) -> Rationals:
        self.deadline.check()
        pooled = np.sum(self.held + ([] if leak is None else [leak]), axis=0)
        return least_squares(pooled[:-1, :-1], pooled[:-1, -1])

    def identity(self) -> Rationals:
        return fractions([0, 1])

    def is_best(self, w: Rationals, environment: Rationals) -> bool:
        self.deadline.check()
        return not (environment[:-1, :-1] @ w - environment[:-1, -1]).any()

    def is_conditional_mean(self, w: Rationals) -> bool:
        return not (w @ self.rows[:-1] - self.rows[-1]).any()

    def ignores_non_parents(self) -> bool:
        return not self.rows[:, self.non_parents].any()

    def worst_risk(self, w: Rationals) -> Any:
        bias, *slopes = w @ self.rows[:-1] - self.rows[-1]
        return math.inf if any(slopes) else self.best_worst_risk + bias**2

    def hypotheses(self) -> dict[str, bool]:
        return {_HAS_NOISE: self.best_worst_risk > 0, _EVEN_NOISE: True, _PARENTS_MATTER: True}


class DiscreteProbes:
    """An environment is the law of (Φ, Y), and a classifier is a table. Predictors keep their own range."""

    def __init__(self, sem: SEM, target: str, features: Sequence[Mechanism], deadline: Deadline) -> None:
        self.deadline, parents = deadline, sem.parents(target)
        mentioned = {name for feature in features for name in feature.parents}
        names = [*parents, *(name for name in sem.observed if name in mentioned and name not in parents)]
        with blaming("a problem that is not linear"):
            joint_distribution(sem, [target], watch=deadline.check)
            values = [[x for (x,) in joint_distribution(sem, [name], watch=deadline.check)] for name in names]
        if math.prod(map(len, values)) > _MOST_INPUTS:
            raise InputError(
                f"The predictors have more than {_MOST_INPUTS:,} combinations, which is the limit."
            )
        self.count = len(parents)
        self.phi = {x: feature_values(features, dict(zip(names, x, strict=True))) for x in product(*values)}
        self.laws = {
            x: outcomes_of(
                sem.mechanism(target).simplified, dict(zip(parents, x, strict=True)), deadline.check
            )
            for x in product(*values[: self.count])
        }
        self.variances = {
            sum(p * (y - mean_of(law)) ** 2 for y, p in law.items()) for law in self.laws.values()
        }
        self.best_worst_risk = max(self.variances)
        self.held = [self._law(x, x) for x in self.phi]
        # One step along each coordinate is enough to show whether Φ depends on it.
        self.leaks = [
            self._law(x, (*x[:i], values[i][0], *x[i + 1 :]))
            for x in self.phi
            for i in range(self.count, len(names))
            if x[i] != values[i][0]
        ]

    def _law(self, usual: tuple[Any, ...], at_top: tuple[Any, ...]) -> Law:
        """The predictors are `at_top` when the target takes its highest value, and otherwise `usual`."""
        self.deadline.check()
        law = self.laws[usual[: self.count]]
        return {(self.phi[at_top if y == max(law) else usual], y): mass for y, mass in law.items()}

    def train(self, leak: Law | None) -> dict[Any, Fraction]:
        self.deadline.check()
        pooled = merged(item for law in (*self.held, leak or {}) for item in law.items())
        return {h: mean_of(law) for h, law in conditionals(pooled).items()}

    def identity(self) -> dict[Any, Any]:
        return {h: h[0] for h in self.phi.values()}

    def is_best(self, w: dict[Any, Any], environment: Law) -> bool:
        self.deadline.check()
        return all(w[h] == mean_of(law) for h, law in conditionals(environment).items())

    def is_conditional_mean(self, w: dict[Any, Any]) -> bool:
        return all(w[h] == mean_of(self.laws[x[: self.count]]) for x, h in self.phi.items())

    def ignores_non_parents(self) -> bool:
        return len({(x[: self.count], h) for x, h in self.phi.items()}) == len(self.laws)

    def worst_risk(self, w: dict[Any, Any]) -> Any:
        # The worst intervention fixes the parents, and sets the rest to mislead once it has seen the target.
        reachable: dict[tuple[Any, ...], set[Any]] = {parents: set() for parents in self.laws}
        for x, h in self.phi.items():
            reachable[x[: self.count]].add(w[h])
        return max(
            sum(mass * max((guess - y) ** 2 for guess in reachable[parents]) for y, mass in law.items())
            for parents, law in self.laws.items()
        )

    def hypotheses(self) -> dict[str, bool]:
        def matters(i: int) -> bool:
            rests = [(x[:i] + x[i + 1 :], mean_of(law)) for x, law in self.laws.items()]
            return len(set(rests)) > len(dict(rests))

        return {
            _HAS_NOISE: min(self.variances) > 0,
            _EVEN_NOISE: len(self.variances) == 1,
            _PARENTS_MATTER: all(map(matters, range(self.count))),
        }
