"""The penalty on variance within an ID."""

from typing import Any, ClassVar, Self

from causalinv.learners.estimators.base import LinearRegressor
from causalinv.learners.estimators.side_data import id_codes
from causalinv.learners.solvers.within_id import solve_within_id


class WithinIDRegression(LinearRegressor):
    """Minimise R(v) + penalty·Var(v'x | ID), for rows of one ID that share their causes (Arjovsky 2019, 3.4).

    The variance is pooled over the IDs that have several rows, so single rows do not dilute it. The penalty
    is the conditional variance of Heinze-Deml and Meinshausen (2021).

    Parameters
    ----------
    penalty
        From 0, which is ERM, to ``float("inf")``, which forbids any variance within an ID.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"ids": True}
    _without_environments = "without ids it is the same as ERM"
    _solver = staticmethod(solve_within_id)

    def __init__(self, penalty: float = 100.0) -> None:
        self.penalty = penalty

    def fit(self, X: Any, y: Any, *, environments: Any = None, ids: Any = None, **side: Any) -> Self:
        """Fit to rows.

        Parameters
        ----------
        X, y, environments, **side
            As for every learner.
        ids
            Each row's ID, which may be missing. Otherwise, and from Moments, the environments are the IDs.
        """
        table = self._as_table(X, y, environments, **side)
        if ids is None:
            self._warn_of_one_environment(table)
            return self._fit_with(table)
        return self._fit_with(table, ids=id_codes(ids, X, table))
