"""The structural equation model and its interventions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote, quote_all, unknown
from causalinv.output.summary import printable
from causalinv.sem.equations.expressions import Constant, Expression
from causalinv.sem.equations.mechanism import (
    Mechanism,
    as_expression,
    as_number,
    blaming,
    equation_of,
    scale_noise,
)
from causalinv.sem.equations.printing import to_text
from causalinv.sem.equations.simplify import Simplifier
from causalinv.sem.graphs import equations_from_graph
from causalinv.sem.limits import MAX_VARIABLES, check_limit
from causalinv.sem.linear_form import LinearForm
from causalinv.sem.matrices import equations_from_weights, mixing_equations
from causalinv.sem.sampling import allocate, as_frame, check_count, run_equations
from causalinv.sem.streams import RandomState, as_seed
from causalinv.sem.structure import causal_order, check_names, checked_hidden, checked_parameters
from causalinv.sem.validity import Validity, check_validity

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

ByName = Mapping[str, Any] | None


@dataclass(frozen=True, init=False, repr=False)
class SEM:
    """A structural equation model: X_i ← f_i(Pa(X_i), N_i), with independent noises N_i and no cycle.

    A model never changes: each intervention returns a new one. Interventions take their variables as
    keywords, or as one dictionary for names that are no Python identifiers.

    Parameters
    ----------
    equations
        For each variable: text such as ``"2 * X1 + Normal(0, 1)"``, a number, a scipy distribution, or a
        callable whose arguments name its parents. A callable's argument ``noise`` gets standard normal
        draws, ``rng`` the variable's own generator, and ``n`` the number of rows.
    parameters
        Named numbers, sympy symbols or scipy distributions that the equations may mention.
    hidden
        Variables to keep out of samples.

    Attributes
    ----------
    order
        The variables, with every cause before its effects.

    References
    ----------
    Arjovsky (2019), Out of Distribution Generalization in Machine Learning, Definitions 3.4–3.6.
    """

    _mechanisms: dict[str, Mechanism]
    _parameters: dict[str, Any]
    hidden: tuple[str, ...]
    order: tuple[str, ...]

    def __init__(
        self, equations: Mapping[str, Any], parameters: ByName = None, hidden: Iterable[str] = ()
    ) -> None:
        if not isinstance(equations, Mapping) or not equations:
            raise InputError('A model needs a dictionary of equations, such as {"X": "Normal(0, 1)"}.')
        self._assemble({}, equations, checked_parameters(parameters or {}), hidden)

    @classmethod
    def from_weights(
        cls,
        weights: ArrayLike,
        *,
        sd: ArrayLike = 1,
        mean: ArrayLike = 0,
        noise: str = "normal",
        names: Sequence[str] | None = None,
        hidden: Iterable[str] = (),
    ) -> "SEM":
        """The linear model x_j ← Σ_i weights[i, j] · x_i + mean_j + sd_j · N_j, over x0, x1, ….

        `noise` is "normal", "uniform", "laplace", "student" (3 degrees of freedom), "exponential" or
        "lognormal", each standardised to mean 0 and sd 1.
        """
        return cls(equations_from_weights(weights, sd, mean, noise, names), hidden=hidden)

    @classmethod
    def from_graph(
        cls, graph: "nx.DiGraph | str", *, noise: str = "normal", random_state: RandomState = 0
    ) -> "SEM":
        """A linear model on a networkx graph, or on dagitty text such as ``"dag { X -> Y [beta=2] }"``.

        Edges may have the attribute ``weight``, and nodes ``hidden``, ``mean`` and ``sd``. A missing weight
        is drawn from ±(0.5 to 1.5). `noise` is as in `from_weights`.
        """
        equations, hidden = equations_from_graph(graph, noise, random_state)
        return cls(equations, hidden=hidden)

    @property
    def nodes(self) -> tuple[str, ...]:
        """All variables, in the order in which they were given."""
        return tuple(self._mechanisms)

    @cached_property
    def observed(self) -> tuple[str, ...]:
        """The variables that are not hidden."""
        hidden = set(self.hidden)
        return tuple(node for node in self._mechanisms if node not in hidden)

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The parameters' values."""
        return MappingProxyType(self._parameters)

    @property
    def equations(self) -> Mapping[str, str]:
        """Each variable's equation as text."""
        return MappingProxyType({node: to_text(self._mechanisms[node].source) for node in self._mechanisms})

    @property
    def is_linear(self) -> bool:
        """Whether each variable is a weighted sum of its parents and of noise independent of them."""
        return not any(mechanism.others for mechanism in self._mechanisms.values())

    @property
    def weights(self) -> Floats:
        """A linear model's matrix W over `nodes`, with W[i, j] the weight of i → j."""
        self.require_linear("A weight matrix")
        self.require_numbers()
        position = {node: i for i, node in enumerate(self._mechanisms)}
        matrix = np.zeros((len(position), len(position)))
        for j, mechanism in enumerate(self._mechanisms.values()):
            matrix[[position[parent] for parent in mechanism.weights], j] = list(mechanism.weights.values())
        return matrix

    @cached_property
    def linear_form(self) -> LinearForm:
        """A linear model as arrays, in causal order."""
        self.require_linear("Working out moments")
        self.require_numbers()
        return LinearForm.of({node: self._mechanisms[node] for node in self.order})

    @property
    def graph(self) -> "nx.DiGraph":
        """A new networkx graph of the equations. Nodes have the attribute ``hidden``."""
        import networkx as nx

        graph, hidden = nx.DiGraph(), set(self.hidden)
        graph.add_nodes_from((node, {"hidden": node in hidden}) for node in self._mechanisms)
        graph.add_edges_from((parent, node) for node in self._mechanisms for parent in self.parents(node))
        return graph

    def parents(self, node: str) -> tuple[str, ...]:
        """The direct causes of `node`. A variable whose weight is zero is not one."""
        return self.mechanism(node).parents

    def mechanism(self, node: str) -> Mechanism:
        """The parsed equation of `node`."""
        if node not in self._mechanisms:
            raise unknown("variable", node, self._mechanisms)
        return self._mechanisms[node]

    def do(self, values: ByName = None, /, **named: Any) -> "SEM":
        """Hold variables at constants, which cuts them off from their parents."""
        return self._rewrite(values, named, lambda _, value: Constant(as_number(value)))

    def given(self, values: Mapping[str, Any]) -> "SEM":
        """As `do`, but the constants also replace these variables in every equation that mentions them."""
        constants = {node: Constant(as_number(value)) for node, value in values.items()}
        rewritten = {node: Simplifier(constants)(m.simplified) for node, m in self._mechanisms.items()}
        return self.intervene(rewritten | constants, {})

    def shift(self, amounts: ByName = None, /, **named: Any) -> "SEM":
        """Add constants to variables' equations."""
        return self._rewrite(amounts, named, lambda source, amount: source + as_number(amount))

    def scale(self, factors: ByName = None, /, **named: Any) -> "SEM":
        """Multiply the sd of variables' noise. Its mean stays as it is."""
        return self._rewrite(
            factors, named, lambda source, by: scale_noise(source, as_number(by), self._parameters)
        )

    def replace(self, equations: ByName = None, /, **named: Any) -> "SEM":
        """Give variables new equations, which may add or remove edges."""
        return self._rewrite(equations, named, lambda _, equation: equation)

    def with_parameters(self, values: ByName = None, /, **named: Any) -> "SEM":
        """Set parameters."""
        return self.intervene({}, {**(values or {}), **named})

    def intervene(self, equations: Mapping[str, Any], parameters: Mapping[str, Any]) -> "SEM":
        """Replace equations and set parameters in one step, so that only the result must be acyclic."""
        for name in parameters:
            if name not in self._parameters:
                raise unknown("parameter", name, self._parameters)
        for node in equations:
            self.mechanism(node)
        affected = {
            node: mechanism.source
            for node, mechanism in (self._mechanisms.items() if parameters else ())
            if not mechanism.mentions.isdisjoint(parameters)
        }
        values = self._parameters | checked_parameters(parameters)
        return self._derive(affected | dict(equations), values, self.hidden)

    def scramble(self, matrix: ArrayLike, nodes: Sequence[str], names: Sequence[str] | None = None) -> "SEM":
        """Hide `nodes`, and observe names[i] = Σ_j matrix[i, j] · nodes[j] instead: by default s0, s1, …."""
        return self.extend(mixing_equations(matrix, nodes, names), hide=nodes)

    def extend(self, equations: Mapping[str, Any], hide: Iterable[str] = ()) -> "SEM":
        """Add variables, such as nonlinear measurements of others, and hide those in `hide`."""
        if taken := [name for name in equations if name in self._mechanisms]:
            raise InputError(f"The model already has {quote_all(taken)}; give the new variables other names.")
        return self._derive(equations, self._parameters, (*self.hidden, *hide))

    def validity(self, intervened: "SEM", target: str) -> Validity:
        """Whether `intervened` is a valid intervention on this model for predicting `target`, and why not."""
        return check_validity(self, intervened, target)

    def sample(
        self, n: int, random_state: RandomState = None, *, include_hidden: bool = False
    ) -> "pd.DataFrame":
        """Draw `n` rows. One seed gives each variable the same noise under every intervention."""
        values = self.sample_array(n, random_state, include_hidden=include_hidden)
        return as_frame(values, self.nodes if include_hidden else self.observed)

    def sample_array(
        self, n: int, random_state: RandomState = None, *, include_hidden: bool = False
    ) -> Floats:
        """As `sample`, but an array."""
        nodes = self.nodes if include_hidden else self.observed
        values = allocate(len(nodes), check_count(n, "rows"))
        self.sample_into(dict(zip(nodes, values, strict=True)), as_seed(random_state))
        return values.T

    def sample_into(self, columns: dict[str, Floats], seed: str) -> None:
        """Fill the given variables' columns, from the noise streams that `seed` names."""
        self.require_numbers()
        others = [node for node in self.order if node not in columns]
        room = allocate(len(others), len(next(iter(columns.values()))))
        mechanisms = {node: self._mechanisms[node] for node in self.order}
        run_equations(mechanisms, columns | dict(zip(others, room, strict=True)), seed)

    def require_linear(self, purpose: str) -> None:
        """Refuse `purpose` unless the model is linear, and name a term that is not."""
        for node, mechanism in self._mechanisms.items():
            for term in mechanism.others:
                found = f"{equation_of(node)} has the term {quote(to_text(term))}"
                raise InputError(f"{purpose} needs a linear model, but {found}.")

    def require_numbers(self) -> None:
        """Refuse a model that still has symbols."""
        for node, mechanism in self._mechanisms.items():
            if mechanism.has_symbols:
                raise InputError(f"Only exact_moments takes symbols, and {equation_of(node)} has one.")

    def __hash__(self) -> int:
        return hash(self.nodes)

    def __repr__(self) -> str:
        hidden = set(self.hidden)
        lines = [
            f"{node} ← {to_text(mechanism.source)}{'  (hidden)' if node in hidden else ''}"
            for node, mechanism in list(self._mechanisms.items())[:30]
        ]
        lines += [f"… and {len(self.order) - 30:,} more"] * (len(self.order) > 30)
        lines += [f"{name} = {value}" for name, value in self._parameters.items()]
        return "\n    ".join(["SEM(", *map(printable, lines)]) + "\n)"

    def _rewrite(
        self, by_name: ByName, named: dict[str, Any], change: Callable[[Expression, Any], Any]
    ) -> "SEM":
        equations = {}
        for node, value in {**(by_name or {}), **named}.items():
            source = self.mechanism(node).source
            with blaming(equation_of(node)):
                equations[node] = change(source, value)
        return self.intervene(equations, {})

    def _derive(
        self, equations: Mapping[str, Any], parameters: dict[str, Any], hidden: Iterable[str]
    ) -> "SEM":
        model = object.__new__(type(self))
        model._assemble(self._mechanisms, equations, parameters, hidden)
        return model

    def _assemble(
        self,
        kept: dict[str, Mechanism],
        equations: Mapping[str, Any],
        parameters: dict[str, Any],
        hidden: Iterable[str],
    ) -> None:
        nodes = {**kept, **equations}
        check_names(equations, parameters)
        check_limit("The model", len(nodes), "variables", MAX_VARIABLES)
        known = nodes | parameters
        for node, equation in equations.items():
            with blaming(equation_of(node)):
                nodes[node] = Mechanism.build(as_expression(equation, known), parameters)
        state = {"hidden": checked_hidden(hidden, nodes), "order": causal_order(nodes)}
        vars(self).update(state, _mechanisms=nodes, _parameters=parameters)
