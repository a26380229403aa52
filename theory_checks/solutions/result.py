"""The set of linear predictors that satisfy Theorem 3.3."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.output.summary import Grid, Section, Summarised, Summary


@dataclass(frozen=True, eq=False, repr=False)
class Solutions(Summarised):
    """Real solutions v of v'∇R_e(v) = 0 in every environment.

    Attributes
    ----------
    points
        The isolated solutions, sorted, shape (k, d). They include 0 unless it lies on a continuum.
    exact
        For each of them, its fractions if it was found exactly and is rational, or else None.
    samples
        Some solutions that are not isolated, shape (j, d).
    is_complete
        Whether `points` is known to hold every solution.
    method
        How they were found.
    """

    points: Floats
    exact: tuple[tuple[Fraction, ...] | None, ...]
    samples: Floats
    is_complete: bool
    method: str

    def __post_init__(self) -> None:
        sizes = np.abs(self.points).max(axis=0, initial=1e-300)
        order = np.lexsort(np.round(self.points / sizes, 8).T[::-1])
        object.__setattr__(self, "points", self.points[order] + 0.0)
        object.__setattr__(self, "exact", tuple(self.exact[i] for i in order))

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
        if len(self.points):
            rows = [
                [*map(str, exact)] if exact else point.tolist()
                for point, exact in zip(self.points, self.exact, strict=True)
            ]
            blocks.append(Grid([f"v{i + 1}" for i in range(self.points.shape[1])], rows))
        return Summary([Section("Invariant linear predictors", blocks)])
