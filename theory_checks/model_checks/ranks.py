"""Theorem 3.8: the ranks of Φ at which invariance in training forces the causal predictor."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from causalinv.output.summary import Grid
from causalinv.sem import Model
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.rational import fractions
from theory_checks.findings import TIME_LIMIT, Finding, hypotheses_grid, show_start, time_limited
from theory_checks.model_checks.optimum import LinearPredictors, as_invariant, solve_problem
from theory_checks.position.result import environments_needed
from theory_checks.problems.of_model import model_problem
from theory_checks.problems.problem import LinearProblem, Problem

_OTHER_SOLUTIONS = {"holds": "none", "holds numerically": "none found", "undecided": "undecided"}
_CAVEATS = {"holds": "", "holds numerically": " General position is shown numerically."}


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
        Whether Assumption 3.7 holds at degree r: "holds", "holds numerically", "fails" or "undecided".
    rank_condition, witness, method
        Its condition on the span alone, an x that breaks it, and how that was decided.
    causal_solution
        Whether some Φ of this rank solves (3.7) with Φ'w = v*.
    conclusion
        Whether every solution of this rank has Φ'w = v*, in the same four words.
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
        position = self.general_position
        if position == "fails":
            position = f"fails at x = {show_start(self.witness)}" if self.witness else "too few environments"
        others = _OTHER_SOLUTIONS.get(self.conclusion) or show_start(self.counterexample or ())
        return [self.rank, self.environments_needed, position, self.causal_solution, others]


@dataclass(frozen=True, eq=False, repr=False)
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
        table = Grid(header, [r.row() for r in self.ranks])
        return [f"{self._verdict()} {scope}", hypotheses_grid(self.hypotheses), table]

    def _verdict(self) -> str:
        if not self.hypotheses_hold:
            return "The theorem does not apply: a hypothesis fails."
        useful = [r for r in self.ranks if r.causal_solution]

        def listed(ranks: Iterable[RankVerdict]) -> str:
            return ", ".join(str(r.rank) for r in ranks)

        for verdict, caveat in _CAVEATS.items():
            if ranks := listed(r for r in useful if r.general_position == verdict and not r.counterexample):
                return f"The theorem applies at rank {ranks}: every solution there is the causal one.{caveat}"
        lead = "The theorem promises nothing: general position fails at every rank with a causal solution."
        if unsettled := listed(r for r in useful if r.general_position == "undecided"):
            lead = f"Undecided: the theorem applies at rank {unsettled} if general position holds there."
        unique = listed(r for r in useful if r.conclusion == "holds")
        return lead + f" Even so, at rank {unique} every solution is the causal one." * bool(unique)


@time_limited
def rank_theorem(model: Model, *, time_limit: float = TIME_LIMIT) -> RankTheorem:
    """Check Theorem 3.8's hypotheses and its conclusion on any model, for every rank of Φ.

    The conclusion is taken in its corrected form: (3.7) holds in the training environments only if
    Φ'w = v*. It is decided from the list of all solutions where that is known, and else from general
    position.
    """
    deadline, problem = Deadline(time_limit), model_problem(model, "squared", time_limit=time_limit)
    return judge_ranks(problem, solve_problem(problem, deadline.share(0.5)), deadline)


def judge_ranks(problem: Problem, solved: LinearPredictors, deadline: Deadline) -> RankTheorem:
    found = list(solved.predictors)
    dimension, count = len(problem.predictors), len(problem.environments)
    spans = _rank_conditions(problem, range(1, dimension + 1), deadline)
    # A witness x is where v* + x has few independent gradients, so it may well be a solution.
    for witness in {span.witness for span in spans.values() if span.witness}:
        found += filter(None, [as_invariant(problem, problem.causal + fractions(witness))])

    def judge(degree: int) -> RankVerdict:
        span, needed = spans[degree], environments_needed(dimension, degree)
        solutions = [predictor for predictor in found if predictor.highest_rank >= degree]
        counterexample = next((predictor.v for predictor in solutions if not predictor.is_causal), None)
        # At full rank, only pooled least squares can solve (3.7), and it is among the candidates.
        is_settled = solved.is_complete or (degree == dimension and not problem.is_sample)
        unrefuted = "holds" if is_settled else "undecided" if span.verdict == "fails" else span.verdict
        return RankVerdict(
            rank=degree,
            environments_needed=needed,
            general_position=span.verdict if count >= needed else "fails",
            rank_condition=span.verdict,
            witness=span.witness,
            method=span.method,
            causal_solution=any(predictor.is_causal for predictor in solutions),
            conclusion="fails" if counterexample else unrefuted,
            counterexample=counterexample,
        )

    ranks = [judge(degree) for degree in sorted(spans)]
    return RankTheorem(problem.predictors, count, problem.hypotheses, all(problem.hypotheses.values()), ranks)


class _RankCondition(NamedTuple):
    verdict: str
    witness: tuple[Any, ...] | None
    method: str


def _rank_conditions(problem: Problem, degrees: range, deadline: Deadline) -> dict[int, _RankCondition]:
    """Bisect, since a witness serves every lower degree too, and a proof every higher one."""
    if not isinstance(problem, LinearProblem) or not degrees or not deadline.remaining:
        reason = "Every sample meets it, so none can decide it." if problem.is_sample else "The time ran out."
        return dict.fromkeys(degrees, _RankCondition("undecided", None, reason))
    # Each of the lowest degrees is much harder than the one above, so they go from the top, with more time.
    is_lowest = degrees[-1] <= 3
    middle = len(degrees) - 1 if is_lowest else len(degrees) // 2
    time_limit = deadline.remaining * (1 if len(degrees) == 1 else 0.9 if is_lowest else 0.4)
    position = problem.position(degree := degrees[middle], time_limit)
    witness = None if position.witness is None else position.exact_witness or tuple(position.witness.tolist())
    found = {degree: _RankCondition(position.rank_condition, witness, position.method)}
    implied = found[degree]._replace(method=f"It follows from degree {degree}. {position.method}")
    for side, settled_by in ((degrees[middle + 1 :], "holds"), (degrees[:middle], "fails")):
        is_settled = position.rank_condition.startswith(settled_by)
        found |= dict.fromkeys(side, implied) if is_settled else _rank_conditions(problem, side, deadline)
    return found
