"""Nonlinear ICP: any scikit-learn model's out-of-fold residuals must say nothing about the environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtr
from scipy.stats import rankdata
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.neighbors import kneighbors_graph

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, quote
from causalinv.core.precision import pooled_scales
from causalinv.core.table import Table
from causalinv.icp.fits import SetFit
from causalinv.icp.invariance.base import InvarianceTest

_FOLDS = 5
_NEIGHBOURS = 10
_MIN_ROWS = 4 * _FOLDS
# Residuals below this share of the target's standard deviation are round-off.
_EXACT = 1e-9


class NonlinearTest(InvarianceTest):
    """Test that the environment is independent of the target, given a set of predictors.

    This is nonlinear ICP (Heinze-Deml, Peters and Meinshausen, 2018), with a statistic in the manner of the
    generalised covariance measure (Shah and Peters, 2020).

    No model fits perfectly, and its errors look like a difference between environments wherever their
    predictors differ. So both sides are compared with each row's nearest neighbours in X_S, whose average
    is W. For a feature f of the residuals and the indicator 1_e of environment e,

        T = [(I − W)1_e]'[(I − W)f]

    has a bias that is the product of two small errors. The features are the residual's rank, that rank
    times each predictor, and the rank of its size; ``mean`` takes the residual itself and leaves out the
    size. The p-value is the Bonferroni bound over features and environments.
    """

    batch_size, workers, has_residuals = 1, "processes", True
    compares_slopes = True

    def __init__(self, table: Table, name: str, family: str, model: Any) -> None:
        table.require_rows("Nonlinear ICP", "the linear tests, without `model`")
        _check_options(table, name, family, model)
        super().__init__(table, name, family)
        self._model = _seeded(model)
        values, codes = table.rows()
        if len(values) < _MIN_ROWS:
            raise InputError(f"Nonlinear ICP needs at least {_MIN_ROWS} rows, and there are {len(values)}.")
        # Folds and neighbours come from a shuffle of the sorted rows, so the input's order never matters.
        keys = values.T[self._by_name(range(values.shape[1]))]
        self._order = np.random.default_rng(0).permutation(np.lexsort([codes, *keys]))
        self._values, self._codes = values[self._order], codes[self._order]
        self._points = (self._values - table.moments.pooled.means) / pooled_scales(table.moments)
        self._target = self._values[:, -1]
        self._outcomes = self._target[:, None]
        if is_classifier(model):
            classes, self._target = np.unique(self._target, return_inverse=True)
            self._outcomes = np.eye(len(classes))[self._target]

    @property
    def description(self) -> str:
        return f"the {self.name} test on the out-of-fold residuals of {type(self._model).__name__}"

    def __call__(self, columns: Sequence[int]) -> SetFit:
        columns = self._by_name(columns)
        residuals = self._out_of_fold(columns)
        risk = float(np.mean(residuals**2) * residuals.shape[1])
        if np.abs(residuals).max() <= _EXACT * self._outcomes.std():
            return SetFit(1.0, risk)
        points = self._points[:, columns]
        return SetFit(_neighbour_test(points, self._features(points, residuals), self._codes), risk)

    def residuals(self, columns: Sequence[int]) -> Floats:
        """Out-of-fold residuals, shape (outputs, rows), in the table's order."""
        return self._out_of_fold(self._by_name(columns))[np.argsort(self._order)].T

    def _by_name(self, columns: Sequence[int]) -> list[int]:
        return sorted(columns, key=self.table.moments.columns.__getitem__)

    def _out_of_fold(self, columns: list[int]) -> Floats:
        X, folds = self._values[:, columns], np.arange(len(self._values)) % _FOLDS
        fitted = np.zeros_like(self._outcomes)
        for fold in range(_FOLDS):
            held = folds == fold
            if not columns:
                fitted[held] = self._outcomes.mean(axis=0)
            elif np.ptp(self._target[~held]) == 0:
                fitted[held] = self._outcomes[~held][0]
            else:
                model = clone(self._model).fit(X[~held], self._target[~held])
                fitted[held] = _predict(model, X[held], fitted.shape[1])
        residuals = self._outcomes - fitted
        return residuals[:, 1:] if residuals.shape[1] == 2 else residuals

    def _features(self, points: Floats, residuals: Floats) -> Floats:
        sizes = []
        if self.name == "robust" and self.family in ("continuous", "count"):
            sizes = [_ranks(np.abs(residuals - np.median(residuals)))]
            residuals = _ranks(residuals)
        slopes = [residuals * place[:, None] for place in _ranks(points).T if place.any()]
        return np.hstack([residuals, *slopes, *sizes])


