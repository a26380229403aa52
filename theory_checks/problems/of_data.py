"""A data set as a problem."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, check_choice, quote
from causalinv.core.logistic import LogisticRisks
from causalinv.core.risks import QuadraticRisks, Risks
from causalinv.core.table import Table
from causalinv.sem.model_file import LOSSES
from theory_checks.problems.problem import INTERCEPT, REFERENCE, Problem, best_on, read_reference
from theory_checks.sampling_error import CentredRisks, dispersions

MOST_COLUMNS = 50
# With fewer rows in an environment, its gradients are too far from normal for the tests.
_FEWEST_ROWS = 10


class SeparationError(InputError):
    """The logistic risk has no minimum."""


def refuse_separation(risks: Risks, fitted: Floats) -> None:
    """Refuse a logistic fit, with the intercept last, that is certain of every label."""
    if risks.hessians(fitted)[:, -1, -1].max() < 1e-9:
        raise SeparationError(
            "The classes separate, so the logistic risk falls without end and nothing is best."
        )


def table_losses(table: Table) -> tuple[str, ...]:
    """The losses that suit a table's target."""
    return LOSSES if table.has_rows and len(table.target_levels or ()) == 2 else LOSSES[:1]


def table_problem(table: Table, loss: str = "squared", reference: Sequence[Any] | None = None) -> Problem:
    """The risks of a table's rows or Moments. `reference` names some predictors, or gives their weights."""
    check_choice("loss", loss, LOSSES)
    _check(table, loss)
    moments = table.moments
    names = moments.columns[:-1] + (INTERCEPT,) * (loss == "logistic")
    risks: Risks = CentredRisks(table) if loss == "squared" else _logistic_risks(table)
    causal, description = _fit_reference(risks, reference, table.variables)
    source = "exact moments" if moments.is_population else f"{moments.counts.sum():,.0f} rows"
    grounds = f"The risks come from {source}" + ", centred at the pooled means" * (loss == "squared") + "."
    if not table.has_rows and not moments.is_population:
        grounds += " Without the rows, the tests suppose that an error's size is unrelated to the prediction."
    return Problem(
        predictors=names,
        environments=tuple(map(str, moments.environments)),
        loss=loss,
        risks=risks,
        causal=causal,
        reference=description,
        grounds=grounds,
    )


def risks_problem(risks: Risks, loss: str | None = None, reference: Sequence[Any] | None = None) -> Problem:
    """Risks that the user has built."""
    own = "squared" if isinstance(risks, QuadraticRisks) else "logistic"
    if loss not in (None, own):
        raise InputError(f"These risks are of the {own} loss, not {quote(loss)}.")
    names = getattr(risks, "predictors", ()) or tuple(f"predictor {i + 1}" for i in range(risks.dimension))
    causal, description = _fit_reference(risks, reference, {name: (i,) for i, name in enumerate(names)})
    labels = tuple(map(str, risks.environments))
    return Problem(
        predictors=names,
        environments=labels,
        loss=own,
        risks=risks,
        causal=causal,
        reference=description,
        grounds="",
    )


def _check(table: Table, loss: str) -> None:
    moments, levels = table.moments, len(table.target_levels or ())
    if not 0 < (width := len(moments.columns) - 1) <= MOST_COLUMNS:
        raise InputError(f"The checks on rows take 1 to {MOST_COLUMNS} predictor columns, not {width:,}.")
    if table.target_is_label and levels != 2:
        raise InputError(f"The target {quote(table.target)} must be a number, or have two classes.")
    if not moments.pooled.covariances[0, -1, -1] > 0:
        raise InputError(f"The target {quote(table.target)} is constant, so there is nothing to predict.")
    if not moments.is_population and moments.counts.min() < _FEWEST_ROWS:
        raise InputError(
            f"Environment {quote(moments.environments[moments.counts.argmin()])} has "
            f"{moments.counts.min():.0f} rows, and the tests need at least {_FEWEST_ROWS} in each."
        )
    if loss == "logistic":
        table.require_rows("The logistic loss", "the squared loss")
        if levels != 2:
            raise InputError(
                f"The logistic loss needs a target with two values, unlike {quote(table.target)}."
            )


def _logistic_risks(table: Table) -> LogisticRisks:
    values, codes = table.rows()
    design = np.column_stack([values[:, :-1], np.ones(len(values))])
    labels = values[:, -1] == values[:, -1].max()
    masks = [codes == e for e in range(len(table.moments.environments))]
    risks = LogisticRisks([design[mask] for mask in masks], [labels[mask].astype(float) for mask in masks])
    risks.environments = table.moments.environments
    refuse_separation(risks, best_on(risks, np.eye(risks.dimension)))
    return risks


def _fit_reference(
    risks: Risks, reference: Sequence[Any] | None, variables: Mapping[str, Sequence[int]]
) -> tuple[Floats | None, str]:
    """The reference's weights, of which any intercept is always fitted, and its description."""
    if reference is None:
        return None, REFERENCE
    columns, weights, description = read_reference(reference, variables)
    start, width = np.zeros(risks.dimension), sum(map(len, variables.values()))
    start[: len(weights or ())] = weights or ()
    features = np.eye(len(start))[[*columns, *range(width, len(start))]]
    if risks.counts is None:
        return best_on(risks, features, start), description
    first = best_on(risks, features, start, risks.counts / risks.counts.sum())
    # Unless each environment weighs by its precision, a noisy one's error makes a quiet one reject the fit.
    shares = risks.counts / dispersions(risks, risks.values(first))
    return best_on(risks, features, first, shares / shares.sum()), description
