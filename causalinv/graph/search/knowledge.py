"""What the user knows beforehand: tiers, forbidden and required edges, and interventions."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from causalinv._support.arrays import Bools
from causalinv._support.errors import InputError, check_choice, quote, unknown


class Constraints(NamedTuple):
    """Knowledge as arrays. Entry (i, j) of the first three says that i may be a parent of j, that it must be
    one, and that it must come earlier in the causal order. `is_known` is by variable and environment.
    """

    allowed: Bools
    required: Bools
    precedes: Bools
    is_known: Bools


@dataclass(frozen=True)
class Knowledge:
    """The options of `causalinv.CausalGraph` that have these names."""

    tiers: Any = None
    forbidden: Any = None
    required: Any = None
    interventions: Any = None

    def check(self, variables: Sequence[str], environments: Sequence[Hashable]) -> None:
        """Refuse a name that does not exist, and knowledge that contradicts itself."""
        tiers, required, forbidden = self._tiers(), _edges(self.required), _edges(self.forbidden)
        labels = [str(label) for label in environments]
        for label in self._interventions():
            if label not in labels:
                raise unknown("environment", label, labels)
        for names in (*tiers, *required, *forbidden, *self._interventions().values()):
            for name in names:
                check_choice("variable", name, variables)
        tier_of: dict[str, int] = {}
        for number, tier in enumerate(tiers, start=1):
            for name in tier:
                if tier_of.setdefault(name, number) != number:
                    raise InputError(f"{quote(name)} is in both tier {tier_of[name]} and tier {number}.")
        for edge in required:
            if edge in forbidden:
                raise InputError(f"The edge {_path(edge)} is both required and forbidden.")
        # A number stands for the border after that tier.
        steps: list[tuple[Any, Any]] = [*required, *pairwise(range(len(tiers) + 1))]
        steps += [step for name, tier in tier_of.items() for step in ((tier - 1, name), (name, tier))]
        sorter: TopologicalSorter[Any] = TopologicalSorter()
        for earlier, later in steps:
            sorter.add(later, earlier)
        try:
            sorter.prepare()
        except CycleError as error:
            raise _clash(error.args[1], tier_of) from None

    def check_left_out(self, left_out: Mapping[str, str]) -> None:
        """Refuse knowledge that would be lost with a column that is not in the graph."""
        needed = {name for edge in _edges(self.required) for name in edge}
        groups = (*self._tiers(), *_edges(self.forbidden), *self._interventions().values())
        needed |= {name for names in groups for name in names if left_out.get(name) != "constant"}
        if lost := sorted(needed & left_out.keys()):
            raise InputError(
                f"The knowledge names {quote(lost[0])}, which is not in the graph: it is constant, or only "
                "restates another column or the environment. Name that other column, or leave this one out."
            )

    def constraints(self, variables: Sequence[str], environments: Sequence[Hashable]) -> Constraints:
        """The knowledge about these variables, which may be only some of those that it names."""
        place = {name: position for position, name in enumerate(variables)}

        def matrix(edges: list[tuple[str, ...]]) -> Bools:
            marked = np.zeros((len(place), len(place)), dtype=bool)
            for cause, effect in edges:
                if cause in place and effect in place:
                    marked[place[cause], place[effect]] = True
            return marked

        tiers, is_known = np.full(len(place), np.nan), np.zeros((len(place), len(environments)), dtype=bool)
        for number, tier in enumerate(self._tiers()):
            tiers[[place[name] for name in tier if name in place]] = number
        if acts_on := self._interventions():
            for e, label in enumerate(environments):
                is_known[[place[name] for name in acts_on.get(str(label), ()) if name in place], e] = True
        required = matrix(_edges(self.required))
        precedes = required | (tiers[:, None] < tiers)
        # What comes before a required edge's end comes before all that follows it (Warshall's closure).
        for middle in np.flatnonzero((required | required.T).any(axis=0)):
            precedes[precedes[:, middle]] |= precedes[middle]
        allowed = ~(matrix(_edges(self.forbidden)) | precedes.T | np.eye(len(place), dtype=bool))
        return Constraints(allowed, required, precedes, is_known)

    def _tiers(self) -> list[tuple[str, ...]]:
        return [as_names(tier) for tier in _listed(self.tiers, "tiers is a list of lists of names")]

    def _interventions(self) -> dict[str, tuple[str, ...]]:
        if not isinstance(self.interventions, Mapping | None):
            raise InputError('interventions maps an environment to its variables, as in {"Oslo": ["dose"]}.')
        return {str(label): as_names(names) for label, names in (self.interventions or {}).items()}


def _listed(values: Any, form: str) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable | None):
        raise InputError(f"{form}, not {quote(values)}.")
    return [] if values is None else list(values)


def as_names(names: Any) -> tuple[str, ...]:
    """One name, or a list of them."""
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return (str(names),) if is_one else tuple(map(str, names))


def _edges(edges: Any) -> list[tuple[str, ...]]:
    pairs = [as_names(edge) for edge in _listed(edges, "Edges are a list of (cause, effect) pairs")]
    for pair in pairs:
        if len(pair) != 2:
            raise InputError(f"An edge is a pair (cause, effect), not {quote(', '.join(pair))}.")
    return pairs


def _path(names: Iterable[str]) -> str:
    return " → ".join(map(quote, names))


def _clash(cycle: list[Any], tier_of: Mapping[str, int]) -> InputError:
    borders = [position for position, node in enumerate(cycle) if isinstance(node, int)]
    if not borders:
        return InputError(f"The required edges form a cycle: {_path(cycle)}.")
    # The cycle climbs through the tiers, so some run of required edges in it must come back down.
    loop = cycle[borders[0] : -1] + cycle[: borders[0] + 1]
    stops = [position for position, node in enumerate(loop) if isinstance(node, int)]
    runs = [loop[start + 1 : stop] for start, stop in pairwise(stops) if stop > start + 1]
    run = min(runs, key=lambda run: tier_of[run[-1]] - tier_of[run[0]])
    return InputError(
        f"The required {_path(run)} leads from tier {tier_of[run[0]]} back to tier {tier_of[run[-1]]}."
    )
