"""The three linear unit tests of Aubin, Słowik, Arjovsky, Bottou and Lopez-Paz (2021), scrambled."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, check_choice
from causalinv.data import as_table
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.methods import Loss, choose_solvers
from causalinv.sem import SEM, sample_arrays
from theory_checks.experiments.replication import Records, random_rotation, replicate

METHODS = ("ERM", "IRMv1", "IRM", "oracle")
# Test errors in that paper, by problem and number of environments.
PUBLISHED = pd.DataFrame(
    [("1s", 3, 11.07, 10.45), ("2s", 3, 0.449, 0.0), ("3s", 3, 0.473, 0.013), ("3s", 7, 0.045, 0.013)],
    columns=["problem", "environments", "best", "oracle"],
)
_SIZE = 5
_CAUSES, _SPURIOUS = ([f"{block}{i}" for i in range(_SIZE)] for block in "xz")


def draw_problem(generator: np.random.Generator, problem: str, environments: int = 3) -> list[SEM]:
    """The environments of one problem. Each has five invariant features, five spurious and the target."""
    check_choice("problem", problem, ("1s", "2s", "3s"))
    if problem == "3s":
        return [_small_margin(generator.normal(size=_SIZE)) for _ in range(environments)]
    if environments != 3:
        raise InputError(f"Problem {problem} has 3 environments, not {environments}.")
    if problem == "2s":
        return [_cows_and_camels(*shares) for shares in ((0.3, 0.95), (0.5, 0.97), (0.7, 0.99))]
    forward, backward = generator.normal(size=(2, _SIZE, _SIZE)) / _SIZE
    return [_regression(forward, backward, sd) for sd in (0.1, 1.5, 2.0)]


def shuffled_errors(
    problems: Sequence[str] = ("1s", "2s", "3s"),
    methods: Sequence[str] = METHODS,
    *,
    rows: int = 10_000,
    environments: Sequence[int] = (3,),
    runs: int = 10,
    random_state: int = 0,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Each method's error on new rows whose spurious features are shuffled.

    Parameters
    ----------
    problems
        "1s" is scored by squared error, and the classifications "2s" and "3s" by error rate.
    methods
        Names that `causalinv.compare` takes, or "oracle": ERM on rows that are shuffled too.
    rows, environments
        The rows per environment, and the numbers of environments to try.
    runs, random_state, n_jobs
        The repeats of each setting, their seed, and joblib's number of workers.

    Returns
    -------
    DataFrame
        A row per setting, run and method, with its `error`.
    """
    trial = partial(_trial, rows=rows, methods=methods)
    grid = {"problem": problems, "environments": environments}
    return replicate(trial, grid, runs=runs, random_state=random_state, n_jobs=n_jobs)


def _regression(forward: Floats, backward: Floats, sd: float) -> SEM:
    causes, spurious, outcomes = slice(_SIZE), slice(_SIZE, 2 * _SIZE), slice(2 * _SIZE, -1)
    weights = np.zeros((3 * _SIZE + 1, 3 * _SIZE + 1))
    weights[causes, outcomes], weights[outcomes, spurious], weights[outcomes, -1] = forward, backward, 1
    hidden = [f"y{i}" for i in range(_SIZE)]
    sds = np.append(np.repeat([sd, 1, sd], _SIZE), 0)
    return SEM.from_weights(weights, sd=sds, names=[*_CAUSES, *_SPURIOUS, *hidden, "target"], hidden=hidden)


def _cows_and_camels(cows: float, usual_background: float) -> SEM:
    equations = {
        "animal": f"2 * Bernoulli({cows}) - 1",
        "background": f"animal * (2 * Bernoulli({usual_background}) - 1)",
        **dict.fromkeys(_CAUSES, f"0.01 * (animal + Normal(0, {0.1**0.5}))"),
        **dict.fromkeys(_SPURIOUS, f"background + Normal(0, {0.1**0.5})"),
        "target": f"{' + '.join(_CAUSES)} > 0",
    }
    return SEM(equations, hidden=["animal", "background"])


def _small_margin(means: Floats) -> SEM:
    margins = zip([*_CAUSES, *_SPURIOUS], [0.1] * _SIZE + means.tolist(), strict=True)
    features = {name: f"{margin} * (2 * target - 1) + Normal(0, 0.1)" for name, margin in margins}
    return SEM({**features, "target": "Bernoulli(0.5)"})


def _trial(
    generator: np.random.Generator, problem: str, environments: int, rows: int, methods: Sequence[str]
) -> Records:
    models, scramble = draw_problem(generator, problem, environments), random_rotation(generator, 2 * _SIZE)
    training, test = (sample_arrays(models, rows, generator) for _ in range(2))
    loss: Loss = "squared" if problem == "1s" else "cross-entropy"
    test_values, records = _shuffle(*test, generator), []
    for method in methods:
        is_oracle = method == "oracle"
        values, name = (_shuffle(*training, generator), "ERM") if is_oracle else (training[0], method)
        table = as_table(values[:, :-1] @ scramble, values[:, -1], training[1])
        fit = choose_solvers(name, table, loss)[name](table)
        error = _error(fit, test_values[:, :-1] @ scramble, test_values[:, -1])
        records.append({"method": method, "error": error})
    return records


def _shuffle(values: Floats, codes: Ints, generator: np.random.Generator) -> Floats:
    """Shuffle the spurious block's rows within each environment."""
    shuffled = values.copy()
    shuffled[:, _SIZE:-1] = values[np.lexsort((generator.random(len(codes)), codes)), _SIZE:-1]
    return shuffled


def _error(fit: LinearFit, predictors: Floats, target: Floats) -> float:
    scores = fit.scores(predictors)
    return float(np.mean((scores - target) ** 2 if fit.classes is None else scores.argmax(axis=1) != target))
