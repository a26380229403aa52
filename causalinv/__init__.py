"""Causal discovery by invariance."""

from typing import TYPE_CHECKING

from causalinv.lazy import lazy_names

__version__ = "0.1.0.dev0"

if TYPE_CHECKING:
    from causalinv.errors import InputError as InputError
    from causalinv.learners.erm import ERM as ERM
    from causalinv.learners.erm import ERMClassifier as ERMClassifier
    from causalinv.moments import Moments as Moments
    from causalinv.sem import SEM as SEM
    from causalinv.sem import Model as Model
    from causalinv.sem import example as example
    from causalinv.sem import load_model as load_model
    from causalinv.sem import population as population
    from causalinv.sem import random_environments as random_environments
    from causalinv.sem import random_sem as random_sem
    from causalinv.sem import sample as sample
    from causalinv.tables.bins import bin_environments as bin_environments

__getattr__, __all__ = lazy_names(
    __name__,
    {
        "errors": ["InputError"],
        "learners.erm": ["ERM", "ERMClassifier"],
        "moments": ["Moments"],
        "sem": [
            "SEM",
            "Model",
            "example",
            "load_model",
            "population",
            "random_environments",
            "random_sem",
            "sample",
        ],
        "tables.bins": ["bin_environments"],
    },
)
