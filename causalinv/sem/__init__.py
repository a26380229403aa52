"""Structural equation models: equations, interventions, samples and exact distributions."""

from typing import TYPE_CHECKING

from causalinv.lazy import lazy_names

if TYPE_CHECKING:
    from causalinv.sem.discrete import joint_distribution as joint_distribution
    from causalinv.sem.environments import population as population
    from causalinv.sem.environments import sample as sample
    from causalinv.sem.environments import sample_arrays as sample_arrays
    from causalinv.sem.exact import ExactMoments as ExactMoments
    from causalinv.sem.exact import exact_moments as exact_moments
    from causalinv.sem.model import SEM as SEM
    from causalinv.sem.model_file import EXAMPLES as EXAMPLES
    from causalinv.sem.model_file import Featurizer as Featurizer
    from causalinv.sem.model_file import Model as Model
    from causalinv.sem.model_file import example as example
    from causalinv.sem.model_file import load_model as load_model
    from causalinv.sem.random_models import random_environments as random_environments
    from causalinv.sem.random_models import random_sem as random_sem
    from causalinv.sem.validity import Validity as Validity

__getattr__, __all__ = lazy_names(
    __name__,
    {
        "discrete": ["joint_distribution"],
        "environments": ["population", "sample", "sample_arrays"],
        "exact": ["ExactMoments", "exact_moments"],
        "model": ["SEM"],
        "model_file": ["EXAMPLES", "Featurizer", "Model", "example", "load_model"],
        "random_models": ["random_environments", "random_sem"],
        "validity": ["Validity"],
    },
)
