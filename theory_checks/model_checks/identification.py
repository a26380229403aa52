"""What invariant causal prediction could identify with unlimited data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import networkx as nx
import numpy as np

from causalinv._support.errors import InputError
from causalinv.output.summary import Grid
from causalinv.sem import Model
from theory_checks.algebra.deadline import Deadline, OutOfTime
from theory_checks.algebra.rational import Rationals
from theory_checks.model_checks.exact_inputs import predictors_of, second_moments, target_of
from theory_checks.model_checks.findings import BUDGET, Finding, show_set

_MOST_LISTED_PREDICTORS = 12
_MOST_SEARCHED_PREDICTORS = 16
# No variable has this name, since theirs are text.
_ENVIRONMENT = 0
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
        All of them, smallest first; None if there are too many predictors to list them.
    """

    causes: tuple[str, ...]
    model_rejected: bool
    sets: tuple[tuple[str, ...], ...] | None


@dataclass(frozen=True, eq=False)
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
        if (
            self.from_moments
            and self.from_moments.model_rejected
            and self.from_means
            and self.from_means.sets
        ):
            blocks.append('No set keeps the variance of its residuals, so use test="mean" on such data.')
        return blocks + [f"From the {route}: {reason}" for route, reason in self.gaps.items()]

    def _outcome(self, sets: InvariantSets) -> str:
        if sets.model_rejected:
            return "model rejected"
        wrong = [cause for cause in sets.causes if cause not in self.parents]
        return (
            show_set(sets.causes) if sets.causes else "none"
        ) + f"; not parents: {show_set(wrong)}" * bool(wrong)


def icp_limit(model: Model, *, budget: float = BUDGET) -> IcpLimit:
    """Find the invariant sets of predictors and their intersection, from the graph and from exact moments.

    The graph serves any model. Moments serve linear and discrete ones, and also show the invariances that
    come from cancellation or from exact relations, which the graph cannot.
    """
    target, deadline, gaps = target_of(model), Deadline(budget), {}
    predictors = predictors_of(model.sem, target)

    def attempt(
        route: str, find: Callable[..., list[InvariantSets]], share: float
    ) -> Sequence[InvariantSets | None]:
        try:
            return find(model, predictors, deadline.share(share))
        except InputError as error:
            gaps[route] = f"not covered. {error}"
        except OutOfTime:
            gaps[route] = "undecided within the budget."
        return []

    [from_graph] = attempt("graph", _separating_sets, 0.5) or [None]
    from_moments, from_means = attempt("moments", _regression_sets, 1) or [None, None]
    return IcpLimit(model.sem.parents(target), from_graph, from_moments, from_means, gaps)


def _separating_sets(model: Model, predictors: Sequence[str], deadline: Deadline) -> list[InvariantSets]:
    graph, target = _graph_with_environment(model, deadline), target_of(model)

    def separates(nodes: Sequence[str]) -> bool:
        deadline.check()
        return nx.is_d_separator(graph, {_ENVIRONMENT}, {target}, set(nodes))

    if len(predictors) <= _MOST_LISTED_PREDICTORS:
        subsets = (subset for size in range(len(predictors) + 1) for subset in combinations(predictors, size))
        return [_intersect(list(filter(separates, subsets)), predictors)]
    # If any subset of some variables separates, then the target's ancestors among them do.
    ancestors = nx.ancestors(graph, target)
    candidates = [node for node in predictors if node in ancestors]
    if not separates(candidates):
        return [InvariantSets((), True, ())]
    causes = tuple(node for node in candidates if not separates([n for n in candidates if n != node]))
    return [InvariantSets(causes, False, None)]


def _graph_with_environment(model: Model, deadline: Deadline) -> nx.DiGraph:
    """Every environment's edges, and an edge from the environment to each variable whose equation varies."""
    first, *others = model.environments.values()
    graph = first.graph
    graph.add_node(_ENVIRONMENT)
    for sem in others:
        deadline.check()
        for node in sem.nodes:
            if sem.mechanism(node).simplified != first.mechanism(node).simplified:
                graph.add_edges_from((parent, node) for parent in (_ENVIRONMENT, *sem.parents(node)))
    if not nx.is_directed_acyclic_graph(graph):
        raise InputError("The environments order the variables differently, so they share no acyclic graph.")
    return graph


def _regression_sets(model: Model, predictors: Sequence[str], deadline: Deadline) -> list[InvariantSets]:
    if len(predictors) > _MOST_SEARCHED_PREDICTORS:
        raise InputError(
            f"There are {len(predictors):,} predictors; the limit is {_MOST_SEARCHED_PREDICTORS}."
        )
    nodes = [*predictors, target_of(model)]
    matrices = [second_moments(sem, nodes, deadline) for sem in model.environments.values()]
    stack = np.array([sum(matrices) / len(matrices), *matrices])
    same_law, same_fit = [], []
    for subset, (pooled, *own) in _residual_variances(
        _partial_out(stack, 0), tuple(predictors), (), deadline
    ):
        # The pooled fit does as well as the environments' own only if it is best in each of them.
        if pooled * len(own) == sum(own):
            same_fit.append(subset)
            same_law += [subset] * (len(set(own)) == 1)
    return [_intersect(same_law, predictors), _intersect(same_fit, predictors)]


def _residual_variances(
    stack: Rationals, rest: tuple[str, ...], chosen: tuple[str, ...], deadline: Deadline
) -> Iterator[tuple[tuple[str, ...], Rationals]]:
    """Walk the subsets depth first. `stack` holds the moments of `rest` and the target, given `chosen`."""
    deadline.check()
    yield chosen, stack[:, -1, -1]
    for position, name in enumerate(rest):
        remainder = _partial_out(stack, position)
        yield from _residual_variances(remainder, rest[position + 1 :], (*chosen, name), deadline)


def _partial_out(stack: Rationals, column: int) -> Rationals:
    """The moments of the later columns' residuals on one column. A column of zeros explains nothing."""
    pivots, cross = stack[:, column, column], stack[:, column, column + 1 :]
    slopes = cross / np.where(pivots == 0, 1, pivots)[:, None]
    return stack[:, column + 1 :, column + 1 :] - slopes[:, :, None] * cross[:, None, :]


def _intersect(sets: list[tuple[str, ...]], predictors: Sequence[str]) -> InvariantSets:
    causes = tuple(node for node in predictors if sets and all(node in found for found in sets))
    return InvariantSets(causes, not sets, tuple(sorted(sets, key=len)))


def _listed(found: InvariantSets) -> str:
    if found.sets is None:
        return "too many to list"
    more = f" and {len(found.sets) - 3:,} more" * (len(found.sets) > 3)
    return ", ".join(map(show_set, found.sets[:3])) + more or "none"
