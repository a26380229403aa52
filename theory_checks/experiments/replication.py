"""Repeat an experiment over settings and seeds, in parallel."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from causalinv.output.progress import progress

Records = list[dict[str, Any]]


def replicate(
    trial: Callable[..., Records],
    grid: Mapping[str, Sequence[Any]],
    *,
    runs: int,
    random_state: int,
    n_jobs: int | None,
) -> pd.DataFrame:
    """Call ``trial(generator, **setting)`` `runs` times for every combination of the values in `grid`.

    Each call has a seed of its own, so the result does not depend on `n_jobs`. It holds one row for each
    record that a trial returned, beside the setting and the run's number.
    """
    settings = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    jobs = [*product(settings, range(runs))]
    generators = np.random.default_rng(random_state).spawn(len(jobs))
    calls = (delayed(trial)(generator, **job[0]) for job, generator in zip(jobs, generators, strict=True))
    rows = []
    with progress("Replicating", len(jobs)) as advance:
        for (setting, run), records in zip(jobs, Parallel(n_jobs, return_as="generator")(calls), strict=True):
            rows += [{**setting, "run": run, **record} for record in records]
            advance(1)
    return pd.DataFrame(rows)


def random_rotation(generator: np.random.Generator, size: int) -> np.ndarray:
    """An orthogonal matrix, drawn uniformly."""
    rotation, triangle = np.linalg.qr(generator.normal(size=(size, size)))
    return rotation * np.sign(triangle.diagonal())
