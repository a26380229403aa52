"""What every checker returns, and the wording that they share."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from fractions import Fraction
from functools import wraps
from typing import Any, ClassVar, ParamSpec, TypeVar

from causalinv._support.errors import InputError
from causalinv.output.summary import Grid, Section, Summarised, Summary, format_cell
from theory_checks.algebra.deadline import Deadline, OutOfTime

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Seconds of processor time for one checker.
TIME_LIMIT = 10.0
MOST_ROWS = 16
ANSWERS = {True: "yes", False: "no", None: "undecided"}


class UndecidedError(InputError):
    """The time ran out before a checker had anything to say."""


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Summarised):
    """The result of one checker."""

    heading: ClassVar[str]

    def blocks(self) -> list[str | Grid]:
        """The result in paragraphs and tables, the verdict first."""
        raise NotImplementedError

    def section(self) -> Section:
        return Section(self.heading, self.blocks())

    def summary(self) -> Summary:
        """The result in words and tables."""
        return Summary([self.section()])

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values. Fractions become floats."""
        return plain(self)


def time_limited(checker: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Turn the end of a checker's time into an `UndecidedError`."""

    @wraps(checker)
    def run(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            with Deadline(named.get("time_limit", TIME_LIMIT)).enforced():  # type: ignore[arg-type]
                return checker(*arguments, **named)
        except OutOfTime:
            raise UndecidedError("Undecided: the exact computation did not fit in the time limit.") from None

    return run


def plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value) if field.repr}
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if hasattr(value, "tolist"):
        return plain(value.tolist()) if isinstance(value.tolist(), list) else value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return _rounded(value) if isinstance(value, Fraction) else value


def hypotheses_grid(hypotheses: Mapping[str, bool]) -> Grid:
    return Grid(["Hypothesis", "Holds"], list(hypotheses.items()))


def show_number(value: Any) -> str:
    """A short fraction as it is, and any other number rounded."""
    return str(value) if _is_short(value) else format_cell(_rounded(value)).replace("inf", "∞")


def show_vector(values: Sequence[Any]) -> str:
    """Short fractions as they are, and otherwise rounded, with 0 for the last traces of an iteration."""
    floor = 1e-30 * max((abs(value) for value in values if isinstance(value, float)), default=0)
    values = [0.0 if isinstance(value, float) and abs(value) < floor else value for value in values]
    return f"({', '.join(map(str if all(map(_is_short, values)) else format_cell, values))})"


def show_start(values: Sequence[Any], most: int = 4) -> str:
    """`show_vector`, cut short if it has more than `most` entries."""
    return show_vector(values) if len(values) <= most else f"{show_vector(values[: most - 1])[:-1]}, …)"


def show_set(names: Iterable[Any]) -> str:
    items = [str(name) for name in names]
    return "{" + ", ".join(items if len(items) <= 12 else [*items[:10], f"… {len(items) - 10:,} more"]) + "}"


def first_rows(header: list[str], rows: list[list[Any]], most: int = MOST_ROWS) -> list[str | Grid]:
    """A table of at most `most` rows, and a count of the others."""
    others = [f"{len(rows) - most:,} more are not shown."] * (len(rows) > most)
    return [Grid(header, rows[:most]), *others]


def _is_short(value: Any) -> bool:
    return isinstance(value, int | Fraction) and value.denominator < 1000 and -10_000 < value < 10_000


def _rounded(value: Any) -> float:
    return float(value) if abs(value) <= sys.float_info.max else math.inf if value > 0 else -math.inf
