"""Robustness to small movements of the predictors."""

from causalinv.learners.estimators.base import LinearRegressor
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.wasserstein import solve_wasserstein
from causalinv.learners.table_risks import SquaredRisks


class WassersteinRegression(LinearRegressor):
    """Minimise the worst squared error within a 2-Wasserstein ball around all rows (Arjovsky 2019, 2.5).

    An adversary moves the predictors, but not the target. The worst risk is then (√R(v) + radius·|v|)², with
    v the coefficients of the standardised columns. A category counts by the sd of its whole effect. That
    closed form is due to Blanchet, Kang and Murthy (2019).

    Parameters
    ----------
    radius
        The root mean square length of the moves, with columns in standard deviations. At 0 this is ERM.

    Attributes
    ----------
    worst_risk_
        The fitted predictor's worst risk within the ball.
    """

    _without_environments = None

    def __init__(self, radius: float = 0.1) -> None:
        self.radius = radius

    def _solve(self, risks: SquaredRisks) -> LinearFit:
        return solve_wasserstein(risks, self.radius)
