"""What every solver returns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.output.summary import Grid, Section, Summarised, Summary


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LinearFit(Summarised):
    """A linear predictor in the columns' own units, and what its method found.

    Attributes
    ----------
    method
        The method's name, for a reader.
    target, columns, environments
        The names of what was fitted.
    coef, intercept
        Shapes (d,) and () for a regression. For a classifier, (1, d) and (1,) give the log-odds of the second
        of two classes, and (C, d) and (C,) the logits of C > 2 classes.
    risks
        Each training environment's mean squared error or cross-entropy.
    classes
        A classifier's classes, or None.
    details
        What else the method found. An estimator shows ``details["rank"]`` as ``rank_``.
    notes
        Sentences that a reader of the fit should see.
    sections
        Further sections of the summary.
    """

    method: str
    target: str
    columns: tuple[str, ...]
    environments: tuple[Hashable, ...]
    coef: Floats
    intercept: Floats
    risks: Floats
    classes: tuple[Hashable, ...] | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    sections: Sequence[Section] = ()

    @property
    def loss(self) -> str:
        return "mean squared error" if self.classes is None else "cross-entropy"

    @property
    def outputs(self) -> list[str]:
        """A name for each row of `terms`."""
        if self.classes is None:
            return ["coefficient"]
        kind = "log-odds" if len(self.classes) == 2 else "logit"
        return [f"{kind} of {name}" for name in self.classes[-len(self.coef) :]]

    @property
    def terms(self) -> Floats:
        """The coefficients and then the intercept, one row per output."""
        return np.column_stack([np.atleast_2d(self.coef), np.atleast_1d(self.intercept)])

    @property
    def term_names(self) -> list[str]:
        """A name for each entry of `terms`, row after row."""
        names = [*self.columns, "(intercept)"]
        if len(self.outputs) == 1:
            return names
        return [f"{name} [{output}]" for output in self.outputs for name in names]

    def scores(self, predictors: Floats) -> Floats:
        """A regression's predictions, shape (n,), or a classifier's logits, shape (n, C)."""
        scores = predictors @ self.coef.T + self.intercept
        if self.classes is not None and len(self.classes) == 2:
            return np.column_stack([np.zeros(len(scores)), scores])
        return scores

    def summary(self) -> Summary:
        """The coefficients, the training risks and the notes, as text or HTML."""
        names = [*self.columns, "(intercept)"]
        terms = Grid(["column", *self.outputs], list(zip(names, *self.terms, strict=True)))
        risks = Grid(
            ["environment", self.loss], list(zip(map(str, self.environments), self.risks, strict=True))
        )
        heading = f"{self.method}: predicting {self.target}"
        return Summary([Section(heading, [*self.notes, terms, risks]), *self.sections])

    def to_dict(self) -> dict[str, Any]:
        """The fit as plain values, for JSON."""
        return {
            "coef": dict(zip(self.columns, self.coef.T.tolist(), strict=True)),
            "intercept": np.asarray(self.intercept).tolist(),
            "training_risks": dict(zip(self.environments, self.risks.tolist(), strict=True)),
            "details": dict(self.details),
            "notes": list(self.notes),
        }
