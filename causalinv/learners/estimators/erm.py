"""Empirical risk minimisation: the baseline that ignores environments."""

from causalinv.learners.estimators.base import LinearClassifier, LinearRegressor
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.erm import solve_erm
from causalinv.learners.table_risks import CrossEntropyRisks, SquaredRisks


class ERM(LinearRegressor):
    """Least squares on all rows: minimise Σ_e (n_e/N)·R_e(v).

    Environments serve only to report `risks_`. A population's environments weigh the same.
    """

    _without_environments, _fits_counts = None, True

    def _solve(self, risks: SquaredRisks) -> LinearFit:
        return solve_erm(risks)


class ERMClassifier(LinearClassifier):
    """Unpenalised logistic regression on all rows: minimise Σ_e (n_e/N)·R_e(W) under cross-entropy."""

    _without_environments = None

    def _solve(self, risks: CrossEntropyRisks) -> LinearFit:
        return solve_erm(risks)
