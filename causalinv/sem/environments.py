"""Several environments at once: their rows, and their exact moments in floats."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.moments import Moments
from causalinv.sem.equations.mechanism import blaming
from causalinv.sem.limits import MAX_CELLS, MAX_ENVIRONMENTS, check_limit
from causalinv.sem.model import SEM
from causalinv.sem.sampling import allocate, as_frame, check_count
from causalinv.sem.streams import RandomState, as_seed

if TYPE_CHECKING:
    import pandas as pd

Environments = Mapping[Any, SEM] | Sequence[SEM] | SEM
RowCounts = int | Mapping[Any, int] | Sequence[int]
LABEL_COLUMN = "environment"


def as_environments(environments: Environments) -> dict[Hashable, SEM]:
    """Check models that observe the same variables. Those without labels get 0, 1, …."""
    models = [environments] if isinstance(environments, SEM) else environments
    labelled = dict(enumerate(models)) if isinstance(models, Sequence) else models
    if (
        not isinstance(labelled, Mapping)
        or not labelled
        or not all(isinstance(m, SEM) for m in labelled.values())
    ):
        raise InputError(
            'Give the environments as a dictionary of models, such as {"a": sem, "b": sem.do(X=0)}.'
        )
    check_limit("The model", len(labelled), "environments", MAX_ENVIRONMENTS)
    first = set(next(iter(labelled.values())).observed)
    for label, model in labelled.items():
        if unshared := sorted(first.symmetric_difference(model.observed)):
            raise InputError(f"Only one of {_place(label)} and the first observes {quote_all(unshared)}.")
    return dict(labelled)


def sample(
    environments: Environments,
    n: RowCounts,
    random_state: RandomState = None,
    *,
    include_hidden: bool = False,
) -> "pd.DataFrame":
    """Draw rows from each environment, independently of the others.

    Parameters
    ----------
    environments
        Models by label, or a list of them.
    n
        Rows per environment: one number, or one for each.
    random_state
        A seed or a NumPy generator.
    include_hidden
        Whether hidden variables get columns too.

    Returns
    -------
    DataFrame
        A column for each variable, and the labels in the column "environment".
    """
    import pandas as pd

    models = as_environments(environments)
    nodes = table_columns(models, include_hidden)
    values, codes = sample_arrays(models, n, random_state, include_hidden=include_hidden)
    frame = as_frame(values, nodes)
    frame[LABEL_COLUMN] = pd.Series(list(models)).array.take(codes)
    return frame


def sample_arrays(
    environments: Environments,
    n: RowCounts,
    random_state: RandomState = None,
    *,
    include_hidden: bool = False,
) -> tuple[Floats, Ints]:
    """The values that `sample` draws, as an array, and each row's position among the environments."""
    models = as_environments(environments)
    nodes, counts, seed = _columns(models, include_hidden), _row_counts(n, models), as_seed(random_state)
    values, start = allocate(len(nodes), sum(counts)), 0
    for position, ((label, model), count) in enumerate(zip(models.items(), counts, strict=True)):
        with blaming(_place(label)):
            columns = dict(zip(nodes, values[:, start : start + count], strict=True))
            model.sample_into(columns, f"{seed}/{position}")
        start += count
    return values.T, np.repeat(np.arange(len(counts)), counts)


def population(environments: Environments, *, include_hidden: bool = False) -> Moments:
    """The moments that unlimited rows from linear models would have.

    With x = W'x + N, the mean is (I − W')⁻¹·E[N] and the covariance (I − W')⁻¹·Var(N)·(I − W)⁻¹.
    Every linear method takes the result in ``fit_moments``.
    """
    models = as_environments(environments)
    nodes = _columns(models, include_hidden)
    check_limit("The population", len(models) * len(nodes) ** 2, "second moments", MAX_CELLS)
    means, covariances = np.empty((len(models), len(nodes))), np.empty((len(models), len(nodes), len(nodes)))
    for position, (label, model) in enumerate(models.items()):
        with blaming(_place(label)):
            means[position], covariances[position] = _float_moments(model, nodes)
    return Moments(nodes, tuple(models), np.ones(len(models)), means, covariances, is_population=True)


@np.errstate(all="ignore")
def _float_moments(model: SEM, nodes: Sequence[str]) -> tuple[Floats, Floats]:
    form = model.linear_form
    effects = form.total_effects()[[form.positions[node] for node in nodes]]
    mean = effects @ form.means
    effects *= form.sds
    covariance = effects @ effects.T
    if not (np.isfinite(covariance).all() and np.isfinite(mean).all()):
        raise InputError("the moments are too large for floating point.")
    return mean, covariance


def table_columns(models: Mapping[Hashable, SEM], include_hidden: bool) -> tuple[str, ...]:
    """The columns of a sample that come before its labels."""
    if LABEL_COLUMN in (nodes := _columns(models, include_hidden)):
        raise InputError(f"A variable cannot be named {quote(LABEL_COLUMN)}: that column holds the labels.")
    return nodes


def _columns(models: Mapping[Hashable, SEM], include_hidden: bool) -> tuple[str, ...]:
    first = next(iter(models.values()))
    if include_hidden and any(set(model.hidden) != set(first.hidden) for model in models.values()):
        raise InputError("The environments do not have the same hidden variables.")
    return first.nodes if include_hidden else first.observed


def _row_counts(n: RowCounts, models: Mapping[Hashable, SEM]) -> list[int]:
    counts: list[Any]
    if isinstance(n, Mapping):
        counts = [n[label] for label in models] if n.keys() == models.keys() else []
    else:
        counts = list(n) if isinstance(n, list | tuple | np.ndarray) else [n] * len(models)
    if len(counts) != len(models):
        raise InputError(f"Give one number of rows, or one for each of {quote_all(models)}.")
    return [check_count(count, "rows") for count in counts]


def _place(label: Hashable) -> str:
    return f"environment {quote(label)}"
