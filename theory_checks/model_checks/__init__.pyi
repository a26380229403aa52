from .bound import error_bound as error_bound
from .bound import model_error_bound as model_error_bound
from .equivalence import causality_conditions as causality_conditions
from .findings import UndecidedError as UndecidedError
from .identification import icp_limit as icp_limit
from .interventions import check_environments as check_environments
from .jacobian import jacobian_condition as jacobian_condition
from .optimum import linear_predictors as linear_predictors
from .problem import linear_problem as linear_problem
from .ranks import rank_theorem as rank_theorem
from .report import ModelReport as ModelReport
from .report import check_model as check_model
from .representations import (
    invariant_representations as invariant_representations,
)
from .representations import model_representations as model_representations
