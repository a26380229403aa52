"""What `discover` found, in plain words."""

import math
from collections.abc import Iterable
from itertools import compress
from typing import Any

from causalinv._support.errors import option
from causalinv.graph.wording import direction_notes
from causalinv.icp.verdicts import Verdicts
from causalinv.output.summary import (
    Grid,
    Probability,
    PValue,
    Section,
    Summary,
    counted,
    format_cell,
    sample_size,
    some_of,
)

_SHOWN_SETS = 8
# Every variable is listed up to the first number. Beyond, only those of note, up to the second.
_ALL_LISTED, _MOST_LISTED = 12, 40
_SCALES = {
    "survival": "the log hazard (a log hazard ratio: above 0, the event comes sooner)",
    "count": "the log of the mean of {}",
}


def summarise(found: Verdicts) -> Summary:
    """The answer and its table, and then what the search found, and how."""
    search = [_outcome(found), *_caveats(found), *_causes(found), _method(found)]
    sections = [
        Section(f"Causes of {found.table.target}", [headline(found), *_variables(found), *found.notes]),
        Section("Invariant causal prediction", search),
    ]
    return Summary([*sections, _accepted_sets(found)] if found.n_accepted else sections)


def set_name(variables: Iterable[str]) -> str:
    """A set as a reader sees it."""
    return "{" + ", ".join(variables) + "}"


def headline(found: Verdicts) -> str:
    """The answer in two or three sentences."""
    target, probable, sentences = found.table.target, found.probable, []
    if found.causes:
        subject = _are(found.causes, "a direct cause", "direct causes")
        sentences.append(f"Causes found: {subject} of {target}, with {_confidence(found)} confidence.")
    if others := [name for name in probable.causes if name not in found.causes]:
        subject = _are(others, "probably a direct cause", "probably direct causes")
        sentences.append(f"{subject} {'too' if found.causes else f'of {target}'}, with no guarantee.")
    if not sentences:
        sentences.append(f"No direct cause of {target} is identified, and none is probable.")
    if uneven := _uneven(found, [*found.causes, *others]):
        sentences.append(f"The effect of {some_of(uneven)} differs between environments.")
    if related := _related(found):
        sentences.append(
            f"{_are(related, 'related', 'related')} to {target}, with an interval that excludes 0. If a "
            "variable was randomised, such an interval shows an effect, whatever the probability."
        )
    if linked := [name for name in probable.unoriented if name not in found.causes]:
        subject = _are(linked, "linked", "linked")
        sentences.append(f"{subject} to {target}, but the data do not tell which is the cause.")
    if effects := [name for name in probable.consequences if name not in found.causes]:
        subject = _are(effects, "probably an effect", "probably effects")
        sentences.append(f"{subject} of {target}.")
    if not found.causes and not probable.known.before and {*linked, *effects} - {*probable.known.after}:
        sentences.append(
            f"Data often mislead about directions, so name what cannot be an effect in {option('before')}."
        )
    return " ".join(sentences)


def _uneven(found: Verdicts, names: list[str]) -> list[str]:
    """Those whose effect fails the test of heterogeneity, with Bonferroni's allowance for their number."""
    table, pvalues = found.probable.table, found.probable.heterogeneity
    owners = {table.moments.columns[c]: name for name in names for c in table.variables[name]}
    failing = (name for column, name in owners.items() if pvalues.get(column, 1) * len(owners) <= found.alpha)
    return list(dict.fromkeys(failing))


def _related(found: Verdicts) -> list[str]:
    """The variables declared earlier that a regression singles out, though the graph does not."""
    probable = found.probable
    return [
        name
        for name in probable.known.before
        if found.verdicts[name] in ("not identified", "undecided", "disputed")
        and any(low * high > 0 for _, low, high in _effects(found, name).values())
    ]


def _are(names: list[str], one: str, many: str) -> str:
    return f"{some_of(names)} {f'is {one}' if len(names) == 1 else f'are {many}'}"


def _confidence(found: Verdicts) -> str:
    return f"{100 * (1 - found.alpha):.10g}%"


def by_interest(found: Verdicts) -> list[str]:
    """The predictors: causes first, then by probability, and last those that are adjusted for."""
    chances = {name: -1 if math.isnan(p) else round(p, 2) for name, p in found.probable.probabilities.items()}
    notable = {*found.probable.causes, *_related(found)}
    return sorted(found.variables, key=lambda v: (v not in found.causes, v not in notable, -chances[v]))


