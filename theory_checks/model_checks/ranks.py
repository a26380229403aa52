"""Theorem 3.8: the ranks of Φ at which invariance in training forces the causal predictor."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from causalinv.errors import InputError
from causalinv.output.summary import Grid
from causalinv.sem import Model
from theory_checks.algebra.deadline import Deadline
from theory_checks.model_checks.findings import BUDGET, Finding, hypotheses_grid, show_vector
from theory_checks.model_checks.optimum import (
    InvariantPredictor,
    LinearPredictors,
    as_invariant,
    distinct_solutions,
    known_candidates,
    solve_problem,
)
from theory_checks.model_checks.problem import LinearProblem, linear_problem
from theory_checks.position.decision import general_position


@dataclass(frozen=True)
class RankVerdict:
    """Equation (3.7), Φ·E[XX']·Φ'w = Φ·E[XY] in every environment, for Φ of one rank r.

    Attributes
    ----------
    rank
        r.
    environments_needed
        The least m with m > d − r + d/r.
    general_position
        Whether Assumption 3.7 holds at degree r: "holds", "fails" or "undecided".
    rank_condition, witness, method
        Its condition on the span alone, an x that breaks it, and how that was decided.
    causal_solution
        Whether some Φ of this rank solves (3.7) with Φ'w = v*.
    conclusion
        Whether every solution of this rank has Φ'w = v*: "holds", "fails" or "undecided".
    counterexample
        Another Φ'w that solves it.
    """

    rank: int
    environments_needed: int
    general_position: str
    rank_condition: str
    witness: tuple[Any, ...] | None
    method: str
    causal_solution: bool
    conclusion: str
    counterexample: tuple[Any, ...] | None

    def row(self) -> list[Any]:
        if self.general_position == "fails":
            position = (
                "too few environments"
                if self.witness is None
                else f"fails at x = {show_vector(self.witness)}"
            )
        else:
            position = self.general_position
        others = {"holds": "none", "undecided": "undecided"}.get(self.conclusion)
        return [
            self.rank,
            self.environments_needed,
            position,
            self.causal_solution,
            others or show_vector(self.counterexample or ()),
        ]


@dataclass(frozen=True, eq=False)
class RankTheorem(Finding):
    """Theorem 3.8 on one model.

    Attributes
    ----------
    names
        The predictors' names.
    environments
        How many environments there are.
    hypotheses, hypotheses_hold
        The theorem's hypotheses on the model, and whether all hold. General position is judged by rank.
    ranks
        The verdicts for r = 1, …, d.
    """

    heading = "Generalisation by rank (Assumption 3.7, Theorem 3.8)"

    names: tuple[str, ...]
    environments: int
    hypotheses: dict[str, bool]
    hypotheses_hold: bool
    ranks: list[RankVerdict]

    def blocks(self) -> list[str | Grid]:
        header = ["Rank", "Environments needed", "General position", "Causal solution", "Other solution"]
        scope = f"There are {self.environments:,} environments. Vectors are over ({', '.join(self.names)})."
        return [
            f"{self._verdict()} {scope}",
            hypotheses_grid(self.hypotheses),
            Grid(header, [r.row() for r in self.ranks]),
        ]

    def _verdict(self) -> str:
        if not self.hypotheses_hold:
            return "The theorem does not apply: a hypothesis fails."
        unique = [r for r in self.ranks if r.causal_solution and r.conclusion == "holds"]
        if promised := [str(r.rank) for r in unique if r.general_position == "holds"]:
            return (
                f"The theorem applies at rank {', '.join(promised)}: every solution there is the causal one."
            )
        verdict = "The theorem promises nothing: general position is shown at no rank with a causal solution."
        even_so = (
            f" Even so, at rank {', '.join(str(r.rank) for r in unique)} every solution is the causal one."
        )
        return verdict + even_so * bool(unique)


def rank_theorem(model: Model, *, budget: float = BUDGET) -> RankTheorem:
    """Check Theorem 3.8's hypotheses and its conclusion on a linear model, for every rank of Φ.

    The conclusion is taken in its corrected form: (3.7) holds in the training environments only if
    Φ'w = v*. It is decided from the list of all solutions where that is known, and else from general
    position.
    """
    deadline, solved = Deadline(budget), None
    problem = linear_problem(model, budget=budget)
    with suppress(InputError):
        solved = solve_problem(problem, deadline.share(0.5))
    return judge_ranks(problem, solved, deadline)


def judge_ranks(problem: LinearProblem, solved: LinearPredictors | None, deadline: Deadline) -> RankTheorem:
    found = solved.predictors if solved else distinct_solutions(problem, known_candidates(problem))
    is_complete, dimension = bool(solved and solved.is_complete), len(problem.predictors)
    # High ranks are the quick ones, and leave their time to the others.
    ranks = [_judge(problem, r, found, is_complete, deadline.share(1 / r)) for r in range(dimension, 0, -1)]
    holds = all(problem.hypotheses.values())
    return RankTheorem(problem.predictors, len(problem.environments), problem.hypotheses, holds, ranks[::-1])


def _judge(
    problem: LinearProblem,
    degree: int,
    found: list[InvariantPredictor],
    is_complete: bool,
    deadline: Deadline,
) -> RankVerdict:
    position = general_position(
        problem.second_moments, problem.noise_moments, degree, budget=deadline.remaining
    )
    witness = position.exact_witness or (
        None if position.witness is None else tuple(position.witness.tolist())
    )
    candidates = list(found)
    if position.exact_witness:
        candidates += filter(None, [as_invariant(problem, problem.causal + np.array(position.exact_witness))])
    solutions = [predictor for predictor in candidates if predictor.highest_rank >= degree]
    counterexample = next((predictor.v for predictor in solutions if not predictor.is_causal), None)
    # At full rank, only pooled least squares can solve (3.7), and it is among the candidates.
    is_settled = is_complete or position.rank_condition == "holds" or degree == len(problem.predictors)
    return RankVerdict(
        rank=degree,
        environments_needed=position.environments_needed,
        general_position=position.verdict,
        rank_condition=position.rank_condition,
        witness=witness,
        method=position.method,
        causal_solution=any(predictor.is_causal for predictor in solutions),
        conclusion="fails" if counterexample else "holds" if is_settled else "undecided",
        counterexample=counterexample,
    )
