"""A model as a problem: in exact moments where it has them, and otherwise from a sample."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote
from causalinv.core.risks import QuadraticRisks
from causalinv.core.table import MemoryTable, Rows, Table
from causalinv.sem import SEM, Model, load_model, sample_arrays
from causalinv.sem.equations.expressions import ONE, Expression, Name
from causalinv.sem.equations.functions import as_rational
from causalinv.sem.equations.printing import to_text
from causalinv.sem.equations.simplify import terms_of
from causalinv.sem.exact import exact_mechanism
from causalinv.sem.model_file import LOSSES
from causalinv.sem.streams import RandomState
from causalinv.sem.validity import conditional_mean
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.rational import Rationals, fractions, least_squares, nearest_fractions
from theory_checks.findings import TIME_LIMIT, show_set, time_limited
from theory_checks.problems.exact_inputs import NotExactError, predictors_of, second_moments, target_of
from theory_checks.problems.mixtures import Mixture, MixtureRisks, as_mixture
from theory_checks.problems.of_data import refuse_separation, table_losses, table_problem
from theory_checks.problems.problem import CAUSAL, INTERCEPT, LinearProblem, Problem, best_on, read_reference
from theory_checks.problems.structure import untouched_predictors

# The numerical searches multiply moments together in floats.
_LARGEST_MOMENT = 1e100
_SAMPLED_ROWS = {"squared": 100_000, "logistic": 20_000}
_MOST_SAMPLED_CELLS = 10_000_000
_PROBED_ROWS = 2000
# The user asked about the model, not about our sample of it, so chance must hardly ever give a wrong answer.
_SAMPLED_ALPHA = 1e-4


def as_model(source: Model | str | os.PathLike[str], **settings: Any) -> Model:
    """Load a model, put each setting that is not None in place of its own, and check them."""
    if not isinstance(source, Model | str | os.PathLike):
        raise InputError("Give a Model(sem, environments, target), a model file or an example's name.")
    model = source if isinstance(source, Model) else load_model(source)
    model = replace(model, **{name: value for name, value in settings.items() if value is not None})
    predictors = predictors_of(model.sem, target_of(model))
    if model.reference is not None:
        _read(model.reference, predictors)
    if model.loss == "logistic" and "logistic" not in table_losses(sampled_table(model, _PROBED_ROWS)):
        raise InputError(f"The logistic loss needs a target with two values, unlike {quote(model.target)}.")
    return model


def model_losses(model: Model) -> tuple[str, ...]:
    """The model's own loss, or else those that suit its target."""
    if model.loss is not None:
        return (model.loss,)
    with suppress(InputError):
        return table_losses(sampled_table(model, _PROBED_ROWS))
    return LOSSES[:1]


@time_limited
def model_problem(model: Model, loss: str | None = None, *, time_limit: float = TIME_LIMIT) -> Problem:
    """Any model's risks under `loss`, by default the model's own or else the squared loss."""
    loss, deadline = loss or model.loss or "squared", Deadline(time_limit)
    if loss == "logistic":
        return _mixture_problem(model, deadline) or _sampled_problem(model, loss, deadline)
    try:
        return linear_problem(model, time_limit=time_limit)
    except NotExactError:
        return _sampled_problem(model, loss, deadline)


@time_limited
def linear_problem(model: Model, *, time_limit: float = TIME_LIMIT) -> LinearProblem:
    """Find the exact moments of a linear, polynomial or discrete model, and its causal predictor.

    Any scrambling is undone. The model's `reference` takes the causal predictor's place if it has one.
    """
    target, deadline = target_of(model), Deadline(time_limit)
    predictors, terms = predictors_of(model.sem, target), mean_terms(model.sem, target)
    reference = reference_of(model, deadline)
    # A term of E[Y | parents] that is no predictor gets a column too, to see if the predictors determine it.
    unseen = [t for t in terms or () if not reference and not (isinstance(t, Name) and t.name in predictors)]
    extra = {f"term {i} of {target}'s mean": term for i, term in enumerate(unseen)}
    columns = [ONE, *map(Name, predictors), *unseen]
    stack = np.array(
        [
            second_moments(
                sem.extend(extra, extra) if extra else sem, [*predictors, *extra, target], deadline
            )
            for sem in (model.sem, *model.environments.values())
        ]
    )
    if np.abs(stack).max() > _LARGEST_MOMENT:
        raise InputError(
            f"A second moment exceeds {_LARGEST_MOMENT:g}, which is the limit. Rescale the model."
        )
    training, description, hypotheses = stack[1:], CAUSAL, {}
    if reference is None:
        weights = [*((terms or {}).get(column, 0) for column in columns), 0]
        causes, lost = _observable_causes(
            fractions(np.diag(np.array(weights, object))), stack.sum(0), len(predictors)
        )
        is_linear = terms is not None and all(isinstance(columns[column], Name) for column in lost)
        shown = [to_text(t) for t in terms or () if not is_linear or columns.index(t) not in lost]
        hypotheses = {
            f"The causes H = {show_set(shown or model.sem.parents(target))} are a linear function of the "
            "predictors": is_linear and (causes.any() or not lost),
            "Y = H·γ + ε with one γ in every environment": all(
                mean_terms(sem, target) == terms for sem in model.environments.values()
            ),
        }
        reference = None if is_linear else _observed_parents(model)
    if reference is not None:
        causes, description = _reference_terms(reference, predictors, training.sum(axis=0))
    noise = -causes.sum(axis=0)
    noise[-1] = 1
    usual = stack[0] if reference is None else training.sum(axis=0) / len(training)
    noise[0] -= usual[0] @ noise
    hypotheses |= {
        "E[ε] = 0 in every environment": not (training[:, 0] @ noise).any(),
        "ε is uncorrelated with H in every environment": not (training @ noise @ causes.T).any(),
    }
    kept = [*range(1, len(predictors) + 1), *[0] * bool(noise[0])]
    names, labels = (*predictors, INTERCEPT)[: len(kept)], tuple(map(str, model.environments))
    second, cross, square = training[:, kept][:, :, kept], training[:, kept, -1], training[:, -1, -1]
    return LinearProblem(
        predictors=names,
        environments=labels,
        loss="squared",
        risks=QuadraticRisks(second.astype(float), cross.astype(float), square.astype(float), names, labels),
        causal=-noise[kept],
        reference=description,
        grounds="The moments are exact.",
        hypotheses={sentence: bool(holds) for sentence, holds in hypotheses.items()},
        quadrics=(second, cross),
        second_moments=second,
        cross_moments=cross,
        target_moments=square,
    )


