"""Design further environments for a model."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, check_choice, quote
from causalinv._support.parameters import check_level, check_whole
from causalinv.output.summary import Grid, Section, Summarised, Summary, counted
from causalinv.sem import Model
from causalinv.sem.limits import check_limit
from theory_checks.algebra.deadline import Deadline, OutOfTime
from theory_checks.design.experiments import Changes, Experiments, Plan
from theory_checks.design.for_icp import plan_for_icp
from theory_checks.design.for_irm import plan_for_irm
from theory_checks.design.for_position import plan_for_position
from theory_checks.design.power import RowsNeeded, rows_for_icp, rows_for_irm
from theory_checks.findings import UndecidedError, first_rows, plain
from theory_checks.problems.exact_inputs import predictors_of, target_of
from theory_checks.problems.of_model import as_model, reference_of

GOALS = {"icp": "ICP", "irm": "IRM", "general-position": "general position"}

_MOST_VARIABLES = 200
_WORDS = {"scale": "noise × {:g}", "shift": "shift by {:+g}", "do": "hold at {:g}"}


@dataclass(frozen=True, eq=False, repr=False)
class Design(Summarised):
    """Further environments that reach a goal, or the reason why none can.

    Attributes
    ----------
    goal
        "icp", "irm" or "general-position".
    status, reason
        "found", "impossible" or "undecided", and the grounds.
    added
        For each new environment, how it changes the model's first: by variable, a "scale" for its noise, a
        "shift", or a value to hold it at ("do"). It is empty if the goal is met already.
    is_fewest
        Whether fewer environments are known not to do.
    rows_needed
        The size of the study, if a design was found.
    model
        The model with the new environments.
    """

    goal: str
    status: str
    reason: str
    added: dict[str, Changes]
    is_fewest: bool
    rows_needed: RowsNeeded | None
    model: Model

    def summary(self) -> Summary:
        """The design in words and a table."""
        blocks: list[str | Grid] = [f"{self._headline()} {self.reason}"]
        rows: list[list[Any]] = [
            [label, name, ", ".join(_WORDS[kind].format(amount) for kind, amount in how.items())]
            for label, changes in self.added.items()
            for name, how in changes.items()
        ]
        if rows:
            blocks.append(f"Each is environment {next(iter(self.model.environments))} with these changes.")
            blocks += first_rows(["Environment", "Variable", "Change"], rows, most=40)
        if (needed := self.rows_needed) and needed.rows is None:
            blocks.append(f"No number of rows is given. {needed.success}")
        elif needed:
            blocks.append(
                f"Take {needed.rows:,} rows in each of the {len(self.model.environments)} environments. "
                f"Then, with probability {needed.power:.0%} (simulated, standard error {needed.error:.0%}), "
                f"{needed.success}."
            )
        if self.model.description:
            blocks.append(f"This takes the model as true. {self.model.description}")
        heading = f"Design for {GOALS[self.goal]}, with the target {self.model.target}"
        return Summary([Section(heading, blocks)])

    def to_dict(self) -> dict[str, Any]:
        """Every attribute but the model, as plain values."""
        return plain({name: value for name, value in vars(self).items() if name != "model"})

    def _headline(self) -> str:
        if self.status != "found":
            return "No design can do it." if self.status == "impossible" else "Undecided."
        if not self.added:
            return "No further environment is needed."
        count = counted(len(self.added), "environment")
        return f"Add {count}, the fewest {'possible' if self.is_fewest else 'that the search found'}."


def design_environments(
    model: Model | str | os.PathLike[str],
    allow: Sequence[str] | None = None,
    *,
    goal: str = "icp",
    at_once: int | None = None,
    rank: int = 1,
    power: float | None = 0.8,
    alpha: float = 0.05,
    time_limit: float = 30.0,
    random_state: int | None = 0,
) -> Design:
    """Find the fewest further environments that reach a goal, and the rows that each environment needs.

    Parameters
    ----------
    model
        A `Model`, a model file, or an example's name.
    allow
        The variables that an experiment can change. By default all predictors.
    goal
        "icp": ICP names every observed parent. "irm": IRM's only optimum is the causal predictor, or the
        model's reference. "general-position": Assumption 3.7 holds.
    at_once
        The most variables that one environment may change. By default any number.
    rank
        The degree of general position.
    power
        The probability of success that the rows should give. None skips that simulation.
    alpha
        The level of the study's tests.
    time_limit
        Seconds of processor time.
    random_state
        Seeds the sizes and signs of the changes, and the simulation.
    """
    check_choice("goal", goal, GOALS)
    check_level(alpha)
    if power is not None and not (isinstance(power, Real) and 0.5 <= power <= 1 - alpha - 0.01):
        raise InputError(f"power must be from 0.5 to {0.99 - alpha:g} at this level, not {quote(power)}.")
    loaded, deadline, rng = as_model(model), Deadline(time_limit), np.random.default_rng(random_state)
    check_limit("A design's model", len(loaded.sem.nodes), "variables", _MOST_VARIABLES)
    allowed = _allowed(loaded, allow)
    if goal != "icp":
        # A default reference depends on the environments, and must not move as they are added.
        loaded = replace(loaded, reference=reference_of(loaded, Deadline(10)))
    limit = len(allowed) if at_once is None else check_whole("at_once", at_once, 1)
    experiments = Experiments(loaded, allowed, limit, rng)
    plan = _plan(experiments, goal, check_whole("rank", rank, 1), deadline.share(1 if power is None else 0.7))
    extended, rows = experiments.extended(plan.changes), None
    if power is not None and plan.status == "found":
        rows = RowsNeeded("The time ran out before the study was simulated.")
        with suppress(UndecidedError):
            rows = (rows_for_icp if goal == "icp" else rows_for_irm)(extended, power, alpha, rng, deadline)
    added = dict(zip(experiments.labels(len(plan.changes)), plan.changes, strict=True))
    return Design(goal, plan.status, plan.reason, added, plan.is_fewest, rows, extended)


def _plan(experiments: Experiments, goal: str, rank: int, deadline: Deadline) -> Plan:
    with suppress(OutOfTime, UndecidedError):
        if goal == "general-position":
            return plan_for_position(experiments, rank, deadline)
        return (plan_for_icp if goal == "icp" else plan_for_irm)(experiments, deadline)
    return Plan("undecided", "The time ran out before a design was found or ruled out.")


def _allowed(model: Model, allow: Sequence[str] | None) -> list[str]:
    names = predictors_of(model) if allow is None else [allow] if isinstance(allow, str) else allow
    for name in names:
        model.sem.mechanism(name)
    if (target := target_of(model)) in names or not len(names):
        raise InputError(f"Allow some variable, but not the target {quote(target)}: its equation must stay.")
    return list(dict.fromkeys(names))
