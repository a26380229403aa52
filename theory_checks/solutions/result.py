"""The set of linear predictors that satisfy Theorem 3.3."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.output.summary import Grid, Section, Summarised, Summary, format_cell


class Region(NamedTuple):
    """The piece of a confidence region around one solution. An end that was not found is NaN.

    Attributes
    ----------
    pvalue
        That of the test of invariance, at the solution.
    low, high
        The least and greatest value of each weight in the piece.
    summed_risk
        The same for Σ R_e(v).
    """

    pvalue: float
    low: Floats
    high: Floats
    summed_risk: tuple[float, float]

    def holds(self, v: Floats) -> bool:
        """Whether no weight of `v` lies beyond an end."""
        slack = 1e-9 * np.abs(v)
        return not ((v < self.low - slack) | (v > self.high + slack)).any()


@dataclass(frozen=True, eq=False, repr=False)
class Solutions(Summarised):
    """Real solutions v of v'∇R_e(v) = 0 in every environment.

    Attributes
    ----------
    points
        The isolated solutions, sorted, shape (k, d). They include 0 unless it lies on a continuum.
    samples
        Some solutions that are not isolated, shape (j, d).
    is_complete
        Whether `points` is known to hold every solution.
    method
        How they were found.
    exact
        For each of `points`, its fractions if it was found exactly and is rational, or else None.
    regions
        For a sample, the `Region` around each of `points`.
    """

    points: Floats
    samples: Floats
    is_complete: bool
    method: str
    exact: tuple[tuple[Fraction, ...] | None, ...] = ()
    regions: tuple[Region, ...] = ()

    def __post_init__(self) -> None:
        sizes = np.abs(self.points).max(axis=0, initial=1e-300)
        order = np.lexsort(np.round(self.points / sizes, 8).T[::-1])
        object.__setattr__(self, "points", self.points[order] + 0.0)
        object.__setattr__(self, "exact", tuple(self.exact[i] if self.exact else None for i in order))
        object.__setattr__(self, "regions", tuple(self.regions[i] for i in order if self.regions))

    @property
    def is_continuum(self) -> bool:
        """Whether infinitely many solutions were found."""
        return len(self.samples) > 0

    def summary(self) -> Summary:
        """The solutions as a table, and how far the list can be trusted."""
        if self.is_continuum:
            extent = "The solutions form a continuum, so these environments single out no predictor."
        else:
            extent = "These are all the solutions." if self.is_complete else "There may be other solutions."
        blocks: list[str | Grid] = [f"{extent} {self.method}"]
        names = [f"v{i + 1}" for i in range(self.points.shape[1])]
        pairs = zip(self.points.tolist(), self.exact, strict=True)
        if rows := [[*map(str, exact)] if exact else point for point, exact in pairs]:
            blocks.append(Grid(names, rows))
        if len(self.regions) > 1:
            rows = [[*map(show_range, r.low, r.high), r.pvalue] for r in self.regions]
            blocks.append(Grid([*(f"Range of {name}" for name in names), "p-value"], rows))
        return Summary([Section("Invariant linear predictors", blocks)])


def show_range(low: float, high: float) -> str:
    """An interval in words."""
    return f"{format_cell(low) or '?'} to {format_cell(high) or '?'}"
