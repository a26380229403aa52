"""A model's graph, with one more node for the environment."""

from collections.abc import Iterable

import networkx as nx

from causalinv._support.errors import InputError
from causalinv.sem import SEM, Model
from theory_checks.algebra.deadline import Deadline
from theory_checks.problems.exact_inputs import target_of

# No variable has this name, since theirs are text.
ENVIRONMENT = 0


def changed_variables(base: SEM, sem: SEM) -> tuple[str, ...]:
    """The variables of `sem` whose equations are not those of `base`."""
    known = {node: base.mechanism(node).simplified for node in base.nodes}
    return tuple(node for node in sem.nodes if sem.mechanism(node).simplified != known.get(node))


def graph_with_environment(model: Model, deadline: Deadline) -> nx.DiGraph:
    """Every environment's edges, and an edge from the environment to each variable whose equation varies."""
    first, *others = model.environments.values()
    graph = first.graph
    graph.add_node(ENVIRONMENT)
    for sem in deadline.watch(others):
        for node in changed_variables(first, sem):
            graph.add_edges_from((parent, node) for parent in (ENVIRONMENT, *sem.parents(node)))
    if not nx.is_directed_acyclic_graph(graph):
        raise InputError("The environments order the variables differently, so they share no acyclic graph.")
    return graph


def separates(graph: nx.DiGraph, target: str, given: Iterable[str]) -> bool:
    """Whether the graph shows that the target's law, given these variables, is the same everywhere."""
    return nx.is_d_separator(graph, {ENVIRONMENT}, {target}, set(given))


def needed_to_separate(graph: nx.DiGraph, model: Model, among: Iterable[str]) -> list[str] | None:
    """Those of `among` that are in every set of predictors that `separates`, or None if no set does."""
    target = target_of(model)
    # If any subset of some variables separates, then the target's ancestors among them do.
    given = nx.ancestors(graph, target) & set(model.sem.observed)
    if not separates(graph, target, given):
        return None
    return [name for name in among if name in given and not separates(graph, target, given - {name})]


def untouched_predictors(model: Model, deadline: Deadline) -> list[str]:
    """The predictors that no environment's change can reach."""
    reached = nx.descendants(graph_with_environment(model, deadline), ENVIRONMENT)
    return [node for node in model.sem.observed if node not in reached and node != model.target]
