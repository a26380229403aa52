"""Adam on a penalised risk over environments: the one training loop."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import torch
from torch import Tensor, nn

from causalinv._support.errors import InputError
from causalinv.neural.penalties import irmv1_penalty, row_losses, vrex_penalty

METHODS = ("irmv1", "vrex")
# Dropout and its like draw from torch's one global generator, so seeded fits in threads take turns.
_GLOBAL_GENERATOR = threading.RLock()
_PREDICTION_ROWS = 4096
_CACHED_ROWS = 8192
_ROW_WISE_LAYERS = (
    *(nn.Sequential, nn.Linear, nn.Identity, nn.Flatten, nn.Dropout, nn.LayerNorm),
    *(nn.ReLU, nn.LeakyReLU, nn.ELU, nn.GELU, nn.SiLU, nn.Softplus, nn.Tanh, nn.Sigmoid),
)


class Batch(NamedTuple):
    """Rows of one environment."""

    inputs: Tensor
    targets: Tensor

    def take(self, rows: Tensor) -> "Batch":
        return Batch(self.inputs[rows], self.targets[rows])

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.inputs.to(device), self.targets.to(device))


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """What to minimise and for how long. During the warm-up, the penalty's weight is at most 1."""

    loss: str
    steps: int
    learning_rate: float
    l2: float = 0.0
    method: str = "irmv1"
    penalty_weight: float = 0.0
    warmup_steps: int = 0
    batch_size: int | None = None
    block_rows: int | None = None

    def weight_at(self, step: int) -> float:
        return min(self.penalty_weight, 1.0) if step < self.warmup_steps else self.penalty_weight


class Step(NamedTuple):
    """The objective's parts just before an update."""

    risk: float
    penalty: float
    penalty_weight: float


def descend(module: nn.Module, environments: Sequence[Batch], schedule: Schedule) -> Iterator[Step]:
    """Train `module` in place, and yield after each update, so that the caller can watch or stop."""
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    optimiser = torch.optim.Adam(parameters, lr=schedule.learning_rate)
    streams = [_batches(rows, schedule.batch_size, parameters[0].device) for rows in environments]
    counts = torch.tensor([len(rows.inputs) for rows in environments]).to(parameters[0])
    shares = counts / counts.sum()
    for step in range(schedule.steps):
        module.train()
        risk, penalty = _risk_and_penalty(module, [next(stream) for stream in streams], shares, schedule)
        weight = schedule.weight_at(step)
        objective = risk + weight * penalty if weight else risk
        if schedule.l2:
            objective = objective + schedule.l2 * sum(parameter.square().sum() for parameter in parameters)
        _check_finite("loss", objective, step)
        optimiser.zero_grad()
        # Dividing keeps the gradients near the size that Adam has adapted to when the weight jumps.
        (objective / max(weight, 1.0)).backward()
        optimiser.step()
        yield Step(risk.item(), penalty.item(), weight)
    for parameter in parameters:
        _check_finite("weights", parameter, schedule.steps - 1)


def block_rows(module: nn.Module) -> int | None:
    """How many rows to pass through `module` at a time, or None if it may let rows affect one another.

    On a CPU, blocks whose activations stay in cache train twice as fast as one large batch.
    """
    is_row_wise = all(type(layer) in _ROW_WISE_LAYERS for layer in module.modules())
    return _CACHED_ROWS if is_row_wise and next(module.parameters()).is_cpu else None


def outputs_of(module: nn.Module, inputs: Tensor) -> Tensor:
    """Apply `module` in evaluation mode, a block of rows at a time."""
    module.eval()
    device = next(module.parameters()).device
    # Even blocks leave no last row alone, whose axis a module that squeezes its outputs would drop.
    blocks = inputs.tensor_split(len(inputs) // _PREDICTION_ROWS + 1)
    with torch.no_grad():
        return torch.cat([torch.atleast_1d(module(block.to(device))).cpu() for block in blocks])


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch within the block, and leave the caller's random stream as it was."""
    is_cpu = device.type == "cpu"
    with _GLOBAL_GENERATOR, torch.random.fork_rng([] if is_cpu else [device], device_type=device.type):
        if is_cpu:
            torch.default_generator.manual_seed(seed)
        else:
            torch.manual_seed(seed)
        yield


def _check_finite(subject: str, values: Tensor, step: int) -> None:
    if not values.isfinite().all():
        raise InputError(
            f"The {subject} became {'NaN' if values.isnan().any() else 'infinite'} at step {step + 1}. "
            "Lower the learning rate or the penalty."
        )


def _risk_and_penalty(
    module: nn.Module, batches: list[Batch], shares: Tensor, schedule: Schedule
) -> tuple[Tensor, Tensor]:
    # One pass over all environments, so that batch normalisation cannot tell them apart.
    inputs = torch.cat([batch.inputs for batch in batches])
    blocks = [module(block) for block in inputs.split(schedule.block_rows or len(inputs))]
    outputs = torch.cat(blocks).split([len(batch.inputs) for batch in batches])
    pairs = [(output, batch.targets) for output, batch in zip(outputs, batches, strict=True)]
    losses = [row_losses(*pair, schedule.loss) for pair in pairs]
    unbiased = schedule.batch_size is not None
    if schedule.method == "vrex":
        penalty = vrex_penalty(losses, unbiased=unbiased)
    else:
        penalties = [irmv1_penalty(*pair, schedule.loss, unbiased=unbiased) for pair in pairs]
        penalty = (shares * torch.stack(penalties)).sum()
    return (shares * torch.stack([rows.mean() for rows in losses])).sum(), penalty


def _batches(environment: Batch, size: int | None, device: torch.device) -> Iterator[Batch]:
    count = len(environment.inputs)
    if size is None or size >= count:
        yield from repeat(environment.to(device))
    else:
        while True:
            for rows in torch.randperm(count)[: count - count % size].split(size):
                yield environment.take(rows).to(device)
