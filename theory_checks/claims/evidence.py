"""A statement that was put to the test, how, and with what outcome."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

Kind = Literal["symbolic identity", "exact calculation", "exact enumeration", "numerical trials"]
# From the lightest to the gravest.
Grade = Literal["slip", "missing condition", "error"]
GRADES: tuple[str, ...] = get_args(Grade)


@dataclass(frozen=True)
class Evidence:
    """One tested statement.

    Attributes
    ----------
    kind
        How it was tested. Numerical trials can refute a statement but never prove it.
    statement
        What was tested.
    is_confirmed
        Whether it came out true.
    count
        The number of cases or trials.
    worst_residual, tolerance
        For trials, the largest violation, and how much of one is put down to round-off.
    grade
        For a counterexample, what it reveals: a "slip", a "missing condition" or an "error".
    is_limit
        Whether it lies outside the hypotheses or the thesis's definitions, and has no bearing on the verdict.
    """

    kind: Kind
    statement: str
    is_confirmed: bool
    count: int | None = None
    worst_residual: float | None = None
    tolerance: float | None = None
    grade: Grade | None = None
    is_limit: bool = False

    def graded(self, grade: Grade) -> "Evidence":
        """The same, as a counterexample: it meets every printed hypothesis, and refutes the claim."""
        return replace(self, grade=grade)

    def as_limit(self) -> "Evidence":
        """The same, as a case that lies outside the claim."""
        return replace(self, is_limit=True)

    def sentence(self, *, is_reproducible: bool = False) -> str:
        """The statement and its grounds. If `is_reproducible`, round-off is given only as a bound."""
        grounds, plural = str(self.kind), "s" * (self.count != 1)
        if self.kind == "exact enumeration":
            grounds += f", {self.count:,} case{plural}"
        elif self.kind == "numerical trials":
            is_hidden = is_reproducible and self.is_confirmed and self.tolerance
            residual = f"below {self.tolerance:.0e}" if is_hidden else f"{self.worst_residual:.2g}"
            grounds = f"{self.count:,} numerical trial{plural}, worst residual {residual}"
        label = f"{self.grade.capitalize()}: " if self.grade else ""
        return f"{label if self.is_confirmed else 'NOT CONFIRMED: '}{self.statement} [{grounds}]"


def exact(statement: str, *sides: tuple[Any, Any], given: Any = True) -> Evidence:
    """Each pair of `sides` is equal, as exact numbers, expressions or matrices, and `given` is true.

    It counts as a symbolic identity only if some side has a symbol in it.
    """
    has_symbols = any(getattr(side, "free_symbols", None) for pair in sides for side in pair)
    kind: Kind = "symbolic identity" if has_symbols else "exact calculation"
    return Evidence(kind, statement, bool(given) and all(are_equal(*pair) for pair in sides))


def enumeration(statement: str, outcomes: Iterable[Any]) -> Evidence:
    """Every one of finitely many cases, worked out exactly, is true. No cases confirm nothing."""
    results = [*map(bool, outcomes)]
    return Evidence("exact enumeration", statement, bool(results) and all(results), len(results))


def trials(statement: str, residuals: Iterable[Any], tolerance: float = 1e-9) -> Evidence:
    """No random trial violates the statement by more than `tolerance`. A yes-or-no trial fails with 1."""
    results = [float(residual) for residual in residuals]
    is_confirmed = bool(results) and all(residual <= tolerance for residual in results)
    return Evidence("numerical trials", statement, is_confirmed, len(results), max([0, *results]), tolerance)


def are_equal(left: Any, right: Any) -> bool:
    """Whether two expressions or matrices are the same for all values of their symbols."""
    import sympy

    difference = sympy.Matrix([left]) - sympy.Matrix([right])
    return all((sympy.simplify if entry.has(sympy.log) else sympy.cancel)(entry) == 0 for entry in difference)


def shown(values: Any) -> str:
    """A vector as the text shows it, such as (1, −1/30)."""
    return f"({', '.join(map(str, values))})".replace("-", "−")
