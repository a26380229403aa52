"""A model as a problem: in exact moments where it has them, and otherwise from a sample."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from causalinv._support.errors import InputError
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
from theory_checks.algebra.rational import Rationals, fractions, least_squares
from theory_checks.findings import TIME_LIMIT, show_set, time_limited
from theory_checks.problems import exact_inputs
from theory_checks.problems.exact_inputs import NotExactError, observed_parents, predictors_of, target_of
from theory_checks.problems.mixtures import MixtureRisks, as_mixture, calibration_quadrics
from theory_checks.problems.of_data import need_two_values, refuse_separation, table_losses, table_problem
from theory_checks.problems.problem import INTERCEPT, LinearProblem, Problem
from theory_checks.problems.reference import CAUSAL, best_on, fit_reference, read_reference
from theory_checks.problems.structure import untouched_predictors

# The numerical searches multiply moments together in floats.
_LARGEST_MOMENT = 1e100
_SAMPLED_ROWS = {"squared": 100_000, "logistic": 20_000}
_MOST_SAMPLED_CELLS = 10_000_000
_PROBED_ROWS = 2000
# The user asked about the model, not about our sample of it, so chance must hardly ever give a wrong answer.
_ALPHA = 1e-4


def as_model(source: Model | str | os.PathLike[str], **settings: Any) -> Model:
    """Load a model, put each setting that is not None in place of its own, and check them."""
    if not isinstance(source, Model | str | os.PathLike):
        raise InputError("Give a Model(sem, environments, target), a model file or an example's name.")
    model = source if isinstance(source, Model) else load_model(source)
    model = replace(model, **{name: value for name, value in settings.items() if value is not None})
    predictors = predictors_of(model)
    if model.reference is not None:
        read_reference(model.reference, predictors)
    if model.loss == "logistic":
        need_two_values(target_of(model), len(sampled_table(model, _PROBED_ROWS).target_levels or ()))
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
    predictors, terms = predictors_of(model), mean_terms(model.sem, target)
    reference = reference_of(model, deadline)
    # A term of E[Y | parents] that is no predictor gets a column too, to see if the predictors determine it.
    unseen = [t for t in terms or () if not reference and not (isinstance(t, Name) and t.name in predictors)]
    extra = {f"term {i} of {target}'s mean": term for i, term in enumerate(unseen)}
    columns = [ONE, *map(Name, predictors), *unseen]
    nodes = [*predictors, *extra, target]
    sems = (sem.extend(extra, extra) if extra else sem for sem in (model.sem, *model.environments.values()))
    stack = np.array([exact_inputs.second_moments(sem, nodes, deadline) for sem in sems])
    if np.abs(stack).max() > _LARGEST_MOMENT:
        raise InputError(f"A second moment exceeds the limit of {_LARGEST_MOMENT:g}. Rescale the model.")
    training, description, hypotheses = stack[1:], CAUSAL, {}
    if reference is None:
        weights = np.array([*((terms or {}).get(column, 0) for column in columns), 0], dtype=object)
        causes, lost = _observable_causes(fractions(np.diag(weights)), stack.sum(0), len(predictors))
        is_linear = terms is not None and all(isinstance(columns[column], Name) for column in lost)
        shown = [to_text(t) for t in terms or () if not is_linear or columns.index(t) not in lost]
        linearity = f"The causes H = {show_set(shown or model.sem.parents(target))} are a linear function"
        hypotheses[f"{linearity} of the predictors"] = is_linear and (causes.any() or not lost)
        is_kept = all(mean_terms(sem, target) == terms for sem in model.environments.values())
        hypotheses["Y = H·γ + ε with one γ in every environment"] = is_kept
        reference = None if is_linear else observed_parents(model)
    if reference is not None:
        causes, description = _reference_terms(reference, predictors, training.sum(axis=0))
    noise = -causes.sum(axis=0)
    noise[-1] = 1
    usual = stack[0] if reference is None else training.sum(axis=0) / len(training)
    noise[0] -= usual[0] @ noise
    hypotheses["E[ε] = 0 in every environment"] = not (training[:, 0] @ noise).any()
    hypotheses["ε is uncorrelated with H in every environment"] = not (training @ noise @ causes.T).any()
    kept = [*range(1, len(predictors) + 1), *[0] * bool(noise[0])]
    names, labels = (*predictors, INTERCEPT)[: len(kept)], tuple(map(str, model.environments))
    second, cross, square = training[:, kept][:, :, kept], training[:, kept, -1], training[:, -1, -1]
    risks = QuadraticRisks(second.astype(float), cross.astype(float), square.astype(float), names, labels)
    held = {sentence: bool(holds) for sentence, holds in hypotheses.items()}
    exact: Any = {"second_moments": second, "cross_moments": cross, "target_moments": square}
    grounds = "The moments are exact."
    return LinearProblem(names, risks, -noise[kept], description, grounds, held, (second, cross), **exact)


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
    names = [*predictors_of(model), target]
    values = values[:, [sems[0].observed.index(name) for name in names]]
    if np.abs(values).max() > _LARGEST_MOMENT**0.5:
        raise InputError(f"A value exceeds {_LARGEST_MOMENT**0.5:g}, which is the limit. Rescale the model.")
    levels = tuple(np.unique(values[:, -1]).tolist())
    return MemoryTable.from_rows(
        Rows(values, codes),
        names,
        range(len(sems)),
        variables={name: (i,) for i, name in enumerate(names[:-1])},
        target_levels=levels if len(levels) <= 2 else None,
    )


def _reference_terms(
    reference: Sequence[Any], predictors: Sequence[str], pooled: Rationals
) -> tuple[Rationals, str]:
    """A reference's terms, one to a row, as weights on the constant, the predictors and later columns."""
    columns, given, description = read_reference(reference, predictors)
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


