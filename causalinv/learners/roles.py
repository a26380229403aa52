"""What the graph around the target says of each predictor: a parent, a harmless effect, or a changing one."""

from collections.abc import Hashable
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv._support.errors import InputError
from causalinv.core.least_squares import partial_out
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales, sample_sizes
from causalinv.core.table import Table

Sets = list[tuple[tuple[str, ...], float]]

# Sets less probable than this are left out of an average, so that a predictor needs few columns.
_LEAST_PROBABILITY = 0.02
# An effect is suspect if it is this probable: using a changing one costs far more than losing a harmless one.
_SUSPECT = 0.3
# The level of the test that an effect's own regression is the same in all environments.
_LEVEL = 0.01
# A cause often shares one parent with its effect, and seldom all of this many.
_FEWEST_SHARED = 2
# An edge this probable is beyond doubt.
_SURE = 0.9


class Roles:
    """The graph's variables, by their relation to the target. Sets come with probabilities that sum to 1.

    Attributes
    ----------
    names
        The variables near enough to the target to be in the graph, the target among them.
    notes
        Which columns were kept out of the graph as copies of others, and the like.
    """

    def __init__(
        self, table: Table, before: Any = None, after: Any = None, *, is_count: bool = False
    ) -> None:
        from causalinv.data.candidates import causal_candidates
        from causalinv.graph.learning import learn_around
        from causalinv.graph.roles import KnownRoles

        self.target, self._order = table.target, list(table.variables)
        if table.moments.counts.sum() == 1 and not table.moments.is_population:
            raise InputError("There is only 1 sample, and causes cannot be told from it.")
        # That screening advises by name, which an array lacks. The graph itself drops exact copies.
        candidates = causal_candidates(table) if table.is_named else table
        self._known = KnownRoles.of(table.variables, before, after, None)
        self._graph = learn_around(candidates, is_count=is_count, knowledge=self._known.knowledge(candidates))
        self.notes = candidates.notes[len(table.notes) :]
        self._design_effect = self._graph.posterior.scorer.variables.design_effects.max()
        self.names = list(self._graph.probabilities.columns)
        self._edges, self._at = self._graph.probabilities.to_numpy(), self.names.index(self.target)

    @cached_property
    def parent_sets(self) -> Sets:
        """The target's likely sets of parents, best first."""
        sets = self._graph.parent_sets(self.target)
        return merged([(own, p) for own, p in sets if p >= min(_LEAST_PROBABILITY, sets[0][1])])

    @cached_property
    def target_changed_in(self) -> list[Hashable]:
        """The environments that probably change the target's own mechanism."""
        changes = self._graph.changes[self.target]
        return changes.index[changes > 0.5].tolist()

    @property
    def earlier(self) -> tuple[str, ...]:
        """The graph's variables that the user knows to come before the target."""
        return self._named(np.isin(self.names, self._known.before))

    @cached_property
    def steady_roots(self) -> tuple[str, ...]:
        """The predictors that probably have no cause among the columns, and that no environment changes."""
        is_root = (self._edges.max(axis=0) <= 0.5) & (self._edges[self._at] <= _SUSPECT)
        return self._named(is_root & ~self._is_changed & ~np.isin(self.names, self._known.after))

    @cached_property
    def _is_changed(self) -> Bools:
        return self._graph.changes.max().to_numpy() > 0.5

    def siblings(self, parents: tuple[str, ...]) -> list[str]:
        """Those of `parents` that are probably effects of others of them."""
        is_parent = np.isin(self.names, parents)
        return list(self._named(is_parent & (self._edges[is_parent] > 0.5).any(axis=0)))

    @property
    def directed(self) -> tuple[str, ...]:
        """The variables that are probably direct causes of the target, or probably direct effects."""
        return self._named(np.maximum(self._edges[:, self._at], self._edges[self._at]) > 0.5)

    @property
    def undirected(self) -> tuple[str, ...]:
        """The variables that are probably one or the other. `parent_sets` may lean either way on them."""
        is_linked = self._edges[:, self._at] + self._edges[self._at] > 0.5
        return self._named(is_linked & ~np.isin(self.names, self.directed))

    @property
    def sure(self) -> tuple[str, ...]:
        """The variables that are direct causes of the target beyond doubt."""
        return self._named(self._edges[:, self._at] > _SURE)

    @cached_property
    def twins(self) -> tuple[str, ...]:
        """The possible parents that look like second readings: the target's sure parents all cause them too.

        If such a variable never changes and has no cause of its own, the data fit as well whether it causes
        the target, is its effect, or shares noise with it. Only the first would make it safe.
        """
        shares, twins = np.sum([p * np.isin(self.names, own) for own, p in self.parent_sets], axis=0), []
        for j in np.flatnonzero((shares > 0) & ~self._is_changed & ~np.isin(self.names, self.earlier)):
            is_other = (shares > _SURE) & (np.arange(len(self.names)) != j)
            shared, own = self._edges[is_other, j], np.delete(self._edges[:, j] * ~is_other, self._at)
            if np.sum(shared > _SURE) >= _FEWEST_SHARED and shared.min() > _SUSPECT and own.max() < _SURE:
                twins.append(self.names[j])
        return tuple(twins)

    def disturbed(self, parents: tuple[str, ...]) -> tuple[str, ...]:
        """The direct effects whose mechanism changes, and all that follows from them, given these parents."""
        return self._named(self._is_disturbed(parents))

    def blanket(self, parents: tuple[str, ...], *, is_stable: bool) -> tuple[str, ...]:
        """All that helps to predict the target: these parents, its direct effects and their other parents.

        Without the disturbed effects, this is the stable blanket of Pfister and others (2021).
        """
        is_usable = ~self._is_disturbed(parents) if is_stable else np.ones(len(self.names), dtype=bool)
        is_child = self._is_child(parents) & is_usable
        is_spouse = (self._edges[:, is_child] > _SUSPECT).any(axis=1) & is_usable
        return self._named(self._completed(np.isin(self.names, parents) | is_child | is_spouse, is_usable))

    def _completed(self, is_chosen: Bools, is_usable: Bools) -> Bools:
        """Add, by Schwarz's criterion, the variables that help though the graph gives them no edge."""
        rows = max(sample_sizes(self._graph.table.moments).sum() / self._design_effect, 2)

        def criterion(marks: Bools, scatter: Floats) -> float:
            left, rank = self._regress(self._at, marks, scatter)
            return round(float(np.log(left) + rank * np.log(rows) / rows), 11)

        each, scatter = np.eye(len(self.names), dtype=bool), self._scatters[0]
        is_chosen = added = is_chosen & ~each[self._at]
        options = [np.zeros_like(added), *each[is_usable & ~each[self._at]]]
        while True:
            # With the chosen variables partialled out of all columns, each option costs one small regression.
            order = [*self._columns(added), *range(len(scatter))]
            scatter = partial_out(scatter[np.ix_(order, order)], len(order) - len(scatter), RANK_TOLERANCE)[0]
            if not (added := min(options, key=partial(criterion, scatter=scatter))).any():
                return is_chosen
            is_chosen = is_chosen | added

    def _is_child(self, parents: tuple[str, ...]) -> Bools:
        # Given that a variable is no parent, being a child has a larger share of what is left.
        is_suspect = self._edges[self._at] > _SUSPECT * (1 - self._edges[:, self._at]) + 1e-9
        return is_suspect & ~np.isin(self.names, parents)

    def _is_disturbed(self, parents: tuple[str, ...]) -> Bools:
        is_open = ~np.isin(self.names, [self.target, *parents])
        is_child = self._is_child(parents)
        differs = [is_it and self._differs(j) for j, is_it in enumerate(is_child)]
        reached = front = is_child & (self._is_changed | differs)
        while front.any():
            front = (self._edges[front] > _SUSPECT).any(axis=0) & is_open & ~reached
            reached = reached | front
        return reached

    def _differs(self, child: int) -> bool:
        """Whether a child's regression differs by environment (Chow's test).

        The graph puts a slight change down to drift. In an effect of the target, it still misleads.
        """
        from scipy.special import fdtrc

        is_parent = self._edges[:, child] > _SUSPECT
        is_parent[self._at] = True
        left, ranks = self._regress(child, is_parent, self._scatters)
        fitted, width = np.sum(ranks[1:] + 1), len(self._graph.table.variables[self.names[child]])
        gained, spare = fitted - ranks[0] - 1, sample_sizes(self._graph.table.moments).sum() - fitted
        if min(gained, spare) < 1:
            return False
        ratio = max(left[0] / left[1:].sum() - 1, 0) * spare / gained / self._design_effect
        return bool(fdtrc(gained * width, spare * width, ratio) < _LEVEL)

    @cached_property
    def _scatters(self) -> Floats:
        """Of the standardised columns, per row of the table: over all rows, then in each environment."""
        moments = self._graph.table.moments
        scales = pooled_scales(moments)
        scatters = np.concatenate([moments.pooled.scatters, moments.scatters])
        return scatters / np.outer(scales, scales) / moments.counts.sum()

    def _regress(self, child: int, is_given: Bools, scatters: Floats) -> tuple[Floats, Floats]:
        """What the given variables leave of a child's scatter, and their rank."""
        given = self._columns(is_given)
        kept = np.array([*given, *self._graph.table.variables[self.names[child]]], dtype=int)
        left, ranks = partial_out(scatters[..., kept[:, None], kept], len(given), RANK_TOLERANCE)
        return np.maximum(np.trace(left, axis1=-2, axis2=-1), RANK_TOLERANCE), ranks

    def _columns(self, marks: Bools) -> list[int]:
        return [column for own in compress(self._graph.table.variables.values(), marks) for column in own]

    def _named(self, marks: Bools) -> tuple[str, ...]:
        chosen = set(compress(self.names, marks))
        return tuple(name for name in self._order if name in chosen)


def merged(sets: Sets) -> Sets:
    """Each distinct set once, best first, with probabilities that sum to 1."""
    totals: dict[tuple[str, ...], float] = {}
    for own, probability in sets:
        totals[own] = totals.get(own, 0) + probability / sum(p for _, p in sets)
    return sorted(totals.items(), key=lambda item: -item[1])
