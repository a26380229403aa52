"""What a report says, part by part."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from causalinv._support.errors import InputError
from causalinv.core.table import MemoryTable, Table
from causalinv.graph.drawing import graph_figure
from causalinv.graph.result import LearnedGraph
from causalinv.graph.roles import KnownRoles
from causalinv.icp.diagnosis import Diagnosis
from causalinv.icp.discovery import discover
from causalinv.icp.invariance.choice import recognise_family
from causalinv.icp.result import Discovery
from causalinv.icp.wording import set_name
from causalinv.learners.compare.held_out import compare_table
from causalinv.learners.compare.result import Comparison
from causalinv.output.summary import Grid, Section
from causalinv.report.diagnosis_plots import residual_figure
from causalinv.report.forest_plots import forest_figure
from causalinv.report.interval_plots import interval_figure
from causalinv.report.learner_plots import plot_comparison

_LISTED_ENVIRONMENTS = 30
# An analysis that the user did not ask for is added only if it is quick.
_QUICK_GLM_VARIABLES = 13
_QUICK_LINEAR_VARIABLES = 40
_QUICK_CELLS = 500_000

_INDEPENDENT = "Rows are independent, but for the clusters, time or neighbouring rows that were allowed for."
GRAPH_ASSUMPTIONS = Section(
    "For the probabilities",
    [
        "No unmeasured variable drives two columns. Some such pairs are noticed; the rest get a false edge.",
        "There is no feedback, and each variable is roughly linear in its causes.",
        _INDEPENDENT,
        "Environments may change any variable, but a graph that needs fewer changes is the likelier one.",
    ],
)


class Picture(NamedTuple):
    figure: Figure
    caption: str


Item = str | Grid | Section | Picture


class Part(NamedTuple):
    """One entry in the table of contents."""

    title: str
    items: Sequence[Item]


def quick_discovery(table: Table) -> Discovery | str:
    """The default search for causes, or why there is none."""
    try:
        is_linear = recognise_family(table) == "continuous"
        most = _QUICK_LINEAR_VARIABLES if is_linear else _QUICK_GLM_VARIABLES
        if len(table.variables) > most or not (is_linear or _is_small(table)):
            return "No search for causes was added, because it may take long. Run causalinv discover for one."
        return discover(table)
    except InputError as error:
        return f"No search for causes could be added. {error}"


def quick_comparison(table: Table, known: KnownRoles) -> Comparison | str:
    """The default comparison of methods, that of the quickest on a large table, or why there is none."""
    has_classes = table.target_is_label or len(table.target_levels or ()) == 2
    if has_classes and not _is_small(table):
        return "No comparison of methods was added, because it may take long. Run causalinv fit for one."
    is_large = max(len(table.moments.columns), len(table.moments.environments)) > _QUICK_LINEAR_VARIABLES
    methods = (["erm"] if has_classes else ["erm", "anchor"]) if is_large else None
    before = [name for name in table.variables if name in (*known.before, *known.adjust)]
    after = [name for name in table.variables if name in known.after]
    try:
        return compare_table(table, methods, before=before, after=after)
    except InputError as error:
        return f"No comparison of methods could be added. {error}"


def causes_part(discovery: Discovery | str) -> Part:
    if isinstance(discovery, str):
        return Part("Causes", [discovery])
    opening, *sections = discovery.summary().sections
    # The first paragraph is the verdict, which heads the page. The notes go with the data.
    items: list[Item] = [block for block in opening.blocks[1:] if block not in discovery.notes]
    if figure := interval_figure(discovery):
        caption = f"The plausible causes' effects, with {100 * (1 - discovery.alpha):.10g}% intervals."
        items.append(Picture(figure, caption))
    if figure := forest_figure(discovery):
        caption = "Each effect in each environment. A small p-value says that they differ beyond chance."
        items.append(Picture(figure, caption))
    picture = graph_picture(discovery.probable.graph, discovery.table.target)
    return Part("Causes", [*items, picture, *sections])


def graph_picture(graph: LearnedGraph, target: str | None) -> Picture | str:
    try:
        figure = graph_figure(graph, target)
    except InputError as error:
        return str(error)
    where = "The causal graph" if target is None else f"The causal graph, with {target} outlined"
    numbers = "An edge shows its probability, unless that is over 0.95. With no arrow, it counts both ways."
    return Picture(figure, f"{where}. {numbers}")


def residuals_part(diagnosis: Diagnosis) -> Part:
    title = "Residuals by environment"
    try:
        fit, figure = diagnosis.residuals[0], residual_figure(diagnosis)
    except InputError as error:
        return Part(title, [f"The residuals could not be computed. {error}"])
    is_accepted = diagnosis.discovery.n_accepted and not diagnosis.is_needed
    kind = "the smallest accepted set" if is_accepted else "the likeliest set of causes"
    caption = (
        f"What {kind}, {set_name(fit.variables)}, leaves unexplained. Under invariance, the residuals "
        "have the same mean in every environment, and no trend."
    )
    explained = diagnosis.summary().sections if diagnosis.is_needed else ()
    return Part(title, [Picture(figure, caption), *explained])


def comparison_part(comparison: Comparison | str, table: Table) -> Part:
    title = "Comparison of methods"
    if isinstance(comparison, str):
        return Part(title, [comparison])
    own = replace(comparison, notes=[note for note in comparison.notes if note not in table.notes])
    where = "each environment when that one is left out" if len(own.environments) else "the training data"
    picture = Picture(plot_comparison(own), f"Each method's risk in {where}. Lower is better.")
    return Part(title, [picture, *own.summary().sections])


def data_part(table: Table) -> Part:
    moments = table.moments
    spreads = np.sqrt(np.abs(moments.covariances[:, -1, -1]))
    header = ["environment", "rows", f"mean of {table.target}", "standard deviation"]
    labels, counts = map(str, moments.environments), map(int, moments.counts)
    rows = list(zip(labels, counts, moments.means[:, -1], spreads, strict=True))
    # The mean of a label's position means nothing.
    width = 2 if table.target_is_label else len(header)
    items: list[str | Grid] = [Grid(header[:width], [row[:width] for row in rows][:_LISTED_ENVIRONMENTS])]
    if len(rows) > _LISTED_ENVIRONMENTS:
        items.append(f"These are the first {_LISTED_ENVIRONMENTS} of {len(rows):,} environments.")
    levels = {name: f" ({len(own)} levels, against {own[0]})" for name, own in table.levels.items()}
    described = [name + levels.get(name, "") for name in table.variables]
    items.append(f"Predictors: {', '.join(described) or 'none'}.")
    if not table.has_rows:
        items.append("Only the environments' counts, means and scatter matrices were used, and no rows.")
    return Part("Data", [*items, *table.notes])


def assumptions_part(table: Table, discovery: Discovery | str, comparison: Comparison | str) -> Part:
    target, sections = table.target, []
    if isinstance(discovery, Discovery):
        shift = ", except to shift it" * discovery.table.own_intercepts
        assumptions = [
            f"No environment acts on {target} directly{shift}. Environments may change any other variable.",
            f"Every direct cause of {target} is among the predictors, and nothing unmeasured drives both "
            f"{target} and one of them. Otherwise what is reported may be an indirect cause, or none.",
            f"{target} depends on its causes in the way that {discovery.test.description} assumes.",
            f"{_INDEPENDENT} The environments were not chosen by looking at the result.",
            "Under these assumptions, the chance of reporting any false cause is at most "
            f"{discovery.alpha:g}, up to the test's large-sample approximation. A true cause can be missed: "
            "not identified does not mean not a cause.",
        ]
        sections += [Section("For the causes", assumptions), GRAPH_ASSUMPTIONS]
    if isinstance(comparison, Comparison):
        assumptions = [
            "The predictors are linear in the columns. Their coefficients are for prediction, and are no "
            "claim about causes.",
            "A risk in a left-out environment speaks for future environments only as far as these resemble "
            "the ones at hand. The best of several methods looks slightly better here than it will later.",
        ]
        sections.append(Section("For the comparison", assumptions))
    return Part("Assumptions", sections)


def _is_small(table: Table) -> bool:
    return isinstance(table, MemoryTable) and table.held.values.size <= _QUICK_CELLS
