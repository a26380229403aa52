"""Fit several methods, and measure them in environments that they have not seen."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote, quote_all, unknown
from causalinv.core.least_squares import mean_squared_errors
from causalinv.core.logistic import softmax
from causalinv.core.moments import Moments
from causalinv.core.table import Rows, Table
from causalinv.learners.compare.result import Comparison
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.methods import Loss, Solver, choose_solvers
from causalinv.learners.table_risks import class_positions
from causalinv.output.progress import progress

if TYPE_CHECKING:
    import pandas as pd

# With more environments than this, they are held out in this many groups, so that the work stays linear.
MAX_FOLDS = 20


def compare(
    X: Any, y: Any, environments: Any = None, methods: Any = None, *, loss: Loss = "auto"
) -> Comparison:
    """Fit several methods, and find the risk of each in every environment when that one is left out.

    Parameters
    ----------
    X, y, environments
        As for an estimator's `fit`. X may also be Moments, and y the name of the target.
    methods
        Names, such as "irm" or "anchor:gamma=20", and estimators, in a list or in a mapping by label. By
        default erm, irm, irmv1, robust, vrex, anchor and dantzig. "all" adds wasserstein, kl, marginal and
        conditional. For classes, these lists hold only the methods that classify.
    loss
        The loss of the methods given by name. "auto" is "cross-entropy" for rows whose target holds labels
        or just two whole numbers, and otherwise "squared".
    """
    return compare_table(_as_table(X, y, environments), methods, loss=loss)


def compare_table(table: Table, methods: Any = None, *, loss: Loss = "auto") -> Comparison:
    """Do what `compare` does, on a Table."""
    solvers, labels = choose_solvers(methods, table, loss), table.moments.environments
    count = min(len(labels), MAX_FOLDS) if len(labels) > 1 else 0
    with progress("Fitting", count + 1) as advance:
        fits, failures = _fit_all(solvers, table, may_skip=methods is None)
        scores = np.full((2, len(labels) if count else 0, len(fits)), np.nan)
        advance(1)
        for fold in range(count):
            held_out = labels[fold::count]
            training = table.derive(environments=[e for at, e in enumerate(labels) if at % count != fold])
            test = table.derive(environments=held_out)
            for position, name in enumerate(fits):
                try:
                    scores[:, fold::count, position] = _score(solvers[name](training), test)
                except InputError as error:
                    reason = f"{name} has no fit without {quote_all(held_out)}: {error}"
                    failures.setdefault(name, reason)
            advance(1)
    return Comparison(
        fits=fits,
        environments=labels if count else (),
        losses=scores[0],
        error_rates=None if next(iter(fits.values())).classes is None else scores[1],
        protocol=_protocol(len(labels)),
        is_ranking=len(labels) > 2,
        notes=[*table.notes, *failures.values(), *([] if count else [_protocol(1)])],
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
    fits, failures = _fit_all(choose_solvers(methods, table, "squared"), table, may_skip=methods is None)
    if next(iter(fits.values())).classes is not None:
        raise InputError("A model's exact risks are squared errors, so the methods must be regressions.")
    source = "the exact training moments" if n is None else "a training sample"
    return Comparison(
        fits=fits,
        environments=exact.environments,
        losses=np.column_stack(
            [mean_squared_errors(exact, fit.coef, fit.intercept) for fit in fits.values()]
        ),
        protocol=f"Exact risks under unseen interventions, after fitting to {source}.",
        notes=list(failures.values()),
    )


def coefficient_path(
    estimator: Any, parameter: str, values: Iterable[Any], X: Any, y: Any, environments: Any = None
) -> "pd.DataFrame":
    """Fit a learner at each value of one parameter, reading the data only once.

    Parameters
    ----------
    estimator
        Any linear learner. It is left as it is.
    parameter, values
        The parameter's name, and its values.
    X, y, environments
        As for `compare`.

    Returns
    -------
    DataFrame
        A row per value and a column per coefficient, for `plot_coefficient_path`.
    """
    import pandas as pd
    from sklearn.base import clone

    if parameter not in estimator.get_params():
        raise unknown("parameter", parameter, estimator.get_params())
    table, values = _as_table(X, y, environments), list(values)
    if not values:
        raise InputError(f"Give at least one value of {quote(parameter)}.")
    fits = [clone(estimator).set_params(**{parameter: value}).solve(table) for value in values]
    names = np.reshape(fits[0].term_names, fits[0].terms.shape)[:, :-1].ravel()
    return pd.DataFrame([fit.coef.ravel() for fit in fits], pd.Index(values, name=parameter), names)


def _as_table(X: Any, y: Any, environments: Any) -> Table:
    from causalinv.data import as_table

    if not isinstance(X, Moments):
        return as_table(X, y, environments)
    if environments is not None:
        raise InputError("Moments hold their environments, so leave out environments.")
    return Table.from_moments(X, y)


def _fit_all(
    solvers: Mapping[str, Solver], table: Table, may_skip: bool
) -> tuple[dict[str, LinearFit], dict[str, str]]:
    """The fits, and why any method was skipped. A method that the user asked for never is."""
    if not table.variables:
        raise InputError("There is no predictor to fit.")
    fits: dict[str, LinearFit] = {}
    failures = {}
    for name, solve in solvers.items():
        try:
            fits[name] = solve(table)
        except InputError as error:
            # What stops the first, ERM, stops them all.
            if not (may_skip and fits):
                raise InputError(f"{name}: {error}") from None
            failures[name] = f"{name} was left out: {error}"
    if len({fit.loss for fit in fits.values()}) > 1:
        raise InputError("Regressions and classifiers have different risks, so compare them separately.")
    return fits, failures


def _score(fit: LinearFit, table: Table) -> Floats:
    """Each environment's risk and, for a classifier, its error rate."""
    if fit.classes is None:
        risks = mean_squared_errors(table.moments, fit.coef, fit.intercept)
        return np.array([risks, np.nan * risks])
    counts = table.moments.counts
    return table.sum_over_rows(partial(_sum_losses, fit, table.target_is_label, len(counts))) / counts


def _sum_losses(fit: LinearFit, is_label: bool, count: int, rows: Rows) -> Floats:
    classes: Sequence[Hashable] = fit.classes or ()
    logits, truth = fit.scores(rows.values[:, :-1]).T, class_positions(rows.values[:, -1], classes, is_label)
    losses = softmax(logits)[1] - logits[truth, np.arange(len(truth))]
    return np.array(
        [np.bincount(rows.codes, each, count) for each in (losses, logits.argmax(axis=0) != truth)]
    )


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
