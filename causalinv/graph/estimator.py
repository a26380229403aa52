"""The causal graph as a scikit-learn estimator."""

import os
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from causalinv._support.errors import InputError
from causalinv.core.moments import Moments
from causalinv.core.table import Table
from causalinv.data import variables_table
from causalinv.graph.formats import save_graph
from causalinv.graph.learning import learn_graph
from causalinv.graph.result import LearnedGraph
from causalinv.graph.search.knowledge import Knowledge
from causalinv.output.summary import Summary

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.figure import Figure

    from causalinv.sem import Model


class CausalGraph(BaseEstimator):
    """A probability for every edge, and for which environments change which variable.

    Each variable is a linear function of its parents plus noise. Most environments share that equation, and
    some change it; nobody has to say which. A graph is probable if it fits with few edges and few changes.
    The probabilities assume that no unmeasured variable drives two of the columns.

    Parameters
    ----------
    tiers
        Lists of variables, earliest first. Nothing leads to an earlier tier. Unlisted variables are free.
    forbidden, required
        Edges, each a pair (cause, effect).
    interventions
        For an environment, the variables that it is known to change. It may change others too.
    n_jobs
        Threads, as in joblib. By default, one per core. The result does not depend on it.

    Attributes
    ----------
    result_
        The `LearnedGraph` that the other attributes come from.

    References
    ----------
    Friedman and Koller (2003), Being Bayesian about network structure. Koivisto (2006), Advances in exact
    Bayesian structure discovery in Bayesian networks. Miller and Dunson (2019), Robust Bayesian inference via
    coarsening. Andrews, Ramsey and Cooper (2019), Learning high-dimensional DAGs with mixed data-types.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"environments": True}

    def __init__(
        self,
        *,
        tiers: Iterable[Iterable[str]] | None = None,
        forbidden: Iterable[tuple[str, str]] | None = None,
        required: Iterable[tuple[str, str]] | None = None,
        interventions: Mapping[Hashable, str | Iterable[str]] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.tiers = tiers
        self.forbidden = forbidden
        self.required = required
        self.interventions = interventions
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None, *, environments: Any = None, **side: Any) -> Self:
        """Fit to a frame or an array in which every column is a variable.

        `environments` is each row's label, or the name of their column in X. Without it, all rows are one
        environment. A list or dict with one frame per environment will do too. `side` may have
        `clusters`, `time` and `sample_weight`, given like `environments`.
        """
        if y is not None:
            raise InputError("A graph has no y: every column of X is a variable. Pass environments by name.")
        return self.fit_table(variables_table(X, environments, **side))

    def fit_moments(self, moments: Moments) -> Self:
        """Fit to the Moments of a sample or of a population."""
        return self.fit_table(Table.from_moments(moments, None))

    def fit_table(self, table: Table) -> Self:
        """Fit to a Table, such as one read from files."""
        knowledge = Knowledge(self.tiers, self.forbidden, self.required, self.interventions)
        self.result_ = learn_graph(table, knowledge, self.n_jobs)
        return self

    @property
    def probabilities_(self) -> pd.DataFrame:
        """``loc[a, b]`` is the probability of a → b. A direction that the data cannot tell gets half."""
        return self._found().probabilities

    @property
    def changes_(self) -> pd.DataFrame:
        """``loc[environment, variable]`` is the probability that its mechanism there is not the usual one."""
        return self._found().changes

    @property
    def edges_(self) -> pd.DataFrame:
        """The edges with a probability over 0.05, best first, with their effects and 95% intervals."""
        return self._found().edges

    @property
    def graph_(self) -> "nx.DiGraph":
        """The probable edges, with no cycle. ``graph["unoriented"]`` lists those of unknown direction."""
        return self._found().to_networkx()

    def summary(self) -> Summary:
        """The edges and the changes, in words and tables."""
        return self._found().summary()

    def to_model(self, target: str | None = None) -> "Model":
        """The likeliest graph with its fitted equations, and each environment with those that it changes."""
        return self._found().to_model(target)

    def plot(self, target: str | None = None) -> "Figure":
        """Draw the graph, with `target` marked."""
        from causalinv.graph.drawing import graph_figure

        return graph_figure(self._found(), target)

    def save(self, path: str | os.PathLike[str], target: str | None = None) -> None:
        """Write a drawing (.svg, .png, .pdf), a graph (.dot, .graphml), edges (.csv) or a model (.toml)."""
        save_graph(self._found(), path, target)

    def _found(self) -> LearnedGraph:
        check_is_fitted(self)
        return self.result_
