"""Section 3.5.1: how well each method recovers the causal weights of the chain X1 → Y → X2."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from causalinv._support.arrays import Floats
from causalinv._support.errors import check_choice
from causalinv.core.table import Table
from causalinv.data import as_table
from causalinv.learners.methods import choose_solvers
from causalinv.sem import SEM, sample_arrays
from theory_checks.experiments.replication import Records, random_rotation, replicate

SETUPS = tuple(map("".join, product("FP", "OE", "US")))
# What each letter of a setup stands for. The skedasticity is that of Y's noise across the environments.
_LETTERS = {
    "F": "fully observed",
    "P": "partly observed",
    "O": "homoskedastic",
    "E": "heteroskedastic",
    "U": "unscrambled",
    "S": "scrambled",
}
MODELS = ("authors", "text")
METHODS = ("ERM", "ICP", "IRMv1", "IRM")
SCALES = (0.2, 2.0, 5.0)

# Mean squared errors of the causal and the non-causal weights over the 200 runs recorded in the authors'
# repository, facebookresearch/InvariantRiskMinimization. What they call IRM is IRMv1.
_RECORDED = {
    "FOU": {"ERM": (0.00909, 0.00898), "IRM": (0.00287, 0.00241)},
    "FOS": {"ERM": (0.00916, 0.00900), "IRM": (0.00415, 0.00350)},
    "FEU": {"ERM": (0.821, 0.821), "IRM": (0.256, 0.333)},
    "FES": {"ERM": (0.823, 0.822), "IRM": (0.257, 0.333)},
    "POU": {"ERM": (0.0190, 0.0179), "IRM": (0.0152, 0.0142)},
    "POS": {"ERM": (0.0203, 0.0182), "IRM": (0.0190, 0.0159)},
    "PEU": {"ERM": (0.774, 0.774), "IRM": (0.215, 0.340)},
    "PES": {"ERM": (0.779, 0.774), "IRM": (0.220, 0.340)},
}
PUBLISHED = pd.DataFrame(
    [(setup, method, *errors) for setup, own in _RECORDED.items() for method, errors in own.items()],
    columns=["setup", "method", "causal", "non_causal"],
)


class Chain(NamedTuple):
    """One draw of Figure 3.3's model. Learners predict the sum of Y from (X1, X2) @ `scramble`."""

    environments: list[SEM]
    causal_weights: Floats
    scramble: Floats

    def sample(self, n: int, generator: np.random.Generator) -> Table:
        values, codes = sample_arrays(self.environments, n, generator)
        return as_table(values[:, :-1] @ self.scramble, values[:, -1], codes)

    def errors(self, coef: Floats) -> dict[str, float]:
        """The mean squared errors of the weights on X1 and on X2, once the scrambling is undone."""
        causal, non_causal = np.split(self.scramble @ coef, 2)
        causal -= self.causal_weights
        return {"causal": float(np.mean(causal**2)), "non_causal": float(np.mean(non_causal**2))}


def describe(setup: str) -> str:
    """A setup's code, and what it stands for."""
    return f"{setup}: {', '.join(_LETTERS[letter] for letter in setup)}"


def draw_chain(
    generator: np.random.Generator, setup: str, model: str = "authors", scales: Sequence[float] = SCALES
) -> Chain:
    """Draw the weights of one setup, and build an environment for each noise scale e.

    The authors' script has five dimensions a block and identity weights along the chain. The text has ten and
    Gaussian weights, here of variance 1/10, and it swaps the meanings of O and E.
    """
    check_choice("setup", setup, SETUPS)
    check_choice("model", model, MODELS)
    is_text = model == "text"
    size = 10 if is_text else 5
    hidden, causes, outcomes, effects = (slice(block * size, (block + 1) * size) for block in range(4))
    weights = np.zeros((4 * size + 1, 4 * size + 1))
    for edge in (causes, outcomes), (outcomes, effects):
        weights[edge] = generator.normal(size=(size, size)) / np.sqrt(size) if is_text else np.eye(size)
    weights[outcomes, -1] = 1
    if setup[0] == "P":
        weights[hidden, size:-1] = generator.normal(size=(size, 3 * size)) / 10
    elif not is_text:
        weights[hidden, causes] = np.eye(size)

    names = [f"{block}_{i}" for block in ("H", "X1", "Y", "X2") for i in range(size)] + ["target"]
    unseen = names[hidden] + names[outcomes]
    environments = []
    for e in scales:
        noises = (e, 1) if (setup[1] == "E") != is_text else (1, e)
        sds = np.append(np.repeat([e, e, *noises], size), 0)
        environments.append(SEM.from_weights(weights, sd=sds, names=names, hidden=unseen))
    scramble = random_rotation(generator, 2 * size) if setup[2] == "S" else np.eye(2 * size)
    return Chain(environments, weights[causes, outcomes].sum(axis=1), scramble)


def weight_errors(
    setups: Sequence[str] = SETUPS,
    models: Sequence[str] = ("authors",),
    methods: Sequence[str] = METHODS,
    *,
    rows: Sequence[int] = (1000,),
    environments: Sequence[int] = (3,),
    runs: int = 10,
    random_state: int = 0,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Run the experiment of Figure 3.4.

    Parameters
    ----------
    setups
        Fully or Partially observed, hOmoskedastic or hEteroskedastic, Unscrambled or Scrambled.
    models
        "authors", the model of their script, or "text", that of the thesis.
    methods
        "ICP", or regressions by the names that `causalinv.compare` takes. ICP's weights are least squares on
        the causes that it finds with the classic test, as in the thesis.
    rows, environments
        The numbers of rows per environment, and of environments, to try. The scale e runs from 0.2 to 5.
    runs, random_state, n_jobs
        The repeats of each setting, their seed, and joblib's number of workers.

    Returns
    -------
    DataFrame
        A row per setting, run and method, with the errors `causal` and `non_causal`.
    """
    grid = {"model": models, "setup": setups, "rows": rows, "environments": environments}
    return replicate(partial(_trial, methods), grid, runs=runs, random_state=random_state, n_jobs=n_jobs)


def _trial(
    methods: Sequence[str], rng: np.random.Generator, model: str, setup: str, rows: int, environments: int
) -> Records:
    scales = np.interp(np.linspace(0, 2, environments), range(3), SCALES).tolist()
    chain = draw_chain(rng, setup, model, scales)
    table = chain.sample(rows, rng)
    return [{"method": method, **chain.errors(_fit(method, table))} for method in methods]


def _fit(method: str, table: Table) -> Floats:
    if method != "ICP":
        return choose_solvers(method, table, "squared")[method](table).coef
    from causalinv.icp.discovery import discover

    # Branch and bound would first learn the graph, which costs more here than testing every set.
    found = table.moments.positions(discover(table, test="classic", search="exhaustive", n_jobs=1).causes)
    scatter, coef = table.moments.pooled.scatters[0], np.zeros(len(table.variables))
    coef[found] = np.linalg.solve(scatter[np.ix_(found, found)], scatter[found, -1])
    return coef
