"""The fewest environments under which ICP names every parent of the target.

ICP names a parent once every set without it fails to be invariant. Whether changing a variable brings that
about is a question of d-separation, whatever else is changed. So this is a covering problem.
"""

from collections.abc import Sequence
from contextlib import suppress

import networkx as nx
import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from causalinv._support.errors import InputError
from causalinv.core.least_squares import partial_out
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales
from causalinv.sem import Model
from theory_checks.algebra.deadline import Deadline, OutOfTime
from theory_checks.design.experiments import Changes, Experiments, Plan
from theory_checks.findings import show_set
from theory_checks.model_checks.identification import regression_sets
from theory_checks.problems.exact_inputs import observed_parents, predictors_of, target_of
from theory_checks.problems.structure import ENVIRONMENT, graph_with_environment, needed_to_separate

_ATTEMPTS = 3
_DRAWS = 4
# More variables are changed only if that divides the rows by about this much.
_WORTH_MORE_VARIABLES = 4
_MOST_WEIGHED_PREDICTORS = 12


def icp_test(model: Model) -> str:
    """The test that suits a model: "mean" if its environments change the target's noise."""
    target = target_of(model)
    equations = {sem.mechanism(target).simplified for sem in model.environments.values()}
    return "robust" if len(equations) == 1 else "mean"


def plan_for_icp(experiments: Experiments, deadline: Deadline) -> Plan:
    model = experiments.model
    target, parents, first = target_of(model), observed_parents(model), experiments.base
    if not parents:
        return Plan("impossible", "The target has no observed parent for ICP to name.")
    if invalid := [label for label, sem in model.environments.items() if not first.validity(sem, target)]:
        return Plan(
            "impossible",
            f"The environments {show_set(invalid)} change the target's own equation, so its parents are not "
            "invariant, and no further environment can undo that. Delete them from the model.",
        )
    graph = graph_with_environment(model, deadline)
    changed = [name for name in graph[ENVIRONMENT] if name != target]
    if (named := _named_by_graph(graph, model, changed)) is None:
        return Plan("impossible", "A hidden cause of the target leaves no set invariant.")
    if (exactly := _named_by_moments(model, deadline)) is not None:
        named = exactly
    if not (missing := [parent for parent in parents if parent not in named]):
        return Plan("found", "ICP names every parent.", (), True)
    ancestors = nx.ancestors(graph, target)
    upstream = [name for name in experiments.allowed if name in ancestors]
    covers = {name: found for name in upstream if (found := _named_by_graph(graph, model, [name]))}
    if beyond := [parent for parent in missing if not any(parent in found for found in covers.values())]:
        return Plan(
            "impossible",
            f"No allowed change shows {show_set(beyond)} to be a parent: a set without it stays invariant, "
            "or no set does. It takes a change to the parent, or to a child of it that leads to the target.",
        )
    chosen = _smallest_cover(missing, covers)
    # A change to the parent itself is the easiest to detect, so prefer that if it takes no more environments.
    direct = [name for name in missing if name in covers.get(name, ())]
    direct += _smallest_cover([name for name in missing if name not in direct], covers)
    direct = list(dict.fromkeys(direct))
    fewest = experiments.count_for(chosen)
    chosen = direct if experiments.count_for(direct) == fewest else chosen
    children = [name for name in graph[target] if name in experiments.allowed]
    # The graph cannot see effects that cancel.
    for variables in (*[chosen] * _ATTEMPTS, direct, list(covers)):
        changes = _clearest(experiments, variables, children)
        exactly = _named_by_moments(experiments.extended(changes), deadline)
        if exactly is None or set(exactly) >= set(parents):
            grounds = "the graph shows" if exactly is None else "the graph and the exact moments show"
            return Plan("found", f"ICP names every parent, as {grounds}.", changes, len(changes) == fewest)
    return Plan("undecided", "The graph allows a design, but effects cancel in each one that was tried.")


def _named_by_graph(graph: nx.DiGraph, model: Model, changed: Sequence[str]) -> Sequence[str] | None:
    """The parents in every invariant set if just `changed` vary, or None if no set is invariant."""
    graph = graph.copy()
    graph.remove_edges_from([*graph.out_edges(ENVIRONMENT)])
    graph.add_edges_from((ENVIRONMENT, name) for name in changed)
    return needed_to_separate(graph, model, observed_parents(model))


def _named_by_moments(model: Model, deadline: Deadline) -> Sequence[str] | None:
    """ICP's causes with unlimited data, for a linear model that is small enough."""
    if all(sem.is_linear for sem in model.environments.values()):
        with suppress(InputError, OutOfTime):
            return regression_sets(model, deadline.share(0.3))[icp_test(model) == "mean"].causes
    return None


def _clearest(experiments: Experiments, variables: list[str], children: list[str]) -> list[Changes]:
    """The best of a few draws. A child of the target can stand in for a parent unless it changes too."""
    room = experiments.count_for(variables) * experiments.at_once
    best = []
    for names in (variables, [*variables, *children][:room]):
        drawn = [experiments.spread(names) for _ in range(_DRAWS)]
        margins = [_margin(experiments.extended(changes)) for changes in drawn]
        best.append((max(margins), drawn[int(np.argmax(margins))]))
    return best[best[1][0] > _WORTH_MORE_VARIABLES * best[0][0]][1]


def _margin(model: Model) -> float:
    """The least log-likelihood ratio per row against a set that lacks a parent; 0 if that is not known.

    Changes can nearly cancel, and the rows needed grow as this shrinks.
    """
    names = predictors_of(model)
    if len(names) > _MOST_WEIGHED_PREDICTORS or not all(sem.is_linear for sem in model.environments.values()):
        return 0.0
    moments = model.population().select([*names, target_of(model)])
    scales = pooled_scales(moments)
    # Row k holds the covariances of the columns still to come, given the subset with the bits of k.
    given = np.concatenate([moments.pooled.covariances, moments.covariances])[None] / np.outer(scales, scales)
    for _ in names:
        given = np.concatenate([given[..., 1:, 1:], partial_out(given, 1, RANK_TOLERANCE)[0]])
    logs = np.log(np.maximum(given[..., 0, 0], RANK_TOLERANCE))
    parents = sum(1 << names.index(name) for name in observed_parents(model))
    return float((logs[:, 0] - logs[:, 1:].mean(axis=1))[np.arange(len(logs)) & parents != parents].min())


def _smallest_cover(wanted: Sequence[str], covers: dict[str, Sequence[str]]) -> list[str]:
    if not wanted:
        return []
    matrix, ones = [[name in found for found in covers.values()] for name in wanted], np.ones(len(covers))
    taken = milp(ones, constraints=LinearConstraint(matrix, lb=1), integrality=ones, bounds=Bounds(0, 1)).x
    return [name for name, share in zip(covers, taken, strict=True) if share > 0.5]
