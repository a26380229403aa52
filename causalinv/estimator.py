"""The scikit-learn base of every estimator that learns from environments."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from causalinv.arrays import Floats
from causalinv.errors import InputError, NoEnvironmentsWarning
from causalinv.moments import Moments
from causalinv.tables import Table, as_table


class EnvironmentEstimator(BaseEstimator):
    """Turn rows, Moments or a Table into one checked Table, and hand it to `_fit`.

    Attributes
    ----------
    n_features_in_
        The number of predictors. A categorical one counts once.
    feature_names_in_
        Their names, unless they came as an array.
    columns_
        The names of the numeric columns that they became: one per level but the first, if categorical.
    environments_
        The sorted labels of the environments.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"environments": True}

    # What a fit without environments amounts to, for the warning. None if it needs none.
    _without_environments: ClassVar[str | None] = "it cannot test invariance"

    def fit(self, X: Any, y: Any, *, environments: Any = None) -> Self:
        """Fit to rows.

        Parameters
        ----------
        X
            The predictors: an array, or a data frame, whose columns may be categorical.
        y
            The target.
        environments
            Each row's site, batch or experiment. Without it, all rows are one environment.
        """
        table = self._as_table(X, y, environments)
        if environments is None:
            self._warn_of_no_environments()
        return self._fit_and_describe(table, has_names=_is_frame(X))

    def fit_moments(self, moments: Moments, target: str, predictors: Sequence[str] | None = None) -> Self:
        """Fit to the Moments of a sample or of a population.

        Parameters
        ----------
        moments
            Over the target and the predictors.
        target
            The column to explain.
        predictors
            The columns that may explain it. By default, all others.
        """
        if not isinstance(moments, Moments):
            raise InputError(f"fit_moments takes Moments, not a {type(moments).__name__}. For rows, use fit.")
        return self.fit_table(Table.from_moments(moments, target, predictors))

    def fit_table(self, table: Table) -> Self:
        """Fit to a Table, such as one read from files."""
        return self._fit_and_describe(table, has_names=True)

    def _fit(self, table: Table) -> None:
        """Check the parameters, and set the attributes that are learnt from `table`."""
        raise NotImplementedError

    def _as_table(self, X: Any, y: Any, environments: Any) -> Table:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if not _is_frame(X):
            X = self._as_numbers(X)
        if _is_frame(y) and len(y.columns) == 1:
            y = y[y.columns[0]]
        elif not hasattr(y, "name"):
            with _as_input_error():
                y = column_or_1d(y, warn=True)
        return as_table(X, y, environments)

    def _as_numbers(self, X: Any) -> Floats:
        if type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and X.size:
            return X
        with _as_input_error():
            return check_array(X, dtype=float, ensure_all_finite=False, estimator=self)

    def _warn_of_no_environments(self) -> None:
        if self._without_environments is not None:
            message = (
                f"{type(self).__name__} was given no environments, so {self._without_environments}. "
                "Pass fit(X, y, environments=labels)."
            )
            warnings.warn(message, NoEnvironmentsWarning, stacklevel=3)

    def _fit_and_describe(self, table: Table, has_names: bool) -> Self:
        self._fit(table)
        self.n_features_in_ = len(table.variables)
        self.columns_ = list(table.moments.columns[:-1])
        self.environments_ = list(table.moments.environments)
        if has_names:
            self.feature_names_in_ = np.array(list(table.variables), dtype=object)
        else:
            vars(self).pop("feature_names_in_", None)
        return self

    def _encode(self, X: Any) -> Floats:
        """New rows as numbers, in the order of `columns_`."""
        check_is_fitted(self)
        if _is_frame(X) and hasattr(self, "feature_names_in_"):
            X = X[list(self.feature_names_in_)]
        with _as_input_error():
            X = check_array(X, dtype=float, estimator=self)
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _is_frame(data: Any) -> bool:
    return hasattr(data, "columns")


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
