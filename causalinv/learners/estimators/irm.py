"""Invariant risk minimisation, as a constrained problem and with a penalty."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

from causalinv._support.errors import CausalinvWarning
from causalinv.learners.estimators.base import LinearClassifier, LinearLearner, LinearRegressor
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.irm import solve_irm
from causalinv.learners.solvers.irm.report import MARGINAL
from causalinv.learners.solvers.irmv1 import solve_irmv1


class NoInvarianceWarning(CausalinvWarning):
    """IRM found no invariant predictor that beats a constant, or one that barely passes its test."""


class _ByRank(LinearLearner):
    _solver = staticmethod(solve_irm)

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


class _Penalised(LinearLearner):
    _solver = staticmethod(solve_irmv1)

    def __init__(
        self,
        penalty: float | str | Sequence[float] = "auto",
        form: str = "scalar",
        criterion: str = "invariance",
        held_out: Sequence[Hashable] | None = None,
        batch_size: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.form = form
        self.criterion = criterion
        self.held_out = held_out
        self.batch_size = batch_size
        self.random_state = random_state


class IRMv1(_Penalised, LinearRegressor):
    """Minimise Σ_e (n_e/N)·[R_e(f) + λ·(d/dw R_e(w·f) at w = 1)²] over linear predictors f.

    This is (IRMv1) of Arjovsky, Bottou, Gulrajani and Lopez-Paz (2019); equations are numbered as in
    Arjovsky's thesis. The target is standardised first, so λ has no units. The problem is not convex, and the
    fit follows ERM's solution as λ rises. `IRM` is more accurate.

    Parameters
    ----------
    penalty
        λ, or a list from which to choose it on held-out environments. "auto" chooses from 0, 0.1, 1, …, 1e6.
        Choosing takes three environments; with two, the fit uses the λ nearest to 100.
    form
        "scalar" is the dummy w = 1 of equation (3.6). "matrix" is (3.5), with a square Φ on the whitened
        predictors and the intercept, w all ones, and the squared norm of the gradient in w.
    criterion
        What the chosen λ minimises in the worst held-out environment. "invariance" is the share of the risk
        that rescaling f would remove. "risk" favours ERM whenever the spurious features help there too.
    held_out
        The environments on which to choose λ. By default each is held out in turn. The final fit uses all.
    batch_size
        If given, fit by Adam on minibatches of this many rows per environment, with the penalty estimated
        without bias as the product of two batches' derivatives.
    random_state
        The seed of the minibatches, or a NumPy Generator.

    Attributes
    ----------
    penalty_, converged_
        The λ of the fit, and whether Newton's method converged. Adam runs a fixed schedule, and gives None.
    path_penalties_, path_coefs_
        Every λ that was solved, in rising order, and the coefficients at each, on all the rows.
    held_out_scores_
        The criterion at each λ of the path, or None if there was no choice to make.
    """


class IRMv1Classifier(_Penalised, LinearClassifier):
    """`IRMv1` under cross-entropy, with the same attributes. The dummy w multiplies all the logits.

    Spurious features that nearly separate the classes have almost no penalty, so no path from ERM leaves
    them. Where `IRMClassifier` discards some, with an environment to spare, its solution is a second start:
    "auto" takes the minimum near it at λ = 1e9, and a fixed λ the lower of the two minima.

    Parameters
    ----------
    penalty, form, criterion, held_out, batch_size, random_state
        As for `IRMv1`.
    """
