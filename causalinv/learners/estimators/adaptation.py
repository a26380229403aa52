"""Marginal and class-conditional domain adaptation."""

from typing import Any, ClassVar, Self

from causalinv._support.errors import InputError
from causalinv.learners.estimators.base import LinearClassifier, LinearLearner, LinearRegressor
from causalinv.learners.estimators.side_data import unlabelled_rows
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.adaptation import solve_conditional, solve_marginal
from causalinv.learners.table_risks import TableRisks


class _Adaptation(LinearLearner):
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"unlabelled": True}

    def __init__(self, penalty: float = 100.0, conditional: bool = False) -> None:
        self.penalty = penalty
        self.conditional = conditional

    def fit(self, X: Any, y: Any, *, environments: Any = None, unlabelled: Any = None, **side: Any) -> Self:
        """Fit to rows.

        Parameters
        ----------
        X, y, environments, **side
            As for every learner.
        unlabelled
            Predictors from one more environment, whose target is unknown. For marginal adaptation only.
            They must be in the form of X, so a pipeline needs ``transform_input=["unlabelled"]``.
        """
        table = self._as_table(X, y, environments, **side)
        if unlabelled is None:
            self._warn_of_one_environment(table)
            return self._fit_with(table)
        if self.conditional:
            raise InputError("Conditional adaptation needs the target, so it cannot use unlabelled rows.")
        return self._fit_with(table, unlabelled=unlabelled_rows(unlabelled, X, table))

    def _solve(self, risks: TableRisks, **side_data: Any) -> LinearFit:
        return (solve_conditional if self.conditional else solve_marginal)(risks, self.penalty, **side_data)


class DomainAdaptation(LinearRegressor, _Adaptation):
    """Seek a prediction with one distribution in all environments (Arjovsky 2019, section 2.7).

    It minimises R(v) + penalty·Σ_e (n_e/N)·[(m_e − m̄)² + (s_e − s̄)²], where m_e and s_e are the prediction's
    mean and standard deviation in environment e. The bracket is the squared 2-Wasserstein distance between
    Gaussians. The problem is not convex, and the fit is the best of five starts. Matching features across
    domains goes back to Ben-David and others (2007), and Ganin and others (2016).

    Parameters
    ----------
    penalty
        The weight of the mismatch. At 0 this is ERM.
    conditional
        Whether to match the distribution given the target instead. Then m_e is the line that regresses the
        prediction on the target, and s_e the spread about it.

    Attributes
    ----------
    mismatch_
        The sum that `penalty` multiplies.
    converged_
        Whether the optimiser converged.
    """


class DomainAdaptationClassifier(LinearClassifier, _Adaptation):
    """`DomainAdaptation` under cross-entropy, which matches the mean and the spread of the logits.

    Parameters
    ----------
    penalty
        The weight of the mismatch. At 0 this is ERM.
    conditional
        Whether to match them within each class instead, which lets the classes' shares differ.
    """