def _check_options(table: Table, name: str, family: str, model: Any) -> None:
    if name not in ("robust", "mean"):
        raise InputError(f'A `model` goes with test="robust" or "mean", not with {quote(name)}.')
    is_estimator = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
    if not (is_estimator and (is_regressor(model) or is_classifier(model))):
        raise InputError(
            "`model` must be a scikit-learn regressor or classifier, such as RandomForestRegressor(), "
            f"not {quote(model)}."
        )
    if is_classifier(model) and family in ("continuous", "count"):
        raise InputError(
            f"{type(model).__name__} is a classifier, but the target {quote(table.target)} is {family}. "
            'Use a regressor, or pass family="multiclass".'
        )
    if is_regressor(model) and family == "multiclass":
        raise InputError(f"The target {quote(table.target)} is multiclass, so `model` must be a classifier.")


def _seeded(model: Any) -> Any:
    """A copy whose unset seeds are 0, so that a result can be repeated."""
    seeds = {
        key: 0 for key, value in model.get_params().items() if key.endswith("random_state") and value is None
    }
    return clone(model).set_params(**seeds)


def _predict(model: Any, X: Floats, outputs: int) -> Floats:
    if is_regressor(model):
        return np.reshape(model.predict(X), (-1, 1))
    if hasattr(model, "predict_proba"):
        # A rare class may be missing from the folds that the model saw.
        return model.predict_proba(X) @ np.eye(outputs)[model.classes_]
    return np.eye(outputs)[model.predict(X)]


def _ranks(values: Floats) -> Floats:
    """Each column's ranks, from about −1/2 to 1/2."""
    return (rankdata(values, axis=0) - (len(values) + 1) / 2) / len(values)


def _neighbour_average(points: Floats) -> sparse.csr_array:
    """W, which averages over each row's nearest other rows."""
    # A little noise breaks ties, which would make a few rows everybody's neighbours.
    noise = 1e-6 * np.random.default_rng(0).random((len(points), max(points.shape[1], 1)))
    nearest = kneighbors_graph(points + noise if points.size else noise, _NEIGHBOURS)
    return sparse.csr_array(nearest) / _NEIGHBOURS


def _neighbour_test(points: Floats, features: Floats, codes: Ints) -> float:
    rows = len(codes)
    average = _neighbour_average(points)
    members = sparse.csr_array((np.ones(rows), codes, np.arange(rows + 1)))
    shares = average @ members
    surprises = members - shares
    # T is the sum of these over the environment's rows. The model never saw the environments, so under
    # the hypothesis they are independent draws given X_S, however the residuals depend on each other.
    contrasts = features - average @ features
    contrasts -= average.T @ contrasts
    squares = contrasts**2
    observed = (surprises * surprises).T @ squares / (1 + 1 / _NEIGHBOURS)
    expected = (shares - shares * shares).T @ squares / (1 - 1 / _NEIGHBOURS)
    variances = np.maximum(observed, expected)
    statistics = np.abs(members.T @ contrasts) / np.sqrt(variances + 1e-12 * squares.sum(axis=0) + 1e-300)
    # Two environments make one comparison.
    comparisons = statistics.size // (2 if len(statistics) == 2 else 1)
    return min(1.0, comparisons * 2 * float(ndtr(-statistics.max())))
