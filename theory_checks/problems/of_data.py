"""A data set as a problem."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, check_choice, quote
from causalinv.core.logistic import LogisticRisks
from causalinv.core.risks import Risks
from causalinv.core.table import Table
from causalinv.core.units import Units
from causalinv.sem.model_file import LOSSES
from theory_checks.problems.problem import INTERCEPT, Problem
from theory_checks.problems.reference import best_on, fit_reference
from theory_checks.sampling_error import CentredRisks, allowance

MOST_COLUMNS = 50
# With fewer rows in an environment, its gradients are too far from normal for the tests.
_FEWEST_ROWS = 10


class SeparationError(InputError):
    """The logistic risk has no minimum."""


def refuse_separation(risks: Risks, fitted: Floats) -> None:
    """Refuse a logistic fit, with the intercept last, that is certain of every label."""
    if risks.hessians(fitted)[:, -1, -1].max() < 1e-9:
        raise SeparationError("The classes separate, so the logistic risk falls without end.")


def need_two_values(target: str, count: int) -> None:
    """Refuse the logistic loss for a target with so many values, unless they are two."""
    if count != 2:
        raise InputError(f"The logistic loss needs a target with two values, unlike {quote(target)}.")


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
    source = "exact moments" if moments.is_population else f"{moments.counts.sum():,.0f} rows"
    grounds = f"The risks come from {source}" + ", centred at the pooled means" * (loss == "squared") + "."
    if units := Units.of(table):
        risks.design_effect = _design_effect(table, units)
        grounds += f" The rows are dependent, so {risks.design_effect:.3g} of them count as one."
    if risks.counts is not None and (factor := allowance(risks)) > 1:
        grounds += f" Without the rows, the tests let growing noise multiply a variance by up to {factor:g}."
    return Problem(names, risks, *fit_reference(risks, reference, table.variables), grounds)


def risks_problem(risks: Risks, loss: str | None = None, reference: Sequence[Any] | None = None) -> Problem:
    """Risks that the user has built."""
    names = getattr(risks, "predictors", ()) or tuple(f"predictor {i + 1}" for i in range(risks.dimension))
    problem = Problem(names, risks, *fit_reference(risks, reference, names), "")
    if loss not in (None, problem.loss):
        raise InputError(f"These risks are of the {problem.loss} loss, not {quote(loss)}.")
    return problem


def _design_effect(table: Table, units: Units) -> float:
    """The largest for a least-squares gradient, at the pooled fit or at 0, along a column or that fit."""
    centred = table.rows().values - table.moments.pooled.means[0]
    columns, target = centred[:, :-1], centred[:, -1]
    fitted = columns @ best_on(CentredRisks(table), np.eye(columns.shape[1]))
    scores = (np.column_stack([columns, fitted]) * errors[:, None] for errors in (target - fitted, target))
    return float(max(units.effects(each).max() for each in scores))


def _check(table: Table, loss: str) -> None:
    table.allow_side("A check of the theory", "cluster", "time")
    moments, levels = table.moments, len(table.target_levels or ())
    if not 0 < (width := len(moments.columns) - 1) <= MOST_COLUMNS:
        raise InputError(f"The checks on rows take 1 to {MOST_COLUMNS} predictor columns, not {width:,}.")
    if table.target_is_label and levels != 2:
        raise InputError(f"The target {quote(table.target)} must be a number, or have two classes.")
    if not moments.pooled.covariances[0, -1, -1] > 0:
        raise InputError(f"The target {quote(table.target)} is constant, so there is nothing to predict.")
    if not moments.is_population and (rows := moments.counts.min()) < _FEWEST_ROWS:
        label = quote(moments.environments[moments.counts.argmin()])
        raise InputError(f"Environment {label} has {rows:.0f} rows; the tests need at least {_FEWEST_ROWS}.")
    if loss == "logistic":
        table.require_rows("The logistic loss", "the squared loss")
        need_two_values(table.target, levels)


def _logistic_risks(table: Table) -> LogisticRisks:
    values, codes = table.rows()
    design = np.column_stack([values[:, :-1], np.ones(len(values))])
    labels = values[:, -1] == values[:, -1].max()
    masks = [codes == e for e in range(len(table.moments.environments))]
    risks = LogisticRisks([design[mask] for mask in masks], [labels[mask].astype(float) for mask in masks])
    risks.environments = table.moments.environments
    refuse_separation(risks, best_on(risks, np.eye(risks.dimension)))
    return risks
