"""Solutions of Theorem 3.3's equations under any smooth loss, from many starts."""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.parameters import check_level
from causalinv.core.risks import Risks
from theory_checks.algebra.deadline import Deadline
from theory_checks.solutions.descent import STARTS, classify, conditions, descend, random_starts, search_basis
from theory_checks.solutions.regions import accepted_predictors
from theory_checks.solutions.result import Solutions


def search_predictors(
    risks: Risks, *, random_state: int | None = 0, alpha: float = 0.05, time_limit: float = 30.0
) -> Solutions:
    """Look for solutions of v'∇R_e(v) = 0 under any smooth loss, such as `LogisticRisks`.

    A search can miss some. For the squared loss, `invariant_predictors` finds them all. A sample meets the
    equations only nearly, so its solutions are the predictors that a test at level `alpha` accepts.
    """
    check_level(alpha)
    rng, deadline = np.random.default_rng(random_state), Deadline(time_limit)
    if risks.counts is not None:
        return accepted_predictors(risks, alpha, rng, deadline)
    curvatures, basis = risks.hessians(np.zeros(risks.dimension)), search_basis(risks, square=True)
    sizes = np.trace(basis.T @ curvatures @ basis, axis1=1, axis2=2) / risks.dimension + 1e-300

    def system(y: Floats) -> tuple[Floats, Floats]:
        values, slopes = conditions(risks, y @ basis.T)
        return values / sizes, slopes @ basis / sizes[:, None]

    found = descend(system, random_starts(rng, risks.dimension), deadline=deadline)
    # Where classes separate, the equations also fade to zero as the loss flattens out. That is no solution.
    flatness = np.trace(risks.hessians(found @ basis.T).sum(axis=1), axis1=1, axis2=2)
    isolated, samples = classify(system, found[flatness >= 1e-8 * np.trace(curvatures.sum(axis=0))], rng)
    method = f"They were found numerically, from {STARTS} starts."
    method += " The time ran out first." * (not deadline.remaining)
    return Solutions(isolated @ basis.T, samples @ basis.T, False, method)
