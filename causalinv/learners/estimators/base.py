"""The scikit-learn side of the linear learners."""

import os
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from causalinv._support.arrays import Floats
from causalinv.core.logistic import softmax
from causalinv.core.table import Table
from causalinv.estimator import EnvironmentEstimator
from causalinv.learners.count_risks import CountRisks
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import CrossEntropyRisks, SquaredRisks, TableRisks
from causalinv.output.summary import Summary


class LinearLearner(EnvironmentEstimator):
    """An estimator whose `solve` returns a linear predictor.

    Attributes
    ----------
    coef_, intercept_
        The predictor, in the units of `columns_`.
    risks_
        The training risk in each of `environments_`.
    result_
        The solver's `LinearFit`.
    """

    _without_environments: ClassVar[str | None] = "it is the same as ERM"
    _risks: ClassVar[type[SquaredRisks | CrossEntropyRisks]]
    # The function that takes the risks and this estimator's parameters.
    _solver: ClassVar[Any]
    # Whether, given an exposure, the regression is a log-linear one of counts.
    _fits_counts: ClassVar[bool] = False

    def solve(self, table: Table) -> LinearFit:
        """Run the method on a Table, leaving this estimator as it is."""
        is_count = "exposure" in table.side and self._fits_counts and self._risks is SquaredRisks
        return self._solve((CountRisks if is_count else self._risks)(table))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the predictor as a versioned JSON file, for `load_predictor` and ``causalinv predict``."""
        self._linear().save(path)

    def summary(self) -> Summary:
        """The fit in words and tables, which prints as text and renders as HTML."""
        check_is_fitted(self)
        return self.result_.summary()

    def _linear(self) -> LinearFit:
        check_is_fitted(self)
        return self.result_

    def _solve(self, risks: TableRisks, **side_data: Any) -> LinearFit:
        return self._solver(risks, **self.get_params(deep=False), **side_data)

    def _fit(self, table: Table) -> None:
        self._keep(self.solve(table))

    def _fit_with(self, table: Table, **side_data: Any) -> Self:
        """Fit with anything that a learner takes beside the environments, and can use in their place."""
        self._keep(self._solve(self._risks(table), **side_data))
        return self._describe(table)

    def _keep(self, result: LinearFit) -> None:
        self.result_ = result
        self.coef_, self.intercept_, self.risks_ = result.coef, result.intercept, result.risks
        for name, value in result.details.items():
            setattr(self, f"{name}_", value)
        if "conf_int" in result.details:
            self.conf_int_ = pd.DataFrame(result.details["conf_int"], result.coef_names, ["low", "high"])

    def _scores(self, X: Any) -> Floats:
        predictors = self._encode(X)
        return self.result_.scores(predictors)


class LinearRegressor(RegressorMixin, LinearLearner):
    """A linear learner under squared loss."""

    _risks = SquaredRisks

    def predict(self, X: Any) -> Floats:
        """Predict the target for each row of X: after a fit with an exposure, per unit of that."""
        return self._scores(X)

    def predict_interval(self, X: Any, alpha: float = 0.05) -> Floats:
        """Low and high ends, shape (n, 2), that miss the target in a new environment with chance `alpha`.

        They allow for that environment's own baseline, if it varies as those of the training ones do.
        """
        return self._linear().predict_interval(X, alpha)


class LinearClassifier(ClassifierMixin, LinearLearner):
    """A linear learner under cross-entropy, for two or more classes.

    Attributes
    ----------
    classes_
        The sorted classes.
    """

    _risks = CrossEntropyRisks

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second of two classes, shape (n,), or else the logits, shape (n, C)."""
        logits = self._scores(X)
        return logits[:, 1] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`, shape (n, C)."""
        return softmax(self._scores(X).T)[0].T

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class for each row of X."""
        likeliest = self._scores(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _keep(self, result: LinearFit) -> None:
        super()._keep(result)
        self.classes_ = np.array(result.classes)