def mean_terms(sem: SEM, target: str) -> dict[Expression, Any] | None:
    """E[target | parents] but for its constant, as a weight for each term. None where no rule gives it."""
    if not sem.mechanism(target).others:
        weights = exact_mechanism(sem, target).weights
        return {Name(name): as_rational(weight) for name, weight in weights.items()}
    if (mean := conditional_mean(sem.mechanism(target).simplified)) is None:
        return None
    return {term: as_rational(weight) for term, weight in terms_of(mean).items() if term != ONE}


def reference_of(model: Model, deadline: Deadline) -> Sequence[Any] | None:
    """The model's reference. A target without causes has the predictors that no environment disturbs."""
    if model.reference is not None or model.sem.parents(target_of(model)):
        return model.reference
    return untouched_predictors(model, deadline) or None


def sampled_table(model: Model, rows: int, random_state: RandomState = 0) -> Table:
    """`rows` rows of each environment, or as many as are quick to draw, with the target last."""
    target, sems = target_of(model), list(model.environments.values())
    rows = min(rows, max(_MOST_SAMPLED_CELLS // (len(sems) * len(model.sem.nodes)), 100))
    values, codes = sample_arrays(sems, rows, random_state)
    names = [*predictors_of(model.sem, target), target]
    values = values[:, [sems[0].observed.index(name) for name in names]]
    if np.abs(values).max() > _LARGEST_MOMENT**0.5:
        raise InputError(f"A value exceeds {_LARGEST_MOMENT**0.5:g}, which is the limit. Rescale the model.")
    levels = np.unique(values[:, -1]).tolist()
    return MemoryTable.from_rows(
        Rows(values, codes),
        names,
        range(len(sems)),
        variables={name: (i,) for i, name in enumerate(names[:-1])},
        target_levels=tuple(levels) if len(levels) <= 2 else None,
    )


def _observed_parents(model: Model) -> list[str]:
    return [parent for parent in model.sem.parents(target_of(model)) if parent not in model.sem.hidden]


def _read(reference: Sequence[Any], predictors: Sequence[str]) -> tuple[list[int], list[Any] | None, str]:
    return read_reference(reference, {name: (i,) for i, name in enumerate(predictors)})


def _reference_terms(
    reference: Sequence[Any], predictors: Sequence[str], pooled: Rationals
) -> tuple[Rationals, str]:
    """A reference's terms, one to a row, as weights on the constant, the predictors and later columns."""
    columns, given, description = _read(reference, predictors)
    weights, used = fractions(np.zeros(len(pooled), dtype=int)), [0, *(column + 1 for column in columns)]
    weights[used] = least_squares(pooled[used][:, used], pooled[used, -1])
    weights[0] *= 0
    if given:
        weights[1 : len(given) + 1] = given
    return fractions(np.diag(weights)), description


def _observable_causes(terms: Rationals, pooled: Rationals, count: int) -> tuple[Rationals, list[int]]:
    """The target's terms as weights on the first columns, and the hidden columns that these do not determine.

    Columns are the constant, `count` predictors, the hidden terms and the target.
    """
    seen = slice(count + 1)

    def recover(term: Rationals) -> Rationals | None:
        weights = term * 0
        weights[seen] = least_squares(pooled[seen, seen], pooled[seen] @ term)
        return None if (term - weights) @ pooled @ (term - weights) else weights

    hidden = range(count + 1, len(terms) - 1)
    # The hidden parents' joint effect may be known even where no single one is.
    if hidden and (together := recover(terms[hidden].sum(axis=0))) is not None:
        return np.array([*terms[seen], together]), []
    found = {column: recover(terms[column]) for column in hidden}
    recovered = [weights for weights in found.values() if weights is not None]
    return np.array([*terms[seen], *recovered]), [column for column in hidden if found[column] is None]


class _Reference(NamedTuple):
    """Some predictors or all their weights, if the model suggests any, and whether that is causal."""

    entries: Sequence[Any] | None
    is_causal: bool


def _inexact_reference(model: Model, loss: str, deadline: Deadline) -> _Reference:
    target = target_of(model)
    if (named := reference_of(model, deadline)) is not None:
        return _Reference(named, False)
    parents, terms = _observed_parents(model), mean_terms(model.sem, target)
    if len(parents) < len(model.sem.parents(target)):
        return _Reference(parents or None, False)
    if loss == "squared" and terms is not None and all(isinstance(term, Name) for term in terms):
        return _Reference([terms.get(Name(name), 0) for name in predictors_of(model.sem, target)], True)
    return _Reference(parents, False)


def _sampled_problem(model: Model, loss: str, deadline: Deadline) -> Problem:
    deadline.check()
    target, reference = target_of(model), _inexact_reference(model, loss, deadline)
    problem = table_problem(sampled_table(model, _SAMPLED_ROWS[loss]), loss, reference.entries)
    hypotheses = {
        "E[Y | parents] is shown to be a linear function of the predictors": reference.is_causal,
        "Every environment is shown to keep it": all(
            model.sem.validity(sem, target) for sem in model.environments.values()
        ),
    }
    return replace(
        problem,
        environments=tuple(map(str, model.environments)),
        reference=CAUSAL if reference.is_causal else problem.reference,
        grounds=f"The model has no exact risks, so it was sampled. {problem.grounds}",
        hypotheses=hypotheses,
        alpha=_SAMPLED_ALPHA,
    )


def _mixture_problem(model: Model, deadline: Deadline) -> Problem | None:
    target, mixtures = target_of(model), []
    predictors = predictors_of(model.sem, target)
    for sem in model.environments.values():
        if (mixture := as_mixture(sem, predictors, target, deadline)) is None:
            return None
        mixtures.append(mixture)
    if len(levels := np.unique(np.concatenate([mixture.targets for mixture in mixtures]))) != 2:
        raise InputError(f"The logistic loss needs a target with two values, unlike {quote(target)}.")
    mixtures = [mixture._replace(targets=(mixture.targets == levels[1]) * 1.0) for mixture in mixtures]
    risks, names, causal, description = (
        MixtureRisks([*map(_with_constant, mixtures)]),
        predictors,
        None,
        CAUSAL,
    )
    fitted = best_on(risks, np.eye(len(names) + 1))
    if (reference := _inexact_reference(model, "logistic", deadline).entries) is not None:
        columns, weights, description = _read(reference, predictors)
        start = np.array([*(weights or [0] * len(names)), 0], dtype=float)
        fitted = causal = best_on(risks, np.eye(len(start))[[*columns, -1]], start)
    refuse_separation(risks, fitted)
    if abs(fitted[-1]) > 1e-9:
        names += (INTERCEPT,)
    else:
        risks, causal = MixtureRisks(mixtures), None if causal is None else causal[:-1]
    risks.environments = labels = tuple(map(str, model.environments))
    return Problem(
        predictors=names,
        environments=labels,
        loss="logistic",
        risks=risks,
        causal=causal,
        reference=description,
        grounds="The risks come from quadrature, with an error under 1e-12.",
        quadrics=None if INTERCEPT in names else _calibration_quadrics(mixtures),
    )


def _with_constant(mixture: Mixture) -> Mixture:
    means = np.pad(mixture.means, ((0, 0), (0, 1)), constant_values=1)
    return mixture._replace(means=means, covariances=np.pad(mixture.covariances, ((0, 0), (0, 1), (0, 1))))


def _calibration_quadrics(mixtures: Sequence[Mixture]) -> tuple[Rationals, Rationals] | None:
    """For equally likely classes N(±μ, Σ), the best multiple of v is 2v'μ/v'Σv. It is 1 on a quadric."""

    def exact(values: Floats) -> Rationals:
        # Undo the round-off of decimal parameters, so that what the environments share stays equal.
        return nearest_fractions(values, 10**7)

    second, cross = [], []
    for masses, means, covariances, targets in mixtures:
        if sorted(targets) != [0, 1] or masses[0] != masses[1] or means.sum(axis=0).any():
            return None
        matrix, vector = exact(covariances[0]), exact(2 * means[targets.argmax()])
        is_decimal = all(
            np.allclose(rounded.astype(float), values, rtol=1e-15, atol=0)
            for rounded, values in ((matrix, covariances), (vector, 2 * means[targets.argmax()]))
        )
        if not is_decimal:
            return None
        second.append(matrix)
        cross.append(vector)
    return np.array(second), np.array(cross)
