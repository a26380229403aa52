"""How well the search for a witness works on one instance, measured on failures planted in it."""

import numpy as np

from causalinv._support.arrays import Floats
from theory_checks.moment_input import AffineMaps
from theory_checks.position.search import WitnessSearch

# A failure like the planted ones is harder to find than all of them with probability 1/(PLANTED + 1).
PLANTED = 100
# Planted witnesses are up to this factor longer or shorter than the instance's own scale.
_WIDEST_SCALE = 10.0


def with_failure(blocks: Floats, x: Floats, kernel: Floats) -> Floats:
    """Blocks [Σ_e, −b_e] whose b_e are moved just enough that G(x) sends an orthonormal `kernel` to zero."""
    moved = blocks.copy()
    moved[:, :, -1] -= blocks @ np.append(x, 1) @ kernel @ kernel.T
    return moved


class PlantedFailures:
    """Copies of an instance that are made to fail at random points, and the search run on each in turn.

    Attributes
    ----------
    tried, found
        How many copies have been searched, and in how many the search found a witness.
    most_starts
        The most starts that any of those took.
    further_starts
        The starts that all copies took after their first batch.
    """

    def __init__(self, maps: AffineMaps, degree: int, rng: np.random.Generator) -> None:
        self._maps, self._degree, self._rng = maps, degree, rng
        self._search: WitnessSearch | None = None
        self.tried = self.found = self.most_starts = self.further_starts = 0

    def search_on(self, most_starts: int) -> bool:
        """Run one more batch, unless all failures are found or the present one resists `most_starts`."""
        if self._search is None and self.found < PLANTED:
            self._search, self.tried = self._plant(), self.tried + 1
        if self._search is None or (before := self._search.starts) >= most_starts:
            return False
        is_found = any(candidate.is_zero_in_floats for candidate in self._search.next_batch())
        self.further_starts += self._search.starts - before if before else 0
        if is_found:
            self.found, self.most_starts = self.found + 1, max(self.most_starts, self._search.starts)
            self._search = None
        return True

    def _plant(self) -> WitnessSearch:
        # In balanced coordinates, so that the units of measurement do not decide where failures lie.
        rng, dimension = self._rng, self._maps.dimension
        x = rng.normal(size=dimension)
        x *= _WIDEST_SCALE ** rng.uniform(-1, 1) / np.linalg.norm(x)
        kernel = np.linalg.qr(rng.normal(size=(dimension, self._degree)))[0]
        blocks = with_failure(self._maps.balanced.blocks, x, kernel)
        return WitnessSearch(AffineMaps(blocks, None), self._degree, rng)
