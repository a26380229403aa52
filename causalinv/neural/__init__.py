"""Invariance penalties and estimators for torch modules. Needs the ``torch`` extra."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from causalinv.lazy import lazy_names

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        "Neural networks need PyTorch. Install it with: pip install torch", name="torch"
    )

if TYPE_CHECKING:
    from causalinv.neural.estimators import NeuralIRM as NeuralIRM
    from causalinv.neural.estimators import NeuralIRMClassifier as NeuralIRMClassifier
    from causalinv.neural.penalties import irmv1_penalty as irmv1_penalty
    from causalinv.neural.penalties import row_losses as row_losses
    from causalinv.neural.penalties import vrex_penalty as vrex_penalty

__getattr__, __all__ = lazy_names(
    __name__,
    {
        "estimators": ["NeuralIRM", "NeuralIRMClassifier"],
        "penalties": ["irmv1_penalty", "row_losses", "vrex_penalty"],
    },
)
