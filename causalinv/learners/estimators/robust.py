"""Robust optimisation over the training environments."""

from typing import Any

from causalinv.learners.estimators.base import LinearClassifier, LinearRegressor
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.robust import solve_robust
from causalinv.learners.table_risks import CrossEntropyRisks, SquaredRisks


class RobustRegression(LinearRegressor):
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

    def __init__(self, baselines: Any = None) -> None:
        self.baselines = baselines

    def _solve(self, risks: SquaredRisks) -> LinearFit:
        return solve_robust(risks, self.baselines)


class RobustClassifier(LinearClassifier):
    """Minimise the worst environment's cross-entropy, max_e R_e(W) − r_e.

    It has the attributes of `RobustRegression`.

    Parameters
    ----------
    baselines
        As for `RobustRegression`. Here "variance" takes the entropy of each environment's classes.
    """

    def __init__(self, baselines: Any = None) -> None:
        self.baselines = baselines

    def _solve(self, risks: CrossEntropyRisks) -> LinearFit:
        return solve_robust(risks, self.baselines)
