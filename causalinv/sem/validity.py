"""Whether an intervention is valid for a target (Definition 3.6 of Arjovsky's thesis)."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import count

import numpy as np

from causalinv._support.errors import InputError, quote, quote_all
from causalinv.sem.discrete import joint_distribution, outcomes_of
from causalinv.sem.equations.evaluation import Evaluator
from causalinv.sem.equations.expressions import Call, Expression, Noise, Sum
from causalinv.sem.equations.functions import COMPARISONS, has_symbols
from causalinv.sem.equations.printing import to_text
from causalinv.sem.equations.simplify import Simplifier, terms_of
from causalinv.sem.structure import Equations

_BOUNDED = {"sin", "cos", "tanh", "sigmoid", "sign", "xor", *COMPARISONS}
_NO_LARGER = {"abs", "relu", "floor", "min", "max", "if"}
_PROBE_ROWS = 256
_MAX_STEPS = 20_000


@dataclass(frozen=True)
class Validity:
    """Whether an intervention keeps E[target | parents], with a finite variance about it.

    Attributes
    ----------
    valid
        True, False, or None if it is undecided. Only True counts as true in an ``if``.
    reasons
        Why it is not valid or not decided; empty if it is valid.
    """

    valid: bool | None
    reasons: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.valid is True

    def __str__(self) -> str:
        verdict = {True: "Valid.", False: "Not valid.", None: "Undecided."}[self.valid]
        return " ".join([verdict, *self.reasons])


def check_validity(base: Equations, intervened: Equations, target: str) -> Validity:
    """Check conditions (ii) and (iii). Condition (i) always holds, since no SEM has a cycle."""
    if unshared := sorted(set(base.nodes) ^ set(intervened.nodes)):
        return Validity(
            False, (f"An intervention keeps the variables, but one model lacks {quote_all(unshared)}.",)
        )
    before, after = base.mechanism(target).simplified, intervened.mechanism(target).simplified
    parts = [_same_mean(before, after, intervened, target), _finite_variance(before, after, target)]
    failed = [part for part in parts if part.valid is False] or [part for part in parts if part.valid is None]
    reasons = tuple(reason for part in failed for reason in part.reasons)
    return Validity(failed[0].valid if failed else True, reasons)


def conditional_mean(expression: Expression) -> Expression | None:
    """E[expression | the variables in it], simplified, or None where no rule gives it."""
    if not expression.random_parts():
        return expression
    means = [part for part in map(conditional_mean, expression.arguments) if part is not None]
    if len(means) < len(expression.arguments):
        return None
    mean: Expression | None = None
    match expression:
        case Sum(_, weights):
            mean = Sum(tuple(means), weights)
        case Noise(family, arguments):
            mean = family.mean(*arguments)
            # A random argument, as in Bernoulli(Uniform(0, 1)), leaves a mean that is random in turn.
            mean = mean and conditional_mean(Simplifier()(mean))
        case Call("*" | "if" as function, arguments) if _are_independent(arguments):
            is_fixed = function == "*" or not arguments[0].random_parts()
            mean = Call(function, tuple(means)) if is_fixed else None
        case Call("/", (_, divisor)) if not divisor.random_parts():
            mean = Call("/", tuple(means))
        case Call("xor", arguments) if _are_independent(arguments):
            mean = reduce(lambda a, b: a + b - a * b * 2, means)
    return mean and Simplifier()(mean)


def _same_mean(before: Expression, after: Expression, intervened: Equations, target: str) -> Validity:
    if before == after:
        return Validity(True)
    subject = f"E[{target} | parents]"
    old, new = conditional_mean(before), conditional_mean(after)
    is_same: bool | None = None
    if old is not None and new is not None:
        is_same = _are_equal(old, new, intervened)
        subject += f" changes from {quote(to_text(old), 200)} to {quote(to_text(new), 200)}" * (
            is_same is False
        )
    if is_same is None:
        is_same = _agree_on_every_outcome(before, after, intervened)
        subject += " changes" * (is_same is False)
    if is_same is None:
        return Validity(None, (f"The equation changes, and {subject} could not be compared (condition ii).",))
    return Validity(is_same, () if is_same else (f"{subject} (condition ii).",))


def _are_equal(old: Expression, new: Expression, model: Equations) -> bool | None:
    """Equal if the terms cancel; different if they leave a linear rest, or differ at a point that occurs."""
    sizes = terms_of(old)
    rest = {
        term: weight
        for term, weight in terms_of(Simplifier()(new - old)).items()
        if not (
            isinstance(weight, float)
            and math.isclose(sizes.get(term, 0), sizes.get(term, 0) + weight, rel_tol=1e-13)
        )
    }
    if not rest:
        return True
    if not any(term.arguments for term in rest):
        return None if any(map(has_symbols, rest.values())) else False
    with suppress(InputError), np.errstate(all="ignore"):
        columns = model.sample_array(_PROBE_ROWS, 0, include_hidden=True).T
        evaluate = Evaluator("", dict(zip(model.nodes, columns, strict=True)), "", _PROBE_ROWS)
        if not np.allclose(evaluate(old), evaluate(new), rtol=1e-9, atol=1e-12, equal_nan=True):
            return False
    return None


def _agree_on_every_outcome(before: Expression, after: Expression, model: Equations) -> bool | None:
    parents = (before + after).names()
    steps = count()

    def watch() -> None:
        if next(steps) > _MAX_STEPS:
            raise InputError("There are too many outcomes to compare.")

    def mean(equation: Expression, row: tuple[object, ...]) -> object:
        law = outcomes_of(equation, dict(zip(parents, row, strict=True)), watch)
        return sum(value * chance for value, chance in law.items())

    try:
        return all(
            mean(before, row) == mean(after, row) for row in joint_distribution(model, parents, watch=watch)
        )
    except InputError:
        return None


def _finite_variance(before: Expression, after: Expression, target: str) -> Validity:
    for term in terms_of(after):
        if isinstance(term, Noise) and term.family.variance(*term.arguments) is None:
            reason = (
                f"Var({target} | parents) is infinite, because of {quote(to_text(term))} (condition iii)."
            )
            return Validity(False, (reason,))
    if before == after or _has_finite_variance(after):
        return Validity(True)
    return Validity(None, (f"Var({target} | parents) could not be shown to be finite (condition iii).",))


def _has_finite_variance(expression: Expression) -> bool:
    """Whether the rules show it; False means only that they do not."""
    draws = expression.random_parts()
    if all(isinstance(draw, Noise) and draw.family.name in ("Bernoulli", "Categorical") for draw in draws):
        return True
    match expression:
        case Noise(family, arguments):
            variance = family.variance(*arguments)
            is_known = family.name != "StudentT" or not arguments[0].names()
            return is_known and variance is not None and not any(part.random_parts() for part in arguments)
        case Call(function) if function in _BOUNDED:
            return True
        case Call("/", (numerator, divisor)):
            return not divisor.random_parts() and _has_finite_variance(numerator)
        case Call(function, arguments) if function in _NO_LARGER or (
            function == "*" and _are_independent(arguments)
        ):
            return all(map(_has_finite_variance, arguments))
    return isinstance(expression, Sum) and all(map(_has_finite_variance, expression.arguments))


def _are_independent(expressions: tuple[Expression, ...]) -> bool:
    draws = [set(expression.random_parts()) for expression in expressions]
    return sum(map(len, draws)) == len(set().union(*draws))
