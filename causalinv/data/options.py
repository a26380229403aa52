"""What to read, and how to settle what the data leave open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from causalinv._support.errors import for_caller, option


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of `read_table`, which the command line shares.

    Parameters
    ----------
    target
        The column to explain.
    environment
        The column that says which site, batch or experiment a row is from. Leave it out if each file or
        sheet is one environment.
    cluster
        The column that says which person, family or class a row is from, if rows of one are related.
    time
        The column that puts rows in order, if those close in time are related.
    weight
        The column of weights: how often each row occurred, or how many it stands for in a survey.
    weight_kind
        Which of the two. By default, whole numbers are frequencies if a tenth are 0 or 1, or if named Freq.
    exposure
        For a target of counts, the column that says over how much time or how many people each was counted.
    event
        For a target that is a survival time, the column that is 1 where the event was seen and 0 where the
        row was censored. For another coding, name the event's value too: status=dead.
    independent
        Take the rows as independent, even if neighbours look alike.
    predictors
        The columns that may explain the target. By default, all others.
    ignore
        Columns that are not predictors, such as an ID or comments.
    define
        New columns, each as "NAME = EQUATION", such as "lgdp = log(gdp)". Any other option may name them.
    categorical
        Columns whose values are labels, exactly as written, even if they look like numbers.
    order
        The target's values from the lowest to the highest, such as mild moderate severe. The search for
        causes then takes it as ordinal.
    missing
        Values that stand for a missing one: 999 in any variable, or age=999 in that column.
    real
        Columns to take as they are, though they look like an ID, like another column in other units, or
        as if they held codes for a missing value.
    bins
        Cut an environment column of numbers or times into this many ordered bins of equal size.
    keep_environments
        Use only the environments with these labels.
    drop_missing
        Leave out the rows that lack a value, and report how many.
    skip_rows
        Rows that are not data, such as units or totals: their numbers, or the text of one of their cells.
    merge_labels
        Take labels that differ only in letter case, spaces or stray punctuation as the same.
    sheet
        The sheets to read. By default, all that have the named columns.
    decimal
        The decimal mark of the columns whose numbers, like 1,234, could all be read in two ways.
    encoding
        The text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    """

    target: str | None = None
    environment: str | None = None
    cluster: str | None = None
    time: str | None = None
    weight: str | None = None
    weight_kind: Literal["frequency", "survey"] | None = None
    exposure: str | None = None
    event: str | None = None
    independent: bool = False
    predictors: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    define: Sequence[str] = ()
    categorical: Sequence[str] = ()
    order: Sequence[str] | None = None
    missing: Sequence[str] = ()
    real: Sequence[str] = ()
    bins: int | None = None
    keep_environments: Sequence[str] | None = None
    drop_missing: bool = False
    skip_rows: Sequence[str] = ()
    merge_labels: bool = False
    sheet: Sequence[str] = ()
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None

    # Whether the user has already picked the rows and columns, in Python.
    is_picked: ClassVar[bool] = False

    @property
    def side(self) -> dict[str, str]:
        """The names of the columns that describe the rows and are no variables, by role."""
        roles = ("cluster", "time", "weight", "exposure", "event")
        names = {role: name for role in roles if (name := getattr(self, role)) is not None}
        if self.event is not None:  # as in status=dead
            names["event"] = self.event.rpartition("=")[0] or self.event
        return names

    @property
    def takes_all(self) -> bool:
        """Whether every column is a variable merely because it is there."""
        return self.predictors is None and not self.is_picked

    @property
    def defined(self) -> list[str]:
        """The names of the new columns."""
        return [text.partition("=")[0].strip().strip("`") for text in self.define]

    @property
    def landmarks(self) -> list[str]:
        """The names that locate the header."""
        absent = {None, *self.defined}
        named = [str(name) for name in (self.target, self.environment) if name not in absent]
        return named or [name for name in self.predictors or () if name not in absent][:2]

    def remedy(self, name: str, value: object = None) -> str:
        """How this user would set an option, to end a sentence such as "Leave it out with"."""
        return option(name, value)


def real_option(names: list[str]) -> str:
    """How to vouch for columns of a table that has already been read."""
    return for_caller(python=f"read_table(…, {option('real', names)})", command=option("real", names))


@dataclass(frozen=True, kw_only=True)
class FitOptions(ReadOptions):
    """The options behind ``fit(X, y)``, whose caller settles things by changing X."""

    is_picked: ClassVar[bool] = True

    def remedy(self, name: str, value: object = None) -> str:
        return {
            "ignore": f"drop(columns={value})",
            "skip_rows": "drop",
            "drop_missing": "dropna",
            "categorical": 'astype("category")',
            "bins": "bin_environments",
            "cluster": option("clusters", value),
        }.get(name, f"fit_table(read_table(frame, …, {option(name, value)}))")
