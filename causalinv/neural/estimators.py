"""IRMv1 and V-REx for any torch module, as scikit-learn estimators."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from torch import Tensor

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError
from causalinv.neural.base import NeuralLearner, standard_units
from causalinv.neural.rows import label_codes


class NeuralIRM(RegressorMixin, NeuralLearner):
    """Train a torch module over environments under squared loss.

    Minimises Σₑ (nₑ/N)·[Rₑ(f) + λ·(d/dw Rₑ(w·f) at w = 1)²], or V-REx's objective. The module has one output
    for each column of y. `NeuralLearner` lists the parameters.

    Attributes
    ----------
    target_mean_, target_sd_
        The module learns the standardised target, so that λ has no unit. `predict` undoes this.
    """

    def predict(self, X: Any) -> Floats:
        """Predict the target for each row of X."""
        predictions = self._outputs(X).numpy() * self.target_sd_ + self.target_mean_
        return predictions[:, 0] if predictions.shape[1] == 1 else predictions

    def _targets(self, y: Any, count: int, outputs: int) -> tuple[Tensor, str]:
        try:
            values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        except (ValueError, TypeError) as error:
            reason = str(error).splitlines()[0].rstrip(".")
            raise InputError(f"Cannot use y: {reason}. For classes, use NeuralIRMClassifier.") from None
        if len(values) != count or values.size != count * outputs:
            raise InputError(f"y has shape {values.shape}, but the module's outputs have {(count, outputs)}.")
        self.target_mean_, self.target_sd_ = standard_units(values)
        standardised = torch.from_numpy((values - self.target_mean_) / self.target_sd_)
        return standardised.to(next(self.module.parameters()).dtype), "squared"


class NeuralIRMClassifier(ClassifierMixin, NeuralLearner):
    """Train a torch module over environments under cross-entropy.

    Minimises Σₑ (nₑ/N)·[Rₑ(f) + λ·(d/dw Rₑ(w·f) at w = 1)²], or V-REx's objective. The module returns a logit
    for each class, or for two classes just that of the second. `NeuralLearner` lists the parameters.

    Attributes
    ----------
    classes_
        The sorted classes.
    """

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each of `classes_` for each row of X."""
        logits = self._outputs(X)
        if logits.shape[1] == 1:
            logits = torch.column_stack([torch.zeros_like(logits), logits])
        return logits.softmax(dim=1).numpy()

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class for each row of X."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _targets(self, y: Any, count: int, outputs: int) -> tuple[Tensor, str]:
        codes, classes = label_codes(y, "y", count)
        if len(classes) < 2:
            raise InputError("y has only one class.")
        if len({isinstance(label, str) for label in classes}) > 1:
            raise InputError("The labels in y mix types, such as numbers and text.")
        if len(classes) != max(outputs, 2):
            raise InputError(f"y has {len(classes):,} classes, but the module returns {outputs:,} logit(s).")
        self.classes_ = np.array(classes)
        return torch.from_numpy(codes), "binary" if outputs == 1 else "multiclass"
