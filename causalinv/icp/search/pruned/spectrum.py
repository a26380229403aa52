"""Kurtosis as a quadratic form in the matrix uu', so that an eigenvalue bounds it for every residual u."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from causalinv._support.arrays import Floats
from causalinv.icp.linear.elimination import SCATTERS
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.pruned.fit_region import orthonormal_basis

# Lanczos' iteration approaches an eigenvalue from below, to within a fraction of this margin.
_MARGIN = 1.05


class Spectrum:
    """For rows z that are centred by environment and whitened together.

    If the unit vector u gives variance v in each environment, then
    ``E(z'u)⁴ = 1 + <uu', operator(uu')> + (1 + shift)·Var(v)``. That holds for any `shift`. The one chosen
    keeps directions of very unequal variances, which no accepted set has, from setting the top eigenvalue.
    The methods leave the last term to their callers.

    Attributes
    ----------
    most
        A bound above the first two terms, for any u. It rests on Lanczos' iteration and a margin.
    """

    def __init__(self, sums: LinearSums) -> None:
        self._rows, (values, codes) = sums.counts.sum(), sums.table.rows()
        within = sums.layers[:, :, SCATTERS + len(sums.counts)]
        basis = orthonormal_basis(within, self._rows)[0]
        self._coordinates, self._width = basis.T @ within, basis.shape[1]
        whiten = np.roll(basis / sums.scales[:, None], -1, axis=0) * np.sqrt(self._rows)
        # Single precision is twice as fast, and its errors are far inside the margin.
        self._blocks = [
            ((values[codes == e] - mean) @ whiten).astype(np.float32)
            for e, mean in enumerate(sums.table.moments.means)
        ]
        self._covariances = [(block.T @ block).astype(float) / len(block) for block in self._blocks]
        # The top eigenvalue for Gaussian rows, by Marchenko and Pastur's law.
        self.shift = 2 * (1 + np.sqrt(self._width * (self._width + 1) / 2 / self._rows)) ** 2
        self.most = _MARGIN * (1 + self._top_eigenvalue())

    def near(self, weights: Floats, angle: float) -> tuple[float, float]:
        """The kurtosis of a residual c of unit scatter, and a bound above that of all within `angle` ≤ π/4.

        G = (most − 1)·I − operator is positive definite. So with B = G(cc'), by Cauchy and Schwarz,
        ``<uu', G(uu')> ≥ (u'Bu)² / c'Bc``.
        """
        centre = self._coordinates @ weights
        square = np.outer(centre, centre)
        image = (self.most - 1) * square - self._apply(square, centre)
        own = float(centre @ image @ centre)
        across = image @ centre - own * centre
        rest = image - own * square - np.outer(across, centre) - np.outer(centre, across)
        sizes = float(np.linalg.norm(across)), -np.linalg.eigvalsh(rest)[0]
        return self.most - own, self._bound(own, *sizes, angle)

    def hope(self, kurtosis: float, angle: float) -> float:
        """About the bound that `near` would give for a residual of this kurtosis. It reads no rows."""
        chance = np.sqrt(6 * self._width / self._rows)
        return self._bound(max(self.most - kurtosis, 1e-9), chance, chance, angle)

    def _bound(self, own: float, across: float, rest: float, angle: float) -> float:
        """From B's parts: along c, between c and other directions, and at worst among those."""
        least = own * np.cos(angle) ** 2 - across * np.sin(2 * angle) - rest * np.sin(angle) ** 2
        return float(self.most - max(least, 0) ** 2 / own)

    def _apply(self, matrix: Floats, root: Floats | None = None) -> Floats:
        """The operator on a symmetric matrix. It is quicker if that is the outer square of `root`."""
        image = self.shift * matrix
        for block, covariance in zip(self._blocks, self._covariances, strict=True):
            if root is None:
                squares = np.vecdot(block @ matrix.astype(np.float32), block)
            else:
                squares = (block @ root.astype(np.float32)) ** 2
            image += (block.T * (squares - squares.mean())) @ block / self._rows
            image -= self.shift * len(block) / self._rows * covariance @ matrix @ covariance
        return image

    def _top_eigenvalue(self) -> float:
        width = self._width
        if width < 2:
            return float(self._apply(np.ones((width, width))).sum())

        def apply(flat: Floats) -> Floats:
            matrix = flat.reshape(width, width)
            return self._apply((matrix + matrix.T) / 2).ravel()

        operator = LinearOperator((width**2, width**2), apply, dtype=float)
        start = np.random.default_rng(0).standard_normal(width**2)
        return float(eigsh(operator, k=1, which="LA", v0=start, tol=5e-3, return_eigenvectors=False)[0])
