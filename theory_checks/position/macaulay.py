"""A proof by linear algebra that G(x) loses rank at no x ≠ 0, even a complex one.

G(x) has r independent null vectors exactly when some non-zero r-vector p contracts to zero with every row
of G(x). Those equations are bilinear in z = (x, 1) and p. Multiplied by all monomials in z of degree k − 1,
they are linear in the products of p with monomials of degree k. If that linear system, the Macaulay matrix,
forces every product of degree k in x to vanish, then x = 0 is the only solution.
"""

from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement
from math import comb

import numpy as np

from causalinv._support.arrays import Floats
from theory_checks.algebra import rational
from theory_checks.algebra.deadline import Deadline
from theory_checks.moment_input import AffineMaps
from theory_checks.position.result import Decision

_MOST_COLUMNS = 2000
_MOST_CELLS = 6_000_000


def prove_by_macaulay(maps: AffineMaps, degree: int, deadline: Deadline) -> Decision | None:
    """Prove the rank condition with the smallest Macaulay matrix that can, or return None."""
    width = maps.dimension + bool(maps.blocks[:, :, -1].any())
    height = len(maps.balanced.mixtures if maps.exact is None else maps.independent)
    for order in deadline.watch(_orders(height, maps.dimension, width, degree)):
        if maps.exact is None:
            if margin := _margin(maps, width, degree, order, None):
                method = f"Proved by a Macaulay matrix of degree {order}, whose rank is clear of round-off."
                return Decision("holds", method, margin=margin)
            continue
        residues = rational.residues(maps.independent[:, :, :width])
        matrix = _macaulay(residues, degree, order, is_weighted=False)
        # The solutions at x = 0 are the r-vectors orthogonal to every b_e, and their number is known.
        offsets_rank = rational.rank(maps.independent[:, :, -1])
        at_origin = comb(maps.dimension - offsets_rank, degree) if width > maps.dimension else 0
        harmless = _harmless_solutions(height, maps.dimension, degree, order, at_origin) if at_origin else 0
        if len(rational.independent_modulo_prime(matrix)) == matrix.shape[1] - harmless:
            method = f"Proved by the exact rank of a Macaulay matrix of degree {order}."
            margin = _margin(maps, width, degree, order, at_origin) if deadline.remaining else None
            return Decision("holds", method, margin=margin)
    return None


def _orders(height: int, dimension: int, width: int, degree: int) -> Iterator[int]:
    """The degrees k at which the matrix is tall enough to succeed and small enough to try."""
    for order in range(1, 2 * dimension):
        rows = height * comb(dimension, degree - 1) * comb(width + order - 2, order - 1)
        monomials = comb(width + order - 1, order)
        columns = comb(dimension, degree) * monomials
        if columns > _MOST_COLUMNS or rows * columns > _MOST_CELLS:
            return
        if rows >= comb(dimension, degree) * (monomials - (width > dimension)):
            yield order


def _harmless_solutions(height: int, dimension: int, degree: int, order: int, at_origin: int) -> int:
    """A lower bound on the solutions of the linear system in which every product of degree k in x is zero.

    It counts the products up to some lower degree in x, less the equations that can involve them.
    """
    surplus = comb(dimension, degree) - height * comb(dimension, degree - 1)
    return max(
        surplus * comb(dimension + top - 1, dimension) + at_origin * comb(dimension + top - 1, top)
        for top in range(order)
    )


def _macaulay(blocks: Floats, degree: int, order: int, *, is_weighted: bool) -> Floats:
    """Rows by monomial and equation, columns by monomial and coordinate of p.

    The weights make the monomials of a unit vector a unit vector, so that singular values bound the margin.
    """
    equations = _contractions(blocks, degree)
    width = blocks.shape[2]
    factors = list(combinations_with_replacement(range(width), order - 1))
    column_of = {product: i for i, product in enumerate(combinations_with_replacement(range(width), order))}
    matrix = np.zeros((len(factors), len(equations), len(column_of), equations.shape[2]))
    for row, factor in enumerate(factors):
        for variable in range(width):
            weight = np.sqrt((factor.count(variable) + 1) / order) if is_weighted else 1
            matrix[row, :, column_of[tuple(sorted((*factor, variable)))]] = weight * equations[:, variable]
    return matrix.reshape(len(factors) * len(equations), -1)


def _contractions(blocks: Floats, degree: int) -> Floats:
    """The coefficients of the bilinear equations, by equation, variable of z, and coordinate of p."""
    height, dimension, width = blocks.shape
    face_of = {face: i for i, face in enumerate(combinations(range(dimension), degree - 1))}
    equations = np.zeros((len(face_of), height, width, comb(dimension, degree)))
    for coordinate, subset in enumerate(combinations(range(dimension), degree)):
        for place, axis in enumerate(subset):
            face = face_of[subset[:place] + subset[place + 1 :]]
            equations[face, :, :, coordinate] = (-1) ** place * blocks[:, axis]
    return equations.reshape(-1, *equations.shape[2:])


def _margin(maps: AffineMaps, width: int, degree: int, order: int, at_origin: int | None) -> float | None:
    """A lower bound on the margin, if the matrix's least singular value is clear of round-off."""
    balanced = maps.balanced
    blocks = (balanced.strengths[:, None, None] * balanced.mixtures)[:, :, :width]
    matrix = _macaulay(blocks, degree, order, is_weighted=True)
    noise = 10 * balanced.noise * balanced.strengths[0]
    if width > maps.dimension:
        # The last columns hold no x. They are free, so the rest must be independent of them too.
        count = comb(maps.dimension, degree)
        span, strengths, _ = np.linalg.svd(matrix[:, -count:], full_matrices=False)
        kept = int((strengths > noise).sum())
        if at_origin is not None and kept != count - at_origin:
            return None
        matrix = matrix[:, :-count] - span[:, :kept] @ (span[:, :kept].T @ matrix[:, :-count])
    if len(matrix) < matrix.shape[1] or (least := np.linalg.svd(matrix, compute_uv=False)[-1]) <= 2 * noise:
        return None
    stretch = np.linalg.norm(balanced.whitener, 2) ** 2
    return float((least - noise) * balanced.smallest_size / stretch / np.sqrt(degree))
