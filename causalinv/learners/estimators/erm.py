"""Empirical risk minimisation: the baseline that ignores environments."""

from causalinv.learners.estimators.base import LinearClassifier, LinearRegressor
from causalinv.learners.solvers.erm import solve_erm


class ERM(LinearRegressor):
    """Least squares on all rows: minimise Σ_e (n_e/N)·R_e(v).

    Environments serve only to report `risks_`. A population's environments weigh the same.
    """

    _without_environments, _fits_counts = None, True
    _solver = staticmethod(solve_erm)


class ERMClassifier(LinearClassifier):
    """Unpenalised logistic regression on all rows: minimise Σ_e (n_e/N)·R_e(W) under cross-entropy."""

    _without_environments = None
    _solver = staticmethod(solve_erm)
