"""Bounds below the slopes' gain that count a branch's free columns too.

Refitting environment e by any step δ on a set's own columns gains 2δ'C_e·w − δ'C_e·δ, for residual weights w
and the environment's scatter C_e. A set's weights are 0 on the columns that it lacks, so δ = d ∘ w is such a
step for every set at once, whatever the *stretches* d are. The gain is then a quadratic form in w: a *cut*.
"""

from copy import copy
from typing import Self

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv.icp.search.pruned.fit_region import FitRegion, orthonormal_basis


class SlopeCuts:
    """For one branch. Forms are in the region's frame. Stretches have shape (K, all columns)."""

    def __init__(self, region: FitRegion, scatters: Floats, is_free: Bools) -> None:
        forced, free = region.forced, slice(region.forced, -1)
        self._weights, self._is_free = region.frame[free], is_free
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

    def by_indicators(self, rows: Floats) -> Self:
        """The cuts of δ = d ∘ s, for the `indicators` s that these `rows` pick out."""
        twin, added = copy(self), (0, len(rows))
        twin._weights, twin._forced_gain = rows, np.pad(self._forced_gain, added)
        twin._links = np.pad(self._links, [(0, 0), (0, 0), added])
        return twin

    def gain(self, stretches: Floats) -> Floats:
        """The cut: the forced columns are refitted in full, and the free ones by these stretches."""
        stretches = stretches[:, self._is_free]
        half = self._weights.T @ np.einsum("ej,ejk->jk", stretches, self._links)
        loss = np.einsum("ei,eij,ej->ij", stretches, self._inner, stretches)
        return self._forced_gain + half + half.T - self._weights.T @ loss @ self._weights

    def best_stretches(self, mixture: Floats, near: tuple[Floats, Floats] | None = None) -> Floats:
        """Those that gain most on average over residuals v whose mean vv' is `mixture`.

        `near` is a second mixture to average over, with the stretches that are taken to be best for it.
        """
        system, pull = self._system(mixture), np.vecdot(self._links, self._weights @ mixture)
        if near is not None:
            system += (other := self._system(near[0]))
            pull += np.vecdot(other, near[1][:, None, self._is_free])
        diagonal = np.einsum("eii->ei", system)
        diagonal += 1e-6 * diagonal + 1e-30
        stretches = np.zeros((len(system), len(self._is_free)))
        stretches[:, self._is_free] = np.linalg.solve(system, pull[..., None])[..., 0]
        return stretches

    def _system(self, mixture: Floats) -> Floats:
        return self._inner * (self._weights @ mixture @ self._weights.T)
