"""Prediction from the target's causes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, check_choice
from causalinv.core.table import Table
from causalinv.learners.estimators.base import LinearClassifier, LinearLearner, LinearRegressor
from causalinv.learners.estimators.model_average import ModelAverage
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.causal import USES, solve_causal, solve_stable
from causalinv.learners.table_risks import TableRisks


class _Causal(LinearLearner):
    _fits_counts = True
    _without_environments = "only the columns' dependence can tell causes from effects"

    def __init__(
        self,
        model: Any = None,
        use: str = "parents",
        alpha: float = 0.05,
        *,
        before: Iterable[str] | None = None,
        after: Iterable[str] | None = None,
    ) -> None:
        self.model = model
        self.use = use
        self.alpha = alpha
        self.before = before
        self.after = after

    def _linear(self) -> LinearFit:
        if isinstance(super()._linear(), ModelAverage):
            raise InputError("Only the linear fit has intervals and a JSON file. Pickle a fit with a model.")
        return self.result_

    def _solve(self, risks: TableRisks, **side_data: Any) -> LinearFit:
        check_choice("use", self.use, USES)
        if self.model is not None:
            raise InputError("Only linear fits are compared. Use scikit-learn's cross_validate with a model.")
        solve = solve_causal if self.use == "parents" else solve_stable
        return solve(risks.knowing(self.before, self.after), self.alpha)

    def _fit(self, table: Table) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        if self.model is None:
            return super()._fit(table)
        risks = self._risks(table).knowing(self.before, self.after)
        self.result_: Any = ModelAverage(self.model, risks, self.use)
        self.sets_, self.probabilities_ = self.result_.sets, self.result_.probabilities
        self.models_ = self.result_.models
        if self.result_.classes is not None:
            self.classes_ = np.array(self.result_.classes)
        return None


class CausalRegression(_Causal, LinearRegressor):
    """Predict from the columns that the causal graph around the target shows to be safe.

    The graph is that of `CausalGraph`. Where it is unsure, the fit is an average over sets of columns, each
    weighted by its probability.

    Parameters
    ----------
    model
        Any scikit-learn regressor, to be fitted on the chosen columns. By default, least squares. The graph
        is linear, so a model also gets the columns that help it, have no cause in the graph and never change.
    use
        "parents", the target's direct causes, holds under any intervention off the target (Peters, Bühlmann
        and Meinshausen, 2016). "stable" adds the target's effects that no environment has disturbed. It
        predicts better, for as long as new environments disturb no others (Pfister, Williams, Peters,
        Aebersold and Bühlmann, 2021).
    alpha
        Each interval misses its coefficient with about this probability.
    before, after
        The predictors that cannot be effects of the target, such as a randomised treatment, and those that
        cannot be its causes. The data often cannot tell, and a cause in doubt gets only part of its weight.

    Attributes
    ----------
    sets_
        The averaged sets of variables, each with its weight, best first.
    probabilities_
        By variable, the total weight of the sets that hold it.
    conf_int_, stderr_
        Of the linear fit, allowing for the doubt over the sets.
    models_
        Given a `model`, its fitted copy for each set. There is then no `coef_`.
    """


class CausalClassifier(_Causal, LinearClassifier):
    """`CausalRegression` for classes, with the same attributes.

    Parameters
    ----------
    model
        Any scikit-learn classifier with ``predict_proba``. By default, logistic regression.
    use, alpha, before, after
        As for `CausalRegression`.
    """
