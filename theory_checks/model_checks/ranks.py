"""Theorem 3.8: the ranks of Φ at which invariance in training forces the causal predictor."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from causalinv._support.errors import InputError
from causalinv.output.summary import Grid
from causalinv.sem import Model
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.rational import fractions
from theory_checks.model_checks.findings import BUDGET, Finding, hypotheses_grid, show_vector
from theory_checks.model_checks.optimum import (
    LinearPredictors,
    as_invariant,
    distinct_solutions,
    known_candidates,
    solve_problem,
)
from theory_checks.model_checks.problem import LinearProblem, linear_problem
from theory_checks.position.decision import general_position
from theory_checks.position.result import environments_needed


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
    found = list(solved.predictors if solved else distinct_solutions(problem, known_candidates(problem)))
    dimension, count = len(problem.predictors), len(problem.environments)
    spans = dict(_rank_conditions(problem, range(1, dimension + 1), deadline))
    # A witness x is where v* + x has few independent gradients, so it may well be a solution.
    for witness in {span.witness for span in spans.values() if span.witness}:
        found += filter(None, [as_invariant(problem, problem.causal + fractions(witness))])

    def judge(degree: int) -> RankVerdict:
        span, needed = spans[degree], environments_needed(dimension, degree)
        solutions = [predictor for predictor in found if predictor.highest_rank >= degree]
        counterexample = next((predictor.v for predictor in solutions if not predictor.is_causal), None)
        # At full rank, only pooled least squares can solve (3.7), and it is among the candidates.
        is_settled = (solved and solved.is_complete) or span.verdict == "holds" or degree == dimension
        return RankVerdict(
            rank=degree,
            environments_needed=needed,
            general_position=span.verdict if count >= needed else "fails",
            rank_condition=span.verdict,
            witness=span.witness,
            method=span.method,
            causal_solution=any(predictor.is_causal for predictor in solutions),
            conclusion="fails" if counterexample else "holds" if is_settled else "undecided",
            counterexample=counterexample,
        )

    ranks = [judge(degree) for degree in sorted(spans)]
    return RankTheorem(problem.predictors, count, problem.hypotheses, all(problem.hypotheses.values()), ranks)


class _RankCondition(NamedTuple):
    verdict: str
    witness: tuple[Any, ...] | None
    method: str


def _rank_conditions(
    problem: LinearProblem, degrees: range, deadline: Deadline
) -> Iterator[tuple[int, _RankCondition]]:
    """Bisect, since a witness serves every lower degree too, and a proof every higher one."""
    if not degrees or not deadline.remaining:
        yield from ((degree, _RankCondition("undecided", None, "The budget ended.")) for degree in degrees)
        return
    middle = len(degrees) // 2
    budget = deadline.remaining / len(degrees).bit_length()
    position = general_position(problem.second_moments, problem.noise_moments, degrees[middle], budget=budget)
    witness = position.exact_witness or (
        None if position.witness is None else tuple(position.witness.tolist())
    )
    found = _RankCondition(position.rank_condition, witness, position.method)
    yield degrees[middle], found
    for side, settled_by in ((degrees[middle + 1 :], "holds"), (degrees[:middle], "fails")):
        if found.verdict == settled_by:
            implied = found._replace(method=f"It follows from degree {degrees[middle]}. {found.method}")
            yield from ((degree, implied) for degree in side)
        else:
            yield from _rank_conditions(problem, side, deadline)
