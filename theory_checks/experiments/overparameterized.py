"""Section 3.6.1: with fewer rows than columns, the least-norm fit leans on a spurious feature."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from causalinv._support.arrays import Bools, Floats, Ints
from causalinv._support.errors import InputError
from causalinv.core.least_squares import mean_squared_errors
from causalinv.data import as_table
from causalinv.learners.solvers.irm import solve_irm
from causalinv.learners.solvers.irmv1 import solve_irmv1
from causalinv.learners.table_risks import SquaredRisks
from causalinv.sem import SEM, population, sample_arrays
from theory_checks.experiments.replication import Records, replicate

CAUSES = 60
TRAINING_SLOPES, TEST_SLOPE = (4.0, 6.0), -5.0
_LEVEL = 0.001


def interpolation_errors(
    rows: Sequence[int] = (5, 10, 15, 20, 25, 28, 35, 50, 70, 100),
    *,
    runs: int = 10,
    random_state: int = 0,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Exact risks, as shares of Y's variance, where the spurious slope has changed sign.

    Y = β_H·H has 60 causes and no noise, and Z = β_Z(e)·Y + N(0, 1), with β_Z = 4 and 6 in training and −5 in
    the test. The methods are the least-norm fit, which gradient descent reaches; IRMv1, whose penalty is zero
    at every interpolator; the thesis's remedy, which first discards the columns whose slope on Y varies; and
    IRM, once each environment has enough rows for it.

    Parameters
    ----------
    rows
        The numbers of rows to try in each of the two environments.
    runs, random_state, n_jobs
        The repeats of each setting, their seed, and joblib's number of workers.

    Returns
    -------
    DataFrame
        A row per size, run and method, with its `risk` and its `spurious_weight` on Z.
    """
    return replicate(_trial, {"rows": rows}, runs=runs, random_state=random_state, n_jobs=n_jobs)


def _trial(generator: np.random.Generator, rows: int) -> Records:
    effects = generator.normal(size=CAUSES)
    *training, test = (_model(effects / np.linalg.norm(effects), b) for b in (*TRAINING_SLOPES, TEST_SLOPE))
    values, codes = sample_arrays(training, rows, generator)
    predictors, target = values[:, :-1], values[:, -1]
    stable = predictors * has_stable_slope(predictors, target, codes)
    risks = SquaredRisks(as_table(predictors, target, codes))
    fits = {"IRMv1": solve_irmv1(risks)}
    with suppress(InputError):
        fits["IRM"] = solve_irm(risks)
    weights: dict[str, tuple[Any, float]] = {
        "least norm": (np.linalg.lstsq(predictors, target)[0], 0.0),
        "discard, then least norm": (np.linalg.lstsq(stable, target)[0], 0.0),
        **{name: (fit.coef, float(fit.intercept)) for name, fit in fits.items()},
    }
    exact = population(test)
    return [
        {"method": name, "risk": mean_squared_errors(exact, coef, intercept)[0], "spurious_weight": coef[-1]}
        for name, (coef, intercept) in weights.items()
    ]


def _model(effects: Floats, slope: float) -> SEM:
    weights = np.zeros((CAUSES + 2, CAUSES + 2))
    weights[:CAUSES, -1], weights[-1, -2] = effects, slope
    names = [*(f"H{i}" for i in range(CAUSES)), "Z", "Y"]
    return SEM.from_weights(weights, sd=np.append(np.ones(CAUSES + 1), 0), names=names)


def has_stable_slope(predictors: Floats, target: Floats, codes: Ints) -> Bools:
    """For each column, whether a t test accepts one slope on the target in both environments."""
    design = np.column_stack([target * (codes == e) for e in (0, 1)])
    slopes, squares = np.linalg.lstsq(design, predictors)[:2]
    freedom = len(target) - 2
    variances = squares / freedom * np.sum(1 / np.sum(design**2, axis=0))
    return 2 * stdtr(freedom, -np.abs(slopes[0] - slopes[1]) / np.sqrt(variances)) > _LEVEL
