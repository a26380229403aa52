"""What the neural regressor and classifier share: the options, the checks and the fit."""

import copy
import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor, nn

from causalinv._support.errors import InputError, NoEnvironmentsWarning, check_choice, quote
from causalinv._support.parameters import check_number, check_seed, check_whole
from causalinv.neural.rows import check_aligned, label_codes, split_by_environment, without_tensor
from causalinv.neural.training import METHODS, Batch, Schedule, block_rows, descend, outputs_of, seeded
from causalinv.output.progress import progress


class NeuralLearner(BaseEstimator):
    """Trains a copy of a torch module by Adam on Σₑ (nₑ/N)·Rₑ + λ·P + l2·|θ|².

    For "irmv1", P = Σₑ (nₑ/N)·(d/dw Rₑ(w·f) at w = 1)². For "vrex", P is the variance of the risks Rₑ. They
    are due to Arjovsky, Bottou, Gulrajani and Lopez-Paz (2019), and to Krueger and others (2021).

    Parameters
    ----------
    module
        Maps a batch of rows, of any shape, to outputs. Training starts from a copy of its weights.
    method
        "irmv1" or "vrex".
    penalty
        λ. With 0 this is ERM.
    steps
        The number of updates.
    warmup
        The share of the steps, at the start, in which λ is at most 1, so that features form first.
    learning_rate
        Adam's.
    l2
        The weight of the squared norm of all trainable parameters.
    batch_size
        The rows from each environment in a step, with the penalty in its unbiased form. None uses all rows.
    standardise
        Whether the module sees X in standard units: column by column for a table, and as a whole for images
        and the like. Turn it off for a module that was trained on X as it is. A module with an
        embedding always sees X as it is.
    device
        Where to train, such as "cpu", "cuda" or "mps". "auto" takes an accelerator if there is one.
    random_state
        Seeds the minibatches and the module's own randomness, such as dropout.

    Attributes
    ----------
    module_
        The trained copy.
    input_mean_, input_sd_
        `module_` takes (X − input_mean_) / input_sd_.
    history_
        A data frame of the risk, the penalty and its weight at each step.
    environments_
        The sorted labels of the environments.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"environments": True}

    def __init__(
        self,
        module: nn.Module,
        *,
        method: str = "irmv1",
        penalty: float = 100.0,
        steps: int = 2000,
        warmup: float = 0.25,
        learning_rate: float = 1e-3,
        l2: float = 0.0,
        batch_size: int | None = None,
        standardise: bool = True,
        device: str | torch.device = "cpu",
        random_state: Any = None,
    ) -> None:
        self.module = module
        self.method = method
        self.penalty = penalty
        self.steps = steps
        self.warmup = warmup
        self.learning_rate = learning_rate
        self.l2 = l2
        self.batch_size = batch_size
        self.standardise = standardise
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, environments: Any = None) -> Self:
        """Fit to rows.

        Parameters
        ----------
        X
            Numbers, as an array, tensor or data frame whose first axis is the rows.
        y
            The target's values.
        environments
            Each row's site, batch or experiment. Without it there is no penalty.
        """
        self.__dict__.pop("module_", None)
        device = _find_device(self.device)
        module = _trainable_copy(self.module).to(device)
        check_aligned(X, y, environments)
        inputs = self._inputs(X, module, reset=True)
        labels = np.zeros(len(inputs), dtype=int) if environments is None else environments
        codes, self.environments_ = label_codes(labels, "environments", len(inputs))
        with seeded(check_seed(self.random_state), device), torch.enable_grad():
            # A trial on two rows counts the outputs, and gives lazy layers their shapes.
            outputs = _apply(module, inputs[[0, -1]]).shape[1]
            targets, loss = self._targets(without_tensor(y), len(inputs), outputs)
            batches = split_by_environment(Batch(inputs, targets), codes, self.environments_)
            schedule, history = self._schedule(loss, module), []
            with progress("Training", self.steps) as advance:
                for step in descend(module, batches, schedule):
                    history.append(step)
                    advance(1)
        self.module_, self.history_ = module.eval(), pd.DataFrame(history).rename_axis("step")
        return self

    def _targets(self, y: Any, count: int, outputs: int) -> tuple[Tensor, str]:
        """Check y against the numbers of rows and outputs, and return it as a tensor with its loss."""
        raise NotImplementedError

    def _schedule(self, loss: str, module: nn.Module) -> Schedule:
        check_choice("method", self.method, METHODS)
        if check_number("warmup", self.warmup) >= 1:
            raise InputError(f"warmup is a share of the steps and must be below 1, not {self.warmup}.")
        if check_number("learning_rate", self.learning_rate) == 0:
            raise InputError("learning_rate must be above 0.")
        steps, penalty = check_whole("steps", self.steps, 1), check_number("penalty", self.penalty)
        if penalty and len(self.environments_) < 2:
            message = "Without two or more environments this is ERM. Pass fit(X, y, environments=labels)."
            warnings.warn(message, NoEnvironmentsWarning, stacklevel=3)
            penalty = 0.0
        return Schedule(
            loss=loss,
            steps=steps,
            learning_rate=self.learning_rate,
            l2=check_number("l2", self.l2),
            method=self.method,
            penalty_weight=penalty,
            warmup_steps=int(self.warmup * steps),
            batch_size=None if self.batch_size is None else check_whole("batch_size", self.batch_size, 2),
            block_rows=block_rows(module),
        )

    def _inputs(self, X: Any, module: nn.Module, *, reset: bool) -> Tensor:
        try:
            array = validate_data(self, without_tensor(X), reset=reset, allow_nd=True)
        except (ValueError, TypeError) as error:
            raise InputError(f"Cannot use X: {str(error).splitlines()[0]}") from None
        embeds = any(isinstance(layer, nn.Embedding | nn.EmbeddingBag) for layer in module.modules())
        dtype = torch.long if embeds and array.dtype.kind != "f" else next(module.parameters()).dtype
        if reset:
            self.input_mean_, self.input_sd_ = standard_units(array, self.standardise and not embeds)
        if np.any(self.input_mean_) or np.any(self.input_sd_ != 1):
            array = (array - self.input_mean_) / self.input_sd_
        return torch.from_numpy(np.array(array, order="C")).to(dtype)

    def _outputs(self, X: Any) -> Tensor:
        check_is_fitted(self, "module_")
        inputs = self._inputs(X, self.module_, reset=False)
        return _apply(self.module_, inputs).double()


def standard_units(array: np.ndarray, are_wanted: bool = True) -> tuple[Any, Any]:
    """The mean and the sd: of each column of a table, or else of the whole. A constant gets the sd 1."""
    if not are_wanted:
        return 0.0, 1.0
    axis = 0 if array.ndim == 2 else None
    mean, sd = array.mean(axis=axis, dtype=float), array.std(axis=axis, dtype=float)
    return mean, np.where(sd > 1e-12 * np.abs(mean), sd, 1.0)


def _find_device(name: str | torch.device) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(f"Cannot train on the device {quote(name)}: {str(error).splitlines()[0]}") from None


def _trainable_copy(module: Any) -> nn.Module:
    if not isinstance(module, nn.Module) or not any(weight.requires_grad for weight in module.parameters()):
        raise InputError("module must be an instance of torch.nn.Module with parameters to train.")
    return copy.deepcopy(module)


def _apply(module: nn.Module, inputs: Tensor) -> Tensor:
    try:
        return outputs_of(module, inputs).reshape(len(inputs), -1)
    except (RuntimeError, IndexError, TypeError, ValueError) as error:
        shape = tuple(inputs.shape[1:])
        raise InputError(
            f"The module cannot take X, in rows of shape {shape}, to a tensor: {error}"
        ) from error
