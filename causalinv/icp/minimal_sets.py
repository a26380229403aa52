"""The invariant sets that have no invariant subset."""

from dataclasses import dataclass
from itertools import combinations, compress

import numpy as np

from causalinv.icp.diagnosis.explanation import FittedICP, as_discovery
from causalinv.icp.diagnosis.residuals import columns_of
from causalinv.icp.result import Discovery
from causalinv.icp.wording import set_name
from causalinv.output.summary import Grid, Section, Summarised, Summary

Variables = tuple[str, ...]


@dataclass(frozen=True, repr=False)
class MinimalSets(Summarised):
    """The minimal invariant sets, smallest first.

    Attributes
    ----------
    sets
        Each is accepted, and none of its subsets is.
    ancestors
        Their union, but for what is adjusted for. In the population these are ancestors of the target. In a
        sample, a true subset that is rejected, or a false set that is accepted, can let another variable in.
    size_reached
        None if the list is complete. Otherwise `max_sets` ran out: only sets up to this size are known.
    """

    sets: list[Variables]
    ancestors: list[str]
    size_reached: int | None

    def summary(self) -> Summary:
        """The sets and their union, in words."""
        blocks: list[str | Grid] = ["No set is invariant."] if self.size_reached is None else []
        if self.sets:
            union = f"Their union, which estimates ancestors of the target: {set_name(self.ancestors)}."
            blocks = [Grid(("set",), [(set_name(found),) for found in self.sets]), union]
        if self.size_reached is not None:
            blocks.append(f"max_sets ran out, so sets of over {self.size_reached} variables are undecided.")
        return Summary([Section("Minimal invariant sets", blocks)])


def minimal_invariant_sets(result: Discovery | FittedICP, *, max_sets: int = 100_000) -> MinimalSets:
    """Find the accepted sets that have no accepted subset (Mogensen, Thams and Peters, 2022).

    They often say more than their intersection. If an environment shifts X₁ in X₁ → X₂ → Y, both {X₁} and
    {X₂} are invariant, so ICP names no cause, yet both variables are ancestors of Y.

    Parameters
    ----------
    result
        A fitted `ICP`, or its ``discovery_``. Its test and level are used.
    max_sets
        The most sets to test, if the result does not list every accepted set.
    """
    discovery = as_discovery(result)
    listed = discovery.accepted_sets["set"]
    minimal: list[Variables] = []
    size_reached = None
    if discovery.is_exhaustive and not discovery.is_restricted and discovery.n_accepted == len(listed):
        for found in sorted(listed, key=len):
            if not any(set(smaller) < set(found) for smaller in minimal):
                minimal.append(found)
    else:
        minimal, size_reached = _search_upwards(discovery, max_sets)
    minimal.sort(key=lambda found: (len(found), sorted(found)))
    union = set().union(*minimal) - {*discovery.probable.known.adjust}
    return MinimalSets(minimal, [name for name in discovery.table.variables if name in union], size_reached)


def _search_upwards(discovery: Discovery, room: int) -> tuple[list[Variables], int | None]:
    """Test sets by size, each only if all its subsets were rejected. All hold the causes and covariates."""
    table = discovery.table
    tests = [test for test in (discovery.test, discovery.test.alternative) if test is not None]
    known = {*discovery.probable.known.adjust, *(() if discovery.is_restricted else discovery.causes)}
    if discovery.model_rejected and not discovery.is_restricted:
        return [], None
    others = [name for name in table.variables if name not in known]
    minimal: list[Variables] = []
    level: list[tuple[int, ...]] = [()]
    while level:
        chosen = [known.union(others[place] for place in places) for places in level]
        sets = [tuple(name for name in table.variables if name in own) for own in chosen]
        columns = [columns_of(table, found) for found in sets]
        pvalues = np.max([[fit.pvalue for fit in test.many(columns)] for test in tests], axis=0)
        minimal += compress(sets, pvalues > discovery.alpha)
        room -= len(level)
        rejected = list(compress(level, pvalues <= discovery.alpha))
        larger = _one_larger(rejected, len(others), room)
        if larger is None:
            return minimal, len(sets[0])
        level = larger
    return minimal, None


def _one_larger(rejected: list[tuple[int, ...]], count: int, room: int) -> list[tuple[int, ...]] | None:
    """The sets whose subsets of one fewer are all `rejected`, or None if there is no `room` for them."""
    lookup, larger = set(rejected), []
    for places in rejected:
        for place in range(places[-1] + 1 if places else 0, count):
            if all(subset in lookup for subset in combinations((*places, place), len(places))):
                larger.append((*places, place))
        if len(larger) > max(room, 0):
            return None
    return larger
