"""Causal discovery by invariance."""

from typing import TYPE_CHECKING

from causalinv.lazy import lazy_names

__version__ = "0.1.0.dev0"

if TYPE_CHECKING:
    from causalinv.errors import InputError as InputError
    from causalinv.learners.erm import ERM as ERM
    from causalinv.learners.erm import ERMClassifier as ERMClassifier
    from causalinv.moments import Moments as Moments

__getattr__, __all__ = lazy_names(
    __name__,
    {
        "errors": ["InputError"],
        "learners.erm": ["ERM", "ERMClassifier"],
        "moments": ["Moments"],
    },
)
