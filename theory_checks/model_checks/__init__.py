"""The thesis's conditions and conclusions, checked on a model of your own."""

from typing import TYPE_CHECKING

from causalinv.lazy import lazy_names

if TYPE_CHECKING:
    from theory_checks.model_checks.bound import error_bound as error_bound
    from theory_checks.model_checks.bound import model_error_bound as model_error_bound
    from theory_checks.model_checks.equivalence import causality_conditions as causality_conditions
    from theory_checks.model_checks.findings import UndecidedError as UndecidedError
    from theory_checks.model_checks.identification import icp_limit as icp_limit
    from theory_checks.model_checks.interventions import check_environments as check_environments
    from theory_checks.model_checks.jacobian import jacobian_condition as jacobian_condition
    from theory_checks.model_checks.optimum import linear_predictors as linear_predictors
    from theory_checks.model_checks.problem import linear_problem as linear_problem
    from theory_checks.model_checks.ranks import rank_theorem as rank_theorem
    from theory_checks.model_checks.report import ModelReport as ModelReport
    from theory_checks.model_checks.report import check_model as check_model
    from theory_checks.model_checks.representations import (
        invariant_representations as invariant_representations,
    )
    from theory_checks.model_checks.representations import model_representations as model_representations

__getattr__, __all__ = lazy_names(
    __name__,
    {
        "bound": ["error_bound", "model_error_bound"],
        "equivalence": ["causality_conditions"],
        "findings": ["UndecidedError"],
        "identification": ["icp_limit"],
        "interventions": ["check_environments"],
        "jacobian": ["jacobian_condition"],
        "optimum": ["linear_predictors"],
        "problem": ["linear_problem"],
        "ranks": ["rank_theorem"],
        "report": ["ModelReport", "check_model"],
        "representations": ["invariant_representations", "model_representations"],
    },
)
