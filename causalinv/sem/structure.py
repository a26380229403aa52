"""What makes equations a model: distinct names, something to observe, and no cycle."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, Protocol

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote, quote_all, unknown
from causalinv.sem.equations.mechanism import Mechanism, as_parameter, blaming


class Equations(Protocol):
    """What the checks that `SEM` itself calls read of a model."""

    @property
    def nodes(self) -> tuple[str, ...]: ...
    @property
    def observed(self) -> tuple[str, ...]: ...
    @property
    def order(self) -> tuple[str, ...]: ...
    def parents(self, node: str, /) -> tuple[str, ...]: ...
    def mechanism(self, node: str, /) -> Mechanism: ...
    def require_numbers(self) -> None: ...
    def sample_array(self, n: int, random_state: int, *, include_hidden: bool) -> Floats: ...


def check_names(nodes: Iterable[object], parameters: Mapping[str, Any]) -> None:
    for name in (*nodes, *parameters):
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"Variables and parameters are named by text, not by {quote(name)}.")
    if both := [node for node in nodes if node in parameters]:
        raise InputError(f"{quote_all(both)} cannot be both a variable and a parameter.")


def checked_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    checked = {}
    for name, value in parameters.items():
        with blaming(f"the parameter {quote(name)}"):
            checked[name] = as_parameter(value)
    return checked


def checked_hidden(hidden: Iterable[str], nodes: Mapping[str, Mechanism]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys([hidden] if isinstance(hidden, str) else hidden))
    for name in names:
        if name not in nodes:
            raise unknown("hidden variable", name, nodes)
    if len(names) == len(nodes):
        raise InputError("Every variable is hidden, so there is nothing to observe.")
    return names


def causal_order(mechanisms: Mapping[str, Mechanism]) -> tuple[str, ...]:
    try:
        return tuple(TopologicalSorter({node: m.parents for node, m in mechanisms.items()}).static_order())
    except CycleError as error:
        cycle = [quote(node)[1:-1] for node in error.args[1]]
        shown = cycle if len(cycle) <= 12 else [*cycle[:10], "…", cycle[-1]]
        raise InputError(f"The equations have a cycle: {' → '.join(shown)}.") from None
