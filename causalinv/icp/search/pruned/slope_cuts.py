"""Bounds below the slopes' gain that count a branch's free columns too.

Refitting environment e by any step δ on a set's own columns gains 2δ'C_e·w − δ'C_e·δ, for residual weights w
and the environment's scatter C_e. A set's weights are 0 on the columns that it lacks, so δ = d ∘ w is such a
step for every set at once, whatever the *stretches* d are. The gain is then a quadratic form in w: a *cut*.
"""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.icp.search.pruned.fit_region import FitRegion, orthonormal_basis


class SlopeCuts:
    """For one branch. Forms are in the region's frame, and stretches have shape (K, free columns)."""

    def __init__(self, region: FitRegion, scatters: Floats) -> None:
        forced, free = region.forced, slice(region.forced, -1)
        self._weights = region.frame[free]
        self._forced_gain = np.zeros((region.frame.shape[1],) * 2)
        self._inner = np.zeros((len(scatters), len(self._weights), len(self._weights)))
        self._links = np.zeros((len(scatters), *self._weights.shape))
        for e, scatter in enumerate(scatters):
            # A stricter rank than the test's, so as never to refit a column that the test leaves out.
            basis, kept = orthonormal_basis(scatter[:-1, :-1], 100 * region.rows)
            explained = basis[:, : np.searchsorted(kept, forced)].T @ scatter[:-1]
            refit = explained @ region.frame
            self._forced_gain += refit.T @ refit
            if len(kept) == len(basis):
                left = scatter[free] - explained[:, free].T @ explained
                self._inner[e], self._links[e] = left[:, free], left @ region.frame

    def gain(self, stretches: Floats) -> Floats:
        """The cut: the forced columns are refitted in full, and the free ones by these stretches."""
        half = self._weights.T @ np.einsum("ej,ejk->jk", stretches, self._links)
        loss = np.einsum("ei,eij,ej->ij", stretches, self._inner, stretches)
        return self._forced_gain + half + half.T - self._weights.T @ loss @ self._weights

    def best_stretches(self, mixture: Floats) -> Floats:
        """Those that gain most on average over residuals v whose mean vv' is `mixture`."""
        weighted = self._weights @ mixture
        system = self._inner * (weighted @ self._weights.T)
        diagonal = np.einsum("eii->ei", system)
        diagonal += 1e-6 * diagonal + 1e-30
        return np.linalg.solve(system, np.vecdot(self._links, weighted)[..., None])[..., 0]
