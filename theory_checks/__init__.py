"""Checks of the theory of invariant prediction: the thesis's claims, and its conditions on any model."""

from typing import TYPE_CHECKING

from causalinv.lazy import lazy_names

if TYPE_CHECKING:
    from causalinv.learners.penalties import QuadraticRisks as QuadraticRisks
    from theory_checks.claims import verify_claims as verify_claims
    from theory_checks.decomposition import check_predictor as check_predictor
    from theory_checks.decomposition import check_representation as check_representation
    from theory_checks.decomposition import decompose as decompose
    from theory_checks.landscapes.slices import line_landscape as line_landscape
    from theory_checks.landscapes.slices import plane_landscape as plane_landscape
    from theory_checks.model_checks import check_model as check_model
    from theory_checks.position.decision import general_position as general_position
    from theory_checks.position.result import environments_needed as environments_needed
    from theory_checks.risks import LogisticRisks as LogisticRisks
    from theory_checks.solutions.enumeration import invariant_predictors as invariant_predictors
    from theory_checks.solutions.search import search_predictors as search_predictors

__getattr__, __all__ = lazy_names(
    __name__,
    {
        "claims": ["verify_claims"],
        "decomposition": ["check_predictor", "check_representation", "decompose"],
        "model_checks": ["check_model"],
        "landscapes.slices": ["line_landscape", "plane_landscape"],
        "position.decision": ["general_position"],
        "position.result": ["environments_needed"],
        "risks": ["LogisticRisks", "QuadraticRisks"],
        "solutions.enumeration": ["invariant_predictors"],
        "solutions.search": ["search_predictors"],
    },
)
