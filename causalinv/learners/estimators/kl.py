"""Robustness to reweighting the rows."""

from causalinv.learners.estimators.base import LinearRegressor
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.kl import solve_kl
from causalinv.learners.table_risks import SquaredRisks


class KLRegression(LinearRegressor):
    """Minimise the worst squared error over all P with KL(P ‖ all rows) ≤ radius (Arjovsky 2019, 2.6).

    The worst risk is min_t (log E[exp(t·residual²)] + radius)/t, so it heeds large residuals and outliers.
    From Moments, the expectation takes each environment to be Gaussian. The dual is Hu and Hong's (2013).

    Parameters
    ----------
    radius
        The divergence, in nats. At 0 this is ERM.

    Attributes
    ----------
    worst_risk_
        The fitted predictor's worst risk within the ball.
    converged_
        Whether the optimiser converged.
    """

    _without_environments = None

    def __init__(self, radius: float = 0.1) -> None:
        self.radius = radius

    def _solve(self, risks: SquaredRisks) -> LinearFit:
        return solve_kl(risks, self.radius)
