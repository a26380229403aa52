"""A user's scikit-learn model, fitted on each set of columns that the graph chooses, and averaged."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote
from causalinv.learners.roles import merged
from causalinv.learners.solvers.causal import NEGLIGIBLE, choose_sets, inclusion, sets_section
from causalinv.learners.table_risks import CrossEntropyRisks, TableRisks, class_positions
from causalinv.output.summary import Section, Summarised, Summary

# Each set costs a fit, so one with less than this share of the best set's weight is left out.
_LEAST_SHARE = 0.1
# Whether a column helps is judged on at most this many rows, a third of which are held out.
_TRIAL_ROWS = 12_000
_FEWEST_ROWS = 60


class ModelAverage(Summarised):
    """The fitted `models`, one for each of the weighted `sets`."""

    def __init__(self, model: Any, risks: TableRisks, use: str) -> None:
        table = risks.table
        table.require_rows("A scikit-learn model", instead="model=None")
        table.allow_side("A scikit-learn model", "cluster", "time")
        self.classes = risks.classes if isinstance(risks, CrossEntropyRisks) else None
        is_estimator = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
        is_suited = is_estimator and (is_classifier if self.classes else is_regressor)(model)
        if not is_suited or (self.classes and not hasattr(model, "predict_proba")):
            kind = "classifier with predict_proba" if self.classes else "regressor"
            raise InputError(f"model must be a scikit-learn {kind}, not {quote(model)}.")
        values = table.rows().values
        x, target = values[:, :-1], values[:, -1]
        y = class_positions(target, self.classes, table.target_is_label) if self.classes else target
        # A curved mechanism looks to the linear graph like a changed one, so no environment is left out.
        sets, _, self._notes = choose_sets(risks, use, may_leave_out=False)
        unseen = self._helpful_roots(model, risks, sets[0][0], x, y)
        likely = [({*own, *unseen}, weight) for own, weight in sets if weight >= _LEAST_SHARE * sets[0][1]]
        self.sets = merged([(tuple(name for name in table.variables if name in own), p) for own, p in likely])
        self.probabilities = inclusion(self.sets, table.variables)
        self._columns = [risks.columns_of(own) for own, _ in self.sets]
        self.models = [self._fitted(model, x[:, columns], y) for columns in self._columns]
        chosen = "probable parents" if use == "parents" else "stable set"
        self._heading = f"{type(model).__name__} on the {chosen}: predicting {table.target}"

    def scores(self, predictors: Floats) -> Floats:
        """The average prediction, or the logarithms of the average probabilities."""
        each = list(map(self._outputs, self.models, (predictors[:, own] for own in self._columns)))
        average = np.average(each, axis=0, weights=[weight for _, weight in self.sets])
        if self.classes is None:
            return average
        logits = np.log(np.maximum(average, 1e-300))
        return logits - logits[:, :1]

    def summary(self) -> Summary:
        """The sets and the notes, as text or HTML."""
        return Summary([Section(self._heading, [*self._notes, *sets_section(self.sets).blocks])])

    def _helpful_roots(
        self, model: Any, risks: TableRisks, chosen: tuple[str, ...], x: Floats, y: Any
    ) -> list[str]:
        """Causes that act only through a curve or together: try all candidates, and drop them one by one."""
        kept = [name for name in risks.roles.steady_roots if name not in chosen]
        if not kept or len(y) < _FEWEST_ROWS:
            return []
        rows = np.random.default_rng(0).permutation(len(y))[:_TRIAL_ROWS]
        held, seen = np.split(rows, [len(rows) // 3])

        def losses(names: list[str]) -> Floats:
            columns = x[:, risks.columns_of([*chosen, *names])]
            outputs = self._outputs(self._fitted(model, columns[seen], y[seen]), columns[held])
            truth = y[held] if self.classes is None else np.eye(len(self.classes))[y[held]]
            return np.square(outputs - truth).reshape(len(held), -1).sum(axis=1)

        best = losses(kept)
        for name in list(kept):
            fewer = [other for other in kept if other != name]
            rises = (without := losses(fewer)) - best
            if rises.mean() <= max(NEGLIGIBLE * best.mean(), 2 * rises.std() / np.sqrt(len(held))):
                kept, best = fewer, without
        return kept

    def _fitted(self, model: Any, x: Floats, y: Any) -> Any:
        constant = DummyRegressor() if self.classes is None else DummyClassifier()
        return (clone(model) if x.shape[1] else constant).fit(x, y)

    def _outputs(self, model: Any, x: Floats) -> Floats:
        if self.classes is None:
            return np.ravel(model.predict(x)) if len(x) else np.zeros(0)
        # A sample of the rows may lack a class.
        probabilities = np.zeros((len(x), len(self.classes)))
        probabilities[:, model.classes_] = model.predict_proba(x) if len(x) else 0
        return probabilities