def effect_scale(found: Verdicts, family: str | None = None) -> str:
    """What an effect is a change in: one of the probable causes, or else one under this `family`."""
    table, family = found.table, family or found.probable.family
    if family == "binary" and table.target_levels:
        return f"the log odds that {table.target} is {format_cell(table.target_levels[-1])}"
    if family == "ordinal":
        order = [format_cell(level) for level in table.target_order or ()]
        shown = " < ".join(order if len(order) <= _SHOWN_SETS else [*order[:2], "…", order[-1]])
        return f"the cumulative log odds of a higher {table.target} ({shown})"
    return _SCALES.get(family, "{}").format(table.target)


def _variables(found: Verdicts) -> list[str | Grid]:
    probable, verdicts, names = found.probable, found.verdicts, by_interest(found)
    if len(names) > _ALL_LISTED:
        is_dull = ("not identified", "undecided")
        names = [name for name in names if name in probable.effects or verdicts[name] not in is_dull]
    rows: list[tuple[Any, ...]] = []
    for name in names[:_MOST_LISTED]:
        for column, numbers in _effects(found, name).items():
            same = PValue(probable.heterogeneity.get(column, math.nan))
            rows.append((column, verdicts[name], Probability(probable.probabilities[name]), *numbers, same))
    width = next((k + 1 for k in (6, 5) if any(not math.isnan(row[k]) for row in rows)), 3)
    header = ("variable", "verdict", "probability", "effect", "low", "high", "p (same)")[:width]
    blocks: list[str | Grid] = [Grid(header, [row[:width] for row in rows])] if rows else []
    if unlisted := [name for name in verdicts if name not in names[:_MOST_LISTED]]:
        most = math.ceil(100 * max(0, *(probable.probabilities[name] for name in unlisted)) + 1e-9) / 100
        blocks.append(f"Not listed: {counted(len(unlisted), 'predictor')} with a probability under {most:g}.")
    legend = (
        f'Only the verdict "cause" carries a guarantee: the chance of any false one is at most '
        f"{found.alpha:g}. The probability of being a direct cause carries none: it comes from the whole "
        "graph, and assumes that no unmeasured variable drives two columns."
    )
    if width > 3:
        legend += (
            f" The effect is what one unit of a variable adds to {effect_scale(found)}, "
            f"if it is a cause, with a {_confidence(found)} interval."
        )
        given = [*probable.covariates, *["the environment"] * probable.is_site_adjusted]
        legend += f" Its regression includes {some_of(given)}." if given else ""
        if probable.stand_ins:
            subject = _are(probable.stand_ins, "fitted", "fitted")
            legend += f" But {subject} in place of a probable cause, not beside it."
        if probable.site_level:
            subject = _are(probable.site_level, "constant", "constant")
            legend += f" {subject} within each environment, and so fitted across environments."
        levels, listed = probable.table.levels, {row[0] for row in rows}
        if firsts := [f"{v}={own[0]}" for v, own in levels.items() if own[1:] and f"{v}={own[1]}" in listed]:
            legend += f" Levels are compared with {some_of(firsts)}."
    if width > 6:
        legend += " A small p (same) says that the effect differs between environments."
    graph, has_unknown = probable.graph, bool(probable.unoriented)
    return [*blocks, legend, *direction_notes(graph.posterior, graph.grounds(probable.target), has_unknown)]


def _effects(found: Verdicts, name: str) -> dict[str, tuple[float, ...]]:
    """By column. A category with nothing to show for its levels, or with too much, takes one row."""
    own = found.probable.effects.get(name, {})
    known = {column: numbers for column, numbers in own.items() if not math.isnan(numbers[0])}
    return {**known} if 0 < len(known) <= _ALL_LISTED else {name: (math.nan,) * 3}


