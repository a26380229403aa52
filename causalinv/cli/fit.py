"""``causalinv fit``: fit and compare predictors."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from causalinv._support.errors import quote
from causalinv.cli import typed_command
from causalinv.cli.data_options import DataOptions

if TYPE_CHECKING:
    from causalinv.learners.compare.result import Comparison

_Names = Annotated[list[str] | None, Parameter(consume_multiple=True)]


def fit(
    data: DataOptions,
    *,
    method: _Names = None,
    loss: Literal["auto", "squared", "cross-entropy", "poisson"] = "auto",
    anchors: _Names = None,
    before: _Names = None,
    after: _Names = None,
    save: Path | None = None,
    json: bool = False,
    report: Path | None = None,
    export: Path | None = None,
) -> None:
    """Fit linear predictors, and compare their risks in each environment when it is left out.

    Parameters
    ----------
    method
        Any of erm, causal, stable, irm, irmv1, robust, vrex, anchor and dantzig, which are the default;
        wasserstein, kl, marginal, conditional and within-id; or all. Settings follow a colon, as in
        anchor:gamma=20.
    loss
        By default, cross-entropy if the target holds labels or just two whole numbers, poisson for
        counts if all the methods can fit them, and otherwise squared.
    anchors
        Columns that anchor regression takes as anchors beside the environments. No method predicts from them.
    before
        Predictors that cannot be effects of the target, such as a randomised treatment. It helps causal and
        stable, which give a cause in doubt only part of its weight.
    after
        Predictors that cannot be causes of the target.
    save
        Write the predictor to this JSON file, for causalinv predict. Of several methods, it is the one with
        the lowest worst-case risk; where there is no clear winner, causal, stable or else the first.
    json
        Print JSON in place of the tables.
    report
        Also write an HTML report to this file.
    export
        Also write the summary to this .csv, .md or .tex file.
    """
    from causalinv.data.screening.survival_pairs import check_survival_pair
    from causalinv.learners.compare.held_out import compare_table
    from causalinv.output.files import to_json

    data.check_output(report)
    data.check_export(export)
    data.check_output(save, (".json",))
    if anchors and data.predictors is not None:
        data = replace(data, predictors=list(dict.fromkeys([*data.predictors, *anchors])))
    table = data.read(needs_environments=not anchors)
    check_survival_pair(table)
    comparison = compare_table(table, method, loss=loss, anchors=anchors or (), before=before, after=after)
    if save is not None:
        name = _method_to_save(comparison)
        comparison.fits[name].save(save)
        comparison = replace(
            comparison, notes=[*comparison.notes, f"Saved {name} to {quote(save.name, 200)}."]
        )
    if export is not None:
        comparison.summary().save(export)
    if report is not None:
        from causalinv.report import write_report

        if anchors:
            table = table.derive(predictors=[name for name in table.variables if name not in anchors])
        write_report(report, table=table, comparison=comparison, command=typed_command())
    print(to_json(comparison.to_dict()) if json else comparison.summary())


def _method_to_save(comparison: "Comparison") -> str:
    """Among equals in the environments at hand, prefer what also holds under larger changes."""
    equals = comparison.contenders or list(comparison.fits)
    return next(name for name in ("causal", "stable", *equals) if name in equals)
