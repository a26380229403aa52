"""A learned graph in plain words."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from causalinv.graph.score.mechanism import LOGISTIC
from causalinv.graph.search.directions import GROUNDS
from causalinv.graph.search.posterior import Posterior
from causalinv.output.summary import Grid, Probability, Section, Summary, counted, sample_size, some_of

_MOST_ROWS = 60
# A pair that is less probably adjacent than this is left to the full table of edges.
SHOWN = 0.25
_MOST_LEVELS = 6
_MARKS = {"probable": "→", "direction unknown": "–", "doubtful": "→?"}
_MEANINGS = {
    "knowledge": "Knowledge is yours, or that a variable is constant within each environment.",
    "a change": "A change is an environment's change to the equation of either variable.",
    "a collider": "A collider is an effect of two unlinked causes.",
}


def summarise(
    edges: pd.DataFrame, changes: pd.DataFrame, posterior: Posterior, is_population: bool, notes: list[str]
) -> Summary:
    """The verdict and the method, the edges, and the changes."""
    data, verdicts = posterior.scorer.variables, edges.drop_duplicates(["source", "target"])["verdict"]
    probable = counted(sum(verdicts == "probable"), "probable edge")
    verdict = f"{probable} among {counted(len(data.names), 'variable')}"
    if unknown := sum(verdicts == "direction unknown"):
        verdict += f", and {unknown:,} whose direction the data do not tell"
    verdict += ". The probabilities carry no guarantee: "
    verdict += "they assume that no unmeasured variable drives two columns."
    size = sample_size(data.rows.sum(), len(data.rows), is_population=is_population)
    orders = "summed over all" if posterior.is_exact else "from a sample of"
    method = f"Method: a posterior over graphs with linear mechanisms, {orders} orders of the variables, on "
    method += f"{size}."
    sections = [
        Section("Causal graph", [verdict, method, *direction_notes(posterior, {}, unknown > 0), *notes])
    ]
    if len(shown := edges[edges["probability"] + edges["reverse"] > SHOWN]):
        sections.append(_edges(shown, LOGISTIC in data.links))
    if posterior.confounded:
        sections.append(_confounded(posterior))
    if len(changes) > 1:
        sections.append(_changes(changes))
    return Summary(sections)


def direction_notes(posterior: Posterior, grounds: Mapping[str, str], has_unknown: bool) -> list[str]:
    """What a target's directions rest on, by neighbour, and what weakens the evidence."""
    scorer, notes = posterior.scorer, []
    if groups := {
        ground: f"{ground} ({some_of(names, 4)})"
        for ground in GROUNDS[2:]
        if (names := [name for name in grounds if grounds[name] == ground])
    }:
        notes.append(f"What tells cause from effect: {'; '.join(groups.values())}.{_meanings(groups)}")
    if has_unknown and posterior.plain_order is not None:
        notes.append(
            "This table may have many weak links, or environments that differ in nearly everything. Such "
            "data mislead about directions, so one is given only where the evidence is plain."
        )
    if scorer.drift.slopes * scorer.variables.rows.mean() >= 1:
        notes.append(
            "Slopes seem to differ between environments, so the probabilities count an environment as at "
            f"most {1 / scorer.drift.slopes:,.0f} rows, and may miss an edge weaker than those differences."
        )
    return notes


def _meanings(grounds: Collection[str]) -> str:
    return "".join(f" {meaning}" for ground, meaning in _MEANINGS.items() if ground in grounds)


def _edges(edges: pd.DataFrame, has_binary: bool) -> Section:
    rows: list[tuple[object, ...]] = []
    for _, own in edges.groupby(["source", "target"], sort=False):
        # A category with many levels, or with no effects to show, takes one row.
        if len(own) > _MOST_LEVELS or own["effect"].isna().all():
            own = own.head(1).assign(column=own["source"], effect=None, low=None, high=None)
        rows += [
            (f"{column} {_MARKS[verdict]} {target}", Probability(chance), Probability(reverse), *numbers)
            for _, target, column, verdict, chance, reverse, *numbers in own.to_numpy()
        ]
    scale = ", in the log odds of its last value if it has two" if has_binary else ""
    legend = (
        "The effect is the change in the right-hand variable for one unit of the left-hand one, with its "
        f"other parents held fixed{scale}. The 95% interval holds if the graph is right."
    ) + _meanings(set(edges["rests_on"]))
    if (edges["column"] != edges["source"]).any():
        legend += " A category's level is compared with its first in sorted order."
    return _section(
        "Edges", ("edge", "probability", "reverse", "rests on", "effect", "low", "high"), rows, legend
    )


def _confounded(posterior: Posterior) -> Section:
    names = posterior.scorer.variables.names
    rows = [(f"{names[a]} ↔ {names[b]}", Probability(p)) for (a, b), p in posterior.confounded.items()]
    legend = (
        "These pairs vary together, yet one does not follow when the other is moved. Something unmeasured "
        "probably drives both, so they get no edge. Other such pairs may have gone unseen."
    )
    return _section("Hidden common causes", ("pair", "probability"), rows, legend)


def _changes(changes: pd.DataFrame) -> Section:
    rows = [
        (name, f"{sum(own > 0.5):,} of {len(own):,}", some_of(own.index[own > 0.5], 4))
        for name, own in changes.items()
        if own.max() > 0.5
    ]
    if not rows:
        return Section("Changes", ["No environment visibly changes any variable's mechanism."])
    legend = (
        "A variable's mechanism is its equation given its parents. These environments probably depart from "
        "the one that most share. Where none is shared, one environment is taken as the reference."
    )
    return _section("Changes", ("variable", "environments", "which"), rows, legend)


def _section(heading: str, header: Sequence[str], rows: Sequence[Sequence[object]], legend: str) -> Section:
    if len(rows) > _MOST_ROWS:
        heading += f": the first {_MOST_ROWS} of {len(rows):,}"
    return Section(heading, [Grid(header, rows[:_MOST_ROWS]), legend])
