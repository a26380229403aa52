"""Anchor regression."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from causalinv.core.moments import Moments
from causalinv.core.table import Table
from causalinv.learners.estimators.base import LinearRegressor
from causalinv.learners.estimators.side_data import with_anchors
from causalinv.learners.solvers.anchor import solve_anchor


class AnchorRegression(LinearRegressor):
    """Minimise |(I − P)r|² + γ·|P·r|², where r are the residuals and P projects onto the centred anchors.

    The anchors are the environments' labels and any numeric `anchors`. The predictor has the least worst-case
    risk under shifts of up to √γ times those that the anchors cause. The method is that of Rothenhäusler,
    Meinshausen, Bühlmann and Peters (2021).

    Parameters
    ----------
    gamma
        From 0 to ``float("inf")``. At 0 the anchors are partialled out, 1 is least squares, and infinity is
        two-stage least squares, with any directions that the anchors do not move fitted by least squares.
    alpha
        Each interval misses its coefficient with about this probability, in large samples.

    Attributes
    ----------
    conf_int_, stderr_
        For the coefficients that endless rows from these environments would give at this γ. They are causal
        only where the anchors are valid instruments and γ is infinite. From Moments, they take each
        environment to be Gaussian.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"anchors": True}
    _solver = staticmethod(solve_anchor)

    def __init__(self, gamma: float = 5.0, alpha: float = 0.05) -> None:
        self.gamma = gamma
        self.alpha = alpha

    def fit(self, X: Any, y: Any, *, environments: Any = None, anchors: Any = None, **side: Any) -> Self:
        """Fit to rows.

        Parameters
        ----------
        X, y, environments, **side
            As for every learner.
        anchors
            Further anchors, as a column or a table with one row per row of X. Predicting does not need them.
        """
        table = self._as_table(X, y, environments, **side)
        if anchors is None:
            self._warn_of_one_environment(table)
            return self._fit_with(table)
        return self._fit_with(table, anchored=with_anchors(anchors, X, table))

    def fit_moments(
        self,
        moments: Moments,
        target: str,
        predictors: Sequence[str] | None = None,
        *,
        anchors: Sequence[str] = (),
    ) -> Self:
        """Fit to the Moments of a sample or of a population.

        Parameters
        ----------
        moments, target, predictors
            As for every learner.
        anchors
            The names of the columns that are further anchors. By default they are not predictors.
        """
        anchors = [anchors] if isinstance(anchors, str) else list(anchors)
        if not anchors:
            return super().fit_moments(moments, target, predictors)
        if predictors is None:
            predictors = [name for name in moments.variables if name not in (target, *anchors)]
        table = Table.from_moments(moments, target, predictors)
        return self._fit_with(
            table, anchored=Table.from_moments(moments, target, [*anchors, *table.variables])
        )
