"""What every solver returns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.learners.predictor import LinearPredictor
from causalinv.output.summary import Grid, Section, Summary


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LinearFit(LinearPredictor):
    """A `LinearPredictor`, and what its method found.

    Attributes
    ----------
    environments, risks
        The training environments, and the mean squared error or cross-entropy in each.
    details
        What else the method found. An estimator shows ``details["rank"]`` as ``rank_``.
    notes
        Sentences that a reader of the fit should see.
    sections
        Further sections of the summary.
    """

    environments: tuple[Hashable, ...]
    risks: Floats
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    sections: Sequence[Section] = ()

    @property
    def loss(self) -> str:
        """The name of the loss."""
        if self.is_count:
            return "Poisson deviance"
        return "mean squared error" if self.classes is None else "cross-entropy"

    @property
    def term_names(self) -> list[str]:
        """A name for each entry of `terms`, row after row."""
        names = [*self.columns, "(intercept)"]
        if len(self.outputs) == 1:
            return names
        return [f"{name} [{output}]" for output in self.outputs for name in names]

    @property
    def coef_names(self) -> list[str]:
        """A name for each entry of `coef`, row after row."""
        return np.reshape(self.term_names, self.terms.shape)[:, :-1].ravel().tolist()

    def with_intervals(self, stderr: Floats, alpha: float, ends: Floats | None = None) -> "LinearFit":
        """This fit with standard errors for `coef`, and intervals: the given `ends`, or else normal ones."""
        from scipy.special import ndtri

        coef, stderr = self.coef.ravel(), stderr.ravel()
        if ends is None:
            ends = coef[:, None] + stderr[:, None] * ndtri([alpha / 2, 1 - alpha / 2])
        rows = list(zip(self.coef_names, coef, stderr, *ends.T, strict=True))
        grid = Grid(["column", "coefficient", "standard error", "low", "high"], rows)
        return replace(
            self,
            details={**self.details, "stderr": stderr.reshape(self.coef.shape), "conf_int": ends},
            sections=[*self.sections, Section(f"{100 * (1 - alpha):g}% confidence intervals", [grid])],
        )

    def summary(self) -> Summary:
        """The coefficients, the training risks and the notes, as text or HTML."""
        [opening] = super().summary().sections
        rows = list(zip(map(str, self.environments), self.risks, strict=True))
        blocks = [*self.notes, *opening.blocks, Grid(["environment", self.loss], rows)]
        return Summary([Section(opening.heading, blocks), *self.sections])

    def to_dict(self) -> dict[str, Any]:
        """The fit as plain values, for JSON."""
        return {
            "coef": dict(zip(self.columns, self.coef.T.tolist(), strict=True)),
            "intercept": np.asarray(self.intercept).tolist(),
            "training_risks": dict(zip(self.environments, self.risks.tolist(), strict=True)),
            "details": dict(self.details),
            "notes": list(self.notes),
        }
