"""``causalinv graph``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from causalinv._support.errors import InputError, check_choice, quote
from causalinv.cli.data_options import VariableOptions

Several = Annotated[list[str] | None, Parameter(consume_multiple=True, group="Knowledge")]


def graph(
    data: VariableOptions,
    *,
    tiers: Several = None,
    forbidden: Several = None,
    required: Several = None,
    interventions: Several = None,
    output: Annotated[list[Path] | None, Parameter(name=["--output", "-o"])] = None,
    target: str | None = None,
    jobs: int | None = None,
    json: bool = False,
    report: Path | None = None,
    export: Path | None = None,
) -> None:
    """Learn the whole causal graph: a probability for every edge, and for what each environment changes.

    Example: causalinv graph data.csv --environment site -o graph.svg

    Parameters
    ----------
    tiers
        Groups of columns, earliest first, as in --tiers age,arm dose Y. Nothing leads to an earlier tier.
    forbidden
        Edges that do not exist, each written "cause->effect", in quotes.
    required
        Edges that do.
    interventions
        The columns that an environment is known to change, as in --interventions Oslo=dose,diet.
    output
        Also write a drawing (.svg, .png, .pdf), the graph (.dot, .graphml), its edges (.csv), or a model for
        simulate and verify (.toml). It can be given several times.
    target
        The column to mark in the drawing, and to make the model's target.
    jobs
        How many cores to use. By default, all.
    json
        Print the result as JSON.
    report
        Also write a self-contained HTML page here.
    export
        Also write the summary to this .csv, .md or .tex file.
    """
    from causalinv.graph.formats import SUFFIXES, check_format, save_graph
    from causalinv.graph.learning import learn_graph
    from causalinv.graph.search.knowledge import Knowledge
    from causalinv.output.files import to_json

    data.check_output(report)
    data.check_export(export)
    for path in output or ():
        check_format(path)
        data.check_output(path, SUFFIXES)
    absent, present = (
        [_halves(edge, "->", "cause->effect") for edge in own or ()] for own in (forbidden, required)
    )
    if target is not None and data.predictors and target not in data.predictors:
        data = replace(data, predictors=[*data.predictors, target])
    table = data.read(needs_environments=False)
    if target is not None:
        check_choice("column", target, table.variables)

    def names(text: str) -> list[str]:
        return [text] if text in table.variables else [name.strip() for name in text.split(",")]

    acts_on: dict[str, list[str]] = {}
    labels = [f"{label}=" for label in table.moments.environments]
    for text in interventions or ():
        # A label may itself hold an equals sign.
        start = max((len(label) - 1 for label in labels if text.startswith(label)), default=0)
        rest, listed = _halves(text[start:], "=", "environment=column")
        acts_on.setdefault(text[:start] + rest, []).extend(names(listed))
    knowledge = Knowledge([names(tier) for tier in tiers or ()], absent, present, acts_on)
    found = learn_graph(table, knowledge, jobs)
    # The files come first, as a reader such as `head` may end the command; one that fails loses no result.
    try:
        if export is not None:
            found.summary().save(export)
        if report is not None:
            from causalinv.cli import typed_command
            from causalinv.report.page import write_graph_report

            write_graph_report(report, found, target=target, command=typed_command())
        for path in output or ():
            save_graph(found, path, target)
    finally:
        print(to_json(found.to_dict()) if json else found.summary())


def _halves(text: str, sign: str, form: str) -> tuple[str, str]:
    left, found, right = text.replace("→", "->").partition(sign)
    if not found:
        raise InputError(f'Write {quote(text)} as "{form}", in quotes.')
    return left.strip(), right.strip()
