"""Every checker on one model."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from causalinv._support.errors import InputError
from causalinv.output.summary import Section, Summarised, Summary
from causalinv.sem import Model
from theory_checks.algebra.deadline import Deadline
from theory_checks.findings import Finding, UndecidedError, first_rows, time_limited
from theory_checks.model_checks.bound import ErrorBound, model_error_bound
from theory_checks.model_checks.equivalence import CausalityConditions, causality_conditions
from theory_checks.model_checks.identification import IcpLimit, icp_limit
from theory_checks.model_checks.interventions import EnvironmentValidity, check_environments
from theory_checks.model_checks.jacobian import JacobianCondition, jacobian_condition
from theory_checks.model_checks.optimum import LinearPredictors, solve_problem
from theory_checks.model_checks.ranks import RankTheorem, judge_ranks, rank_theorem
from theory_checks.model_checks.representations import InvariantRepresentations, model_representations
from theory_checks.problems.exact_inputs import parse_features, predictors_of, target_of
from theory_checks.problems.of_model import as_model, linear_problem, model_losses, model_problem
from theory_checks.problems.problem import LinearProblem, Problem

__all__ = ["LinearProblem", "ModelReport", "UndecidedError", "check_model", "linear_problem"]

_KINDS: dict[str, type[Finding]] = {
    "definition-3.6": EnvironmentValidity,
    "icp": IcpLimit,
    "theorem-3.3": LinearPredictors,
    "theorem-3.8": RankTheorem,
    "theorem-a.1": CausalityConditions,
    "theorem-3.2": ErrorBound,
    "theorem-3.9": InvariantRepresentations,
    "assumption-a.3": JacobianCondition,
}


@dataclass(frozen=True, eq=False, repr=False)
class ModelReport(Summarised):
    """What the theory says about one model.

    Attributes
    ----------
    model
        The model that was checked.
    findings
        The results by check, such as "theorem-3.8". A check of a representation has one per Φ tried,
        and Theorem 3.3 one per loss.
    not_covered, undecided
        For each check without a result, the missing hypothesis, or that the time ran out.
    """

    model: Model
    findings: dict[str, list[Finding]]
    not_covered: dict[str, str]
    undecided: dict[str, str]

    def summary(self) -> Summary:
        """Every result in words and tables."""
        sem, count = self.model.sem, len(self.model.environments)
        scope = f"Target: {self.model.target}. Variables: {len(sem.nodes):,}. Environments: {count:,}."
        rows = [[n + " (hidden)" * (n in sem.hidden), text[:200]] for n, text in sem.equations.items()]
        lead = f"{self.model.description} {scope}".strip()
        sections = [Section("The model", [lead, *first_rows(["Variable", "Equation"], rows)])]
        sections += [finding.section() for check in _KINDS for finding in self.findings.get(check, ())]
        for heading, reasons in (("Undecided", self.undecided), ("Not covered", self.not_covered)):
            lines = [f"{_KINDS[check].heading}. {reasons[check]}" for check in _KINDS if check in reasons]
            sections += [Section(heading, lines)] * bool(lines)
        return Summary(sections)

    def to_dict(self) -> dict[str, Any]:
        """The target, the environments, and for each check its id, status, reason and results."""
        checks = []
        for check in _KINDS:
            lacking = "undecided" if check in self.undecided else "not covered"
            status = "checked" if check in self.findings else lacking
            results = [finding.to_dict() for finding in self.findings.get(check, ())]
            reason = (self.not_covered | self.undecided).get(check)
            checks.append({"id": check, "status": status, "reason": reason, "results": results})
        labels = [*map(str, self.model.environments)]
        return {"target": self.model.target, "environments": labels, "checks": checks}


def check_model(
    model: Model | str | os.PathLike[str],
    *,
    target: str | None = None,
    loss: str | None = None,
    reference: Sequence[Any] | None = None,
    time_limit: float = 20.0,
) -> ModelReport:
    """Run every checker that covers a model, and say why the others do not.

    Parameters
    ----------
    model
        A `Model`, a model file, or an example's name.
    target, loss, reference
        In place of the model's own: see `causalinv.Model`.
    time_limit
        Seconds of processor time for all checks. One that does not fit is "undecided".
    """
    loaded = as_model(model, target=target, loss=loss, reference=reference)
    report, deadline = ModelReport(loaded, {}, {}, {}), Deadline(time_limit)
    jobs = _jobs(loaded)
    for done, (check, job) in enumerate(jobs):
        # Most checks need a moment, so each may take a good part of what is left.
        share = max(1 / (len(jobs) - done), 0.3)
        try:
            finding = job(time_limit=deadline.remaining * share)
        except UndecidedError as error:
            report.undecided[check] = str(error)
        except InputError as error:
            report.not_covered[check] = str(error)
        else:
            report.findings.setdefault(check, []).append(finding)
    return report


def _jobs(model: Model) -> list[tuple[str, Callable[..., Finding]]]:
    target = target_of(model)
    representations, losses = _representations(model, target), model_losses(model)
    solved: dict[str, tuple[Problem, LinearPredictors]] = {}

    @time_limited
    def predictors(loss: str, *, time_limit: float) -> LinearPredictors:
        deadline, problem = Deadline(time_limit), model_problem(model, loss, time_limit=time_limit)
        solved[loss] = problem, solve_problem(problem, deadline)
        return solved[loss][1]

    @time_limited
    def ranks(*, time_limit: float) -> RankTheorem:
        if "squared" in solved:
            return judge_ranks(*solved["squared"], Deadline(time_limit))
        return rank_theorem(model, time_limit=time_limit)

    def jacobian(*, time_limit: float) -> JacobianCondition:
        if (phi := model.featurizer) is None or not phi.parameters:
            raise InputError("It needs a [featurizer] table with features and free parameters.")
        return jacobian_condition(model, phi.features, phi.parameters, phi.w, time_limit=time_limit)

    return [
        ("definition-3.6", partial(check_environments, model)),
        *(("theorem-a.1", partial(causality_conditions, model.sem, target, phi)) for phi in representations),
        *(("theorem-3.2", partial(model_error_bound, model, phi)) for phi in representations),
        ("theorem-3.9", partial(model_representations, model)),
        ("assumption-a.3", jacobian),
        # These can use up any amount of time, so they come last.
        ("icp", partial(icp_limit, model)),
        *(("theorem-3.3", partial(predictors, loss)) for loss in losses),
        ("theorem-3.8", ranks),
    ]


def _representations(model: Model, target: str) -> list[Sequence[str]]:
    """The model's own featurizer if it is fixed; otherwise the observed parents, and all predictors."""
    predictors = predictors_of(model)
    if featurizer := model.featurizer:
        # A mistake in it is bad input, not a missing hypothesis.
        parse_features(model.sem, target, featurizer.features, featurizer.parameters)
        if not featurizer.parameters:
            return [featurizer.features]
    parents = tuple(node for node in predictors if node in model.sem.parents(target))
    return list(dict.fromkeys([parents, predictors]))
