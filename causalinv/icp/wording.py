"""A Discovery in plain words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from causalinv.output.summary import Grid, Section, Summary

if TYPE_CHECKING:
    from causalinv.icp.result import Discovery

_SHOWN_SETS = 8


def summarise(found: "Discovery") -> Summary:
    """The verdict and its method and, unless nothing was accepted, the variables and the accepted sets."""
    opening = [_verdict(found), *_caveats(found), _method(found), *found.table.notes]
    sections = [Section(f"Causes of {found.table.target}", opening)]
    if found.n_accepted:
        sections += [_variables(found), _accepted_sets(found)]
    return Summary(sections)


def set_name(variables: tuple[str, ...]) -> str:
    """A set as a reader sees it."""
    return "{" + ", ".join(variables) + "}"


def _join(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def _verdict(found: "Discovery") -> str:
    target = found.table.target
    if found.outcome == "causes found":
        verb = "is a direct cause" if len(found.causes) == 1 else "are direct causes"
        return (
            f"Causes found: {_join(found.causes)} {verb} of {target}, with {100 * (1 - found.alpha):.10g}% "
            "confidence. The other predictors are not identified: they may or may not be causes."
        )
    return {
        "model rejected": (
            f"The model is rejected: no set of predictors explains {target} in the same way in every "
            "environment, so no cause is identified. This happens when the environments act on the target "
            "itself, when a cause is not measured, or when the model's form is wrong."
        ),
        "empty set accepted": (
            f"The empty set is accepted: {target} looks alike in all environments without any predictor, so "
            "no cause is identified. That does not mean that it has none. Environments that change its "
            "causes more, or more rows, would help."
        ),
        "nothing shared": (
            "The accepted sets share nothing: each predictor is missing from one of them, so no cause is "
            "identified. Environments that intervene on other variables, or more rows, would tell them apart."
        ),
        "undecided": "Undecided: the search used up its budget before it proved any variable to be a cause.",
    }[found.outcome]


def _caveats(found: "Discovery") -> list[str]:
    caveats = []
    if found.undecided and found.n_accepted:
        caveats.append(
            f"Undecided: {_join(found.undecided)}. No accepted set that lacks one of them was found, but the "
            "search could not prove that there is none. More rows, fewer predictors or a larger budget "
            "may settle them."
        )
    elif found.undecided:
        caveats.append(
            "It found no accepted set, but could not prove that there is none, so the model may be wrong. "
            "A larger budget, or fewer predictors, may settle it."
        )
    if found.restrictions:
        caveats.append(
            f"The search was restricted to {_join(found.restrictions)}. The result holds only if the "
            "true set of causes is among them."
        )
    return caveats


def _method(found: "Discovery") -> str:
    moments, predictors = found.table.moments, len(found.table.variables)
    rows = "the exact moments of" if moments.is_population else f"{moments.counts.sum():,.0f} rows in"
    if found.is_exhaustive:
        search = f"Sets tested: {found.n_sets:,}; accepted: {found.n_accepted:,}."
    else:
        search = f"The 2^{predictors} sets were searched by branch and bound."
    return (
        f"Method: invariant causal prediction with {found.test.description}, at α = {found.alpha:g}, on "
        f"{rows} {len(moments.environments):,} environments. Predictors: {predictors}. {search}"
    )


def _variables(found: "Discovery") -> Section:
    verdicts = dict.fromkeys(found.undecided, "undecided") | dict.fromkeys(found.causes, "cause")
    bounds, rows = found.conf_int.to_dict("index"), []
    for name in sorted(found.table.variables, key=lambda name: found.pvalues[name]):
        for position in found.table.variables[name]:
            column = found.table.moments.columns[position]
            rows.append(
                [column, verdicts.get(name, "not identified"), found.pvalues[name], *bounds[column].values()]
            )
    header = ["variable", "verdict", "p-value", "low", "high"]
    legend = "The p-value is for the hypothesis that the variable is not a direct cause."
    if found.conf_int["low"].isna().all():
        header, rows = header[:3], [row[:3] for row in rows]
    else:
        legend += " The interval covers its causal coefficient."
    if not found.is_exhaustive:
        legend += (
            " These are safe bounds: the exact p-values are no larger, and the exact intervals no wider."
            if found.record.is_proved
            else " These are bounds. Most sets were ruled out by a cautious approximation to the test, "
            'which is not a proof; search="exhaustive" tests every set of up to 22 predictors.'
        )
    return Section("Variables", [Grid(header, rows), legend])


def _accepted_sets(found: "Discovery") -> Section:
    shown = found.accepted_sets.head(_SHOWN_SETS)
    rows = [[set_name(names), pvalue, risk] for names, _, pvalue, risk in shown.to_numpy()]
    heading = "Accepted sets" if found.is_exhaustive else "Accepted sets that the search met"
    if found.n_accepted > len(rows):
        heading += f": the smallest {len(rows)} of {found.n_accepted:,}"
    return Section(heading, [Grid(["set", "p-value", "risk"], rows)])
