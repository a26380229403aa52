"""Richer features than ERM's: a second network learns what the first one's verdict misses."""

import copy
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from causalinv.neural.penalties import row_losses
from causalinv.neural.training import Batch, Schedule, descend, outputs_of

_AVERAGE_EVERY = 5
_AVERAGE_DECAY = 0.95
_CHECK_EVERY = 200
_PATIENCE = 2


class RichFeatures(nn.Module):
    """Three features of each row: the first network's logit, its verdict of ±1, and the second's logit."""

    def __init__(self, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.first, self.second = first, second

    def forward(self, inputs: Tensor) -> Tensor:
        logits = self.first(inputs)
        return torch.stack([logits, logits.sign(), self.second(inputs)], dim=1)


def learn_features(
    new_network: Callable[[], nn.Module], train: Sequence[Batch], held: Sequence[Batch], schedule: Schedule
) -> tuple[RichFeatures, list[int]]:
    """Train both networks on binary labels. Also return the step at which `held` stopped each."""
    first, first_stop = _train_until_no_gain(new_network(), train, held, schedule)
    pairs = [_with_offsets(first, *parts) for parts in zip(train, held, strict=True)]
    train, held = zip(*pairs, strict=True)
    second, second_stop = _train_until_no_gain(_Offset(new_network()), train, held, schedule)
    return RichFeatures(first, second.get_submodule("network")), [first_stop, second_stop]


class _Offset(nn.Module):
    """Adds the input's last column to a network's logit, so that the network need not learn it."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> Tensor:
        return self.network(inputs[:, :-1]) + inputs[:, -1]


def _with_offsets(first: nn.Module, train: Batch, held: Batch) -> list[Batch]:
    """Append the log-odds that the first network's verdict gives in this environment."""
    verdicts = [outputs_of(first, part.inputs).sign() for part in (train, held)]
    log_odds = ((verdicts[0] > 0) == train.targets).float().mean().logit(eps=1e-3)
    return [
        Batch(torch.column_stack([part.inputs, log_odds * verdict]), part.targets)
        for part, verdict in zip((train, held), verdicts, strict=True)
    ]


def _train_until_no_gain(
    network: nn.Module, train: Sequence[Batch], held: Sequence[Batch], schedule: Schedule
) -> tuple[nn.Module, int]:
    """Return the moving average of the weights at the step where its risk on `held` was lowest."""
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGE_DECAY))
    best, best_step, best_risk = network, 0, float("inf")
    for step, _ in enumerate(descend(network, train, schedule), start=1):
        is_last = step == schedule.steps
        if step % _AVERAGE_EVERY == 0 or is_last:
            average.update_parameters(network)
        if step % _CHECK_EVERY == 0 or is_last:
            losses = [row_losses(outputs_of(average, inputs), labels, "binary") for inputs, labels in held]
            risk = sum(rows.mean().item() for rows in losses)
            if risk < best_risk:
                best, best_step, best_risk = copy.deepcopy(average.module), step, risk
            elif step - best_step >= _PATIENCE * _CHECK_EVERY:
                break
    return best, best_step
