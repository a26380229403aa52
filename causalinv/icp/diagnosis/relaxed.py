"""What the search finds once environments may change the target's noise, its level, or both."""

from dataclasses import asdict
from typing import Any, NamedTuple

from causalinv._support.errors import InputError, option
from causalinv.graph.roles import with_own_intercepts
from causalinv.icp.diagnosis.residuals import columns_of
from causalinv.icp.discovery import discover
from causalinv.icp.invariance.choice import choose_test
from causalinv.icp.result import Discovery
from causalinv.icp.wording import set_name
from causalinv.output.summary import some_of

# Up to this many predictors, the diagnosis repeats the search unasked.
_SEARCH_LIMIT = 10


class Relaxed(NamedTuple):
    """What a model says that lets the environments differ in one way.

    Attributes
    ----------
    set, differs
        The set, and that way: "variance", "level" or "level and variance".
    pvalue
        The set's under that model, or None without rows.
    causes, probable_causes
        What that model finds, or None if there are too many predictors to try every set unasked.
    """

    set: tuple[str, ...]
    differs: str
    pvalue: float | None = None
    causes: list[str] | None = None
    probable_causes: list[str] | None = None

    def sentence(self) -> str:
        opening = (
            f"Only the {self.differs} differ{'s' * ('and' not in self.differs)} for {set_name(self.set)}."
        )
        if self.pvalue is None:
            return f"{opening} If the environments may change the noise, run the mean test on the rows."
        mean, own = option("test", "mean"), option("own_intercepts", True)
        model, options = {
            "variance": ("The mean test, which lets the target's noise change,", mean),
            "level": ("A model with an intercept for each environment", own),
            "level and variance": (
                "The mean test with an intercept for each environment",
                f"{mean} and {own}",
            ),
        }[self.differs]
        opening += f" {model} accepts it (p = {self.pvalue:.2g})"
        if self.causes is None:
            return f"{opening}. Search again with {options} to see what it finds."
        found = ", but the sets that it accepts share no variable"
        if self.causes:
            found = f" and finds these causes: {', '.join(self.causes)}"
        others = [name for name in self.probable_causes or () if name not in self.causes]
        probable = f" Probable under it: {some_of(others)}." if others else ""
        return f"{opening}{found}.{probable} For the whole result, use {options}."


def relax(found: Discovery, suspect: tuple[str, ...], differs: str) -> Relaxed | None:
    """None if the `suspect` set is rejected even so."""
    family, name = found.test.family, "mean" if "variance" in differs else found.test.name
    options: dict[str, Any] = {"test": name if family == "continuous" else "robust", "family": family}
    try:
        table = with_own_intercepts(found.table, "level" in differs)
    except InputError:  # the target is nothing but its levels
        return None
    kept = [variable for variable in suspect if variable in table.variables]
    pvalue = choose_test(table, **options)(columns_of(table, kept)).pvalue
    if pvalue <= found.alpha:
        return None
    if not 0 < len(table.variables) <= _SEARCH_LIMIT:
        return Relaxed(suspect, differs, pvalue)
    for role, names in asdict(found.probable.known).items():
        options[role] = [name for name in names if name in table.variables]
    again = discover(table, alpha=found.alpha, **options)
    return Relaxed(suspect, differs, pvalue, again.causes, again.probable.causes)
