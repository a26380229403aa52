"""Risk extrapolation."""

from causalinv.learners.estimators.base import LinearClassifier, LinearRegressor
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.vrex import solve_vrex
from causalinv.learners.table_risks import CrossEntropyRisks, SquaredRisks


class VREx(LinearRegressor):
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

    def __init__(self, penalty: float = 100.0) -> None:
        self.penalty = penalty

    def _solve(self, risks: SquaredRisks) -> LinearFit:
        return solve_vrex(risks, self.penalty)


class VRExClassifier(LinearClassifier):
    """`VREx` under cross-entropy.

    Parameters
    ----------
    penalty
        The weight of the risks' variance. At 0 this is ERM.
    """

    def __init__(self, penalty: float = 100.0) -> None:
        self.penalty = penalty

    def _solve(self, risks: CrossEntropyRisks) -> LinearFit:
        return solve_vrex(risks, self.penalty)
