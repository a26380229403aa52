"""Theorem 3.2: approximate invariance and low training error bound the error in every environment."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import combinations
from typing import Any

from causalinv._support.errors import InputError, check_choice, quote, unknown
from causalinv.output.summary import Grid, Section
from causalinv.sem import Model, joint_distribution
from causalinv.sem.equations.functions import as_rational
from theory_checks.algebra.deadline import Deadline
from theory_checks.findings import TIME_LIMIT, Finding, hypotheses_grid, show_start, time_limited
from theory_checks.model_checks.binned_laws import binned_laws
from theory_checks.model_checks.laws import Laws, checked_laws, conditionals, mean_of, merged
from theory_checks.problems.exact_inputs import feature_values, parse_features, target_of

Loss = Callable[[Any, Any], Any]
_LOSSES: dict[str, Loss] = {
    "zero-one": lambda guess, y: int(guess != y),
    "squared": lambda guess, y: (guess - y) ** 2,
}


@dataclass(frozen=True, eq=False, repr=False)
class ErrorBound(Finding):
    """Risk ≤ δ_ERR + C·δ_INV, with each term as small as the environments allow.

    Attributes
    ----------
    delta_inv
        The largest total variation (half the L1 distance) between two environments' P(Y | Φ = h).
    delta_err
        The largest expected loss given Φ = h in the training environment.
    loss_bound
        C.
    bound
        δ_ERR + C·δ_INV.
    risks
        The true risk in each environment.
    holds
        Whether no risk exceeds the bound.
    hypotheses, hypotheses_hold
        What the theorem needs, and whether all of it holds.
    train, loss, features
        The training environment, the loss's name, and the equations of Φ if there are any.
    grounds
        How the laws were estimated, if they are not exact.
    """

    heading = "Bound on the test error (Theorem 3.2)"

    delta_inv: Fraction
    delta_err: Fraction
    loss_bound: Fraction
    bound: Fraction
    risks: dict[Hashable, Fraction]
    holds: bool
    hypotheses: dict[str, bool]
    hypotheses_hold: bool
    train: Hashable
    loss: str
    features: tuple[str, ...] = ()
    grounds: str = ""

    def section(self) -> Section:
        subject = f" for Φ = {show_start(self.features)}" if self.features else ""
        return Section(self.heading + subject, self.blocks())

    def blocks(self) -> list[str | Grid]:
        setting = f"the {self.loss} loss, training in environment {self.train}"
        verdict = f"The bound {'holds' if self.holds else 'fails'} for {setting}."
        if self.holds and self.bound >= self.loss_bound > 0:
            verdict += " It says nothing, since no loss exceeds it."
        terms = [self.delta_err, self.loss_bound, self.delta_inv, self.bound, max(self.risks.values())]
        verdict = f"{verdict} {self.grounds}".strip()
        broken = [] if self.hypotheses_hold else [hypotheses_grid(self.hypotheses)]
        return [verdict, Grid(["δ_ERR", "C", "δ_INV", "δ_ERR + C·δ_INV", "Worst risk"], [terms]), *broken]


@time_limited
def error_bound(
    laws: Laws,
    *,
    train: Hashable = None,
    classifier: Mapping[Any, Any] | None = None,
    loss: str | Loss = "zero-one",
    loss_bound: Any = None,
    time_limit: float = TIME_LIMIT,
) -> ErrorBound:
    """Work out Theorem 3.2's bound and the true risks, exactly.

    Parameters
    ----------
    laws
        For each environment, the probability of each pair (h, y) of a representation and a target value.
    train
        The training environment. By default the first.
    classifier
        The prediction for each h. By default the best in training, and the best constant for an unseen h.
    loss
        "zero-one", "squared", or a function of the prediction and y.
    loss_bound
        C. By default the largest loss that can occur.
    time_limit
        Seconds of processor time.
    """
    laws, deadline = checked_laws(laws), Deadline(time_limit)
    train = _training(train, laws)
    if not callable(loss):
        check_choice("loss", loss, _LOSSES)
    measure = loss if callable(loss) else _LOSSES[loss]
    given = {label: conditionals(law) for label, law in laws.items()}
    pairs = [pair for law in laws.values() for pair in law]
    codes, labels = (list(dict.fromkeys(side)) for side in zip(*pairs, strict=True))

    def expected_loss(guess: Any, law: Mapping[Any, Any]) -> Any:
        deadline.check()
        return sum((as_rational(measure(guess, y)) * mass for y, mass in law.items()), Fraction(0))

    def best_guess(law: Mapping[Any, Fraction]) -> Any:
        return mean_of(law) if loss == "squared" else min(labels, key=lambda guess: expected_loss(guess, law))

    if classifier is None:
        overall = merged((y, mass) for (_, y), mass in laws[train].items())
        classifier = {h: best_guess(given[train].get(h, overall)) for h in codes}
    for h in (h for h in codes if h not in classifier):
        raise InputError(f"The classifier has no prediction for {quote(h)}.")
    losses = {expected_loss(guess, {y: 1}) for guess in {classifier[h] for h in codes} for y in labels}
    largest = max(losses) if loss_bound is None else Fraction(as_rational(loss_bound))
    delta_inv = _largest_distance(list(given.values()), deadline)
    delta_err = max(expected_loss(classifier[h], law) for h, law in given[train].items())
    risks: Any = {e: sum(expected_loss(classifier[h], {y: p}) for (h, y), p in laws[e].items()) for e in laws}
    hypotheses = {
        "The loss lies between 0 and C": min(losses) >= 0 and max(losses) <= largest,
        "Every value of Φ occurs in training": len(given[train]) == len(codes),
    }
    bound, name = delta_err + largest * delta_inv, "given" if callable(loss) else loss
    verdicts = max(risks.values()) <= bound, hypotheses, all(hypotheses.values())
    return ErrorBound(delta_inv, delta_err, largest, bound, risks, *verdicts, train, name)


@time_limited
def model_error_bound(
    model: Model, features: Sequence[str], *, time_limit: float = TIME_LIMIT, **options: Any
) -> ErrorBound:
    """`error_bound` on a model's environments, for the Φ whose equations are `features`.

    A model that is not discrete is sampled, and its prediction from Φ is cut into ten cells.
    """
    target, deadline = target_of(model), Deadline(time_limit)
    texts = (features,) if isinstance(features, str) else tuple(features)
    parsed = parse_features(model.sem, target, texts)
    inputs = list(dict.fromkeys(name for feature in parsed for name in feature.parents))

    def code(x: Sequence[Any]) -> tuple[Any, ...]:
        deadline.check()
        return feature_values(parsed, dict(zip(inputs, x, strict=True)))

    law_of = partial(joint_distribution, nodes=[*inputs, target], watch=deadline.check)
    try:
        joints = {e: law_of(sem) for e, sem in model.environments.items()}
    except InputError:
        if options.keys() - {"train"}:
            raise InputError("A loss or a classifier of your own needs a discrete model.") from None
        train = _training(options.get("train"), model.environments)
        binned, classifier, grounds = binned_laws(model, parsed, train)
        found = error_bound(binned, train=train, classifier=classifier, time_limit=deadline.remaining)
        return replace(found, features=texts, grounds=grounds)
    laws = {e: merged(((code(x), y), mass) for (*x, y), mass in joint.items()) for e, joint in joints.items()}
    return replace(error_bound(laws, time_limit=deadline.remaining, **options), features=texts)


def _training(train: Hashable, labels: Mapping[Any, Any]) -> Hashable:
    if train is not None and train not in labels:
        raise unknown("environment", train, labels)
    return next(iter(labels)) if train is None else train


def _largest_distance(given: list[dict[Any, dict[Any, Fraction]]], deadline: Deadline) -> Fraction:
    largest = Fraction(0)
    for first, second in deadline.watch(combinations(given, 2)):
        for h in first.keys() & second.keys():
            excess = (max(mass - second[h].get(y, 0), Fraction(0)) for y, mass in first[h].items())
            largest = max(largest, sum(excess, Fraction(0)))
    return largest
