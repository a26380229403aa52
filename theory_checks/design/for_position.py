"""The fewest environments in linear general position. Enough random ones are in it (Theorem A.2)."""

from collections.abc import Sequence

import numpy as np

from causalinv._support.errors import InputError
from theory_checks.algebra.deadline import Deadline
from theory_checks.decomposition import predictor_units
from theory_checks.design.experiments import Changes, Experiments, Plan
from theory_checks.findings import show_vector
from theory_checks.position.result import environments_needed
from theory_checks.problems.of_model import linear_problem
from theory_checks.problems.problem import LinearProblem

_TRIES_PER_COUNT = 16


def plan_for_position(experiments: Experiments, degree: int, deadline: Deadline) -> Plan:
    def problem_with(changes: Sequence[Changes]) -> LinearProblem:
        return linear_problem(experiments.extended(changes), time_limit=deadline.remaining)

    problem = problem_with(())
    dimension = len(problem.predictors)
    if degree > dimension:
        raise InputError(f"The rank of Φ is at most the number of predictors, {dimension}, not {degree}.")
    least = max(environments_needed(dimension, degree) - len(problem.environments), 0)
    for attempt in range(_TRIES_PER_COUNT * dimension * (dimension + 3)):
        count = least + attempt // _TRIES_PER_COUNT
        changes = experiments.generic(count, holds=attempt > 0)
        position = problem_with(changes).position(degree, 0.8 * deadline.remaining)
        if position.verdict == "undecided":
            if attempt:  # the earlier designs failed, so this one is not to be trusted
                break
            reason = "These environments meet the count, and no failure of the rank condition was found. "
            return Plan("undecided", reason + "The time ran out before it was confirmed.", changes)
        if position.verdict != "fails":
            reason = f"General position of degree {degree} {position.verdict}."
            return Plan("found", reason, changes, count <= max(least, 1))
        if attempt == 1:
            many = experiments.unrestricted(6 * dimension + 6)
            witness = problem_with(many[: len(many) // 2]).position(degree, 0.4 * deadline.remaining).witness
            if witness is not None and _span_at(problem_with(many), witness) <= dimension - degree:
                return Plan(
                    "impossible",
                    f"At x = {show_vector(witness.tolist())} over {show_vector(problem.predictors)}, the "
                    f"vectors Σx − b have rank {dimension - degree} or less, under all of many random "
                    "allowed changes. Allow more variables, or ask for a higher rank.",
                )
    return Plan("undecided", "No design that was tried is in general position, and none was ruled out.")


def _span_at(problem: LinearProblem, x: np.ndarray) -> int:
    """The rank of the vectors Σ_e x − b_e."""
    units, v = predictor_units(problem.risks), problem.causal.astype(float) + x
    sizes = np.abs(problem.risks.second_moments) @ np.abs(v) + np.abs(problem.risks.cross_moments)
    rows = problem.risks.gradients(v) / units / np.linalg.norm(sizes / units, axis=1, keepdims=True)
    return int(np.linalg.matrix_rank(rows, tol=1e-8))
