"""A learned graph as a file."""

import os
from pathlib import Path

from causalinv._support.errors import InputError, quote
from causalinv.graph.result import LearnedGraph
from causalinv.output.files import replacing
from causalinv.output.summary import as_spreadsheet_text, printable

SUFFIXES = (".svg", ".png", ".pdf", ".dot", ".graphml", ".csv", ".toml")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"The graph's file must end in {', '.join(SUFFIXES)}, but is {quote(path.name)}.")


def save_graph(graph: LearnedGraph, path: str | os.PathLike[str], target: str | None = None) -> None:
    """Write the format that the name gives, whole or not at all."""
    check_format(path := Path(path))
    suffix = path.suffix.lower()
    if suffix == ".toml":
        graph.to_model(target).save(path)
    elif suffix in (".svg", ".png", ".pdf"):
        from causalinv.graph.drawing import graph_figure
        from causalinv.output.plots import save_figure

        save_figure(graph_figure(graph, target), path)
    else:
        text = {".dot": _dot, ".graphml": _graphml, ".csv": _csv}[suffix](graph)
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8")


def _dot(graph: LearnedGraph) -> str:
    def name(text: str) -> str:
        return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"') + '"'

    found = graph.to_networkx()
    lines = [
        f"{name(node)}{' [style=filled, fillcolor=moccasin]' if changed_in else ''};"
        for node, changed_in in found.nodes(data="changed_in")
    ]
    lines += [
        f'{name(source)} -> {name(target)} [label="{chance:.2f}", penwidth={2 * chance:.2f}];'
        for source, target, chance in found.edges(data="probability")
    ]
    lines += [f"{name(a)} -> {name(b)} [dir=none];" for a, b in found.graph["unoriented"]]
    lines += [f"{name(a)} -> {name(b)} [dir=both, style=dashed];" for a, b in found.graph["confounded"]]
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _graphml(graph: LearnedGraph) -> str:
    import networkx as nx

    found = graph.to_networkx()
    nx.set_edge_attributes(found, True, "oriented")
    for a, b in found.graph.pop("unoriented"):
        found.add_edge(a, b, probability=float(graph.probabilities.loc[a, b]), oriented=False)
    found.graph["confounded"] = printable("; ".join(map(" ↔ ".join, found.graph["confounded"])))
    for _, details in found.nodes(data=True):
        details["changed_in"] = ", ".join(map(printable, details["changed_in"]))
    return "\n".join(nx.generate_graphml(nx.relabel_nodes(found, printable))) + "\n"


def _csv(graph: LearnedGraph) -> str:
    names = {key: graph.edges[key].map(as_spreadsheet_text) for key in ("source", "target", "column")}
    return graph.edges.assign(**names).to_csv(index=False, lineterminator="\n")
