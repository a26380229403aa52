"""The two ways to train on Colored MNIST, from arrays to logits. Neither sees a test label."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor

from causalinv.neural.digit_network import DigitNetwork
from causalinv.neural.last_layer import fit_last_layer
from causalinv.neural.rich_features import learn_features
from causalinv.neural.training import Batch, Schedule, descend, outputs_of, seeded
from causalinv.output.progress import progress

Arrays = tuple[NDArray[Any], NDArray[Any]]


class Trained(NamedTuple):
    """The logits of each training environment and then each test set, and what the run chose for itself."""

    logits: list[NDArray[Any]]
    choices: dict[str, Any]


def train_as_published(
    train: Sequence[Arrays],
    tests: Sequence[NDArray[Any]],
    seed: int,
    title: str,
    *,
    width: int,
    channels: int,
    **settings: Any,
) -> Trained:
    """Train one network on full batches. `settings` are those of a `Schedule`."""
    environments, inputs = _tensors(train, tests)
    schedule = Schedule(loss="binary", **settings)
    with _seeded_and_flushed(seed), progress(title, schedule.steps) as advance:
        network = DigitNetwork(inputs[0].shape[1] - 1, width, channels)
        for _ in descend(network, environments, schedule):
            advance(1)
        return Trained([outputs_of(network, rows).numpy() for rows in inputs], {})


def train_on_rich_features(
    train: Sequence[Arrays],
    tests: Sequence[NDArray[Any]],
    seed: int,
    title: str,
    *,
    width: int,
    folds: int,
    **settings: Any,
) -> Trained:
    """Learn features once for each fold, and fit one invariant last layer to their held-out rows.

    Predictions average the folds' features. `settings` are those of a `Schedule`.
    """
    environments, inputs = _tensors(train, tests)
    schedule = Schedule(loss="binary", **settings)
    new_network = partial(DigitNetwork, inputs[0].shape[1] - 1, width)
    members, stops, held_out = [], [], []
    with _seeded_and_flushed(seed), progress(title, folds) as advance:
        for fold in range(folds):
            kept, held = zip(*(_split(rows, fold, folds) for rows in environments), strict=True)
            features, stopped = learn_features(new_network, kept, held, schedule)
            held_out.append([Batch(outputs_of(features, rows.inputs), rows.targets) for rows in held])
            members.append(features)
            stops.append(stopped)
            advance(1)
        layer = fit_last_layer([_join(parts) for parts in zip(*held_out, strict=True)])
        means = [torch.stack([outputs_of(member, rows) for member in members]).mean(dim=0) for rows in inputs]
    choices = {**layer._asdict(), "weights": layer.weights.tolist(), "stopping_steps": stops}
    return Trained([(mean @ layer.weights).numpy() for mean in means], choices)


def _tensors(train: Sequence[Arrays], tests: Sequence[NDArray[Any]]) -> tuple[list[Batch], list[Tensor]]:
    environments = [Batch(*map(torch.from_numpy, arrays)) for arrays in train]
    return environments, [*(rows.inputs for rows in environments), *map(torch.from_numpy, tests)]


def _split(environment: Batch, fold: int, folds: int) -> tuple[Batch, Batch]:
    is_held = torch.arange(len(environment.targets)) % folds == fold
    return environment.take(~is_held), environment.take(is_held)


def _join(parts: Sequence[Batch]) -> Batch:
    return Batch(*map(torch.cat, zip(*parts, strict=True)))


@contextmanager
def _seeded_and_flushed(seed: int) -> Iterator[None]:
    # The L2 term drives unused weights into the denormal range, where arithmetic is many times slower.
    torch.set_flush_denormal(True)
    try:
        with seeded(seed, torch.device("cpu")):
            yield
    finally:
        torch.set_flush_denormal(False)
