"""Several methods' coefficients and risks, side by side."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.learners.linear_fit import LinearFit
from causalinv.output.summary import Grid, Section, Summarised, Summary, format_cell

if TYPE_CHECKING:
    import pandas as pd

# A summary lists at most this many environments: those where some method does worst.
_SHOWN_ENVIRONMENTS = 20
# However many rows there are, a method within this share of the lowest risk ties with it.
_NEGLIGIBLE = 0.01
_NOT_EFFECTS = (
    "These coefficients are weights for prediction. They are not causal effects: a column can predict the "
    "target without causing it."
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Summarised):
    """What each method learnt, and how well it predicts in environments that it was not fitted on.

    Attributes
    ----------
    fits
        Each method's `LinearFit` to all training environments.
    environments
        The labels of the environments that were held out or unseen.
    losses
        The risk of each method (columns) in each of them (rows). NaN where a method could not be fitted.
    loss_errors
        Their standard errors, from the held-out rows. None if the risks are exact.
    gap_errors
        Those of each risk less the best method's on the same rows.
    error_rates
        Like `losses`, the share of rows that a classifier gets wrong. None for regressions.
    protocol
        How the risks were found, in words.
    is_ranking
        False if too few environments were left to fit on for the risks to rank the methods.
    notes
        Anything else that a reader should know.
    """

    fits: Mapping[str, LinearFit]
    environments: Sequence[Hashable]
    losses: Floats
    loss_errors: Floats | None = None
    gap_errors: Floats | None = None
    error_rates: Floats | None = None
    protocol: str
    is_ranking: bool = True
    notes: Sequence[str] = ()

    @property
    def loss(self) -> str:
        """The name of the loss."""
        return self._first.loss

    @property
    def coefficients(self) -> "pd.DataFrame":
        """A row per column and intercept, and a column per method."""
        import pandas as pd

        return pd.DataFrame(self._terms, self._first.term_names, list(self.fits))

    @property
    def risks(self) -> "pd.DataFrame":
        """A row per held-out or unseen environment, and a column per method."""
        import pandas as pd

        index = pd.Index(self.environments, name="environment", tupleize_cols=False)
        return pd.DataFrame(self.losses, index, list(self.fits))

    @property
    def worst_risks(self) -> "pd.Series":
        """Each method's largest risk."""
        return self.risks.max(skipna=False)

    @property
    def standard_errors(self) -> "pd.DataFrame":
        """Those of `risks`."""
        return self.risks * 0 + self._errors

    @property
    def contenders(self) -> list[str]:
        """The methods whose worst risk is within two standard errors of the lowest, in their given order.

        One alone is a clear winner. There is none if the risks do not rank the methods.
        """
        if not self.is_ranking or np.isnan(self.losses).any(axis=0).all():
            return []
        worst, errors = self._worst
        first = np.nanargmin(worst)
        at, gap_errors = self.losses.argmax(axis=0), np.hypot(errors, errors[first])
        if self.gap_errors is not None:
            # Two risks in one environment come from the same rows, so much of their noise cancels.
            gap_errors = np.where(at == at[first], self.gap_errors[at[first]], gap_errors)
        margins = np.maximum(2 * gap_errors, _NEGLIGIBLE * worst[first])
        return list(compress(self.fits, worst - worst[first] <= margins))

    def summary(self) -> Summary:
        """The comparison in words and tables, which prints as text and renders as HTML."""
        coefficients = self._grid("column", self._first.term_names, self._terms)
        training = self._risk_grid(
            self._first.environments, np.transpose([f.risks for f in self.fits.values()])
        )
        heading = f"Coefficients for predicting {self._first.target}"
        is_binary = len(self._first.classes or ()) == 2
        heading = f"{heading} ({self._first.outputs[0]})" if is_binary else heading
        sections = [Section(heading, [_NOT_EFFECTS, coefficients])]
        if len(self.environments):
            risks = self._risk_grid(self.environments, self.losses, with_errors=self.loss_errors is not None)
            heading = f"Risk in new environments ({self.loss})"
            sections.append(Section(heading, [self.protocol, risks, *self._verdict()]))
        if self.error_rates is not None:
            rates = self._risk_grid(self.environments, self.error_rates)
            sections.append(Section("Error rate in new environments", [rates]))
        sections.append(Section(f"Training risk ({self.loss})", [training]))
        if len(self.fits) == 1:
            sections += self._first.sections
        if notes := [*self.notes, *self._method_notes()]:
            sections.append(Section("Notes", notes))
        return Summary(sections)

    def to_dict(self) -> dict[str, Any]:
        """The comparison as plain values, for JSON."""
        tables = {"risks": self.losses, "standard_errors": self._errors, "error_rates": self.error_rates}
        methods = {name: fit.to_dict() for name, fit in self.fits.items()}
        for at, method in enumerate(methods.values()):
            method["worst_risk"] = float(self.losses[:, at].max()) if len(self.losses) else None
            for key, values in tables.items():
                if values is not None:
                    method[key] = dict(zip(self.environments, values[:, at].tolist(), strict=True))
        about = {"target": self._first.target, "loss": self.loss, "classes": self._first.classes}
        found = {"protocol": self.protocol, "contenders": self.contenders, "methods": methods}
        return about | found | {"notes": list(self.notes)}

    @property
    def _first(self) -> LinearFit:
        return next(iter(self.fits.values()))

    @property
    def _terms(self) -> Floats:
        return np.column_stack([fit.terms.ravel() for fit in self.fits.values()])

    @property
    def _errors(self) -> Floats:
        return 0 * self.losses if self.loss_errors is None else self.loss_errors

    @property
    def _worst(self) -> tuple[Floats, Floats]:
        """Each method's largest risk, and its standard error."""
        at = self.losses.argmax(axis=0), np.arange(len(self.fits))
        return self.losses[at], self._errors[at]

    def _grid(self, corner: str, names: Sequence[Hashable], values: Any) -> Grid:
        rows = [(str(name), *row) for name, row in zip(names, values, strict=True)]
        return Grid([corner, *self.fits], rows)

    def _risk_grid(self, environments: Sequence[Hashable], risks: Floats, with_errors: bool = False) -> Grid:
        shown = np.sort(np.argsort(-np.nan_to_num(risks).max(axis=1), kind="stable")[:_SHOWN_ENVIRONMENTS])
        corner = "environment" if len(shown) == len(risks) else f"worst {len(shown)} of {len(risks):,}"
        rows = [(environments[e], risks[e]) for e in shown]
        rows += [("(mean)", risks.mean(axis=0)), ("(worst)", risks.max(axis=0))]
        if with_errors:
            rows.insert(-1, ("(its standard error)", np.linalg.norm(self._errors, axis=0) / len(risks)))
            rows.append(("(its standard error)", self._worst[1]))
        return self._grid(corner, *zip(*rows, strict=True))

    def _verdict(self) -> list[str]:
        if len(self.fits) < 2 or not (best := self.contenders):
            return []
        lowest, error = (each[np.nanargmin(self._worst[0])] for each in self._worst)
        shown = format_cell(lowest) + (f" ± {format_cell(float(f'{error:.2g}'))}" if error else "")
        if len(best) == 1:
            return [f"The lowest worst-case risk is {shown}, from {best[0]}."]
        return [
            f"There is no clear winner. The lowest worst-case risk is {shown}, and these methods are all too "
            f"close to it to be told apart: {', '.join(best)}."
        ]

    def _method_notes(self) -> Iterator[str]:
        """Each distinct note once, after the methods that it concerns."""
        methods_of: dict[str, list[str]] = {}
        for name, fit in self.fits.items():
            for note in fit.notes:
                methods_of.setdefault(note, []).append(name)
        return (f"{', '.join(names)}: {note}" for note, names in methods_of.items())
