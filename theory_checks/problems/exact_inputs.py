"""What the checkers take from a model: its target, its features and its exact moments."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache
from math import prod
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote, quote_all
from causalinv.sem import SEM, Model, exact_moments, joint_distribution
from causalinv.sem.discrete import outcomes_of
from causalinv.sem.equations.expressions import Name
from causalinv.sem.equations.functions import as_rational
from causalinv.sem.equations.mechanism import Mechanism, as_expression, blaming
from causalinv.sem.polynomial import PolynomialMoments
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.rational import Rationals, fractions

MAX_EXACT_VARIABLES = 40

Moment = Callable[[Mapping[str, int]], Fraction]


class NotExactError(InputError):
    """A model's moments cannot be worked out exactly."""


def target_of(model: Model) -> str:
    if model.target is None:
        raise InputError('The model has no target. Put a line such as target = "Y" at the top of its file.')
    return model.target


def predictors_of(model: Model) -> tuple[str, ...]:
    model.sem.mechanism(target := target_of(model))
    if predictors := tuple(node for node in model.sem.observed if node != target):
        return predictors
    raise InputError("The model has no observed variable but the target.")


def observed_parents(model: Model) -> list[str]:
    return [name for name in model.sem.parents(target_of(model)) if name not in model.sem.hidden]


def parse_features(
    sem: SEM, target: str, features: Sequence[str], free: Sequence[str] = ()
) -> list[Mechanism]:
    """Read equations over the predictors, the model's parameters and the `free` names."""
    constants = {name: value for name, value in sem.parameters.items() if name not in free}
    allowed, parsed = {*sem.observed, *free} - {target}, []
    for text in [features] if isinstance(features, str) else features:
        with blaming(f"the feature {quote(text)}"):
            source = Name(text) if text in sem.nodes else as_expression(text, {*sem.nodes, *constants, *free})
            feature = Mechanism.build(source, constants)
            if barred := [name for name in feature.parents if name not in allowed]:
                raise InputError(f"it may use only predictors, not {quote_all(barred)}.")
            if feature.simplified.random_parts():
                raise InputError("it must have no noise.")
        parsed.append(feature)
    return parsed


def feature_values(features: Sequence[Mechanism], inputs: Mapping[str, Any]) -> tuple[Any, ...]:
    """Φ(x), exactly."""
    return tuple(value for feature in features for value in outcomes_of(feature.simplified, inputs))


def moments_of(sem: SEM, nodes: Sequence[str], deadline: Deadline) -> Moment:
    """The function from powers of `nodes` to E[Π node^power], for a polynomial or a discrete model."""
    polynomial = PolynomialMoments(sem, deadline.check)
    flaws: list[Exception] = []
    joint = cache(lambda: joint_distribution(sem, nodes, watch=deadline.check))

    def moment(powers: Mapping[str, int]) -> Fraction:
        deadline.check()
        if not flaws:
            try:
                return polynomial(powers)
            except (InputError, RecursionError) as error:
                flaws.append(error)
        with suppress(InputError):
            exponents = [powers.get(node, 0) for node in nodes]
            return sum((mass * prod(map(pow, row, exponents)) for row, mass in joint().items()), Fraction(0))
        raise NotExactError(f"Exact moments need a polynomial or a discrete model. {flaws[0]}")

    return moment


def second_moments(sem: SEM, nodes: Sequence[str], deadline: Deadline) -> Rationals:
    """E[zz'] for z = (1, nodes), in fractions, of a linear, a polynomial or a discrete model."""
    deadline.check()
    sem.require_numbers()
    if (count := len(sem.nodes)) > MAX_EXACT_VARIABLES:
        raise InputError(f"Exact moments are limited to {MAX_EXACT_VARIABLES} variables, not {count:,}.")
    if not sem.is_linear:
        moment, factors = moments_of(sem, nodes, deadline), [[], *([node] for node in nodes)]
        return np.array([[moment(Counter(a + b)) for a in factors] for b in factors], dtype=object)
    moments = exact_moments(sem, nodes, rational=True)
    mean = fractions(np.array([1, *map(as_rational, moments.mean)], dtype=object))
    matrix = np.outer(mean, mean)
    matrix[1:, 1:] += np.frompyfunc(as_rational, 1, 1)(np.array(moments.covariance))
    return matrix
