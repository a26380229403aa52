"""Fit several methods, and measure them in environments that they have not seen."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from causalinv._support.errors import InputError, option, quote, quote_all, unknown
from causalinv.core.least_squares import mean_squared_errors
from causalinv.core.moments import Moments
from causalinv.core.neighbours import with_neighbours
from causalinv.core.table import Table
from causalinv.learners.compare.result import Comparison
from causalinv.learners.compare.scoring import score_folds
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.methods import Loss, Solver, choose_solvers, left_out_of_default
from causalinv.learners.table_risks import TableRisks
from causalinv.output.progress import progress

if TYPE_CHECKING:
    import pandas as pd

# With more environments than this, they are held out in this many groups, so that the work stays linear.
MAX_FOLDS = 20


def compare(
    X: Any,
    y: Any,
    environments: Any = None,
    methods: Any = None,
    *,
    loss: Loss = "auto",
    anchors: Sequence[str] = (),
    before: Iterable[str] | None = None,
    after: Iterable[str] | None = None,
    **side: Any,
) -> Comparison:
    """Fit several methods, and find the risk of each in every environment when that one is left out.

    Parameters
    ----------
    X, y, environments
        As for an estimator's `fit`. X may also be Moments, and y the name of the target.
    methods
        Names, such as "irm" or "anchor:gamma=20", and estimators, in a list or in a mapping by label. By
        default erm, causal, stable, irm, irmv1, robust, vrex, anchor and dantzig. "all" adds wasserstein, kl,
        marginal and conditional. For classes, these lists hold only the methods that classify.
    loss
        The loss of the methods given by name. "auto" is "cross-entropy" for rows whose target holds labels
        or just two whole numbers, "poisson" for counts if all the methods can fit them, and otherwise
        "squared".
    anchors
        The names of columns of X that are further anchors for anchor regression, and no method's predictors.
    before, after
        As for `CausalRegression`, for every method that consults the graph.
    **side
        Any of `clusters`, `time`, `sample_weight` and `exposure`, as for `fit`.
    """
    table = _as_table(X, y, environments, **side)
    return compare_table(table, methods, loss=loss, anchors=anchors, before=before, after=after)


def compare_table(
    table: Table,
    methods: Any = None,
    *,
    loss: Loss = "auto",
    anchors: Sequence[str] = (),
    before: Iterable[str] | None = None,
    after: Iterable[str] | None = None,
) -> Comparison:
    """Do what `compare` does, on a Table."""
    table = with_neighbours(table)
    solvers, labels = choose_solvers(methods, table, loss), table.moments.environments
    notes = list(table.notes)
    if methods is None and (slow := left_out_of_default(table)):
        notes.append(
            f"With so many columns, {', '.join(slow)} are slow, and are fitted only if they are named."
        )
    if anchors:
        table, solvers = _set_anchors_aside(table, solvers, anchors)
    if before is not None or after is not None:
        from causalinv.graph.roles import KnownRoles

        # Checked here, since the default comparison carries on past a method that fails.
        known = KnownRoles.of(table.variables, before, after, None)
        before, after = known.before, known.after
    count = min(len(labels), MAX_FOLDS) if len(labels) > 1 else 0
    with progress("Fitting", (count + 1) * len(solvers)) as advance:
        risks = _risks(solvers, table).knowing(before, after)
        fits, failures = _fit_all(solvers, risks, methods is None, advance)
        by_fold: list[list[LinearFit | None]] = [[] for _ in range(count)]
        for fold, refits in enumerate(by_fold):
            training = table.derive(environments=[e for at, e in enumerate(labels) if at % count != fold])
            risks = _risks(solvers, training).knowing(before, after)
            risks.is_brief = True
            for name in fits:
                try:
                    refits.append(solvers[name].solve(risks))
                except InputError as error:
                    refits.append(None)
                    held = quote_all(labels[fold::count])
                    failures.setdefault(name, f"{name} has no fit without {held}: {error}")
                advance(len(solvers) / len(fits))
        scores = score_folds(table, by_fold) if count else {"losses": np.empty((0, len(fits)))}
    return Comparison(
        fits=fits,
        environments=labels if count else (),
        **scores,
        protocol=_protocol(len(labels)),
        is_ranking=len(labels) > 2,
        notes=[*notes, *failures.values(), *([] if count else [_protocol(1)])],
    )


def compare_on_model(
    training: Any,
    unseen: Any,
    target: str,
    methods: Any = None,
    *,
    predictors: Sequence[str] | None = None,
    n: int | None = None,
    random_state: Any = None,
) -> Comparison:
    """Fit several methods to a linear SEM, and find their exact risk under other interventions.

    Parameters
    ----------
    training, unseen
        Mappings from labels to SEMs. If the labels of `unseen` are the interventions' strengths,
        `plot_risk_against_strength` can draw the result.
    target
        The variable to predict.
    methods
        As for `compare`. They must be regressions.
    predictors
        The variables to predict it from. By default, all others that are observed.
    n, random_state
        Fit to a sample of n rows per environment, drawn with this seed, and not to the exact moments.
    """
    from causalinv.sem import population, sample

    if n is None:
        table = Table.from_moments(population(training), target, predictors)
    else:
        from causalinv.data import frame_table

        table = frame_table(sample(training, n, random_state), target, "environment", predictors)
    exact = population(unseen).select(table.moments.columns)
    solvers = choose_solvers(methods, table, "squared")
    fits, failures = _fit_all(solvers, _risks(solvers, table), methods is None, lambda _: None)
    if next(iter(fits.values())).classes is not None:
        raise InputError("A model's exact risks are squared errors, so the methods must be regressions.")
    source = "the exact training moments" if n is None else "a training sample"
    return Comparison(
        fits=fits,
        environments=exact.environments,
        losses=np.transpose([mean_squared_errors(exact, fit.coef, fit.intercept) for fit in fits.values()]),
        protocol=f"Exact risks under unseen interventions, after fitting to {source}.",
        notes=list(failures.values()),
    )


def coefficient_path(
    estimator: Any,
    parameter: str,
    values: Iterable[Any],
    X: Any,
    y: Any,
    environments: Any = None,
    **side: Any,
) -> "pd.DataFrame":
    """Fit a learner at each value of one parameter, reading the data only once.

    Parameters
    ----------
    estimator
        Any linear learner. It is left as it is.
    parameter, values
        The parameter's name, and its values.
    X, y, environments, **side
        As for `compare`.

    Returns
    -------
    DataFrame
        A row per value and a column per coefficient, in the columns' own units. For `plot_coefficient_path`,
        ``attrs["standard_units"]`` holds the factors that make them effects of one standard deviation.
    """
    import pandas as pd
    from sklearn.base import clone

    if parameter not in estimator.get_params():
        raise unknown("parameter", parameter, estimator.get_params())
    table, values = _as_table(X, y, environments, **side), list(values)
    if not values:
        raise InputError(f"Give at least one value of {quote(parameter)}.")
    fits = [clone(estimator).set_params(**{parameter: value}).solve(table) for value in values]
    index = pd.Index(values, name=parameter)
    path = pd.DataFrame([fit.coef.ravel() for fit in fits], index, fits[0].coef_names)
    *sds, target_sd = np.sqrt(table.moments.pooled.covariances[0].diagonal())
    units = np.resize(sds, path.shape[1]) / (1 if fits[0].classes or fits[0].is_count else target_sd or 1)
    path.attrs["standard_units"] = dict(zip(path.columns, units.tolist(), strict=True))
    return path


def _as_table(X: Any, y: Any, environments: Any, **side: Any) -> Table:
    from causalinv.data import as_table

    if not isinstance(X, Moments):
        return as_table(X, y, environments, **side)
    if side:
        raise InputError(f"Moments hold no rows, so leave out {quote_all(side)}.")
    if environments is not None:
        raise InputError("Moments hold their environments, so leave out environments.")
    return Table.from_moments(X, y)


def _set_anchors_aside(
    table: Table, solvers: Mapping[str, Solver], anchors: Sequence[str]
) -> tuple[Table, dict[str, Solver]]:
    anchors = [anchors] if isinstance(anchors, str) else anchors
    predictors = [name for name in table.variables if name not in anchors]
    anchored = table.derive(predictors=[*anchors, *predictors])
    given = {name: solver.with_anchors(anchored) for name, solver in solvers.items()}
    if given == solvers:
        raise InputError(f"Only anchor regression uses {option('anchors')}, and it is not among the methods.")
    return table.derive(predictors=predictors), given


def _risks(solvers: Mapping[str, Solver], table: Table) -> TableRisks:
    if not table.variables:
        raise InputError("There is no predictor to fit.")
    kind, *others = {solver.risks for solver in solvers.values()}
    if others:
        raise InputError("Regressions and classifiers have different risks, so compare them separately.")
    return kind(table)


def _fit_all(
    solvers: Mapping[str, Solver], risks: TableRisks, may_skip: bool, advance: Callable[[float], None]
) -> tuple[dict[str, LinearFit], dict[str, str]]:
    """The fits, and why any method was skipped. A method that the user asked for never is."""
    fits, failures = {}, {}
    for name, solver in solvers.items():
        try:
            fits[name] = solver.solve(risks)
        except InputError as error:
            if not may_skip:
                raise InputError(f"{name}: {error}") from None
            failures[name] = f"{name} was left out: {error}"
        advance(1)
    return fits, failures


def _protocol(count: int) -> str:
    if count == 1:
        return "There is only one environment, so none can be held out, and no method can see invariance."
    if count > MAX_FOLDS:
        return f"The environments were held out in {MAX_FOLDS} groups, each predicted by a fit to the rest."
    protocol = "Each environment was held out in turn, and predicted by a fit to the rest."
    if count == 2:
        protocol += (
            " With two environments that leaves one, in which no method can see invariance, so these risks "
            "do not rank the methods. That takes three or more."
        )
    return protocol
