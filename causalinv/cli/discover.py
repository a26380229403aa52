"""``causalinv discover``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from causalinv.cli import typed_command
from causalinv.cli.data_options import DataOptions

_Names = Annotated[Sequence[str], Parameter(consume_multiple=True, show_default=False)]


def discover(
    data: DataOptions,
    *,
    alpha: float = 0.05,
    test: Literal["robust", "classic", "mean", "ks"] = "robust",
    family: Literal["auto", "continuous", "binary", "multiclass", "count", "ordinal", "survival"] = "auto",
    search: Literal["auto", "exhaustive", "pruned"] = "auto",
    budget: int | None = None,
    max_size: int | None = None,
    preselect: int | None = None,
    before: _Names = (),
    after: _Names = (),
    adjust: _Names = (),
    own_intercepts: bool = False,
    confirm: Annotated[bool | None, Parameter(negative="--no-confirm", show_default=False)] = None,
    jobs: int | None = None,
    json: bool = False,
    report: Path | None = None,
    export: Path | None = None,
) -> None:
    """Find the direct causes of a target: those that are guaranteed, and those that are probable.

    In invariant causal prediction (ICP), a set of predictors is accepted if it explains the target in the
    same way in every environment, and the causes are what all accepted sets share. The probabilities come
    from the causal graph around the target.

    Example: causalinv discover data.csv --target Y --environment site

    Parameters
    ----------
    alpha
        The chance of reporting any false cause.
    test
        robust compares intercepts, slopes and variances, and allows for heavy tails. mean lets the
        environments change the target's noise. classic and ks reproduce the R package.
    family
        The kind of target. auto tells from its values, and from --order and --event.
    search
        exhaustive tests every set. pruned finds the same causes by branch and bound. auto is exhaustive
        while that takes seconds.
    budget
        How much work the pruned search may do before it answers "undecided". The default, 80000, takes
        about a minute.
    max_size
        Test only sets of at most this many predictors.
    preselect
        Search only among this many predictors, chosen by forward selection. It can cause false findings.
    before
        Predictors that cannot be effects of the target, such as a baseline or a randomised arm.
    after
        Predictors that cannot be its causes.
    adjust
        Predictors to put in every set, and never to report as causes.
    own_intercepts
        Let each environment have its own level of the target.
    confirm
        Whether a cause needs the graph's support, as it does by default under robust and mean. --no-confirm
        gives the textbook method.
    jobs
        How many cores a long search uses. By default, all.
    json
        Print the result as JSON.
    report
        Also write a self-contained HTML page here.
    export
        Also write the summary to this .csv, .md or .tex file.
    """
    from causalinv.cli.first_run import compiling_the_graph_meanwhile
    from causalinv.icp import discovery
    from causalinv.icp.diagnosis import diagnose
    from causalinv.output.files import to_json

    data.check_output(report)
    data.check_export(export)
    table = data.read(is_reread=test != "classic")
    with compiling_the_graph_meanwhile(jobs):
        found = discovery.discover(
            table,
            alpha=alpha,
            test=test,
            family=family,
            search=search,
            budget=discovery.DEFAULT_BUDGET if budget is None else budget,
            max_size=max_size,
            preselect=preselect,
            before=before,
            after=after,
            adjust=adjust,
            own_intercepts=own_intercepts,
            confirm="auto" if confirm is None else confirm,
            n_jobs=jobs,
        )
    diagnosis = diagnose(found)
    if export is not None:
        diagnosis.full_summary().save(export)
    if report is not None:
        from causalinv.report import write_report

        write_report(report, table=found.table, discovery=diagnosis, command=typed_command())
    if json:
        print(to_json(found.to_dict() | {"diagnosis": diagnosis.to_dict()}))
    else:
        print(diagnosis.full_summary())
