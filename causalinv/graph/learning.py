"""Learning the whole graph of a table, or the part of it around a target."""

import math
from dataclasses import replace

import numpy as np

from causalinv._support.errors import InputError, quote_all
from causalinv._support.parameters import check_jobs
from causalinv.core.neighbours import with_neighbours
from causalinv.core.precision import RANK_TOLERANCE, sample_sizes
from causalinv.core.table import Table
from causalinv.core.units import DESIGN
from causalinv.data.candidates import causal_candidates
from causalinv.data.screening.survival_pairs import survival_notes
from causalinv.graph.result import LearnedGraph
from causalinv.graph.score.glm import WorkingMoments
from causalinv.graph.score.study_design import as_rate, with_design_effects
from causalinv.graph.score.variables import SCREENED, Usable, Variables, prepare, usable
from causalinv.graph.search.candidates import forward_selection
from causalinv.graph.search.confounding import without_confounded
from causalinv.graph.search.knowledge import Knowledge
from causalinv.graph.search.posterior import infer

MAX_VARIABLES = 1000
MAX_COLUMNS = 2000
# A target's graph takes in the whole table up to the first number of variables, and about the second beyond.
_WHOLE_TABLE, _NEIGHBOURHOOD = 15, 40
_MOST_NEIGHBOURS = 60


def learn_graph(table: Table, knowledge: Knowledge | None = None, n_jobs: int | None = None) -> LearnedGraph:
    """Weigh all graphs over the table's variables, its target among them."""
    check_jobs(n_jobs)
    table, knowledge = table.without_target(), knowledge or Knowledge()
    if len(table.variables) > MAX_VARIABLES or len(table.moments.columns) > MAX_COLUMNS:
        raise InputError(
            f"A graph takes at most {MAX_VARIABLES:,} variables and {MAX_COLUMNS:,} columns, counting "
            f"one for each level of a category. This table has {len(table.variables):,} and "
            f"{len(table.moments.columns):,}. Name fewer, or look for the causes of one target."
        )
    knowledge.check(list(table.variables), table.moments.environments)
    table.allow_side("A graph with no target", *DESIGN)
    screened = causal_candidates(table := with_neighbours(table))
    table, data = replace(table, notes=(*screened.notes, *survival_notes(screened))), prepare(screened)
    data.left_out.update({name: SCREENED for name in table.variables if name not in screened.variables})
    knowledge.check_left_out(data.left_out)
    if len(data.names) < 2:
        reasons = f" These do not: {quote_all(data.left_out)}." if data.left_out else ""
        raise InputError(f"A graph needs at least two different variables that vary.{reasons}")
    return _learn(table, data, knowledge, len(data.names), n_jobs, None)


def learn_around(
    table: Table, *, is_count: bool = False, knowledge: Knowledge | None = None, n_jobs: int | None = None
) -> LearnedGraph:
    """The graph of the target, its predictors and theirs in turn. `is_count` gives it a log-linear mean."""
    table.allow_side("The graph", "rank", *DESIGN, *["exposure"] * is_count)
    table = as_rate(with_neighbours(table))
    target, table, knowledge = table.target, table.without_target(), knowledge or Knowledge()
    knowledge.check(list(table.variables), table.moments.environments)
    everything = usable(table, target)
    if (rivals := len(everything.groups)) > _WHOLE_TABLE:
        near = _neighbourhood(everything, sample_sizes(table.moments).sum(), target)
        near |= {name for edge in knowledge.required or () for name in edge}
        table = table.derive(predictors=[name for name in table.variables if name in near])
    data = prepare(table, [target] if is_count else [], keep=target)
    data.left_out.update(everything.left_out)
    return _learn(table, data, knowledge, rivals, n_jobs, target)


def _learn(
    table: Table, data: Variables, knowledge: Knowledge, rivals: int, n_jobs: int | None, target: str | None
) -> LearnedGraph:
    data = with_design_effects(table, data)
    constraints = knowledge.constraints(data.names, data.environments)
    place = None if target is None else data.names.index(target)
    working = None if place is None else WorkingMoments.of(table, data, place)
    posterior = infer(data, constraints, rivals, place, working, n_jobs)
    return LearnedGraph(table, without_confounded(posterior))


def _neighbourhood(everything: Usable, rows: float, target: str) -> set[str]:
    """Grow rings around the target: each is what forward selection picks to predict the last."""
    names, groups = list(everything.groups), list(everything.groups.values())
    owners, kept = np.repeat(np.arange(len(names)), list(map(len, groups))), np.concatenate(groups)
    variances = np.diag(everything.within)[kept]
    sds = np.sqrt(variances + RANK_TOLERANCE / 10)
    correlations = everything.within[np.ix_(kept, kept)] / np.outer(sds, sds)
    near = ring = [names.index(target)]
    # By chance alone, about one variable in the table explains this much.
    least = 2 * math.log(len(owners)) / rows
    for depth in range(3):
        children = np.concatenate([np.flatnonzero(owners == j) for j in ring])
        is_open = owners != owners[children, None]
        steps = _MOST_NEIGHBOURS if depth == 0 else 10
        ranks = forward_selection(correlations, children, is_open, np.zeros_like(is_open), least, steps)
        merit = ranks.max(axis=0)
        if depth == 0:
            # A parent can drop out of the selection, if a child that it shares with the target cancels it.
            strength = np.square(correlations[children]).max(axis=0).round(9)
            strongest = np.argsort(-strength, kind="stable")[: _NEIGHBOURHOOD // 4]
            merit[strongest] += strength[strongest] > least
            # What is constant within each environment has no correlations to be picked by.
            merit[np.bincount(owners, variances > RANK_TOLERANCE)[owners] == 0] += 1e-3
        ranked = owners[np.argsort(-merit, kind="stable")[: np.count_nonzero(merit)]].tolist()
        ring = [j for j in dict.fromkeys(ranked) if j not in near]
        ring = ring[: _MOST_NEIGHBOURS if depth == 0 else max(_NEIGHBOURHOOD - len(near), 0)]
        if not ring:
            break
        near = near + ring
    return {names[j] for j in near}
