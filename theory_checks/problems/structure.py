"""A model's graph, with one more node for the environment."""

import networkx as nx

from causalinv._support.errors import InputError
from causalinv.sem import Model
from theory_checks.algebra.deadline import Deadline

# No variable has this name, since theirs are text.
ENVIRONMENT = 0


def graph_with_environment(model: Model, deadline: Deadline) -> nx.DiGraph:
    """Every environment's edges, and an edge from the environment to each variable whose equation varies."""
    first, *others = model.environments.values()
    graph = first.graph
    graph.add_node(ENVIRONMENT)
    for sem in others:
        deadline.check()
        for node in sem.nodes:
            if sem.mechanism(node).simplified != first.mechanism(node).simplified:
                graph.add_edges_from((parent, node) for parent in (ENVIRONMENT, *sem.parents(node)))
    if not nx.is_directed_acyclic_graph(graph):
        raise InputError("The environments order the variables differently, so they share no acyclic graph.")
    return graph


def untouched_predictors(model: Model, deadline: Deadline) -> list[str]:
    """The predictors that no environment's change can reach."""
    reached = nx.descendants(graph_with_environment(model, deadline), ENVIRONMENT)
    return [node for node in model.sem.observed if node not in reached and node != model.target]
