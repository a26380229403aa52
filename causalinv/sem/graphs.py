"""Linear equations from a networkx graph, or from a graph in the text format of dagitty."""

import re
from itertools import product
from typing import TYPE_CHECKING, Any

from causalinv._support.errors import InputError, quote
from causalinv.sem.equations.expressions import Expression, Name, Sum
from causalinv.sem.equations.mechanism import as_number, blaming
from causalinv.sem.matrices import with_noise
from causalinv.sem.streams import RandomState, as_generator

if TYPE_CHECKING:
    import networkx as nx

DAGITTY = re.compile(r"\s*(?:dag|mag|pdag|pag|graph|digraph)\b[^{=\n]*\s*\{(?P<body>.*)\}\s*", re.DOTALL)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|<->|->|<-|--|@-@|@->|<-@|-?[\w.]+(?:(?<=\d[eE])-\d+)?|[^\s;,]')
_ARROWS = ("->", "<-", "<->")


def equations_from_graph(
    graph: "nx.DiGraph | str", noise: str, random_state: RandomState
) -> tuple[dict[str, Expression], list[str]]:
    """The equations of `SEM.from_graph`, and the hidden variables."""
    import networkx as nx

    graph = read_dagitty(graph) if isinstance(graph, str) else graph
    if not isinstance(graph, nx.DiGraph) or graph.is_multigraph():
        raise InputError('Give a networkx DiGraph, or dagitty text such as "dag { X -> Y }".')
    if len(set(map(str, graph))) < len(graph):
        raise InputError("Two nodes of the graph have the same name once they are written as text.")
    rng, equations = as_generator(random_state), {}
    for node, details in graph.nodes.items():
        with blaming(f"the node {quote(node)}"):
            edges = graph.pred[node]
            drawn = (rng.uniform(0.5, 1.5, len(edges)).round(2) * rng.choice([-1, 1], len(edges))).tolist()
            weights = [
                as_number(edge.get("weight", w)) for edge, w in zip(edges.values(), drawn, strict=True)
            ]
            parents = Sum(tuple(Name(str(parent)) for parent in edges), tuple(weights))
            mean, sd = as_number(details.get("mean", 0)), as_number(details.get("sd", 1))
            equations[str(node)] = with_noise(parents, mean, sd, noise)
    return equations, [str(node) for node, hidden in graph.nodes(data="hidden") if hidden]


def read_dagitty(text: str) -> "nx.DiGraph":
    """A graph whose nodes may be ``hidden`` or the ``outcome``. A <-> B becomes a hidden common cause."""
    if not (found := DAGITTY.fullmatch(text)):
        raise InputError(f'dagitty text reads like "dag {{ X -> Y }}", unlike {quote(text)}.')
    return _Reader(found["body"]).read()


class _Reader:
    def __init__(self, body: str) -> None:
        import networkx as nx

        self._tokens = ["", *reversed(_TOKEN.findall(body))]
        self._graph: nx.DiGraph = nx.DiGraph()

    def read(self) -> "nx.DiGraph":
        while self._tokens[-1]:
            if self._tokens[-2] == "=":  # a setting of the whole drawing, such as bb="0,0,1,1"
                del self._tokens[max(len(self._tokens) - 3, 1) :]
            else:
                self._statement()
        return self._graph

    def _statement(self) -> None:
        nodes, edges = self._group(), []
        while (arrow := self._tokens[-1]) in _ARROWS:
            self._tokens.pop()
            earlier, nodes = nodes, self._group()
            edges += [(left, arrow, right) for left, right in product(earlier, nodes)]
        settings = self._settings()
        for node in () if edges else nodes:
            self._graph.nodes[node]["hidden"] = not settings.keys().isdisjoint(
                {"latent", "unobserved", "l", "u"}
            )
            self._graph.nodes[node]["outcome"] = not settings.keys().isdisjoint({"outcome", "target", "o"})
        weight = {"weight": settings["beta"]} if "beta" in settings else {}
        for left, arrow, right in edges:
            if arrow == "<->":
                # With unit variance, the common cause gives the two noises the covariance beta.
                self._graph.add_node(common := f"U({left}, {right})", hidden=True)
                self._graph.add_edge(common, left, **({"weight": 1} if weight else {}))
                self._graph.add_edge(common, right, **weight)
            else:
                self._graph.add_edge(*((left, right) if arrow == "->" else (right, left)), **weight)

    def _group(self) -> list[str]:
        names = []
        if self._skip("{"):
            while not self._skip("}"):
                names.append(self._word())
        else:
            names.append(self._word())
        self._graph.add_nodes_from(names)
        return names

    def _settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        if self._skip("["):
            while not self._skip("]"):
                key = self._word()
                settings[key] = self._word() if self._skip("=") else True
        return settings

    def _skip(self, token: str) -> bool:
        return self._tokens[-1] == token and bool(self._tokens.pop())

    def _word(self) -> str:
        token = self._tokens[-1]
        if len(token) > 1 and token[0] == '"':
            return re.sub(r"\\(.)", r"\1", self._tokens.pop()[1:-1])
        if re.match(r"-?[\w.]", token):
            return self._tokens.pop()
        if token == "--" or "@" in token:
            raise InputError(f"A model needs a direction for every edge, and {quote(token)} has none.")
        raise InputError(f"The dagitty text has {quote(token) if token else 'its end'} where a name belongs.")
