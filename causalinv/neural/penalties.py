"""Losses and invariance penalties as differentiable functions of a network's outputs."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from causalinv._support.errors import InputError, check_choice

LOSSES = ("squared", "binary", "multiclass")


def row_losses(outputs: Tensor, targets: Tensor, loss: str = "squared") -> Tensor:
    """Return the loss of each row. The arguments are those of `irmv1_penalty`."""
    targets = _matched(outputs, targets, loss)
    if loss == "multiclass":
        return functional.cross_entropy(outputs, targets, reduction="none")
    if loss == "binary":
        return _by_row(functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none"))
    return _by_row((outputs - targets).square())


def irmv1_penalty(
    outputs: Tensor, targets: Tensor, loss: str = "squared", *, unbiased: bool = False
) -> Tensor:
    """The IRMv1 penalty of one environment: (d/dw R(w·Φ))² at w = 1.

    The derivative is in closed form, so training needs no second backward pass.

    Parameters
    ----------
    outputs
        Φ(x) for the environment's rows: predictions for the squared loss, and otherwise logits.
    targets
        Numbers, labels 0 and 1, or class positions, to suit the loss.
    loss
        "squared", "binary" or "multiclass". The last two are cross-entropies.
    unbiased
        For minibatches. Averages sᵢ·sⱼ over all pairs of distinct rows, where sᵢ is row i's derivative. Its
        mean is the population's penalty, which the plain square exceeds by var(s)/n. It can be negative.
    """
    targets = _matched(outputs, targets, loss)
    if loss == "multiclass":
        residuals = outputs.softmax(dim=1) - functional.one_hot(targets, outputs.shape[1])
    elif loss == "binary":
        residuals = outputs.sigmoid() - targets
    else:
        residuals = 2 * (outputs - targets)
    slopes = _by_row(residuals * outputs)
    penalty = slopes.mean().square()
    return penalty - _variance_of_mean(slopes) if unbiased else penalty


def vrex_penalty(losses: Sequence[Tensor] | Tensor, *, unbiased: bool = False) -> Tensor:
    """The V-REx penalty: the variance of the environments' risks, (1/K) Σₑ (Rₑ − R̄)².

    Parameters
    ----------
    losses
        For each environment, its risk or the losses of its rows.
    unbiased
        For minibatches. Subtracts what sampling adds to the variance, and so needs the losses of the rows.
    """
    count = len(losses)
    if count == 0:
        raise InputError("The V-REx penalty needs the losses of at least one environment.")
    penalty = torch.stack([rows.mean() for rows in losses]).var(correction=0)
    if unbiased:
        noise = torch.stack([_variance_of_mean(rows) for rows in losses]).mean()
        return penalty - noise * (count - 1) / count
    return penalty


def _variance_of_mean(values: Tensor) -> Tensor:
    if values.numel() < 2:
        raise InputError("An unbiased penalty needs at least two rows from each environment.")
    return values.var() / values.numel()


def _by_row(values: Tensor) -> Tensor:
    return values.reshape(len(values), -1).sum(dim=1)


def _matched(outputs: Tensor, targets: Tensor, loss: str) -> Tensor:
    """Shape the targets like the outputs: broadcasting (n, 1) against (n,) would be silently wrong."""
    check_choice("loss", loss, LOSSES)
    has_rows = outputs.ndim > 0 and targets.shape[:1] == outputs.shape[:1] and len(outputs) > 0
    if loss == "multiclass":
        if has_rows and outputs.ndim == 2 and outputs.shape[1] > 1 and targets.numel() == len(outputs):
            return _within(targets, outputs.shape[1] - 1, loss).reshape(-1).long()
    elif has_rows and targets.numel() == outputs.numel():
        targets = targets.reshape(outputs.shape).to(outputs.dtype)
        return _within(targets, 1, loss) if loss == "binary" else targets
    needed = "one logit for each class" if loss == "multiclass" else "one output for each target"
    raise InputError(
        f"The {loss} loss needs {needed}, but the outputs have shape {tuple(outputs.shape)} "
        f"and the targets {tuple(targets.shape)}."
    )


def _within(labels: Tensor, highest: int, loss: str) -> Tensor:
    if ((labels < 0) | (labels > highest)).any():
        raise InputError(f"The {loss} loss needs targets from 0 to {highest}.")
    return labels
