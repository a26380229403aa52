"""The scikit-learn base of every estimator that learns from environments."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, NoEnvironmentsWarning
from causalinv.core.moments import Moments
from causalinv.core.rows import SIDE_KEYWORDS
from causalinv.core.table import Table
from causalinv.data import as_table
from causalinv.data.new_data import encode


class EnvironmentEstimator(BaseEstimator):
    """Turn rows, Moments or a Table into one checked Table, and hand it to `_fit`.

    Attributes
    ----------
    n_features_in_
        The number of predictors. A categorical one counts once.
    feature_names_in_
        Their names, unless they came as an array, whose columns are x0, x1, ….
    columns_
        The names of the numeric columns that they became: one per level but the first, if categorical.
    environments_
        The sorted labels of the environments.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"environments": True}

    # What a fit without environments amounts to, for the warning. None if it needs none.
    _without_environments: ClassVar[str | None] = "it cannot test invariance"

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        environments: Any = None,
        clusters: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
    ) -> Self:
        """Fit to rows.

        Parameters
        ----------
        X
            The predictors: an array, a data frame, or a list or dict with one per environment. Columns of
            text or of a category dtype are categorical.
        y
            The target's values, or the name of its column in X.
        environments
            Each row's site, batch or experiment, or the name of their column in X. Without it, all rows are
            one environment.
        clusters, time
            Given like `environments`: each row's subject, or its time, if rows depend on each other.
        sample_weight
            Likewise: frequencies if they are whole numbers and a tenth are 0 or 1, else survey weights.
        exposure
            Likewise: for a count, over how much time or how many people it was counted.
        """
        side = {"clusters": clusters, "time": time, "sample_weight": sample_weight, "exposure": exposure}
        table = self._as_table(X, y, environments, **side)
        self._warn_of_one_environment(table)
        self._fit(table)
        return self._describe(table)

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
        self._warn_of_one_environment(table)
        self._fit(table)
        return self._describe(table)

    def _fit(self, table: Table) -> None:
        """Check the parameters, and set the attributes that are learnt from `table`."""
        raise NotImplementedError

    def _as_table(self, X: Any, y: Any, environments: Any, **side: Any) -> Table:
        for keyword in side.keys() - SIDE_KEYWORDS.values():
            raise TypeError(f"{type(self).__name__}.fit() got an unexpected keyword argument {keyword!r}")
        table = as_table(X, y, environments, has_classes=is_classifier(self), **side)
        if not table.variables:
            shape = (int(table.moments.counts.sum()), 0)
            raise InputError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
        if isinstance(y, np.ndarray) and y.ndim == 2:
            message = "A column-vector y was passed when a 1d array was expected. It was flattened."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        return table

    def _warn_of_one_environment(self, table: Table) -> None:
        if self._without_environments is not None and len(table.moments.environments) < 2:
            message = (
                f"{type(self).__name__} was not given two or more environments, so "
                f"{self._without_environments}. Pass fit(X, y, environments=labels)."
            )
            warnings.warn(message, NoEnvironmentsWarning, stacklevel=3)

    def _describe(self, table: Table) -> Self:
        """Record what was fitted."""
        self._encoding = table.encoding
        names = self._encoding.names
        self.n_features_in_ = len(names)
        self.columns_ = list(table.moments.columns[:-1])
        self.environments_ = list(table.moments.environments)
        if not table.is_named:
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def _encode(self, X: Any) -> Floats:
        """New rows as numbers, in the order of `columns_`."""
        check_is_fitted(self)
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return encode(X, self._encoding)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
