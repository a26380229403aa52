"""Invariant risk minimisation."""

import warnings

from causalinv._support.errors import CausalinvWarning
from causalinv.learners.estimators.base import LinearClassifier, LinearLearner, LinearRegressor
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.irm import solve_irm
from causalinv.learners.solvers.irm.report import MARGINAL
from causalinv.learners.table_risks import CrossEntropyRisks, SquaredRisks


class NoInvarianceWarning(CausalinvWarning):
    """IRM found no invariant predictor that beats a constant, or one that barely passes its test."""


class _ByRank(LinearLearner):
    def __init__(self, rank: int | None = None, alpha: float = 0.001) -> None:
        self.rank = rank
        self.alpha = alpha

    def _keep(self, result: LinearFit) -> None:
        super()._keep(result)
        if result.details["verdict"] in ("constant", "rejected") and self.rank != 0:
            warnings.warn(result.notes[0], NoInvarianceWarning, stacklevel=5)
        elif result.details["verdict"] == "invariant" and result.details["pvalue"] < MARGINAL:
            warnings.warn(result.notes[1], NoInvarianceWarning, stacklevel=5)


class IRM(_ByRank, LinearRegressor):
    """The best predictor w·Φx for which one w is optimal on Φx in every environment.

    With R_e(v) the risk of the shared predictor and R*_e(Φ) that of environment e's own best fit on Φ and an
    intercept, invariance is measured by

        J = Σ_e n_e·log(R_e(v) / R*_e(Φ)),

    which is χ² where Φ is invariant. From the highest rank down, the fit minimises Σ_e n_e·log R_e(v) + λ·J
    from several starts, and raises λ until J is accepted and has stopped falling. It takes the first rank
    with a solution that beats a constant, and of that rank's solutions the one with the lowest worst risk.
    This is problem (IRM) of Arjovsky's thesis (2019), whose Theorem 3.8 is the reason to prefer a high
    rank. Arjovsky, Bottou, Gulrajani and Lopez-Paz (2019) introduced the problem.

    Parameters
    ----------
    rank
        The rank of Φ, not counting the intercept. By default, the highest that the data accept.
    alpha
        The chance of rejecting an invariant Φ. Exact moments have a tolerance in its place.

    Attributes
    ----------
    verdict_
        "invariant"; "constant", if nothing that predicts is invariant but the constant is; "rejected", if
        not even that is, in which case the fit is a compromise; or "untested", with one environment.
    rank_, phi_, w_
        Φ has shape (rank, d), and ``coef_ = w_ @ phi_``. Its features are uncorrelated, with unit variance.
    identified_
        Whether the solution passes the test at the 1% level too, is precise, and has no rival. The search is
        local and a test can miss a change, so this is evidence and not proof.
    stderr_, conf_int_
        Approximate standard errors and 95% intervals, which take the solution to be the right one among any
        rivals. NaN where the test speaks against invariance.
    rivals_
        The other solutions that pass the test, each a dict of "coef", "intercept" and "risks".
    statistic_, threshold_, pvalue_
        J, the largest J that is accepted, and J's p-value. Exact moments give J per row, and no p-value.
    penalty_, converged_
        The last λ, and whether Newton's method converged there.
    """

    def _solve(self, risks: SquaredRisks) -> LinearFit:
        return solve_irm(risks, self.rank, self.alpha)


class IRMClassifier(_ByRank, LinearClassifier):
    """`IRM` under cross-entropy, with the same attributes.

    J is the score statistic for 2·Σ_e n_e·(R_e(v) − R*_e(Φ)). If a hyperplane separates the classes in every
    environment, cross-entropy cannot tell one separating predictor from another, and Φ is first sought under
    squared loss.

    Parameters
    ----------
    rank
        The rank of Φ, not counting the intercept. By default, the highest that the data accept.
    alpha
        The chance of rejecting an invariant Φ.
    """

    def _solve(self, risks: CrossEntropyRisks) -> LinearFit:
        return solve_irm(risks, self.rank, self.alpha)
