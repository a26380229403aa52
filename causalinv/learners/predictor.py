"""A linear predictor on its own: what is saved, and taken to new data."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError
from causalinv.core.encoding import Encoding
from causalinv.core.labels import in_order
from causalinv.core.logistic import softmax
from causalinv.core.stored import StoredFormat, stored_label
from causalinv.learners.new_site import NewSiteError
from causalinv.output.summary import Grid, Section, Summarised, Summary

_STORED = StoredFormat(
    "causalinv predictor", 1, "predictor", "a saved predictor. Make one with causalinv fit --save."
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LinearPredictor(Summarised):
    """A linear predictor in the columns' own units.

    Attributes
    ----------
    method, target
        The names of what fitted it, and of what it predicts.
    encoding
        The variables that it reads, and the levels of those that are categorical.
    coef, intercept
        Shapes (d,) and () for a regression. For a classifier, (1, d) and (1,) give the log-odds of the second
        of two classes, and (C, d) and (C,) the logits of C > 2 classes.
    classes
        A classifier's classes, or None.
    error
        For a regression, the variances behind `predict_interval`.
    is_count
        Whether `coef` and `intercept` give the logarithm of a count's mean, per unit of any exposure.
    """

    method: str
    target: str
    encoding: Encoding
    coef: Floats
    intercept: Floats
    classes: tuple[Hashable, ...] | None = None
    error: NewSiteError | None = None
    is_count: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        """The numeric columns that `coef` follows."""
        return self.encoding.columns

    @property
    def outputs(self) -> list[str]:
        """A name for each row of `terms`."""
        if self.classes is None:
            return ["log rate" if self.is_count else "coefficient"]
        kind = "log-odds" if len(self.classes) == 2 else "logit"
        return [f"{kind} of {name}" for name in self.classes[-len(self.coef) :]]

    @property
    def terms(self) -> Floats:
        """The coefficients and then the intercept, one row per output."""
        return np.column_stack([np.atleast_2d(self.coef), np.atleast_1d(self.intercept)])

    def scores(self, predictors: Floats) -> Floats:
        """From rows of `columns`: a regression's predictions, shape (n,), or the logits, shape (n, C)."""
        scores = predictors @ self.coef.T + self.intercept
        if self.classes is not None and len(self.classes) == 2:
            return np.column_stack([np.zeros(len(scores)), scores])
        return np.exp(np.clip(scores, -300, 300)) if self.is_count else scores

    def predict(self, X: Any) -> np.ndarray:
        """The predicted target, or the likeliest class, for each row of X."""
        scores = self._scores_of(X)
        return scores if self.classes is None else np.array(self.classes)[scores.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes`, shape (n, C)."""
        if self.classes is None:
            raise InputError("A regression has no probabilities. Use predict_interval.")
        return softmax(self._scores_of(X).T)[0].T

    def predict_interval(self, X: Any, alpha: float = 0.05) -> Floats:
        """Low and high ends, shape (n, 2), that miss the target in a new environment with chance `alpha`."""
        if self.is_count:
            raise InputError("A model of counts predicts their mean, and has no intervals.")
        if self.error is None:
            raise InputError("A classifier has no intervals. Use predict_proba.")
        return self._scores_of(X)[:, None] + self.error.reach(alpha) * np.array([-1, 1])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a versioned JSON file, for `load_predictor` and ``causalinv predict``.

        Named variables with no weight are left out, so that new data need not have them.
        """
        encoding, coef = self.encoding, np.atleast_2d(self.coef)
        own = {name: coef[:, list(columns)] for name, columns in encoding.variables.items()}
        content = {
            "method": self.method,
            "target": self.target,
            "classes": self.classes,
            "is_count": self.is_count,
            "is_named": encoding.is_named,
            "intercept": np.atleast_1d(self.intercept).tolist(),
            "variables": [
                {"name": name, "levels": encoding.levels.get(name), "coef": weights.tolist()}
                for name, weights in own.items()
                if weights.any() or not encoding.is_named
            ],
            "error": self.error and self.error._asdict(),
        }
        _STORED.write(content, path)

    def summary(self) -> Summary:
        """The coefficients, as text or HTML."""
        rows = list(zip([*self.columns, "(intercept)"], *self.terms, strict=True))
        heading = f"{self.method}: predicting {self.target}"
        return Summary([Section(heading, [Grid(["column", *self.outputs], rows)])])

    def _scores_of(self, X: Any) -> Floats:
        from causalinv.data.new_data import encode

        return self.scores(encode(X, self.encoding))


def load_predictor(path: str | os.PathLike[str]) -> LinearPredictor:
    """Read a file that `save` or ``causalinv fit --save`` wrote. It is checked, and nothing in it is run."""
    return _STORED.read(path, _parse)


def _parse(content: dict[str, Any]) -> LinearPredictor:
    variables, classes = content["variables"], content["classes"]
    classes = None if classes is None else tuple(map(stored_label, classes))
    if classes is not None and not 2 <= len(classes) == len(set(classes)):
        raise ValueError("its classes are missing or repeated")
    levels = {str(v["name"]): tuple(map(stored_label, v["levels"])) for v in variables if v["levels"]}
    encoding = Encoding(tuple(str(v["name"]) for v in variables), levels, content["is_named"] is True)
    if len(encoding.variables) < len(variables) or any(own != in_order(set(own)) for own in levels.values()):
        raise ValueError("a variable or a level is repeated or out of order")
    outputs = len(classes) if classes and len(classes) > 2 else 1
    intercept, blocks = np.array(content["intercept"], float), [np.array(v["coef"], float) for v in variables]
    expected = [(outputs, len(columns)) for columns in encoding.variables.values()]
    if intercept.shape != (outputs,) or [block.shape for block in blocks] != expected:
        raise ValueError("its coefficients do not fit its variables")
    coef = np.hstack([np.empty((outputs, 0)), *blocks])
    is_count, error = content.get("is_count") is True and not classes, None
    if not (classes or is_count):
        error = NewSiteError(*(float(content["error"][name]) for name in NewSiteError._fields))
    if not np.isfinite([*coef.flat, *intercept, *(error or ())]).all():
        raise ValueError("a number is missing or infinite")
    if error and (min(error) < 0 or min(error.noise_freedom, error.baseline_freedom) < 1):
        raise ValueError("no fit could have its variances")
    return LinearPredictor(
        method=str(content["method"]),
        target=str(content["target"]),
        encoding=encoding,
        coef=coef if classes else coef[0],
        intercept=intercept if classes else intercept[0],
        classes=classes,
        error=error,
        is_count=is_count,
    )
