"""The posterior over graphs: choose candidate parents, score their subsets, sum over orders, and repeat."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.threads import Mapper, threads
from causalinv.graph.score.drift import FIRST_GUESS, estimate_drift
from causalinv.graph.score.glm import WorkingMoments
from causalinv.graph.score.mechanism import CHANGED
from causalinv.graph.score.scores import Drift, Mechanism, Scorer
from causalinv.graph.score.tangle import edge_sizes, is_tangled
from causalinv.graph.score.variables import Variables
from causalinv.graph.search.all_orders import sum_over_orders
from causalinv.graph.search.candidates import merits
from causalinv.graph.search.knowledge import Constraints
from causalinv.graph.search.sampled_orders import sample_orders
from causalinv.graph.search.tables import join_tables, member_probabilities, members, with_totals
from causalinv.output.progress import progress

MOST_EXACT_VARIABLES = 20
_THREADED_VARIABLES = 10
_MOST_ROUNDS = 10
# So many of a variable's candidates are kept for others than its sure parents.
_ROOM = 3
# In a tangled table, only what so many rows would show is evidence of a direction.
_PLAIN_ROWS = 300
# Each environment adds misfit. That evidence is halved where the drifts of their levels add up to this.
_HALVING_DRIFT = 0.1


@dataclass(frozen=True)
class Effort:
    """How thorough one round is.

    Attributes
    ----------
    candidates, most_candidates
        How many candidate parents a variable gets, and how many if that many help to predict it.
    is_selective
        Whether only variables that show some relevance are candidates.
    exact_variables
        The sum over orders is exact up to so many variables.
    chains, sweeps
        Beyond that, the number of sampled chains and their length.
    """

    candidates: int
    most_candidates: int
    is_selective: bool
    exact_variables: int
    chains: int
    sweeps: int


@dataclass(frozen=True, eq=False)
class Posterior:
    """Probabilities over graphs, with variables by their positions in ``scorer.variables``.

    Attributes
    ----------
    probabilities
        Entry (i, j) is that of i → j.
    order
        The causal order that agrees best with them.
    fixed, candidates, set_probabilities
        By variable: the parents that it has for certain, those that it may have, and the probability of each
        subset of the latter.
    is_exact
        Whether all orders were summed over.
    plain_order
        If the table is tangled: the probability that i comes before j, on the plain evidence alone.
    confounded
        The pairs that probably share an unmeasured cause, each with that probability.
    """

    scorer: Scorer
    constraints: Constraints
    probabilities: Floats
    order: Ints
    fixed: list[Ints]
    candidates: list[Ints]
    set_probabilities: list[Floats]
    is_exact: bool
    plain_order: Floats | None = None
    confounded: dict[tuple[int, int], float] = field(default_factory=dict)

    @cached_property
    def earlier(self) -> Bools:
        """Whether i comes before j in `order`."""
        ranks = np.argsort(self.order)
        return ranks[:, None] < ranks

    @cached_property
    def best_graph(self) -> Bools:
        """An acyclic graph with an edge wherever two variables are probably adjacent."""
        return (self.probabilities + self.probabilities.T > 0.5) & self.earlier & (self.probabilities > 0)

    @cached_property
    def best_parents(self) -> list[list[int]]:
        """Each variable's parents in that graph."""
        return [[i for i, is_parent in enumerate(own) if is_parent] for own in self.best_graph.T.tolist()]

    @cached_property
    def mechanisms(self) -> list[list[Mechanism]]:
        """Each variable's columns, fitted to those parents."""
        return [self.scorer.fit(child, own) for child, own in enumerate(self.best_parents)]

    @cached_property
    def fits(self) -> Floats:
        """The `fits` of those mechanisms, with the columns in the middle axis."""
        return np.stack([fit.fits for own in self.mechanisms for fit in own], axis=1)

    @cached_property
    def is_changed(self) -> Bools:
        """By variable and environment, whether that mechanism is probably changed there."""
        return np.maximum.reduceat(self.fits[CHANGED], self.scorer.variables.starts[:-1]) > 0.5

    def parent_sets(self, child: int, most: int = 32) -> list[tuple[list[int], float]]:
        """A variable's likeliest parent sets, best first, with their probabilities."""
        chances, candidates = self.set_probabilities[child], self.candidates[child]
        best = np.argsort(-chances.round(9), kind="stable")[:most]
        best = best[chances[best] >= min(1e-3, chances[best[0]])]
        return [
            (sorted([*self.fixed[child].tolist(), *candidates[row > 0].tolist()]), float(chance))
            for row, chance in zip(members(best, len(candidates)), chances[best], strict=True)
        ]


