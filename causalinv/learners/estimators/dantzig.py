"""The causal Dantzig estimator."""

from causalinv.learners.estimators.base import LinearRegressor
from causalinv.learners.solvers.dantzig import solve_dantzig


class CausalDantzig(LinearRegressor):
    """Find v such that the residual has mean 0, and E[x·residual] is the same, in every environment.

    These are the causal coefficients even with hidden confounders, provided that the environments add
    independent shifts, fixed or random, to the predictors and leave the target's equation alone. For two
    centred environments, v = (E₁[xx'] − E₂[xx'])⁻¹·(E₁[xy] − E₂[xy]). The estimator is that of
    Rothenhäusler, Bühlmann and Meinshausen (2019).

    Parameters
    ----------
    alpha
        Each interval misses its coefficient with about this probability, in large samples.

    Attributes
    ----------
    conf_int_
        A frame with columns low and high. A coefficient that is not identified has an infinite interval.
    stderr_
        Standard errors. From rows they allow any noise; from Moments they take it to be Gaussian.
    identified_
        Whether the environments move every direction of the predictors by more than sampling does.
    pvalue_, model_rejected_
        The test that one v meets the conditions of all environments, and whether it fails at the 1% level.
    """

    _solver = staticmethod(solve_dantzig)

    def __init__(self, alpha: float = 0.05) -> None:
        self.alpha = alpha
