"""Kurtosis as a quadratic form in the matrix uu', so that an eigenvalue bounds it for every residual u."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal
from scipy.linalg.blas import dtrmm

from causalinv._support.arrays import Floats
from causalinv.core.whitening import CACHED_ROWS
from causalinv.icp.linear.elimination import SCATTERS
from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.pruned.fit_region import orthonormal_basis

# The iteration goes on until it has certified a bound this far above its estimate. Closer takes longer.
_CLOSENESS = 0.05
# The chance, over the random start, that the certificate is wrong. The start is drawn from a fixed seed, so
# this holds for any data that were not made to suit it.
_FAILURE = 1e-9


class Spectrum:
    """For rows z that are centred by environment and whitened together.

    If the unit vector u gives variance v in each environment, then
    ``E(z'u)⁴ = 1 + <uu', operator(uu')> + (1 + shift)·Var(v)``. That holds for any `shift`. The one chosen
    keeps directions of very unequal variances, which no accepted set has, from setting the top eigenvalue.
    The methods leave the last term to their callers.

    Attributes
    ----------
    most
        A bound above the first two terms, for any u, from `top_eigenvalue_bound`.
    """

    def __init__(self, sums: LinearSums) -> None:
        self._rows, (values, codes) = sums.counts.sum(), sums.table.rows()
        within = sums.layers[:, :, SCATTERS + len(sums.counts)]
        basis = orthonormal_basis(within, self._rows)[0]
        self._coordinates, self._width = basis.T @ within, basis.shape[1]
        whiten = np.roll(basis / sums.scales[:, None], -1, axis=0) * np.sqrt(self._rows)
        self._blocks = [
            (values[codes == e] - mean) @ whiten for e, mean in enumerate(sums.table.moments.means)
        ]
        self._covariances = [block.T @ block / len(block) for block in self._blocks]
        # The top eigenvalue for Gaussian rows, by Marchenko and Pastur's law.
        self.shift = 2 * (1 + np.sqrt(self._width * (self._width + 1) / 2 / self._rows)) ** 2
        self.most = top_eigenvalue_bound(lambda matrix: matrix + self._apply(matrix), self._width)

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
        # z'Mz = z'Tz for this triangular T, which halves the products.
        triangle = np.triu(matrix) + np.triu(matrix, 1)
        for block, covariance in zip(self._blocks, self._covariances, strict=True):
            for rows in np.array_split(block, 1 + len(block) // CACHED_ROWS):
                squares = (
                    np.vecdot(dtrmm(1.0, triangle, rows.T).T, rows) if root is None else (rows @ root) ** 2
                )
                # Weights of one sign let the product be a symmetric one, which is twice as fast.
                for sign in (1, -1):
                    kept = sign * squares > 0
                    weighted = rows[kept] * np.sqrt(sign * squares[kept])[:, None]
                    image += sign / self._rows * (weighted.T @ weighted)
            share = len(block) / self._rows
            image -= share * (
                np.vdot(covariance, matrix) * covariance + self.shift * covariance @ matrix @ covariance
            )
        return image


def top_eigenvalue_bound(apply: Callable[[Floats], Floats], width: int) -> float:
    """A bound above the top eigenvalue λ > 0 of a self-adjoint operator A on symmetric matrices.

    The method is that of van Dorsselaer, Hochstenbach and van der Vorst (2000). From a random unit start v,
    k steps of Lanczos' iteration give a polynomial p with |p(A)v| = 1, which rises past its largest root. If
    v has the component c along the top eigenvector, then |c|·p(λ) ≤ 1. In m dimensions, |c| < ε has a chance
    below ε√m. So λ < t, but for that chance, once p(t) ≥ 1/ε.
    """
    needed = np.log(np.sqrt(width * (width + 1) / 2) / _FAILURE)
    step = np.random.default_rng(0).standard_normal((width, width))
    vectors, diagonal, lengths = np.empty((0, width**2)), [], list[float]()
    step = (step + step.T).ravel()
    while True:
        vectors = np.vstack([vectors, step / np.linalg.norm(step)])
        image = apply(vectors[-1].reshape(width, width))
        step = (image + image.T).ravel() / 2
        diagonal.append(vectors[-1] @ step)
        for _ in range(2):  # orthogonalising once leaves too much round-off
            step -= vectors @ step @ vectors
        roots = eigvalsh_tridiagonal(np.array(diagonal), np.array(lengths))
        lengths.append(max(float(np.linalg.norm(step)), 1e-300))
        bound = roots[-1] + _CLOSENESS * abs(roots[-1])
        if np.log(bound - roots).sum() - np.log(lengths).sum() >= needed:
            return float(bound)