def infer(
    data: Variables,
    constraints: Constraints,
    *,
    rivals: int,
    target: int | None,
    working: WorkingMoments | None,
    n_jobs: int | None,
) -> Posterior:
    """Weigh all graphs that meet the constraints. `rivals` is the number of variables in the whole table.

    With a `target`, only its own parents are wanted, so less effort will do.
    """
    size = len(data.names)
    allowed = constraints.allowed & ~data.describes_environment | constraints.required
    constraints = constraints._replace(allowed=allowed, is_known=constraints.is_known | data.is_held)
    # The prior expects about one parent a variable.
    scorer = Scorer(data, FIRST_GUESS, constraints.is_known, math.log(max(rivals, 2) / 2), working)
    rough, final = _efforts(data, is_quick=target is not None)
    # Where nothing can be an effect of the target, the other mechanisms have no bearing on its causes.
    judged = range(size) if target is None or allowed[target].any() else [target]
    found = None
    with threads(n_jobs, when=size >= _THREADED_VARIABLES) as each:
        for _ in range(_MOST_ROUNDS):
            before, found = (
                found,
                _round(scorer, constraints, found, rough, each if size > rough.exact_variables else map),
            )
            scorer = replace(scorer, drift=estimate_drift(scorer, {j: found.best_parents[j] for j in judged}))
            if size <= final.candidates + 1 and not final.is_selective:
                break
            is_crowded = max(map(len, found.best_parents)) >= rough.most_candidates - _ROOM
            if size <= rough.exact_variables and not is_crowded:
                break
            if before is not None and np.sum(before.best_graph != found.best_graph) <= size // 25:
                break
        assert found is not None
        # A variable's sets may exceed its neighbours so far by two. If those prove likely, all are scored.
        limits = 2 + np.sum(found.probabilities + found.probabilities.T > 0.1, axis=0)
        if has_tangle := is_tangled(scorer, found.order, replace(found, scorer=scorer).fits):
            scorer = replace(scorer, edge_sizes=edge_sizes(data))
        last = _round(scorer, constraints, found, final, each, limits)
        if _is_cramped(last, limits):
            last = _round(scorer, constraints, found, final, each)
        return replace(last, plain_order=_plain_order(last, final, each)) if has_tangle else last


def _plain_order(found: Posterior, effort: Effort, each: Mapper) -> Floats:
    """Weigh the orders again, by what is too large to be luck (Miller and Dunson, 2019)."""
    scorer, precedes = found.scorer, found.constraints.precedes.copy()
    drift = Drift(*np.add(scorer.drift, len(scorer.variables.rows) / _PLAIN_ROWS))
    coarse = replace(scorer, drift=drift, edge_sizes=1.0, working=None)
    power = 1 / (1 + len(scorer.variables.rows) * scorer.drift.level / _HALVING_DRIFT)
    scored = each(
        lambda j: with_totals(coarse.score_subsets(j, found.fixed[j], found.candidates[j])),
        range(len(precedes)),
    )
    tables = join_tables(found.candidates, list(scored))
    tables = tables._replace(totals=power * tables.totals)
    for child, parents in enumerate(found.fixed):
        precedes[parents, child] = True
    if found.is_exact:
        precedence = sum_over_orders(tables, precedes)
    else:
        precedence = sample_orders(tables, precedes, found.order, effort.chains, effort.sweeps, each)
    chances = np.where(precedes, 1.0, np.where(precedes.T, 0.0, 0.5))
    for child, own in enumerate(found.candidates):
        chances[own, child] = member_probabilities(
            precedence[tables.offsets[child] : tables.offsets[child + 1]], len(own)
        )
        chances[child, own] = 1 - chances[own, child]
    return chances.round(10)


def _is_cramped(found: Posterior, limits: Ints) -> bool:
    return any(
        limit < len(own) and chances[np.bitwise_count(np.arange(len(chances))) == limit].sum() > 0.02
        for own, chances, limit in zip(found.candidates, found.set_probabilities, limits, strict=True)
    )


