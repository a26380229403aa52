"""A V-REx last layer on fixed features, with a penalty weight that the training environments choose."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from causalinv.neural.penalties import row_losses, vrex_penalty
from causalinv.neural.training import Batch

_ALPHA = 0.01
_PENALTY_WEIGHTS = (0.0, *(10.0**power for power in range(1, 8)))


class LastLayer(NamedTuple):
    """The features' weights, the penalty weight that gave them, and whether the risks then agree."""

    weights: Tensor
    penalty_weight: float
    risks_agree: bool


def fit_last_layer(environments: Sequence[Batch]) -> LastLayer:
    """Minimise the mean cross-entropy plus λ times the variance of the environments' risks.

    λ stays 0 if the risks agree at the 1% level. Otherwise it rises tenfold at a time until they do, and then
    once more: the first fit to pass still leans on unstable features by as much as the test cannot see.
    The features must come from networks that were not trained on these rows.
    """
    environments = [Batch(features.double(), labels) for features, labels in environments]
    weights = torch.zeros(environments[0].inputs.shape[1], dtype=torch.float64)
    agreed_before = False
    for penalty_weight in _PENALTY_WEIGHTS:
        weights = _minimise(environments, weights, penalty_weight)
        agree = _equal_risks_pvalue(_losses(environments, weights)) > _ALPHA
        if agree and (agreed_before or penalty_weight == 0):
            break
        agreed_before = agree
    return LastLayer(weights.float(), penalty_weight, agree)


def _losses(environments: Sequence[Batch], weights: Tensor) -> list[Tensor]:
    return [row_losses(features @ weights, labels, "binary") for features, labels in environments]


def _minimise(environments: Sequence[Batch], start: Tensor, penalty_weight: float) -> Tensor:
    weights = start.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        losses = _losses(environments, weights)
        value = torch.cat(losses).mean() + penalty_weight * vrex_penalty(losses)
        value.backward()
        return value.detach()

    optimiser.step(objective)
    return weights.detach()


def _equal_risks_pvalue(losses: Sequence[Tensor]) -> float:
    """Cochran's Q, the precision-weighted spread of the risks, against χ² with K − 1 degrees of freedom."""
    risks = torch.stack([rows.mean() for rows in losses])
    precisions = torch.stack([len(rows) / rows.var().clamp(min=1e-12) for rows in losses])
    spread = precisions @ (risks - precisions @ risks / precisions.sum()).square()
    return torch.special.gammaincc(spread.new_tensor((len(losses) - 1) / 2), spread / 2).item()
