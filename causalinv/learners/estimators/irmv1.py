"""The penalised form of invariant risk minimisation."""

from collections.abc import Hashable, Sequence
from typing import Any

from causalinv.learners.estimators.base import LinearClassifier, LinearLearner, LinearRegressor
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.irmv1 import solve_irmv1
from causalinv.learners.table_risks import CrossEntropyRisks, SquaredRisks


class _Penalised(LinearLearner):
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

    def _solve(self, risks: SquaredRisks) -> LinearFit:
        return solve_irmv1(risks, **self.get_params())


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

    def _solve(self, risks: CrossEntropyRisks) -> LinearFit:
        return solve_irmv1(risks, **self.get_params())
