"""A finite family of interventions that stands for all of them, for discrete models and for the others.

`held` fixes every predictor. `leaks` also lets one variable that is no parent depend on the target. `train`
gives the best classifier over the held environments together, and `identity` the one that returns Φ itself.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from causalinv._support.errors import InputError
from causalinv.sem import SEM, joint_distribution
from causalinv.sem.discrete import outcomes_of
from causalinv.sem.equations.expressions import ONE, Call, Name
from causalinv.sem.equations.functions import as_rational
from causalinv.sem.equations.mechanism import Mechanism, blaming, equation_of
from causalinv.sem.equations.simplify import Terms, terms_of
from causalinv.sem.exact import exact_mechanism
from causalinv.sem.limits import check_limit
from causalinv.sem.validity import conditional_mean
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.rational import Rationals, fractions, least_squares
from theory_checks.model_checks.laws import Law, conditional_means, mean_of
from theory_checks.problems.exact_inputs import MAX_EXACT_VARIABLES, feature_values

_MOST_INPUTS = 4096


class TermProbes:
    """An environment is E[zz'] for z = (1, Φ, Y), and a classifier is its weights on (1, Φ).

    Φ and the target's mean are weighted sums of terms, such as X1 or X1**2, each of which counts as a
    coordinate of its own. A classifier may be nonlinear, so Φ gains the terms whose variables it holds.
    """

    def __init__(self, sem: SEM, target: str, features: Sequence[Mechanism], deadline: Deadline) -> None:
        mechanism, self.deadline, parents = exact_mechanism(sem, target), deadline, set(sem.parents(target))
        mean = conditional_mean(sem.mechanism(target).simplified)
        # A mean that no rule gives is some function of all the parents.
        unknown = Call("unknown", tuple(map(Name, sem.parents(target))))
        target_terms = terms_of(unknown if mean is None else mean)
        self.best_worst_risk = None
        if not any(term.random_parts() for term in mechanism.others):
            with blaming(equation_of(target)):
                self.best_worst_risk = as_rational(mechanism.additive_moments(exact=True)[1])
        plain = {name for f in features if len(f.weights) == 1 and not f.others for name in f.weights}
        gained = ({term: 1} for term in target_terms if term.arguments and set(term.names()) <= plain)
        sums: list[Terms] = [{ONE: 1}, *(terms_of(f.simplified) for f in features), *gained, target_terms]
        self.terms = list(dict.fromkeys(term for terms in sums for term in terms))
        size = max(len(self.terms), len(sums))
        check_limit("The problem", size, "terms or features", MAX_EXACT_VARIABLES + 3)
        self.rows = np.array([[as_rational(terms.get(t, 0)) for t in self.terms] for terms in sums], object)
        self.do_parents_matter = {name for term in target_terms for name in term.names()} == parents
        origin, noise = self.rows[:, 0], np.eye(len(sums), dtype=int)[-1].astype(object)
        self.held = [self._moments(origin + step, noise) for step in (0, *self.rows.T[1:])]
        leaking = [i for i, term in enumerate(self.terms) if not set(term.names()) <= parents]
        self.leaks = [self._moments(origin, noise + self.rows[:, i]) for i in leaking]
        # If weights cannot give the mean, a nonlinear classifier might, unless Φ is plain or all is linear.
        is_plain = all(len(f.weights) == 1 and not f.others for f in features)
        is_linear = not any(term.arguments for term in self.terms)
        if not (is_plain or is_linear or self.is_conditional_mean(self.train())):
            raise InputError(
                "Outside a small discrete model, nonlinear equations need features that are plain variables, "
                "or of which E[target | parents] is a weighted sum."
            )

    def _moments(self, mean: Rationals, loading: Rationals) -> Rationals:
        self.deadline.check()
        variance = 1 if self.best_worst_risk is None else self.best_worst_risk
        return np.outer(mean, mean) + variance * np.outer(loading, loading)

    def train(self) -> Rationals:
        self.deadline.check()
        pooled = np.sum(self.held, axis=0)
        return least_squares(pooled[:-1, :-1], pooled[:-1, -1])

    def identity(self) -> Rationals:
        return fractions(np.eye(len(self.rows) - 1, dtype=int)[1])

    def is_best(self, w: Rationals, environment: Rationals) -> bool:
        self.deadline.check()
        return not (environment[:-1, :-1] @ w - environment[:-1, -1]).any()

    def is_conditional_mean(self, w: Rationals) -> bool:
        return not (w @ self.rows[:-1] - self.rows[-1]).any()

    def worst_risk(self, w: Rationals) -> Any:
        bias, *slopes = w @ self.rows[:-1] - self.rows[-1]
        if missed := [term for term, slope in zip(self.terms[1:], slopes, strict=True) if slope]:
            return math.inf if all(isinstance(term, Name) for term in missed) else None
        return None if self.best_worst_risk is None else self.best_worst_risk + bias**2


class DiscreteProbes:
    """An environment is the law of (Φ, Y), and a classifier is a table. Predictors keep their own range."""

    def __init__(self, sem: SEM, target: str, features: Sequence[Mechanism], deadline: Deadline) -> None:
        self.deadline, parents = deadline, sem.parents(target)
        mentioned = {name for feature in features for name in feature.parents}
        names = [*parents, *(name for name in sem.observed if name in mentioned and name not in parents)]
        joint_distribution(sem, [target], watch=deadline.check)
        values = [[x for (x,) in joint_distribution(sem, [name], watch=deadline.check)] for name in names]
        check_limit("The input", math.prod(map(len, values)), "combinations", _MOST_INPUTS)
        self.count = len(parents)
        self.phi = {x: feature_values(features, dict(zip(names, x, strict=True))) for x in product(*values)}
        outcomes = partial(outcomes_of, sem.mechanism(target).simplified, watch=deadline.check)
        self.laws = {x: outcomes(dict(zip(parents, x, strict=True))) for x in product(*values[: self.count])}
        variances = (sum(p * (y - mean_of(law)) ** 2 for y, p in law.items()) for law in self.laws.values())
        self.best_worst_risk = max(variances)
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

    def train(self) -> dict[Any, Fraction]:
        self.deadline.check()
        return conditional_means(self.held)

    def identity(self) -> dict[Any, Any]:
        return {h: h[0] for h in self.phi.values()}

    def is_best(self, w: dict[Any, Any], environment: Law) -> bool:
        self.deadline.check()
        return conditional_means([environment]).items() <= w.items()

    def is_conditional_mean(self, w: dict[Any, Any]) -> bool:
        return all(w[h] == mean_of(self.laws[x[: self.count]]) for x, h in self.phi.items())

    def worst_risk(self, w: dict[Any, Any]) -> Any:
        # The worst intervention fixes the parents, and sets the rest to mislead once it has seen the target.
        reachable: dict[tuple[Any, ...], set[Any]] = {parents: set() for parents in self.laws}
        for x, h in self.phi.items():
            reachable[x[: self.count]].add(w[h])
        return max(
            sum(mass * max((guess - y) ** 2 for guess in reachable[parents]) for y, mass in law.items())
            for parents, law in self.laws.items()
        )

    @property
    def do_parents_matter(self) -> bool:
        def matters(i: int) -> bool:
            rests = [(x[:i] + x[i + 1 :], mean_of(law)) for x, law in self.laws.items()]
            return len(set(rests)) > len(dict(rests))

        return all(map(matters, range(self.count)))
