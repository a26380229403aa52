"""Simulated problems with a known graph, for the studies of `CausalGraph`."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from causalinv import Moments

FAMILIES = {
    "3 environments": {},
    "6 environments": {"environments": 6},
    "6, every mechanism drifts": {"environments": 6, "drift": 0.1},
    "t(3) noise": {"heavy": True},
    "100 rows an environment": {"rows": 100},
    "Two hidden confounders": {"hidden": 2},
    "Edges cut": {"change": "cut"},
    "Slopes changed": {"change": "slopes"},
    "Curved mechanisms": {"curved": True},
}


class Problem(NamedTuple):
    samples: list[np.ndarray]
    truth: np.ndarray

    @property
    def names(self):
        return [f"x{j}" for j in range(len(self.truth))]

    def moments(self):
        codes = np.repeat(np.arange(len(self.samples)), [len(sample) for sample in self.samples])
        return Moments.from_rows(np.vstack(self.samples), codes, self.names, range(len(self.samples)))


def problem(
    seed,
    size=11,
    *,
    degree=3,
    environments=3,
    rows=1000,
    change="shift",
    drift=0.0,
    heavy=False,
    hidden=0,
    curved=False,
    spare=None,
    family="continuous",
):
    """A linear SEM with weights ±(0.5 to 1). Each environment but the first changes a quarter of it.

    A change shifts and rescales a variable's noise, and may cut its edges too; or it draws new slopes.
    A hidden confounder has two children. Drift moves every level and slope, in units of the noise's sd.
    The variable `spare` is never changed, and is of the `family` "continuous", "binary" or "count".
    """
    rng = np.random.default_rng(seed)

    def signed(low, high, shape):
        return rng.uniform(low, high, shape) * rng.choice([-1, 1], shape)

    order = rng.permutation(size)
    truth = np.zeros((size, size), dtype=bool)
    truth[np.ix_(order, order)] = np.triu(rng.random((size, size)) < degree / (size - 1), 1)
    weights, loadings = truth * signed(0.5, 1, truth.shape), np.zeros((hidden, size))
    for row in loadings:
        row[rng.choice(size, 2, replace=False)] = signed(0.5, 1, 2)
    samples = []
    for e in range(environments):
        changed = rng.choice([j for j in range(size) if j != spare], round(size / 4) * (e > 0), replace=False)
        own, levels, sds = weights.copy(), drift * rng.normal(size=size), np.ones(size)
        if change == "slopes":
            own[:, changed] = truth[:, changed] * signed(0.25, 1.5, (size, len(changed)))
        else:
            levels[changed] += signed(1, 3, len(changed))
            sds[changed] = rng.uniform(1.5, 3, len(changed))
            own[:, changed] *= change != "cut"
        noise = rng.standard_t(3, (size, rows)) / np.sqrt(3) if heavy else rng.normal(size=(size, rows))
        values = levels[:, None] + sds[:, None] * noise + loadings.T @ rng.normal(size=(hidden, rows))
        for j in order:
            parents = values[truth[:, j]]
            slopes = own[truth[:, j], j] + drift * rng.normal(size=len(parents)) / parents.std(axis=1)
            signal = slopes @ (parents / 2 + np.tanh(parents) if curved else parents)
            values[j] += signal
            if j == spare and family == "binary":
                values[j] = rng.random(rows) < expit(signal)
            elif j == spare and family == "count":
                values[j] = rng.poisson(np.exp(np.clip(signal / 3, -4, 4)))
        samples.append(values.T)
    # Standardised, so that variances cannot give the order away.
    sds = np.vstack(samples).std(axis=0)
    if family != "continuous":
        sds[spare] = 1
    return Problem([sample / sds for sample in samples], truth)


def errors(found, truth):
    """False edges plus missed ones. A reversed edge is both."""
    return int(np.sum(found != truth))
