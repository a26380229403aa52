"""Learners that guard against the worst, or the most unequal, of a set of distributions."""

from typing import Any

from causalinv.learners.estimators.base import LinearClassifier, LinearLearner, LinearRegressor
from causalinv.learners.solvers.kl import solve_kl
from causalinv.learners.solvers.robust import solve_robust
from causalinv.learners.solvers.vrex import solve_vrex
from causalinv.learners.solvers.wasserstein import solve_wasserstein


class _Minimax(LinearLearner):
    _solver = staticmethod(solve_robust)

    def __init__(self, baselines: Any = None) -> None:
        self.baselines = baselines


class RobustRegression(_Minimax, LinearRegressor):
    """Minimise the worst environment's squared error, max_e R_e(v) − r_e (Arjovsky 2019, equation 2.3).

    With the variance as baseline, this is the maximin effect of Meinshausen and Bühlmann (2015).

    Parameters
    ----------
    baselines
        The r_e. None makes them 0. "variance" takes the target's variance in each environment, which
        maximises the least explained variance. "regret" takes the risk of each environment's own best
        predictor. A mapping gives them by label, in the target's units squared.

    Attributes
    ----------
    weights_
        The λ_e of the thesis's Proposition 2.1, in the order of `environments_`. They are at least 0 and sum
        to 1, and the predictor also minimises Σ λ_e·R_e.
    baselines_
        The r_e, in the same order.
    converged_
        Whether the optimiser converged.
    """


class RobustClassifier(_Minimax, LinearClassifier):
    """Minimise the worst environment's cross-entropy, max_e R_e(W) − r_e.

    It has the attributes of `RobustRegression`.

    Parameters
    ----------
    baselines
        As for `RobustRegression`. Here "variance" takes the entropy of each environment's classes.
    """


class _EqualRisks(LinearLearner):
    _solver = staticmethod(solve_vrex)

    def __init__(self, penalty: float = 100.0) -> None:
        self.penalty = penalty


class VREx(_EqualRisks, LinearRegressor):
    """Seek equal risks: minimise R̄ + penalty·Σ_e (n_e/N)·(R_e − R̄)², where R̄ is the risk over all rows.

    Risks are measured as shares of the target's variance. The problem is not convex, and the fit follows
    ERM's solution as the penalty rises. This is V-REx, of Krueger and others (2021).

    Parameters
    ----------
    penalty
        The weight of the risks' variance. At 0 this is ERM.

    Attributes
    ----------
    converged_
        Whether the optimiser converged.
    """


class VRExClassifier(_EqualRisks, LinearClassifier):
    """`VREx` under cross-entropy.

    Parameters
    ----------
    penalty
        The weight of the risks' variance. At 0 this is ERM.
    """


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
    _solver = staticmethod(solve_wasserstein)

    def __init__(self, radius: float = 0.1) -> None:
        self.radius = radius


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
    _solver = staticmethod(solve_kl)

    def __init__(self, radius: float = 0.1) -> None:
        self.radius = radius
