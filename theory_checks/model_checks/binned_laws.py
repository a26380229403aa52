"""Finite laws for Theorem 3.2 from a sample of a model that is not discrete.

The representation is the cell in which a prediction from Φ falls. A target with two values is the label. For
any other, the theorem needs a bounded loss, so the label says by about how much the prediction misses.
"""

from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.least_squares import least_squares
from causalinv.core.table import Table
from causalinv.sem import Model
from causalinv.sem.equations.evaluation import Evaluator
from causalinv.sem.equations.expressions import Expression
from causalinv.sem.equations.mechanism import Mechanism
from theory_checks.model_checks.laws import Laws
from theory_checks.problems.of_model import mean_terms, sampled_table

_ROWS = 100_000
_CELLS = 10
# A cell that an environment hardly reaches would show nothing but sampling error.
_FEWEST_ROWS_IN_CELL = 400
_MISSED_SHARE = 0.05


def binned_laws(model: Model, features: Sequence[Mechanism], train: Hashable) -> tuple[Laws, Any, str]:
    """Sample each environment, and cut the least-squares prediction of the `train` environment into cells.

    Return the laws of (cell, label), the classifier if the labels fix it, and how they were made.
    """
    table = sampled_table(model, _ROWS)
    values, codes = table.rows()
    is_training = codes == list(model.environments).index(train)
    score = _prediction(model, table, features, is_training)
    edges = np.unique(np.quantile(score[is_training], np.arange(1, _CELLS) / _CELLS, method="lower"))
    cells = np.searchsorted(edges[edges < score[is_training].max()], score)
    if len(table.target_levels or ()) == 2:
        labels, classifier, loss = (values[:, -1] == values[:, -1].max()).astype(int), None, ""
    else:
        errors = values[:, -1] - score
        limit = max(np.quantile(np.abs(errors[is_training]), 1 - _MISSED_SHARE), 1e-6 * values[:, -1].std())
        labels, classifier = (errors > limit).astype(int) - (errors < -limit), dict.fromkeys(range(_CELLS), 0)
        loss = f" The loss is 1 for a miss by over {limit:.3g}."
    laws, fewest = {}, len(values)
    for e, label in enumerate(model.environments):
        counts = np.bincount((3 * cells + labels + 1)[codes == e], minlength=3 * _CELLS).reshape(-1, 3)
        counts[counts.sum(axis=1) < min(_FEWEST_ROWS_IN_CELL, table.moments.counts[e] / _CELLS / 2)] = 0
        fewest = min(fewest, *(total for total in counts.sum(axis=1) if total))
        pairs = zip(*np.nonzero(counts), strict=True)
        laws[label] = {(int(h), int(y) - 1): Fraction(int(counts[h, y]), int(counts.sum())) for h, y in pairs}
    grounds = (
        f"The model is not discrete, so Φ is reduced to the tenth in which its prediction falls.{loss} The "
        f"figures come from {table.moments.counts[0]:,.0f} rows per environment, with standard errors of at "
        f"most {(0.5 / fewest) ** 0.5:.1g}."
    )
    return laws, classifier, grounds


def _prediction(model: Model, table: Table, features: Sequence[Mechanism], is_training: Any) -> Floats:
    """Least squares on Φ, and on any term of the target's mean that Φ determines."""
    values = table.rows().values
    evaluate = Evaluator("", dict(zip(table.moments.columns, values.T, strict=True)), "", len(values))
    terms: list[Expression] = [feature.simplified for feature in features]
    plain = {name for feature in features if not feature.simplified.arguments for name in feature.parents}
    terms += [term for term in mean_terms(model.sem, table.target) or () if set(term.names()) <= plain]
    design = np.zeros((len(values), len(set(terms))))
    for column, term in zip(design.T, dict.fromkeys(terms), strict=True):
        column += evaluate(term)
    design -= design[is_training].mean(axis=0)
    sds = design[is_training].std(axis=0)
    design /= np.where(sds > 0, sds, 1)
    x, y = design[is_training], values[is_training, -1]
    return y.mean() + (design @ least_squares(x.T @ x, x.T @ y) if terms else np.zeros(len(values)))
