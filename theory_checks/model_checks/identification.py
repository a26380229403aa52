"""What invariant causal prediction could identify with unlimited data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Any

import numpy as np

from causalinv._support.arrays import Ints
from causalinv._support.errors import InputError
from causalinv.output.summary import Grid
from causalinv.sem import Model
from theory_checks.algebra.deadline import Deadline, OutOfTime
from theory_checks.findings import TIME_LIMIT, Finding, show_set
from theory_checks.problems.exact_inputs import predictors_of, second_moments, target_of
from theory_checks.problems.structure import graph_with_environment, needed_to_separate, separates

_MOST_LISTED_PREDICTORS = 12
_MOST_FITS = 1 << 21
_MOST_LISTED_SETS = 1 << 16
# The largest prime whose square fits in 64 bits. It takes one set in three billion for invariant by mistake.
_PRIME = 3_037_000_493
_ROUTES = {
    "from_graph": "The graph (d-separation)",
    "from_moments": "Moments: fit and noise variance",
    "from_means": "Moments: fit alone",
}


@dataclass(frozen=True)
class InvariantSets:
    """The sets of predictors that are invariant in one sense.

    Attributes
    ----------
    causes
        The variables that are in every such set.
    model_rejected
        Whether there is no such set.
    sets
        All of them, smallest first; None if there are too many to list.
    """

    causes: tuple[str, ...]
    model_rejected: bool
    sets: tuple[tuple[str, ...], ...] | None


@dataclass(frozen=True, eq=False, repr=False)
class IcpLimit(Finding):
    """ICP's answer without sampling error. A route that does not apply is None, and `gaps` says why.

    Attributes
    ----------
    parents
        The target's true parents.
    from_graph
        Sets S that d-separate the target from the environment, so that P(Y | X_S) is invariant.
    from_moments
        Sets with one least-squares fit and one residual variance in all environments: the limit of the
        ``robust`` test.
    from_means
        Sets with one least-squares fit, whatever the variance: the limit of the ``mean`` test.
    gaps
        Why a route has no answer.
    """

    heading = "What ICP could identify with unlimited data"

    parents: tuple[str, ...]
    from_graph: InvariantSets | None
    from_moments: InvariantSets | None
    from_means: InvariantSets | None
    gaps: dict[str, str]

    def blocks(self) -> list[str | Grid]:
        found = {name: getattr(self, route) for route, name in _ROUTES.items() if getattr(self, route)}
        rows = [[name, self._outcome(sets), _listed(sets)] for name, sets in found.items()]
        blocks: list[str | Grid] = [f"The target's parents are {show_set(self.parents)}."]
        blocks += [Grid(["Invariance judged by", "Causes found", "Invariant sets"], rows)] * bool(rows)
        if self.from_moments and self.from_moments.model_rejected and getattr(self.from_means, "sets", None):
            blocks.append('No set keeps the variance of its residuals, so use test="mean" on such data.')
        return blocks + [f"From the {route}: {reason}" for route, reason in self.gaps.items()]

    def _outcome(self, sets: InvariantSets) -> str:
        if sets.model_rejected:
            return "model rejected"
        wrong = [cause for cause in sets.causes if cause not in self.parents]
        named = show_set(sets.causes) if sets.causes else "none"
        return f"{named}; not parents: {show_set(wrong)}" if wrong else named


def icp_limit(model: Model, *, time_limit: float = TIME_LIMIT) -> IcpLimit:
    """Find the invariant sets of predictors and their intersection, from the graph and from exact moments.

    The graph serves any model. Moments serve polynomial and discrete ones, and also show the invariances
    that come from cancellation or from exact relations, which the graph cannot.
    """
    parents, deadline, gaps = model.sem.parents(target_of(model)), Deadline(time_limit), {}

    def attempt(route: str, find: Callable[..., list[InvariantSets]], share: float) -> list[Any]:
        try:
            return find(model, deadline.share(share))
        except InputError as error:
            gaps[route] = f"not covered. {error}"
        except OutOfTime:
            gaps[route] = "undecided within the time limit."
        return []

    [from_graph] = attempt("graph", _separating_sets, 0.5) or [None]
    from_moments, from_means = attempt("moments", regression_sets, 1) or [None, None]
    return IcpLimit(parents, from_graph, from_moments, from_means, gaps)


def _separating_sets(model: Model, deadline: Deadline) -> list[InvariantSets]:
    graph, predictors = graph_with_environment(model, deadline), predictors_of(model)
    if len(predictors) > _MOST_LISTED_PREDICTORS:
        causes = needed_to_separate(graph, model, deadline.watch(predictors))
        return [InvariantSets((), True, ()) if causes is None else InvariantSets(tuple(causes), False, None)]
    subsets = deadline.watch(range(1 << len(predictors)))
    kept = [k for k in subsets if separates(graph, target_of(model), _members(k, predictors))]
    return [_intersect(kept, predictors)]


def regression_sets(model: Model, deadline: Deadline) -> list[InvariantSets]:
    """The sets with one fit and one residual variance in all environments, and those with one fit."""
    predictors = predictors_of(model)
    if 2 ** len(predictors) * len(model.environments) > _MOST_FITS:
        raise InputError(
            f"The subsets, in all environments, need more than the limit of {_MOST_FITS:,} fits."
        )
    nodes = [*predictors, target_of(model)]
    matrices = [second_moments(sem, nodes, deadline) for sem in model.environments.values()]
    stack = np.array([sum(matrices) / len(matrices), *matrices])
    residue = np.frompyfunc(lambda x: x.numerator * pow(x.denominator, -1, _PRIME) % _PRIME, 1, 1)
    # Row k holds the moments of the columns still to come, given the subset with the bits of k.
    given = _partial_out(residue(stack).astype(np.int64)[None])
    for _ in deadline.watch(predictors):
        given = np.concatenate([given[..., 1:, 1:], _partial_out(given)])
    pooled, own = given[:, 0, 0, 0], given[:, 1:, 0, 0]
    # The pooled fit does as well as the environments' own only if it is best in each of them.
    same_fit = (pooled * len(matrices) - own.sum(axis=1)) % _PRIME == 0
    same_noise = same_fit & (own == own[:, :1]).all(axis=1)
    return [_intersect(np.flatnonzero(kept).tolist(), predictors) for kept in (same_noise, same_fit)]


def _partial_out(stack: Ints) -> Ints:
    """The moments of the later columns' residuals on the first, modulo a prime.

    That is as quick as floats, and needs no tolerance. A column of zeros explains nothing.
    """
    inverses, power, cross = np.ones_like(stack[..., 0, 0]), stack[..., 0, 0], stack[..., 0, 1:]
    for bit in reversed(f"{_PRIME - 2:b}"):  # Fermat's little theorem
        inverses, power = inverses * power % _PRIME if bit == "1" else inverses, power * power % _PRIME
    slopes = cross * inverses[..., None] % _PRIME
    rest = stack[..., 1:, 1:] - slopes[..., :, None] * cross[..., None, :]
    return np.asarray(rest % _PRIME, dtype=np.int64)


def _members(bits: int, items: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(item for i, item in enumerate(items) if bits >> i & 1)


def _intersect(sets: list[int], predictors: Sequence[str]) -> InvariantSets:
    """Each set is a whole number, with a bit for each predictor."""
    causes, listed = _members(reduce(and_, sets) if sets else 0, predictors), None
    if len(sets) <= _MOST_LISTED_SETS:
        ordered = sorted(sets, key=lambda bits: (bits.bit_count(), _members(bits, range(len(predictors)))))
        listed = tuple(_members(bits, predictors) for bits in ordered)
    return InvariantSets(causes, not sets, listed)


def _listed(found: InvariantSets) -> str:
    if found.sets is None:
        return "too many to list"
    more = f" and {len(found.sets) - 3:,} more" * (len(found.sets) > 3)
    return ", ".join(map(show_set, found.sets[:3])) + more or "none"
