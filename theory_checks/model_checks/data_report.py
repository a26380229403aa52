"""The linear theory on a data set, with tests and confidence regions in place of exact answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from causalinv._support.errors import InputError, quote
from causalinv._support.parameters import check_level
from causalinv.core.moments import Moments
from causalinv.core.neighbours import with_neighbours
from causalinv.core.table import Table
from causalinv.data import as_table
from causalinv.output.summary import Grid, Section, Summarised, Summary
from theory_checks.algebra.deadline import Deadline
from theory_checks.decomposition import check_predictor
from theory_checks.findings import plain
from theory_checks.model_checks.optimum import LinearPredictors, solve_problem
from theory_checks.position.result import environments_needed
from theory_checks.problems.of_data import SeparationError, table_losses, table_problem
from theory_checks.problems.problem import Problem

_REFERENCE = "The reference"


@dataclass(frozen=True)
class PredictorTest:
    """The test of v'∇R_e(v) = 0 for one predictor.

    Attributes
    ----------
    name, loss, v
        What the predictor is, the loss, and its weights.
    pvalue, is_invariant, is_undecided
        As for `PredictorCheck`.
    highest_rank
        The highest rank of Φ that the data accept for it, or None if it is rejected.
    """

    name: str
    loss: str
    v: tuple[float, ...]
    pvalue: float | None
    is_invariant: bool
    is_undecided: bool
    highest_rank: int | None

    @property
    def verdict(self) -> str:
        """In one word: "accepted", "rejected" or "undecided"."""
        return "undecided" if self.is_undecided else "accepted" if self.is_invariant else "rejected"


@dataclass(frozen=True, eq=False, repr=False)
class DataReport(Summarised):
    """What Theorems 3.3 and 3.8 say about one data set.

    Attributes
    ----------
    target, rows, alpha, notes
        The target's name, the rows in each environment, the tests' level, and what the reader changed.
    tests
        Of the pooled fit and of the reference, under each loss.
    solutions
        By loss, the predictors that the test accepts, with their confidence regions.
    """

    target: str
    rows: dict[str, int]
    alpha: float
    notes: tuple[str, ...]
    tests: list[PredictorTest]
    solutions: dict[str, LinearPredictors]

    def summary(self) -> Summary:
        """Every result in words and tables."""
        scope = f"Target: {self.target}. Rows: {sum(self.rows.values()):,}. Environments: {len(self.rows):,}."
        rows = [[t.name, t.loss, t.pvalue, t.verdict, t.highest_rank] for t in self.tests]
        tests: list[str | Grid] = [
            f"Each test is of v'∇R(v) = 0 everywhere, at level {self.alpha:g}.",
            Grid(["Predictor", "Loss", "p-value", "Invariance", "Highest rank"], rows),
        ]
        if any(test.is_undecided for test in self.tests):
            tests.append("Undecided means rejected unless the noise grows, which only the rows can show.")
        if all(test.verdict == "accepted" for test in self.tests if test.name != _REFERENCE):
            tests.append("The pooled fit is accepted, so these data give IRM no reason to depart from it.")
        sections = [Section("The data", [scope, *self.notes])]
        sections.append(Section("Tests of invariance (Theorem 3.3)", tests))
        sections += [found.section() for found in self.solutions.values()]
        sections += [self._ranks(found) for loss, found in self.solutions.items() if loss == "squared"]
        return Summary(sections)

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain values."""
        return plain(self)

    def _ranks(self, found: LinearPredictors) -> Section:
        dimension, rows = len(found.names), []
        highest = max((p.highest_rank for p in found.predictors if any(p.v)), default=0)
        for rank in range(1, dimension + 1):
            needed = environments_needed(dimension, rank)
            rows.append([rank, needed, needed <= len(self.rows), rank <= highest])
        lead = (
            "Theorem 3.8 needs general position, which is a count of environments and a rank condition. "
            "Every sample meets the rank condition, so data can decide only the count."
        )
        header = ["Rank of Φ", "Environments needed", "Enough", "An accepted predictor beats 0"]
        return Section("Generalisation by rank (Assumption 3.7, Theorem 3.8)", [lead, Grid(header, rows)])


def check_data(
    X: Any,
    y: Any = None,
    environments: Any = None,
    *,
    loss: str | None = None,
    reference: Sequence[Any] | None = None,
    alpha: float = 0.05,
    time_limit: float = 20.0,
) -> DataReport:
    """Test which linear predictors are invariant in a data set, and bound them by confidence regions.

    Parameters
    ----------
    X, y, environments
        As for `causalinv.ICP.fit`; or `Moments` and the target's name; or a Table alone.
    loss
        "squared" or "logistic". By default, each that suits the target.
    reference
        A predictor to test and to compare IRM's with: the names of the variables that it uses, or a weight
        for each predictor column.
    alpha
        The level of the tests. Each confidence region covers with probability 1 − `alpha`.
    time_limit
        Seconds of processor time for the searches.
    """
    check_level(alpha)
    if isinstance(X, Moments):
        X = Table.from_moments(X, y)
    table = with_neighbours(X if isinstance(X, Table) else as_table(X, y, environments))
    moments, deadline = table.moments, Deadline(time_limit)
    if len(labels := moments.environments) < 2:
        raise InputError(f"Invariance needs two environments, and all rows are in {quote(labels[0])}.")
    losses, tests, solutions = table_losses(table) if loss is None else (loss,), list[PredictorTest](), {}
    notes = table.notes
    for done, name in enumerate(losses):
        try:
            problem = replace(table_problem(table, name, reference), alpha=alpha)
        except SeparationError as error:
            if not done:
                raise
            notes += (f"There is no check under {name} loss. {error}",)
            break
        tests += _tests(problem)
        solutions[name] = solve_problem(problem, deadline.share(1 / (len(losses) - done)))
    rows = {str(label): int(count) for label, count in zip(labels, moments.counts, strict=True)}
    return DataReport(table.target, rows, alpha, notes, tests, solutions)


def _tests(problem: Problem) -> Iterator[PredictorTest]:
    pooled = "Pooled least squares" if problem.loss == "squared" else "The pooled fit"
    for name, v in (pooled, problem.pooled), (_REFERENCE, problem.causal):
        if v is not None:
            check = check_predictor(problem.risks, v, alpha=problem.alpha)
            outcome = check.pvalue, bool(check), check.is_undecided, max(check.ranks, default=None)
            yield PredictorTest(name, problem.loss, tuple(v.tolist()), *outcome)
