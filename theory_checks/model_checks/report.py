"""Every checker on one model."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from causalinv._support.errors import InputError
from causalinv.output.summary import Section, Summary
from causalinv.sem import Model, load_model
from theory_checks.algebra.deadline import Deadline
from theory_checks.model_checks.bound import ErrorBound, model_error_bound
from theory_checks.model_checks.equivalence import CausalityConditions, causality_conditions
from theory_checks.model_checks.exact_inputs import parse_features, predictors_of, target_of
from theory_checks.model_checks.findings import Finding, UndecidedError, first_rows, within_budget
from theory_checks.model_checks.identification import IcpLimit, icp_limit
from theory_checks.model_checks.interventions import EnvironmentValidity, check_environments
from theory_checks.model_checks.jacobian import JacobianCondition, jacobian_condition
from theory_checks.model_checks.optimum import LinearPredictors, linear_predictors
from theory_checks.model_checks.problem import linear_problem
from theory_checks.model_checks.ranks import RankTheorem, judge_ranks
from theory_checks.model_checks.representations import InvariantRepresentations, model_representations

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


@dataclass(frozen=True, eq=False)
class ModelReport:
    """What the theory says about one model.

    Attributes
    ----------
    model
        The model that was checked.
    findings
        The results by check, such as "theorem-3.8". A check of a representation has one per Φ tried.
    not_covered, undecided
        For each check without a result, the missing hypothesis, or that the budget ended.
    """

    model: Model
    findings: dict[str, list[Finding]]
    not_covered: dict[str, str]
    undecided: dict[str, str]

    def summary(self) -> Summary:
        """Every result in words and tables."""
        sem, count = self.model.sem, len(self.model.environments)
        scope = f"Target: {self.model.target}. Variables: {len(sem.nodes):,}. Environments: {count:,}."
        rows = [
            [node + " (hidden)" * (node in sem.hidden), text[:200]] for node, text in sem.equations.items()
        ]
        sections = [
            Section(
                "The model",
                [f"{self.model.description} {scope}".strip(), *first_rows(["Variable", "Equation"], rows)],
            )
        ]
        sections += [finding.section() for check in _KINDS for finding in self.findings.get(check, ())]
        for heading, reasons in (("Undecided", self.undecided), ("Not covered", self.not_covered)):
            lines = [f"{_KINDS[check].heading}. {reasons[check]}" for check in _KINDS if check in reasons]
            sections += [Section(heading, lines)] * bool(lines)
        return Summary(sections)

    def to_dict(self) -> dict[str, Any]:
        """The target, the environments, and for each check its id, status, reason and results."""
        checks = []
        for check in _KINDS:
            status = (
                "checked"
                if check in self.findings
                else "undecided"
                if check in self.undecided
                else "not covered"
            )
            results = [finding.to_dict() for finding in self.findings.get(check, ())]
            reason = (self.not_covered | self.undecided).get(check)
            checks.append({"id": check, "status": status, "reason": reason, "results": results})
        return {
            "target": self.model.target,
            "environments": list(map(str, self.model.environments)),
            "checks": checks,
        }


def check_model(
    model: Model | str | os.PathLike[str], *, target: str | None = None, budget: float = 20.0
) -> ModelReport:
    """Run every checker that covers a model, and say why the others do not.

    Parameters
    ----------
    model
        A `Model`, a model file, or an example's name.
    target
        The variable to predict, if it is not the model's own.
    budget
        Seconds of processor time for all checks. One that does not fit is "undecided".
    """
    if not isinstance(model, Model | str | os.PathLike):
        raise InputError("Give a Model(sem, environments, target), a model file or an example's name.")
    loaded = model if isinstance(model, Model) else load_model(model)
    loaded = loaded if target is None else replace(loaded, target=target)
    report, deadline = ModelReport(loaded, {}, {}, {}), Deadline(budget)
    jobs = _jobs(loaded, report)
    for done, (check, job) in enumerate(jobs):
        # Most checks need a moment, so each may take a good part of what is left.
        share = max(1 / (len(jobs) - done), 0.3)
        try:
            finding = job(budget=deadline.remaining * share)
        except UndecidedError as error:
            report.undecided[check] = str(error)
        except InputError as error:
            report.not_covered[check] = str(error)
        else:
            report.findings.setdefault(check, []).append(finding)
    return report


def _jobs(model: Model, report: ModelReport) -> list[tuple[str, Callable[..., Finding]]]:
    target = target_of(model)
    representations = _representations(model, target)

    @within_budget
    def ranks(budget: float) -> RankTheorem:
        deadline, solved = Deadline(budget), report.findings.get("theorem-3.3", [None])[0]
        problem = linear_problem(model, budget=budget)
        return judge_ranks(problem, solved if isinstance(solved, LinearPredictors) else None, deadline)

    def jacobian(budget: float) -> JacobianCondition:
        if model.featurizer is None or not model.featurizer.parameters:
            raise InputError("It needs a [featurizer] table with features and free parameters.")
        featurizer = model.featurizer
        return jacobian_condition(
            model, featurizer.features, featurizer.parameters, featurizer.w, budget=budget
        )

    return [
        ("definition-3.6", partial(check_environments, model)),
        *(("theorem-a.1", partial(causality_conditions, model.sem, target, phi)) for phi in representations),
        *(("theorem-3.2", partial(model_error_bound, model, phi)) for phi in representations),
        ("theorem-3.9", partial(model_representations, model)),
        ("assumption-a.3", jacobian),
        # These can use up any budget, so they come last.
        ("icp", partial(icp_limit, model)),
        ("theorem-3.3", partial(linear_predictors, model)),
        ("theorem-3.8", ranks),
    ]


def _representations(model: Model, target: str) -> list[Sequence[str]]:
    """The model's own featurizer if it is fixed; otherwise the observed parents, and all predictors."""
    predictors = predictors_of(model.sem, target)
    if featurizer := model.featurizer:
        # A mistake in it is bad input, not a missing hypothesis.
        parse_features(model.sem, target, featurizer.features, featurizer.parameters)
        if not featurizer.parameters:
            return [featurizer.features]
    parents = tuple(node for node in predictors if node in model.sem.parents(target))
    return list(dict.fromkeys([parents, predictors]))