def _inexact_reference(model: Model, loss: str, deadline: Deadline) -> tuple[Sequence[Any] | None, bool]:
    """Some predictors or all their weights, if the model suggests any, and whether that is causal."""
    if (named := reference_of(model, deadline)) is not None:
        return named, False
    parents, terms = observed_parents(model), mean_terms(model.sem, target_of(model))
    if len(parents) < len(model.sem.parents(target_of(model))):
        return parents or None, False
    if loss == "squared" and terms is not None and all(isinstance(term, Name) for term in terms):
        return [terms.get(Name(name), 0) for name in predictors_of(model)], True
    return parents, False


def _sampled_problem(model: Model, loss: str, deadline: Deadline) -> Problem:
    deadline.check()
    reference, is_causal = _inexact_reference(model, loss, deadline)
    problem = table_problem(sampled_table(model, _SAMPLED_ROWS[loss]), loss, reference)
    problem.risks.environments = tuple(map(str, model.environments))
    is_kept = all(model.sem.validity(sem, target_of(model)) for sem in model.environments.values())
    hypotheses = {
        "E[Y | parents] is shown to be a linear function of the predictors": is_causal,
        "Every environment is shown to keep it": is_kept,
    }
    description = CAUSAL if is_causal else problem.reference
    grounds = f"The model has no exact risks, so it was sampled. {problem.grounds}"
    return replace(problem, reference=description, grounds=grounds, hypotheses=hypotheses, alpha=_ALPHA)


def _mixture_problem(model: Model, deadline: Deadline) -> Problem | None:
    names, mixtures = predictors_of(model), []
    for sem in model.environments.values():
        if (mixture := as_mixture(sem, names, target_of(model), deadline)) is None:
            return None
        mixtures.append(mixture)
    levels = np.unique(np.concatenate([mixture.targets for mixture in mixtures]))
    need_two_values(target_of(model), len(levels))
    mixtures = [mixture._replace(targets=(mixture.targets == levels[1]) * 1.0) for mixture in mixtures]
    risks, quadrics = MixtureRisks([mixture.with_constant() for mixture in mixtures]), None
    causal, description = fit_reference(risks, _inexact_reference(model, "logistic", deadline)[0], names)
    fitted = best_on(risks, np.eye(risks.dimension)) if causal is None else causal
    refuse_separation(risks, fitted)
    if abs(fitted[-1]) > 1e-9:
        names += (INTERCEPT,)
    else:
        risks, quadrics = MixtureRisks(mixtures), calibration_quadrics(mixtures)
        causal = None if causal is None else causal[:-1]
    risks.environments = tuple(map(str, model.environments))
    grounds = "The risks come from quadrature, with an error under 1e-12."
    return Problem(names, risks, causal, description, grounds, quadrics=quadrics)
