"""Risk extrapolation: a penalty on the variance of the environments' risks."""

from functools import partial

from causalinv._support.arrays import Floats
from causalinv._support.parameters import check_number
from causalinv.core.newton import newton, rising
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import TableRisks


def solve_vrex(risks: TableRisks, penalty: float = 100.0) -> LinearFit:
    """Minimise mean(R_e) + penalty·variance(R_e), following the solution from ERM's as the penalty rises."""
    weights, converged = risks.minimise(), True
    for strength in rising(check_number("penalty", penalty)):
        objective, hessian = partial(_objective, risks, strength), partial(_hessian, risks, strength)
        weights, converged = newton(objective, hessian, weights)
    return risks.fit("V-REx", weights, converged=converged)


def _objective(risks: TableRisks, strength: float, weights: Floats) -> tuple[float, Floats]:
    values, gradients = risks.evaluate(weights)
    gaps = values - risks.shares @ values
    return risks.shares @ (values + strength * gaps**2), risks.shares * (1 + 2 * strength * gaps) @ gradients


def _hessian(risks: TableRisks, strength: float, weights: Floats) -> Floats:
    values, gradients = risks.evaluate(weights)
    mixture = risks.shares * (1 + 2 * strength * (values - risks.shares @ values))
    spread = gradients - risks.shares @ gradients
    return risks.hessian(weights, mixture) + 2 * strength * (spread.T * risks.shares) @ spread
