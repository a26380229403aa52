"""A learned graph, by the names of its variables."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, check_choice, quote
from causalinv.core.table import Rows, Table
from causalinv.core.units import Units
from causalinv.graph.effects.regressions import Equation, fit_equation
from causalinv.graph.score.glm import rows_for_fits
from causalinv.graph.score.mechanism import CHANGED
from causalinv.graph.score.variables import Variables, left_out_notes
from causalinv.graph.search.directions import GROUNDS, weigh_directions
from causalinv.graph.search.posterior import Posterior
from causalinv.graph.wording import summarise
from causalinv.output.summary import Summarised, Summary

if TYPE_CHECKING:
    import networkx as nx

    from causalinv.sem import Model

# The table of edges leaves out those that are less probable than this.
_LISTED = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class LearnedGraph(Summarised):
    """What `causalinv.CausalGraph` found. Each part is worked out when it is first read.

    Attributes
    ----------
    table
        The data. A pickled graph keeps their Moments, and none of the rows.
    """

    table: Table
    posterior: Posterior
    _equations: dict[tuple[int, ...], Equation] = field(default_factory=dict)

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """``loc[a, b]`` is the probability of a → b. A direction that the data cannot tell gets half."""
        names, values = list(self.table.variables), np.zeros((len(self.table.variables),) * 2)
        values[np.ix_(self._places, self._places)] = self._probabilities
        return pd.DataFrame(values, index=names, columns=names)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """``loc[environment, variable]`` is the probability that its mechanism there is not the usual one."""
        values = np.zeros((len(self._data.rows), len(self.table.variables)))
        for child, place in enumerate(self._places):
            sets, chances = zip(*self.posterior.parent_sets(child, most=8), strict=True)
            fits = (self.posterior.scorer.fit(child, parents, self._reference) for parents in sets)
            changed = [np.max([mechanism.fits[CHANGED] for mechanism in own], axis=0) for own in fits]
            values[:, place] = np.average(changed, axis=0, weights=chances)
        frame = pd.DataFrame(values, index=self._data.environments, columns=list(self.table.variables))
        return frame.loc[list(self.table.moments.environments)]

    @cached_property
    def edges(self) -> pd.DataFrame:
        """The edges with a probability over 0.05, best first, with their effects and 95% intervals.

        ``reverse`` is the probability of the opposite edge, and ``rests_on`` is what tells the two apart.
        A category has a row for each ``column``.
        """
        names, chances, rows = self._data.names, self._probabilities, []
        # Each pair of variables is listed once.
        is_listed = (chances > chances.T) | ((chances == chances.T) & self.posterior.earlier)
        for i, j in np.argwhere(is_listed & (chances + chances.T > _LISTED)):
            verdict = "probable" if chances[i, j] > 0.5 else "doubtful"
            if chances[i, j] <= 0.5 < chances[i, j] + chances[j, i]:
                verdict = "direction unknown"
            facts = verdict, chances[i, j], chances[j, i], GROUNDS[self._directions[1][i, j]]
            for column, numbers in self.effects(names[i], names[j]).items():
                rows.append((names[i], names[j], column, *facts, *numbers))
        place = {name: position for position, name in enumerate(self.table.variables)}
        rows.sort(key=lambda row: (-round(row[4], 2), place[row[1]], place[row[0]]))
        header = ["source", "target", "column", "verdict", "probability", "reverse", "rests_on"]
        return pd.DataFrame(rows, columns=[*header, "effect", "low", "high"])

    @property
    def notes(self) -> list[str]:
        """What was left out or changed."""
        return [*self.table.notes, *left_out_notes(self._data.left_out)]

    @property
    def confounded(self) -> dict[tuple[str, str], float]:
        """The pairs that probably share an unmeasured cause and no edge, each with that probability."""
        names = self._data.names
        return {(names[a], names[b]): chance for (a, b), chance in self.posterior.confounded.items()}

    def parents(self, variable: str) -> dict[str, float]:
        """For each other variable in the graph, the probability that it is a parent of this one."""
        chances = zip(self._data.names, self._probabilities[:, self._at(variable)].tolist(), strict=True)
        return {name: chance for name, chance in chances if name != variable}

    def grounds(self, variable: str) -> dict[str, str]:
        """For each probable parent or child of a variable, what the direction of their edge rests on."""
        own, grounds = self._at(variable), self._directions[1]
        reasons = zip(self._data.names, (grounds[own] + grounds[:, own]).tolist(), strict=True)
        return {name: GROUNDS[reason] for name, reason in reasons if reason}

    def leaning(self, source: str, target: str) -> float:
        """The probability of source → target before any doubt about its direction is allowed for."""
        return float(self.posterior.probabilities[self._at(source), self._at(target)])

    def parent_sets(self, variable: str) -> list[tuple[tuple[str, ...], float]]:
        """A variable's likeliest sets of parents, best first, with their probabilities."""
        if variable in self._data.left_out:
            return [((), 1.0)]
        sets = self.posterior.parent_sets(self._at(variable))
        named = [({self._data.names[i] for i in own}, p) for own, p in sets]
        return [(tuple(name for name in self.table.variables if name in own), p) for own, p in named]

    def descendants(self, variable: str) -> list[str]:
        """The variables that a path of probable edges leads to."""
        is_edge = self.probabilities.to_numpy() > 0.5
        reached = front = is_edge[list(self.table.variables).index(variable)]
        while front.any():
            front = is_edge[front].any(axis=0) & ~reached
            reached = reached | front
        return self.probabilities.columns[reached].tolist()

    def fitted_with(self, source: str, target: str) -> list[str]:
        """The regressors behind an effect: `source`, and the likeliest parents of `target` beside it."""
        sets = [own for own, _ in self.parent_sets(target)]
        # The probable parents are fitted together, so that none takes another's share.
        sets.insert(0, tuple(name for name, chance in self.parents(target).items() if chance > 0.5))
        return [*next((own for own in sets if source in own), (*sets[0], source))]

    def effects(self, source: str, target: str, alpha: float = 0.05) -> dict[str, tuple[float, float, float]]:
        """For each column of `source`, its effect on `target` if it is a parent, and an interval's two ends.

        That is its usual slope, beside the probable other parents: in log odds for a two-valued target, and
        NaN for one with more levels.
        """
        data, parent, child = self._data, self._at(source), self._at(target)
        parents = sorted(map(self._at, self.fitted_with(source, target)))
        inputs, own = data.columns_of(parents), data.columns_of([parent])
        if data.widths[child] > 1:
            return {data.columns[column]: (np.nan,) * 3 for column in own}
        equation = self._equation(child, parents)
        freedom = self._units.freedom if self._units else data.rows.sum() - len(inputs) - len(data.rows)
        reach = stdtrit(max(freedom, 1), 1 - alpha / 2)
        slopes, margins = equation.usual[:, 0], reach * equation.errors[:, 0]
        return {
            data.columns[column]: (slope, slope - margin, slope + margin)
            for column, slope, margin in zip(inputs, slopes, margins, strict=True)
            if column in own
        }

    def to_networkx(self) -> "nx.DiGraph":
        """The probable edges, with no cycle. ``graph["unoriented"]`` lists those of unknown direction."""
        import networkx as nx

        pairs = self.edges.groupby(["source", "target"], sort=False)
        graph = nx.DiGraph(unoriented=[], confounded=list(self.confounded))
        for name, changes in self.changes.items():
            graph.add_node(name, changed_in=changes.index[changes > 0.5].tolist())
        for (source, target), rows in pairs:
            edge = rows.iloc[0]
            if edge["verdict"] == "probable" and self.posterior.earlier[self._at(source), self._at(target)]:
                effect = float(edge["effect"]) if len(rows) == 1 else np.nan
                graph.add_edge(source, target, probability=float(edge["probability"]), effect=effect)
            elif edge["verdict"] != "doubtful":
                graph.graph["unoriented"].append((source, target))
        return graph

    def to_model(self, target: str | None = None) -> "Model":
        """The likeliest graph with its fitted equations, and each environment with those that it changes."""
        from causalinv.graph.effects.model import fitted_model

        names = self._data.names
        if target is not None:
            self._at(target)
        guessed = np.argwhere(self.posterior.best_graph & (self._probabilities <= 0.5))
        listed = ", ".join(f"{names[i]} → {names[j]}" for i, j in guessed)
        remarks = [f"The data do not tell the direction of {listed}."] if listed else []
        return fitted_model(self.table.moments, self._data, self._best_equations(), target, remarks)

    def summary(self) -> Summary:
        """The edges and the changes, in words and tables."""
        is_population = self.table.moments.is_population
        return summarise(self.edges, self.changes, self.posterior, is_population, self.notes)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data."""
        return {
            "variables": list(self.table.variables),
            "edges": self.edges.to_dict("records"),
            "probabilities": {name: row[row > 0].to_dict() for name, row in self.probabilities.iterrows()},
            "changes": self.changes.to_dict("index"),
            "confounded": [[*pair, chance] for pair, chance in self.confounded.items()],
            "is_exact": self.posterior.is_exact,
            "notes": self.notes,
        }

    def __getstate__(self) -> dict[str, Any]:
        """Fit all that needs the rows, and then leave them behind."""
        self._best_equations()
        state = {"edges": self.edges, **vars(self), "table": self.table.without_rows()}
        return state | {"_rows": None, "_units": None}

    @property
    def _data(self) -> Variables:
        return self.posterior.scorer.variables

    @cached_property
    def _places(self) -> list[int]:
        """Where the graph's variables stand among the table's."""
        place = {name: position for position, name in enumerate(self.table.variables)}
        return [place[name] for name in self._data.names]

    @cached_property
    def _directions(self) -> tuple[Floats, Ints]:
        return weigh_directions(self.posterior)

    @property
    def _probabilities(self) -> Floats:
        return self._directions[0]

    @cached_property
    def _reference(self) -> int:
        """The environment that is most often among the usual ones; if that is a tie, the largest or first."""
        data, labels = self._data, self.table.moments.environments
        is_usual, is_known = ~self.posterior.is_changed, self.posterior.constraints.is_known
        plain = is_usual[(is_usual.sum(axis=1) > 1) | is_known.any(axis=1)].sum(axis=0)
        plain *= data.rows >= min(20, data.rows.max() / 2)
        first: dict[Hashable, int] = {label: -position for position, label in enumerate(labels)}
        return max(range(len(plain)), key=lambda e: (plain[e], data.rows[e], first[data.environments[e]]))

    @cached_property
    def _rows(self) -> Rows | None:
        return rows_for_fits(self.table, self._data)

    @cached_property
    def _units(self) -> Units | None:
        return None if self._rows is None else Units.of(self.table)

    def _at(self, name: str) -> int:
        check_choice("variable", name, self.table.variables)
        if name in self._data.left_out:
            raise InputError(f"{quote(name)} is not in the graph: it is {self._data.left_out[name]}.")
        return self._data.names.index(name)

    def _equation(self, child: int, parents: list[int]) -> Equation:
        if (key := (child, *parents)) not in self._equations:
            mechanisms = self.posterior.scorer.fit(child, parents, self._reference)
            rows = self._rows if self._data.links[self._data.starts[child]] or self._units else None
            self._equations[key] = fit_equation(self._data, child, parents, mechanisms, rows, self._units)
        return self._equations[key]

    def _best_equations(self) -> dict[int, tuple[list[int], Equation]]:
        return {j: (own, self._equation(j, own)) for j, own in enumerate(self.posterior.best_parents)}