def _outcome(found: Verdicts) -> str:
    target = found.table.target
    if found.obstacle:
        return f"Undecided. {found.obstacle}"
    least = "smallest" if found.record.forced.any() else "empty"
    further = "further " * (found.table.own_intercepts or least == "smallest")
    return {
        "causes found": (
            f"A set of predictors is accepted if it explains {target} in the same way in every environment. "
            "All accepted sets hold the causes below. Other predictors may be causes too."
        ),
        "disputed": "No cause is identified.",
        "model rejected": (
            f"The model is rejected: no set of predictors explains {target} in the same way in every "
            "environment, so no cause is guaranteed."
        ),
        "empty set accepted": (
            f"The {least} set is accepted: the test finds no {further}difference in {target} between "
            "environments, so it can identify no cause. There may be none to find, or too few rows to find "
            "it. Environments that change its causes more, or more rows, would help."
        ),
        "nothing shared": (
            "The accepted sets share nothing: each predictor is missing from one of them, so no cause is "
            "identified. Environments that intervene on other variables, or more rows, would tell them apart."
        ),
        "undecided": "Undecided: the search used up its budget before it proved any variable to be a cause.",
    }[found.outcome]


def _caveats(found: Verdicts) -> list[str]:
    caveats = []
    if found.disputed:
        caveats.append(
            f"Disputed: {some_of(found.disputed)}. No accepted set does without "
            f"{'it' if len(found.disputed) == 1 else 'them'}, but the graph gives no support. When the model "
            "is slightly wrong, another variable, often an effect of the target, can absorb the misfit and "
            "so pass for a cause."
        )
    if found.undecided and found.n_accepted:
        caveats.append(
            f"Undecided: {some_of(found.undecided)}. No accepted set that lacks one of them was found, but "
            "the search could not prove that there is none. More rows, fewer predictors or a larger "
            f"{option('budget')} may settle them."
        )
    elif found.undecided and not found.obstacle:
        caveats.append(
            "It found no accepted set, but could not prove that there is none, so the model may be wrong. "
            f"A larger {option('budget')}, or fewer predictors, may settle it."
        )
    if forced := list(compress(found.table.variables, found.record.forced)):
        caveats.append(f"Every set holds {some_of(forced)}, so the search gives no verdict on that.")
    if found.restrictions:
        caveats.append(
            f"The search was restricted to {some_of(found.restrictions)}. The result holds only if the "
            "true set of causes is among them."
        )
    return caveats


def _causes(found: Verdicts) -> list[str | Grid]:
    if not found.causes:
        return []
    bounds, columns = found.conf_int.to_dict("index"), found.table.moments.columns
    rows = [
        (columns[position], found.pvalues[name], *bounds[columns[position]].values())
        for name in found.causes
        for position in found.table.variables[name]
    ]
    legend = "The p-value is for the hypothesis that the variable is not a direct cause."
    if (width := 2 if found.conf_int["low"].isna().all() else 4) > 2:
        scale = effect_scale(found, found.test.family)
        legend += f" This interval covers its effect on {scale} whichever accepted set is the true one."
    if not found.is_exhaustive:
        legend += (
            " These are safe bounds: the exact p-values are no larger, and the exact intervals no wider."
            if found.record.is_proved
            else " These are approximate bounds: "
            f"{option('search', 'exhaustive')} tests every set of up to 22 predictors."
        )
    return [Grid(("cause", "p-value", "low", "high")[:width], [row[:width] for row in rows]), legend]


def _method(found: Verdicts) -> str:
    moments, predictors = found.table.moments, len(found.table.variables)
    size = sample_size(moments.counts.sum(), len(moments.environments), is_population=moments.is_population)
    own = " with an intercept for each environment" * found.table.own_intercepts
    search = f" The 2^{predictors - found.record.forced.sum()} sets were searched by branch and bound."
    if not found.record.is_proved:
        search += " Those that it ruled out were judged by an approximation to the test, which is no proof."
    if found.is_exhaustive:
        search = f" Sets tested: {found.n_sets:,}; accepted: {found.n_accepted:,}."
    return (
        f"Method: {found.test.description}{own}, at α = {found.alpha:g}, on {size}. "
        f"Predictors: {predictors:,}.{search * (not found.obstacle)}"
    )


def _accepted_sets(found: Verdicts) -> Section:
    shown = found.accepted_sets.head(_SHOWN_SETS)
    rows = [[set_name(names), pvalue, risk] for names, _, pvalue, risk in shown.to_numpy()]
    heading = "Accepted sets" if found.is_exhaustive else "Accepted sets that the search met"
    if found.n_accepted > len(rows):
        heading += f": the smallest {len(rows)} of {found.n_accepted:,}"
    return Section(heading, [Grid(["set", "p-value", "risk"], rows)])
