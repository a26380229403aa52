"""The posterior over graphs: choose candidate parents, score their subsets, sum over orders, and repeat."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.threads import threads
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
from causalinv.graph.search.tables import ParentTables, best_order, member_probabilities, members
from causalinv.output.progress import progress

MOST_EXACT_VARIABLES = 20
# Scoring so many sets, each counted once for every environment, is worth threads and a sign of progress.
_LONG_JOB = 50_000
# Up to the first number of variables, one rough round finds the candidates.
_SMALL, _MOST_ROUNDS = 13, 10
# So many of a variable's candidates are kept for others than its neighbours so far.
_ROOM = 4
# In a tangled table, only what so many rows would show is evidence of a direction.
_PLAIN_ROWS = 300
# Each environment adds misfit. That evidence is halved where the drifts of their levels add up to this.
_HALVING_DRIFT = 0.1


class Effort(NamedTuple):
    """How thorough one round is.

    A variable gets `candidates` candidate parents, and up to `most_candidates` if it has many neighbours.
    The sum over orders is exact up to `exact_variables`, and beyond that `chains` make `sweeps` each.
    """

    candidates: int
    most_candidates: int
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
    is_fixed
        Whether i → j is taken for certain.
    candidates, set_probabilities
        By variable: the other parents that it may have, and the probability of each subset of them.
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
    is_fixed: Bools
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
        fixed = np.flatnonzero(self.is_fixed[:, child]).tolist()
        sets = [sorted(fixed + candidates[row > 0].tolist()) for row in members(len(candidates))[best]]
        return list(zip(sets, chances[best].tolist(), strict=True))


def infer(
    data: Variables,
    constraints: Constraints,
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
    for _ in range(_MOST_ROUNDS):
        before, found = found, _round(scorer, constraints, found, rough, n_jobs)
        scorer = replace(scorer, drift=estimate_drift(scorer, {j: found.best_parents[j] for j in judged}))
        is_crowded = max(map(len, found.best_parents)) >= rough.most_candidates - _ROOM
        if size <= final.candidates + 1 or (size <= _SMALL and not is_crowded):
            break
        if before is not None and np.sum(before.best_graph != found.best_graph) <= size // 25:
            break
    assert found is not None
    if not is_tangled(scorer, found.order, replace(found, scorer=scorer).fits):
        return _round(scorer, constraints, found, final, n_jobs)
    found = _round(replace(scorer, edge_sizes=edge_sizes(data)), constraints, found, final, n_jobs)
    return replace(found, plain_order=_plain_order(found, final, n_jobs))


def _efforts(data: Variables, is_quick: bool) -> tuple[Effort, Effort]:
    """That of the rough rounds, which find the candidates and the drift, and that of the last round."""
    size = len(data.names)
    cost_of_a_set = size * len(data.rows) * (len(data.columns) / size) ** 2
    most = int(np.clip(math.log2((1 << 20 if is_quick else 1 << 24) / cost_of_a_set), 8, 14))
    rough = Effort(6, min(most, 11), 15, 2, 300)
    return rough, Effort(7, most, 17, 4, 600) if is_quick else Effort(8, most, MOST_EXACT_VARIABLES, 4, 1500)


def _round(
    scorer: Scorer, constraints: Constraints, before: Posterior | None, effort: Effort, n_jobs: int | None
) -> Posterior:
    is_fixed, candidates = _choose_parents(scorer, constraints, before, effort)
    precedes, probabilities = constraints.precedes | is_fixed, is_fixed.astype(float)
    tables = _score(scorer, is_fixed, candidates, n_jobs)
    chances = tables.set_probabilities(_precedence(tables, precedes, effort, n_jobs))
    for child, own in enumerate(candidates):
        probabilities[own, child] = member_probabilities(chances[child])
    probabilities, is_exact = probabilities.round(9), len(precedes) <= effort.exact_variables
    order = best_order(probabilities, precedes)
    return Posterior(scorer, constraints, probabilities, order, is_fixed, candidates, chances, is_exact)


def _score(scorer: Scorer, is_fixed: Bools, candidates: list[Ints], n_jobs: int | None) -> ParentTables:
    def score(child: int) -> Floats:
        return scorer.score_subsets(child, is_fixed[:, child].nonzero()[0], candidates[child])

    children, scored = range(len(candidates)), []
    if sum(1 << len(own) for own in candidates) * len(scorer.variables.rows) < _LONG_JOB:
        return ParentTables.of(candidates, [score(child) for child in children])
    with threads(n_jobs) as each, progress("Scoring parents", len(children)) as advance:
        for scores in each(score, children):
            scored.append(scores)
            advance(1)
    return ParentTables.of(candidates, scored)


def _precedence(tables: ParentTables, precedes: Bools, effort: Effort, n_jobs: int | None) -> Floats:
    """For each variable and subset of its candidates, the chance that just those precede it."""
    if len(precedes) <= effort.exact_variables:
        return sum_over_orders(tables, precedes)
    with threads(n_jobs) as each:
        return sample_orders(tables, precedes, effort.chains, effort.sweeps, each)


def _plain_order(found: Posterior, effort: Effort, n_jobs: int | None) -> Floats:
    """Weigh the orders again, by what is too large to be luck (Miller and Dunson, 2019)."""
    scorer, environments = found.scorer, len(found.scorer.variables.rows)
    drift = Drift(*np.add(scorer.drift, environments / _PLAIN_ROWS))
    coarse = replace(scorer, drift=drift, edge_sizes=1.0, working=None)
    tables = _score(coarse, found.is_fixed, found.candidates, n_jobs)
    tables = tables._replace(totals=tables.totals / (1 + environments * scorer.drift.level / _HALVING_DRIFT))
    precedes = found.constraints.precedes | found.is_fixed
    chances = 0.5 + (1.0 * precedes - precedes.T) / 2
    for child, own in enumerate(tables.split(_precedence(tables, precedes, effort, n_jobs))):
        chances[found.candidates[child], child] = earlier = member_probabilities(own)
        chances[child, found.candidates[child]] = 1 - earlier
    return chances.round(9)


def _choose_parents(
    scorer: Scorer, constraints: Constraints, before: Posterior | None, effort: Effort
) -> tuple[Bools, list[Ints]]:
    """Which parents are fixed, and each variable's candidates."""
    data, allowed, is_fixed = scorer.variables, constraints.allowed, constraints.required
    if len(allowed) <= effort.candidates + 1:
        return is_fixed, [own.nonzero()[0] for own in (allowed & ~is_fixed).T]
    found, earlier = (None, allowed) if before is None else (before.probabilities, before.earlier)
    merit, predictors = merits(data, scorer.rows, allowed, found, earlier, effort.most_candidates)
    needed = predictors if found is None else np.sum(found + found.T > 0.1, axis=0) + _ROOM
    room = np.clip(needed, effort.candidates, effort.most_candidates)
    if found is not None:
        is_fixed = is_fixed | _overflow(data, (found > 0.99) & earlier, room, predictors >= room)
    merit[is_fixed] = 0
    ranks = np.argsort(np.argsort(-merit, axis=0, kind="stable"), axis=0)
    return is_fixed, [own.nonzero()[0] for own in ((ranks < room) & (merit > 0)).T]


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
