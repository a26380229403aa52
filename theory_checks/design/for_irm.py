"""The fewest environments under which IRM's only optimum is the causal predictor.

Making the noise of a child of the target larger, and changing nothing else, raises v'∇R(v) by the square
of that noise's weight in v'X. So no solution may carry it. Once that holds for every child, no solution
carries the target's own noise either, and the causal predictor is the best of those that are left.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice

import numpy as np

from theory_checks.algebra.deadline import Deadline, OutOfTime
from theory_checks.design.experiments import Changes, Experiments, Plan
from theory_checks.findings import UndecidedError, show_set, show_vector
from theory_checks.model_checks.optimum import as_invariant, settled_optimum, solve_problem
from theory_checks.problems.exact_inputs import target_of
from theory_checks.problems.of_model import model_problem
from theory_checks.problems.structure import ENVIRONMENT, graph_with_environment

_SUBSETS_TRIED = 10
_RANDOM_TRIED = 6
_GROUNDS = {"causal": "", "causal numerically": ", as far as a numerical search can tell"}


def plan_for_irm(experiments: Experiments, deadline: Deadline) -> Plan:
    model, target = experiments.model, target_of(experiments.model)
    problem = model_problem(model, time_limit=deadline.remaining)
    if problem.causal is None:
        return Plan("impossible", "The target's parents are hidden, so name a reference predictor.")
    if as_invariant(problem, problem.causal) is None:
        reason = "is not invariant in the present environments, and no further one can undo that."
        return Plan("impossible", f"{problem.noun.capitalize()} {reason}")
    graph = graph_with_environment(model, deadline)
    used = {name for name, weight in zip(problem.predictors, problem.causal, strict=True) if weight}
    children = [name for name in graph[target] if name not in used]
    fixed = [name for name in children if name not in experiments.allowed and name not in graph[ENVIRONMENT]]
    if fixed and model.sem.is_linear and not model.sem.hidden and model.reference is None:
        return Plan(
            "impossible",
            f"Nothing allowed changes {show_set(fixed)}, which the target causes. What such an effect says "
            "about the target stays invariant, so a predictor that uses it always beats the causal one.",
        )

    def attempt(changes: Sequence[Changes], share: float) -> Plan | None:
        with suppress(UndecidedError, OutOfTime):
            part = deadline.share(share)
            extended = model_problem(experiments.extended(changes), time_limit=part.remaining)
            optimum = settled_optimum(extended, part)
            if optimum in _GROUNDS:
                return Plan("found", f"IRM's only optimum is {problem.noun}{_GROUNDS[optimum]}.", changes)
            verdicts.append(optimum)
        return None

    verdicts: list[str] = []
    if already := attempt((), 0.3):
        return already._replace(is_fewest=True)
    needs_one = verdicts in (["tied"], ["not causal"])
    movable = [name for name in children if name in experiments.allowed]
    changes = experiments.spread(movable, shifts=False)
    while not (changes and (best := attempt(changes, 0.4))):
        if rival := _lasting_rival(experiments, changes, deadline):
            reason = f"is no worse than {problem.noun}, and stays invariant under every allowed change."
            return Plan("impossible", f"{rival} {reason}")
        if not deadline.remaining or len(changes) > len(movable) + 2 * len(problem.predictors):
            return Plan("undecided", "No design tried makes IRM's optimum causal, and none was ruled out.")
        changes = changes + experiments.generic(1)
    while len(best.changes) > 1 and deadline.remaining:
        tries = (attempt(fewer, 0.3) for fewer in _candidates(experiments, movable, len(best.changes) - 1))
        if (better := next(filter(None, tries), None)) is None:
            break
        best = better
    return best._replace(is_fewest=needs_one and len(best.changes) == 1)


def _candidates(experiments: Experiments, children: Sequence[str], count: int) -> Iterator[list[Changes]]:
    """Designs that leave some children to the present environments, and then random ones."""
    size = min(count * experiments.at_once, len(children))
    for subset in islice(combinations(children, size), _SUBSETS_TRIED if size else 0):
        yield experiments.spread(subset, shifts=False)
    yield from (experiments.generic(count) for _ in range(_RANDOM_TRIED))


def _lasting_rival(experiments: Experiments, changes: Sequence[Changes], deadline: Deadline) -> str:
    """The best rival under `changes` and random further ones, if it survives yet more; otherwise ""."""
    extra = experiments.unrestricted(len(experiments.model.sem.observed) + 4)
    fewer, more = (experiments.extended([*changes, *added]) for added in (extra[:-3], extra))
    with suppress(UndecidedError, OutOfTime):
        solved = solve_problem(model_problem(fewer, time_limit=deadline.remaining), deadline.share(0.4))
        rivals = [found.v for found in solved.predictors if not found.is_causal]
        if solved.optimum in ("tied", "not causal") and 0 < len(rivals) < len(solved.predictors):
            further = model_problem(more, time_limit=deadline.remaining)
            if as_invariant(further, np.array(rivals[0])):
                return f"The predictor {show_vector(rivals[0])} over {show_vector(solved.names)}"
    return ""
