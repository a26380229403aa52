"""What the Cox model and the proportional-odds model share.

In both, a row's *predictor* η = β'x shifts a *baseline*: the distribution of the target at η = 0, which may
have any shape. The baseline takes the place of an intercept.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv.core.newton import newton
from causalinv.core.units import Units

# On standardised slopes. It keeps them finite where a column alone puts the rows in order.
_RIDGE = 1e-5
# A standardised slope with a larger standard error is undetermined, or on its way to infinity.
UNDETERMINED = 30.0


class RankFit(NamedTuple):
    """A model at some parameters: the p slopes, and then any that the baseline has.

    Attributes
    ----------
    loss, gradient, hessian
        The negative log-likelihood and its derivatives.
    residuals, curvatures
        By row, before weighting: the log-likelihood's derivative in η, and minus its second derivative with
        the baseline held fixed. They are to these models what y − μ and its variance are to a GLM.
    """

    parameters: Floats
    loss: float
    gradient: Floats
    hessian: Floats
    residuals: Floats
    curvatures: Floats

    def information(self, slopes: int) -> Floats:
        """The slopes' precision, given that the baseline was fitted too."""
        links, rest = self.hessian[:slopes, slopes:], self.hessian[slopes:, slopes:]
        return self.hessian[:slopes, :slopes] - links @ np.linalg.solve(rest, links.T)


class RankModel(ABC):
    """One target, ready to be fitted to many designs. A design has a row for each standardised column."""

    _first_baseline: Floats = np.empty(0)

    def fit(self, design: Floats) -> RankFit:
        """Maximise the likelihood."""
        evaluate, slopes = self.likelihood(design), len(design)
        start = np.append(np.zeros(slopes), self._first_baseline)
        ridge, latest = _RIDGE * (np.arange(len(start)) < slopes), [evaluate(start)]

        def at(point: Floats) -> RankFit:
            if point is not latest[0].parameters and not np.array_equal(point, latest[0].parameters):
                latest[0] = evaluate(point)
            return latest[0]

        def objective(point: Floats) -> tuple[float, Floats]:
            fit = at(point)
            loss = fit.loss + ridge @ point**2 / 2 if np.isfinite(fit.hessian).all() else np.inf
            return float(loss), fit.gradient + ridge * point

        with np.errstate(all="ignore"):  # a trial step may overflow, and is then shortened
            return at(newton(objective, lambda point: at(point).hessian + np.diag(ridge), start)[0])

    def errors(
        self, design: Floats, fit: RankFit, units: Units | None = None, used: Bools | bool = True
    ) -> Floats:
        """The slopes' standard errors, as any `units` show them. That of an undetermined one is huge."""
        inverse = np.linalg.inv(fit.information(len(design)) + _RIDGE * np.eye(len(design)))
        variances = np.diag(inverse)
        if units is not None:
            shown = np.diag(units.covariance((inverse @ self.row_scores(design, fit) * used).T))
            variances = np.where(variances < UNDETERMINED**2, shown, variances)
        return np.sqrt(variances)

    @abstractmethod
    def row_scores(self, design: Floats, fit: RankFit) -> Floats:
        """Each row's unweighted share of the slopes' scores, net of its pull on the baseline. As `design`."""

    @abstractmethod
    def likelihood(self, design: Floats) -> Callable[[Floats], RankFit]:
        """The model on this design, as a function of its parameters."""
