"""``causalinv fit``: fit and compare predictors."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from causalinv.cli import typed_command
from causalinv.cli.data_options import DataOptions


def fit(
    data: DataOptions,
    *,
    method: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    loss: Literal["auto", "squared", "cross-entropy"] = "auto",
    json: bool = False,
    report: Path | None = None,
) -> None:
    """Fit linear predictors, and compare their risks in each environment when it is left out.

    Parameters
    ----------
    method
        Any of erm, irm, irmv1, robust, vrex, anchor and dantzig, which are the default; wasserstein, kl,
        marginal, conditional and within-id; or all. Settings follow a colon, as in anchor:gamma=20.
    loss
        By default, cross-entropy if the target holds labels or just two whole numbers, and otherwise squared.
    json
        Print JSON in place of the tables.
    report
        Also write an HTML report to this file.
    """
    from causalinv.learners.compare.held_out import compare_table
    from causalinv.output.files import to_json

    data.check_output(report)
    table = data.read()
    comparison = compare_table(table, method, loss=loss)
    if report is not None:
        from causalinv.report import write_report

        write_report(report, table=table, comparison=comparison, command=typed_command())
    print(to_json(comparison.to_dict()) if json else comparison.summary())
