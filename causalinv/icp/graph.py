"""ICP with every column as the target."""

from collections.abc import Hashable, Iterable, Mapping
from inspect import signature
from numbers import Real
from typing import TYPE_CHECKING, Any

from joblib import Parallel, delayed

from causalinv._support.errors import InputError, check_choice, quote, unknown
from causalinv.core.moments import Moments
from causalinv.core.table import Table
from causalinv.data import frame_table
from causalinv.icp.discovery import discover
from causalinv.output.progress import progress

if TYPE_CHECKING:
    import networkx as nx


def invariance_graph(
    data: Any,
    environment: str | None = None,
    *,
    interventions: Mapping[Hashable, str | Iterable[str]] | None = None,
    targets: Iterable[str] | None = None,
    alpha: float = 0.05,
    n_jobs: int | None = None,
    **options: Any,
) -> "nx.DiGraph":
    """Find the causes of every column, and return them as a graph.

    Each of the m targets is searched at level α/m, so that the chance of any false edge is at most α. A
    missing edge says nothing: it may be absent, or just not identified.

    Parameters
    ----------
    data
        A data frame, or Moments.
    environment
        The frame's column of environment labels.
    interventions
        For each environment, the columns that it is known to act on. It is left out when one of them is the
        target, whose mechanism it changes.
    targets
        The columns to explain. By default, all.
    alpha
        The chance of any false edge.
    n_jobs
        Workers, as in joblib. By default, a thread per core.
    **options
        As for `ICP`: ``test``, ``model``, ``search``, ``budget`` and so on.

    Returns
    -------
    networkx.DiGraph
        An edge has its ``pvalue``, multiplied by m. A target's node has ``status`` ("causes found",
        "not identified", "model rejected" or "not tested"), ``undecided``, ``excluded`` and ``note``.
    """
    import networkx as nx

    if not isinstance(alpha, Real) or not 0 < float(alpha) <= 0.5:
        raise InputError(f"alpha must be a number above 0 and at most 0.5, not {quote(alpha)}.")
    for name in options:
        check_choice("option", name, list(signature(discover).parameters)[1:])
    table = _whole_table(data, environment)
    nodes = [*table.variables, table.target]
    chosen = nodes if targets is None else list(dict.fromkeys(_as_names(targets, nodes)))
    excluded = _excluded_environments(interventions or {}, nodes, table.moments.environments)
    jobs = (delayed(_explain)(table, name, excluded[name], alpha / len(chosen), options) for name in chosen)
    # The searches are compiled and release the interpreter's lock; a scikit-learn model may not.
    prefer = "threads" if options.get("model") is None else "processes"
    results = Parallel(-1 if n_jobs is None else n_jobs, prefer=prefer, return_as="generator")(jobs)
    graph = nx.DiGraph(alpha=alpha)
    graph.add_nodes_from(nodes, status="not tested")
    with progress("Targets", len(chosen)) as advance:
        for name, (details, pvalues) in zip(chosen, results, strict=True):
            graph.add_node(name, excluded=excluded[name], **details)
            graph.add_edges_from((cause, name, {"pvalue": p * len(chosen)}) for cause, p in pvalues.items())
            advance(1)
    return graph


def _whole_table(data: Any, environment: str | None) -> Table:
    if isinstance(data, Moments):
        return Table.from_moments(data, data.columns[-1])
    if environment is None or not hasattr(data, "columns"):
        raise InputError("Pass a data frame and the name of its environment column, or Moments.")
    names = [name for name in data.columns if name != environment]
    if len(names) < 2:
        raise InputError("A graph needs at least two columns besides the environment.")
    return frame_table(data, names[-1], environment)


def _as_names(names: str | Iterable[str], nodes: list[str]) -> list[str]:
    listed = [names] if isinstance(names, str) else [str(name) for name in names]
    for name in listed:
        check_choice("column", name, nodes)
    return listed


def _excluded_environments(
    interventions: Mapping[Hashable, str | Iterable[str]], nodes: list[str], labels: tuple[Hashable, ...]
) -> dict[str, list[Hashable]]:
    for label in interventions:
        if label not in labels:
            raise unknown("environment", label, labels)
    acted_on = {label: _as_names(interventions.get(label, ()), nodes) for label in labels}
    return {name: [label for label in labels if name in acted_on[label]] for name in nodes}


def _explain(
    table: Table, target: str, excluded: list[Hashable], alpha: float, options: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, float]]:
    """A target's node attributes, and its causes' p-values."""
    kept = [label for label in table.moments.environments if label not in excluded]
    if len(kept) < 2:
        note = "Fewer than two environments leave this column alone."
        return {"status": "not tested", "undecided": [], "note": note}, {}
    found = discover(table.derive(target=target, environments=kept), alpha=alpha, n_jobs=1, **options)
    status = (
        "model rejected" if found.model_rejected else "causes found" if found.causes else "not identified"
    )
    details = {"status": status, "undecided": found.undecided, "note": " ".join(found.table.notes)}
    return details, {cause: float(found.pvalues[cause]) for cause in found.causes}
