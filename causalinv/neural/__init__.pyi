from .estimators import NeuralIRM as NeuralIRM
from .estimators import NeuralIRMClassifier as NeuralIRMClassifier
from .penalties import irmv1_penalty as irmv1_penalty
from .penalties import row_losses as row_losses
from .penalties import vrex_penalty as vrex_penalty