def _efforts(data: Variables, is_quick: bool) -> tuple[Effort, Effort]:
    """That of the rough rounds, which find the candidates and the drift, and that of the last round."""
    size = len(data.names)
    cost_of_a_set = size * len(data.rows) * (len(data.columns) / size) ** 2
    most = int(np.clip(math.log2((1 << 20 if is_quick else 1 << 24) / cost_of_a_set), 8, 19))
    rough = Effort(6 if size <= 13 else min(most, 9), min(most, 11), True, 13, 2, 300)
    if is_quick:
        return rough, Effort(min(most, 9 if size <= 13 else 11), min(most, 14), size > 9, 15, 4, 600)
    if size <= MOST_EXACT_VARIABLES:
        return rough, Effort(most, most, False, size, 0, 0)
    return rough, Effort(min(most, 13), min(most, 14), True, 0, 4, 1500)


def _round(
    scorer: Scorer,
    constraints: Constraints,
    before: Posterior | None,
    effort: Effort,
    each: Mapper,
    limits: Ints | None = None,
) -> Posterior:
    fixed, candidates = _choose_parents(scorer, constraints, before, effort)
    size, precedes, probabilities = len(fixed), constraints.precedes.copy(), np.zeros((len(fixed),) * 2)
    scored, most = [], [size] * size if limits is None else limits.tolist()
    with progress("Scoring parents", size) as advance:
        for table in each(
            lambda j: with_totals(scorer.score_subsets(j, fixed[j], candidates[j], most[j])), range(size)
        ):
            scored.append(table)
            advance(1)
    tables = join_tables(candidates, scored)
    for child, parents in enumerate(fixed):
        precedes[parents, child] = probabilities[parents, child] = True
    if is_exact := size <= effort.exact_variables:
        precedence = sum_over_orders(tables, precedes)
    else:
        start = best_order(probabilities, precedes)
        precedence = sample_orders(tables, precedes, start, effort.chains, effort.sweeps, each)
    chances = [tables.set_probabilities(child, precedence) for child in range(size)]
    for child, own in enumerate(candidates):
        probabilities[own, child] = member_probabilities(chances[child], len(own))
    probabilities = probabilities.round(10)
    order = best_order(probabilities, precedes)
    return Posterior(scorer, constraints, probabilities, order, fixed, candidates, chances, is_exact)


def _choose_parents(
    scorer: Scorer, constraints: Constraints, before: Posterior | None, effort: Effort
) -> tuple[list[Ints], list[Ints]]:
    """Each variable's fixed parents and its candidates."""
    data, allowed, is_fixed = scorer.variables, constraints.allowed, constraints.required
    merit = allowed * (0.0 if effort.is_selective else 1e-3)
    room = np.full(len(allowed), effort.candidates)
    if effort.is_selective or len(allowed) > effort.candidates + 1:
        found, earlier = (None, allowed) if before is None else (before.probabilities, before.earlier)
        reasons, predictors = merits(data, scorer.rows, allowed, found, earlier, effort.most_candidates)
        merit, room = merit + reasons, np.clip(predictors + _ROOM, effort.candidates, effort.most_candidates)
        if found is not None:
            is_fixed = is_fixed | _overflow(data, (found > 0.99) & earlier, room, predictors >= room)
    merit[is_fixed] = 0
    ranked = [
        own[:count] for own, count in zip(np.argsort(-merit.T, axis=1, kind="stable"), room, strict=True)
    ]
    candidates = [np.sort(own[merit[own, child] > 0]) for child, own in enumerate(ranked)]
    return [np.flatnonzero(column) for column in is_fixed.T], candidates


def _overflow(data: Variables, is_sure: Bools, room: Ints, is_crowded: Bools) -> Bools:
    """The sure parents to hold fixed, so that a variable with very many has room for more.

    Its other parents pass for its children meanwhile, and seem to have many parents themselves. They must not
    hold it fixed in turn. It is known by being the better predicted.
    """
    excess = is_sure.sum(axis=0) - (room - _ROOM)
    if excess.max() <= 0:
        return np.zeros_like(is_sure)
    precisions = np.diag(data.precisions)[data.starts[:-1]]
    is_misled = (is_sure & is_crowded[:, None] & (precisions[:, None] > precisions)).any(axis=0)
    return is_sure & (np.cumsum(is_sure, axis=0) <= excess) & ~is_misled


def best_order(probabilities: Floats, precedes: Bools) -> Ints:
    """Take next, among the variables that may come next, the one that the remaining edges point to least."""
    against = np.maximum(probabilities - probabilities.T, 0) + len(precedes) * precedes
    incoming, order = against.sum(axis=0), []
    for _ in range(len(precedes)):
        order.append(int(incoming.round(7).argmin()))
        incoming -= against[order[-1]]
        incoming[order[-1]] = np.inf
    return np.array(order)
