"""What the squared and the cross-entropy risks share, so that one solver can serve both."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.table import Rows, Table
from causalinv.core.whitening import Whitening
from causalinv.learners.linear_fit import LinearFit
from causalinv.output.summary import Section


class Risks(ABC):
    """Each environment's risk R_e, as a convex function of a flat vector of weights on the whitened design.

    Attributes
    ----------
    shares
        Each environment's share of the rows, shape (K,).
    size
        The number of weights.
    unit
        What turns these risks into the target's own units.
    resolution
        Differences in risk below this mean nothing.
    """

    size: int
    resolution = 1e-13
    unit = 1.0

    def __init__(self, table: Table) -> None:
        self.table = table
        self.whitening = Whitening.of(table.moments)
        self.counts = table.moments.counts
        self.shares = self.counts / self.counts.sum()

    @abstractmethod
    def evaluate(self, weights: Floats) -> tuple[Floats, Floats]:
        """The risks, shape (K,), and their gradients, shape (K, size)."""

    @abstractmethod
    def hessian(self, weights: Floats, mixture: Floats) -> Floats:
        """The Hessian of Σ mixture_e·R_e, shape (size, size)."""

    @abstractmethod
    def minimise(self, mixture: Floats | None = None, start: Floats | None = None) -> Floats:
        """The weights that minimise Σ mixture_e·R_e; by default, the risk over all rows."""

    @abstractmethod
    def constant_risks(self) -> Floats:
        """The risk of each environment's own best constant: the target's variance or entropy there."""

    @abstractmethod
    def lowest_risks(self) -> Floats:
        """The risk of each environment's own best predictor."""

    @abstractmethod
    def _predictor(self, weights: Floats) -> dict[str, Any]:
        """The fields of a LinearFit that say what it predicts."""

    def values(self, weights: Floats) -> Floats:
        """The risks alone."""
        return self.evaluate(weights)[0]

    def fit(
        self,
        method: str,
        weights: Floats,
        *,
        details: Mapping[str, Any] | None = None,
        notes: Sequence[str] = (),
        sections: Sequence[Section] = (),
        converged: bool | None = None,
    ) -> LinearFit:
        """Report `weights` in the columns' own units. An iterative method says whether it `converged`."""
        moments, risks = self.table.moments, np.maximum(self.values(weights), 0)
        if converged is not None:
            details = {**(details or {}), "converged": bool(converged)}
            notes = notes if converged else [*notes, "The optimiser stopped before it converged."]
        return LinearFit(
            method=method,
            target=self.table.target,
            columns=moments.columns[:-1],
            environments=moments.environments,
            risks=risks * self.unit,
            details=details or {},
            notes=(*notes, *self._caveats(risks)),
            sections=sections,
            **self._predictor(weights),
        )

    def _caveats(self, risks: Floats) -> list[str]:
        """What the data leave undetermined in a fit with these risks."""
        width, rank = self.whitening.basis.shape
        if rank == width:
            return []
        few_rows = not self.table.moments.is_population and self.counts.sum() <= width
        cause = "there are too few rows" if few_rows else "some are constant or collinear"
        return [
            f"The {width} columns have rank {rank}, as {cause}. Many coefficients predict these rows alike; "
            "these are the smallest in standard units."
        ]


def by_environment(rows: Rows, count: int) -> Iterator[Floats]:
    """The values of each of `count` environments in turn."""
    order = np.argsort(rows.codes.astype(np.min_scalar_type(count)), kind="stable")
    for members in np.split(order, np.cumsum(np.bincount(rows.codes, minlength=count))[:-1]):
        yield rows.values[members]
